"""What a packed kit holds, and where."""

import argparse
import json
from dataclasses import asdict, dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from kit.workloads import WORKLOADS, Workload

CPU = "cpu"  # the variant whose results the others, one for each precision, are held to
CASE_INPUTS = "inputs.npz"
INDEX = "kit.json"


@dataclass
class Kit:
    """It carries the scripts that read it, so its layout needs no version."""

    folder: Path
    size: str  # which list of WORKLOADS
    names: list[str]  # those of it that were packed
    pgc_flags: list[str]
    cases: dict[str, float] = field(default_factory=dict)  # each one's bound

    @classmethod
    def load(cls, folder: Path) -> "Kit":
        return cls(folder, **json.loads((folder / INDEX).read_text()))

    def save(self) -> None:
        index = {key: value for key, value in asdict(self).items() if key != "folder"}
        (self.folder / INDEX).write_text(json.dumps(index, indent=1))

    def workloads(self) -> list[Workload]:
        return [workload for workload in WORKLOADS[self.size] if workload.name in self.names]

    def library(self, name: str, variant: str) -> Path:
        return self.folder / name / f"{variant}.so"


def matching(parser: argparse.ArgumentParser, globs: list[str], names: list[str]) -> list[str]:
    """All of them, if there is no glob."""
    for glob in globs:
        if not any(fnmatchcase(name, glob) for name in names):
            parser.error(f"'{glob}' matches none of {', '.join(names)}")
    return [name for name in names if any(fnmatchcase(name, glob) for glob in globs or ["*"])]
