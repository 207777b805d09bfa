"""What it takes an engine to give its first result, measured in its worker."""

import ctypes
import mmap
import time
from pathlib import Path

from bench.engine import Engine, Setup

origin: dict[str, float] = {}


def resident_bytes() -> int:
    """With the mapped pages of files, and without what malloc only keeps for later."""
    ctypes.CDLL(None).malloc_trim(0)
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE


def loaded_and_run(kind: type[Engine], setup: Setup) -> Engine:
    kind.import_modules()
    origin["bytes"], start = resident_bytes(), time.perf_counter()
    engine = kind(setup)
    engine.run()
    origin["ms"] = (time.perf_counter() - start) * 1e3
    return engine


def first_result_ms(_: Engine) -> float:
    return origin["ms"]


def added_bytes(_: Engine) -> int:
    return resident_bytes() - int(origin["bytes"])


def warm_page_cache(folder: Path) -> None:
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("rb", buffering=0) as file:
            while file.read(1 << 20):
                pass
