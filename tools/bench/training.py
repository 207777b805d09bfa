"""Times training steps of pgc and its peers in turns, and prints Markdown tables.

Flags after `--` go to `pgc compile`. The exit status is 1 if pgc fails or its losses are wrong.
"""

import argparse
import json
import sys
import tempfile
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

from bench import publish, worker
from bench.engine import Engine
from bench.library import Library, compile_library
from bench.race import (
    Runner,
    add_race_arguments,
    check_race_options,
    note,
    take_turns,
    thread_variables,
)
from bench.report import PGC, Race, Result, Timing, table, training_report
from bench.training_peers import (
    Jax,
    PaddleTraining,
    Rewritten,
    Torch,
    TorchChannelsFirst,
    TorchCompiled,
    TrainingSetup,
    list_weights,
)
from oracle.arrays import ROUNDING_BOUND
from oracle.model import Failure, parse_arguments
from oracle.reference import filled, python_in, run_command
from oracle.training.routes import routes_of
from oracle.training.selection import add_arguments, select
from oracle.training.tasks import ADAM, TASKS, Problem, Task, describe
from oracle.training.trace import files_of, key_of

TRANSFORMER = replace(TASKS["transformer"], optimizer=replace(ADAM, rate=1e-4))
PROBLEMS = [TASKS["mlp"], TASKS["resnet18"], TASKS["mobilenetv2"], TRANSFORMER]
DETECTOR_SHAPE = (1, 3, 640, 640)
# How far the change that the first step makes to the loss may be from the first peer's.
PROGRESS_BOUND = 0.1
# The peers allocate their tensors anew in each step. This spares them the page faults.
KEEP_FREED_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 33)}


@dataclass(frozen=True)
class Entrant:
    name: str
    engine: type[Engine]
    environment: str = "paddle2"

    def takes(self, problem: Problem) -> bool:
        if self.engine is TorchChannelsFirst and len(problem.shape) != 4:
            return False  # without images it is the same as Torch
        return isinstance(problem, Task) or not issubclass(self.engine, Rewritten)


# The others' losses are held to those of the first.
ENTRANTS = [
    Entrant("Paddle", PaddleTraining),
    Entrant("PyTorch", Torch, "torch"),
    Entrant("PyTorch", TorchChannelsFirst, "torch"),
    Entrant("torch.compile", TorchCompiled, "torch"),
    Entrant("JAX", Jax, "jax"),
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

    def file_for(self, engine: type[Engine]) -> Path:
        exported = files_of(self.problem)
        if issubclass(engine, Rewritten):
            return filled(key_of(self.problem), "paddle2", list_weights, exported)
        return self.library if engine is Library else exported

    def enter(self, entrant: Entrant, threads: int, stack: ExitStack) -> Runner:
        python, cpus = python_in(entrant.environment), worker.choose_cpus(threads)
        process = worker.Worker(python, cpus, thread_variables(threads) | KEEP_FREED_MEMORY)
        stack.enter_context(closing(process))
        file, batch = self.file_for(entrant.engine), self.problem.batch(0)
        process.start(entrant.engine, TrainingSetup(file, batch, threads, self.problem))
        losses = [process.ask(worker.results)[0].item() for _ in range(2)]
        self.expected = self.expected or losses
        error, version = checked_error(losses, self.expected), process.ask(worker.version)
        return process, Timing(entrant.name, entrant.engine.__name__, version, error)

    def race(self, threads: int) -> Race:
        note(f"{self.problem.network}: timing with --threads {threads}")
        with ExitStack() as stack:
            field: list[Runner] = []
            for entrant in (entrant for entrant in ENTRANTS if entrant.takes(self.problem)):
                try:
                    field.append(self.enter(entrant, threads, stack))
                except Failure as failure:
                    if entrant.engine is Library or not field:
                        raise Failure(f"{entrant.name}: {failure}") from failure
                    note(f"  {entrant.name} is out: {failure}")
            return take_turns(field, threads, self.options, least_runs=1)

    def measure(self) -> Result:
        arguments = [*routes_of(self.problem)[0].step(), *self.options.pgc_flags]
        seconds = compile_library(self.options.pgc, arguments, self.library)
        network, *details = describe(self.problem)
        races = [self.race(threads) for threads in self.options.threads]
        return Result(network, ", ".join(details), seconds, self.library.stat().st_size, races)


def workspace_table(options: argparse.Namespace) -> str:
    task = TRANSFORMER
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
    add_race_arguments(parser)
    parser.add_argument(
        "--workspace", action="store_true", help="only print what custom VJPs save a transformer"
    )
    options = parse_arguments(parser, arguments)
    check_race_options(parser, options)
    problems = select(parser, options, PROBLEMS, DETECTOR_SHAPE)

    if options.workspace:
        print("Megabytes of workspace.", workspace_table(options), sep="\n\n")
        return 0

    results = []
    for problem in problems:
        try:
            with tempfile.TemporaryDirectory() as scratch:
                results.append(Benchmark(problem, options, Path(scratch) / "model.so").measure())
        except Failure as failure:
            note(f"{problem.network}: {failure}")
    if results:
        engines = list(dict.fromkeys([PGC, *(entrant.name for entrant in ENTRANTS)]))
        publish.show(training_report(results, engines), options)
    return 0 if len(results) == len(problems) else 1


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except Failure as failure:
        sys.exit(str(failure))
