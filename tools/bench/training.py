"""Times training steps of pgc and its peers in turns, and prints Markdown tables.

Flags after `--` go to `pgc compile`. The exit status is 1 if pgc fails or its losses are wrong.
"""

import argparse
import json
import statistics
import sys
import tempfile
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from bench import worker
from bench.compare import (
    Runner,
    add_race_arguments,
    check_race_options,
    note,
    thread_variables,
    turns,
)
from bench.engine import Engine
from bench.library import PREFIX, Library
from bench.report import PGC, Race, Timing, race_cells, setting, table
from bench.training_peers import PaddleTraining, PaddleTrainingWithOneDnn, TrainingSetup
from oracle.arrays import ROUNDING_BOUND
from oracle.model import Failure, parse_arguments
from oracle.reference import python_in, run_command
from oracle.training.routes import routes_of
from oracle.training.selection import add_arguments, select
from oracle.training.tasks import TASKS, Problem, describe
from oracle.training.trace import files_of

PROBLEMS = [TASKS[name] for name in ("mlp", "resnet18", "mobilenetv2", "transformer")]
DETECTOR_SHAPE = (1, 3, 640, 640)
# How far the change that the first step makes to the loss may be from the first peer's.
PROGRESS_BOUND = 0.1


@dataclass(frozen=True)
class Entrant:
    name: str
    engine: type[Engine]
    environment: str = "paddle2"


# The others' losses are held to those of the first.
ENTRANTS = [
    Entrant("Paddle", PaddleTraining),
    Entrant("Paddle with oneDNN", PaddleTrainingWithOneDnn),
    Entrant(PGC, Library),
]


def checked_error(losses: list[float], expected: list[float]) -> float:
    """Of two steps on one batch. The second loss shows that backward and the update were done."""
    error = abs(losses[0] / expected[0] - 1)
    progress = (losses[1] - losses[0]) / (expected[1] - expected[0])
    if not (error <= ROUNDING_BOUND and abs(progress - 1) <= PROGRESS_BOUND):
        raise Failure(f"expected the losses {expected}, found {losses}")
    return error


class Benchmark:
    def __init__(self, problem: Problem, options: argparse.Namespace, library: Path) -> None:
        self.problem, self.options, self.library = problem, options, library
        self.expected: list[float] = []
        command = [options.pgc, "compile", *routes_of(problem)[0].step(), *options.pgc_flags]
        run_command([*command, "-o", library, f"--name={PREFIX}"], "pgc")

    def start(self, entrant: Entrant, threads: int, stack: ExitStack) -> Runner:
        python, cpus = python_in(entrant.environment), worker.choose_cpus(threads)
        process = worker.Worker(python, cpus, thread_variables(threads))
        stack.enter_context(closing(process))
        file = self.library if entrant.engine is Library else files_of(self.problem)
        batch = self.problem.batch(0)
        process.start(entrant.engine, TrainingSetup(file, batch, threads, self.problem))
        losses = [process.ask(worker.results)[0].item() for _ in range(2)]
        self.expected = self.expected or losses
        error = checked_error(losses, self.expected)
        return process, Timing(entrant.name, file.name, process.ask(worker.version), error)

    def race(self, threads: int) -> Race:
        note(f"{self.problem.network}: timing with --threads {threads}")
        with ExitStack() as stack:
            field = []
            for entrant in ENTRANTS:
                try:
                    field.append(self.start(entrant, threads, stack))
                except Failure as failure:
                    if entrant.engine is Library or not field:
                        raise Failure(f"{entrant.name}: {failure}") from failure
                    note(f"{self.problem.network}: {entrant.name} is out: {failure}")
            for process, timing in turns(field, self.options.rounds):
                samples = process.ask(worker.timings, self.options.seconds, 1)
                timing.round_medians_ms.append(statistics.median(samples))
            return Race(threads, [timing for _, timing in field])


def times_table(races: list[tuple[Problem, Race]]) -> str:
    engines = sorted((entrant.name for entrant in ENTRANTS), key=lambda name: name != PGC)
    rows = [[*describe(problem), *race_cells(race, engines)] for problem, race in races]
    header = ["Network", "Batch", "Optimizer", "Threads", *engines, "pgc / fastest peer", "Spread"]
    return table(header, rows)


def workspace_table(options: argparse.Namespace) -> str:
    task = TASKS["transformer"]
    command = [options.pgc, "bench", *routes_of(task)[0].step(), *options.pgc_flags]
    command += ["--threads=1", "--runs=1", "--json"]
    first, whole = (
        json.loads(run_command([*command, *flags], "pgc"))["workspace_bytes"]
        for flags in (["--no-custom-vjp"], [])
    )
    cells = [f"{first / 1e6:.1f}", f"{whole / 1e6:.1f}", f"{1 - whole / first:.0%}"]
    header = ["Network", "Batch", "Optimizer", "Decomposed first", "Custom VJPs", "Saved"]
    return table(header, [[*describe(task), *cells]])


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser("tools/benchmark-training", description=__doc__)
    add_arguments(parser)
    add_race_arguments(parser, rounds=5)
    options = parse_arguments(parser, arguments)
    check_race_options(parser, options)
    problems = select(parser, options, PROBLEMS, DETECTOR_SHAPE)

    races, status = [], 0
    for problem in problems:
        try:
            with tempfile.TemporaryDirectory() as scratch:
                benchmark = Benchmark(problem, options, Path(scratch) / "model.so")
                races += [(problem, benchmark.race(threads)) for threads in options.threads]
        except Failure as failure:
            note(f"{problem.network}: {failure}")
            status = 1
    footer = setting([race for _, race in races])
    print("Median milliseconds a step, fp32.", times_table(races), footer, sep="\n\n")
    if TASKS["transformer"] in problems:
        try:
            print("\nMegabytes of workspace.", workspace_table(options), sep="\n\n")
        except Failure as failure:
            note(f"transformer: {failure}")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
