"""Packs the folder that checks and times pgc on a GPU machine, which needs no compiler or network.

Flags after `--` go to `pgc compile --target=cuda`.
"""

import argparse
import json
import re
import shutil
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import unquote

from bench.library import PREFIX
from bench.race import note
from kit.folder import CASE_INPUTS, CPU, Kit, matching
from kit.workloads import WORKLOADS, Workload
from oracle.arrays import BOUND
from oracle.model import ROOT, Failure, parse_arguments
from oracle.reference import run_command

LIMIT_BYTES = 50 << 20
PACKAGES = ("bench", "kit", "oracle")
RUN = """\
#!/bin/sh
# Checks and times pgc on this machine's GPU. See `./run --help`.
kit=$(cd "$(dirname "$0")" && pwd)
export PYTHONPATH="$kit/python${PYTHONPATH:+:$PYTHONPATH}"
exec "${PYTHON:-python3}" -B -m kit.run "$kit" "$@"
"""


def value_cases(paths: list[Path]) -> list[Path]:
    """The folders with a case.json, other than those that expect a refusal."""
    files = []
    for path in paths:
        found = sorted(path.rglob("case.json"))
        if not found:
            raise Failure(f"expected a case.json under {path}")
        files += found
    return [file.parent for file in files if "refuse" not in json.loads(file.read_text())]


def decoded(folder: Path, copy: Path) -> Path:
    """A case stores odd file names percent-encoded."""
    names = [str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()]
    if not any("%" in name for name in names):
        return folder
    for name in names:
        (copy / unquote(name)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(folder / name, copy / unquote(name))
    return copy


class Packer:
    def __init__(self, options: argparse.Namespace, kit: Kit) -> None:
        self.options, self.kit = options, kit

    def compile(self, name: str, arguments: Sequence[str | Path], variants: Sequence[str]) -> None:
        """Keeps only the libraries: neither their headers nor their made-up weights."""
        for variant in (CPU, *variants):
            command = [self.options.pgc, "compile", *arguments, f"--cpu={self.options.cpu}"]
            if variant != CPU:
                command += ["--target=cuda", f"--precision={variant}", *self.options.pgc_flags]
            with tempfile.TemporaryDirectory() as scratch:
                built, kept = Path(scratch) / "model.so", self.kit.library(name, variant)
                run_command([*command, f"--name={PREFIX}", "-o", built], f"{name}, {variant}: pgc")
                kept.parent.mkdir(exist_ok=True)
                shutil.move(built, kept)

    def add_workload(self, workload: Workload) -> None:
        program = self.kit.folder / f"{workload.name}.pgir"
        program.write_text(workload.program()[0])
        arguments = [str(program), "--random-params=1", "--weights=external", *workload.flags()]
        self.compile(workload.name, arguments, workload.precisions)

    def add_case(self, folder: Path) -> tuple[str, float]:
        """Returns its name and its bound."""
        case = json.loads((folder / "case.json").read_text())
        with tempfile.TemporaryDirectory() as scratch:
            program = decoded(folder, Path(scratch)) / case["program"]
            self.compile(folder.name, [program, *case.get("flags", [])], ["fp32"])
        shutil.copyfile(folder / CASE_INPUTS, self.kit.folder / folder.name / CASE_INPUTS)
        return folder.name, case.get("tolerance", BOUND)

    def add_scripts(self) -> None:
        for package in PACKAGES:
            (self.kit.folder / "python" / package).mkdir(parents=True)
            for file in (ROOT / "tools" / package).glob("*.py"):
                shutil.copyfile(file, self.kit.folder / "python" / package / file.name)
        (self.kit.folder / "run").write_text(RUN)
        (self.kit.folder / "run").chmod(0o755)

    def pack(self) -> None:
        self.add_scripts()
        with ThreadPoolExecutor(2) as pool:  # each compiler has threads of its own
            self.kit.cases = dict(pool.map(self.add_case, value_cases(self.options.cases)))
            list(pool.map(self.add_workload, self.kit.workloads()))
        self.kit.save()


def newest_glibc(folder: Path) -> str:
    """The version that the libraries need."""
    texts = (path.read_bytes() for path in folder.rglob("*.so"))
    minors = (int(minor) for text in texts for minor in re.findall(rb"GLIBC_2\.(\d+)", text))
    return f"2.{max(minors, default=0)}"


def pack(options: argparse.Namespace) -> str:
    """The folder appears whole, or not at all."""
    with tempfile.TemporaryDirectory(dir=options.folder.absolute().parent) as scratch:
        folder = Path(scratch) / "kit"
        Packer(options, Kit(folder, options.size, options.names, options.pgc_flags)).pack()
        size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
        if size >= LIMIT_BYTES:
            raise Failure(f"expected under {LIMIT_BYTES >> 20} MiB, found {size / 2**20:.1f}")
        folder.rename(options.folder)
    needs = f"{options.cpu}, glibc {newest_glibc(options.folder)} or later"
    return f"{options.folder}: {size / 2**20:.1f} MiB, for {needs}. There, start its `run`."


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser("tools/gpu-kit", description=__doc__)
    parser.add_argument("folder", type=Path, help="must not exist yet")
    parser.add_argument("globs", nargs="*", metavar="GLOB", help="the workloads; by default all")
    parser.add_argument(
        "--cases",
        type=Path,
        nargs="+",
        default=[],
        metavar="PATH",
        help="also checks each folder under these that has a case.json",
    )
    parser.add_argument("--cpu", default="x86-64-v3", help="the other machine's processor")
    parser.add_argument("--size", choices=WORKLOADS, default="real", help="tiny suits an emulator")
    parser.add_argument("--pgc", type=Path, default=ROOT / "build/tools/pgc")
    options = parse_arguments(parser, arguments)
    names = [workload.name for workload in WORKLOADS[options.size]]
    options.names = matching(parser, options.globs, names)
    if options.folder.exists():
        parser.error(f"{options.folder} exists already")
    try:
        print(pack(options))
    except (Failure, OSError) as failure:
        note(str(failure))
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
