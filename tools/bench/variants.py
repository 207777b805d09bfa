"""A training step compiled with some pipeline: what it costs, and its time against another's."""

import argparse
import hashlib
import json
import os
import statistics
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench import worker
from bench.engine import Setup
from bench.library import PREFIX, Library
from bench.race import thread_variables
from oracle.arrays import ROUNDING_BOUND
from oracle.model import ROOT, Failure
from oracle.reference import run_command
from oracle.training.routes import Exported, shape_flags
from oracle.training.tasks import Task


@dataclass(frozen=True)
class Variant:
    library: Path
    kernels: int
    bytes_moved: int
    workspace: int


@dataclass(frozen=True)
class Compiler:
    pgc: Path
    task: Task
    folder: Path
    open_batch: bool = False

    def arguments(self, pipeline: str) -> list[str]:
        step = Exported(self.task).step()
        kept = [flag for flag in step if not (self.open_batch and flag.startswith("--shape"))]
        return [*kept, f"--passes={pipeline}"]

    def compile(self, pipeline: str) -> Variant:
        """Libraries are named by their contents, so equal ones give equal variants."""
        made = self.folder / hashlib.sha256(pipeline.encode()).hexdigest() / "model.so"
        made.parent.mkdir()
        command = ["compile", *self.arguments(pipeline), "-o", str(made), f"--name={PREFIX}"]
        run_command([self.pgc, *command], f"pgc compile --passes={pipeline}")
        library = made.replace(self.folder / f"{hashlib.sha256(made.read_bytes()).hexdigest()}.so")
        command = ["bench", str(library), *shape_flags(self.task.batch(0))]
        said = run_command([self.pgc, *command, "--runs=1", "--threads=1", "--json"], "pgc bench")
        facts = json.loads(said)
        return Variant(library, facts["kernels"], facts["bytes"], facts["workspace_bytes"])


@dataclass(frozen=True)
class Duel:
    reference_ms: float
    ratio: float  # the median of the rounds' ratios
    spread: float  # the range of the middle half of those


@dataclass(frozen=True)
class Stopwatch:
    task: Task
    threads: int
    rounds: int
    seconds: float = 0.05  # of a turn, which is one step at least

    @contextmanager
    def running(self, variant: Variant) -> Iterator[worker.Worker]:
        cpus, variables = worker.choose_cpus(self.threads), thread_variables(self.threads)
        with closing(worker.Worker(Path(sys.executable), cpus, variables)) as process:
            process.start(Library, Setup(variant.library, self.task.batch(0), self.threads))
            yield process

    def duel(self, reference: Variant, variant: Variant) -> Duel:
        with self.running(reference) as first, self.running(variant) as second:
            expected, found = (each.ask(worker.results)[0].item() for each in (first, second))
            if not abs(found / expected - 1) <= ROUNDING_BOUND:
                raise Failure(f"expected the loss {expected}, found {found}")
            times: dict[worker.Worker, list[float]] = {first: [], second: []}
            for index in range(self.rounds):
                for process in (second, first) if index % 2 else (first, second):
                    samples = process.ask(worker.timings, self.seconds, 1)
                    times[process].append(statistics.median(samples))
        ratios = sorted(b / a for a, b in zip(times[first], times[second], strict=True))
        quarter = len(ratios) // 4
        spread = ratios[-1 - quarter] - ratios[quarter]
        return Duel(statistics.median(times[first]), statistics.median(ratios), spread)


def add_arguments(parser: argparse.ArgumentParser, threads: int, rounds: int) -> None:
    parser.add_argument("--pgc", type=Path, default=ROOT / "build/tools/pgc")
    parser.add_argument("--threads", type=int, default=threads, help=f"default: {threads}")
    parser.add_argument(
        "--rounds", type=int, default=rounds, help=f"0 times nothing; default: {rounds}"
    )


def parse_options(parser: argparse.ArgumentParser, arguments: list[str]) -> argparse.Namespace:
    options, cpus = parser.parse_intermixed_args(arguments), len(os.sched_getaffinity(0))
    if options.rounds < 0 or not 1 <= options.threads <= cpus:
        parser.error(f"expected 0 rounds or more, and from 1 to {cpus} threads")
    return options
