"""Checks pgc's GPU code against its CPU code, then times it beside PyTorch.

It prints Markdown. The exit status is 1 if pgc fails a check; a peer's failure is only reported.
"""

import argparse
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from bench import worker
from bench.engine import Setup
from bench.library import Library
from bench.race import note
from bench.report import PGC, machine
from kit.driver import Driver
from kit.folder import CASE_INPUTS, CPU, Kit, matching
from kit.race import Contest, going_on, hold_to, new_worker
from kit.report import COMPILED, COPY, EAGER, Report, Result
from kit.workloads import PRECISIONS
from oracle.arrays import Array, largest_error
from oracle.model import Failure

CASES = "cases"
PEERS = {"eager": EAGER, "compile": COMPILED, "copy": COPY}


def check_case(kit: Kit, name: str, options: argparse.Namespace) -> Result:
    """From host memory, and twice, so that a graph is replayed too."""
    feeds = dict(np.load(kit.folder / name / CASE_INPUTS))

    def calls(variant: str, count: int) -> list[list[Array]]:
        with ExitStack() as stack:
            process = new_worker(stack, options)
            process.start(Library, Setup(kit.library(name, variant), feeds, 0))
            return [process.ask(worker.results) for _ in range(count)]

    result = Result(name, "fp32", PGC)
    with going_on(result):
        [expected] = calls(CPU, 1)
        result.error = max(largest_error(found, expected) for found in calls("fp32", 2))
        hold_to(kit.cases[name], result.error, "outputs")
    return result


def parse(arguments: list[str], kit: Kit) -> argparse.Namespace:
    names = [CASES, *kit.names] if kit.cases else kit.names
    parser = argparse.ArgumentParser("run", description=__doc__)
    add = parser.add_argument
    add("globs", nargs="*", metavar="GLOB", help=f"some of: {', '.join(names)}")
    add("--check", action="store_true", help="times nothing, and needs no PyTorch")
    add("--precision", action="append", choices=PRECISIONS, help="may be repeated")
    add("--peer", action="append", choices=PEERS, help="may be repeated; the default is all")
    add("--rounds", type=int, default=5, help="the turns of each engine")
    add("--seconds", type=float, default=0.1, help="the length of a turn")
    add("--patience", type=float, default=300, help="seconds until an engine counts as hung")
    add("--torch-device", choices=("cuda", "cpu"), default="cuda")
    add("--output", type=Path, default=Path(), help="the folder for results.md and results.json")
    options = parser.parse_intermixed_args(arguments)
    if options.rounds < 0 or not options.seconds > 0 or not options.patience > 0:
        parser.error("expected --rounds of 0 or more, and positive --seconds and --patience")
    options.names = matching(parser, options.globs, names)
    options.peers = [PEERS[peer] for peer in dict.fromkeys(options.peer or PEERS)]
    if options.check:
        options.peers, options.rounds = [], 0
    return options


def save(report: Report, folder: Path) -> None:
    """After each workload, so that a run that is cut short leaves what it had."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "results.json").write_text(report.json())
    (folder / "results.md").write_text(f"{report.markdown()}\n")


def run(kit: Kit, options: argparse.Namespace) -> Report:
    flags = " ".join(["--target=cuda", *kit.pgc_flags])
    report = Report(f"{Driver().describe()}, {flags}, {machine()}")
    if CASES in options.names:
        note(f"{len(kit.cases)} cases")
        report.cases = [check_case(kit, name, options) for name in kit.cases]
    save(report, options.output)
    for workload in kit.workloads():
        precisions = [p for p in workload.precisions if p in (options.precision or PRECISIONS)]
        if workload.name in options.names and precisions:
            note(workload.name)
            with tempfile.TemporaryDirectory() as scratch:
                report.races += Contest(kit, workload, options, Path(scratch)).races(precisions)
            save(report, options.output)
    return report


def main(folder: str, *arguments: str) -> int:
    kit = Kit.load(Path(folder))
    try:
        report = run(kit, parse(list(arguments), kit))
    except (Failure, OSError) as failure:
        note(str(failure))
        return 1
    print(report.markdown())
    ours = [result for result in report.results() if result.engine == PGC]
    return int(not ours or any(result.failure for result in ours))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
