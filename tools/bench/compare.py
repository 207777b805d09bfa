"""Times pgc, Paddle Inference, ONNX Runtime and OpenVINO in turns, and prints Markdown tables.

Flags after `--` go to `pgc compile`. The exit status is 1 if pgc fails or its results are wrong.
"""

import argparse
import sys
import tempfile
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from bench import publish, startup, worker
from bench.engine import Engine, Setup
from bench.library import Library, compile_library, weights_bytes
from bench.peers import (
    OnnxRuntime,
    OnnxRuntimeAsWritten,
    OpenVino,
    PaddleInference,
    PaddleWithoutOneDnn,
)
from bench.race import (
    Runner,
    add_race_arguments,
    check_race_options,
    note,
    take_turns,
    thread_variables,
)
from bench.report import PGC, PGC_OPEN, Race, Result, Timing, inference_report
from bench.subjects import Subject, select, subject_of
from oracle.arrays import ROUNDING_BOUND, largest_error
from oracle.model import Failure, add_arguments, parse_arguments
from oracle.reference import python_in
from oracle.training.routes import shape_flags

WARM_UP_SECONDS = 0.1
FURTHER_STARTS = 2
AVX2_VARIABLES = {"ONEDNN_MAX_CPU_ISA": "AVX2", "MKL_ENABLE_INSTRUCTIONS": "AVX2"}


@dataclass(frozen=True)
class Entrant:
    name: str
    form: str  # as Subject.file takes it
    engine: type[Engine]
    obeys_isa_limit: bool = True


PADDLE = Entrant("Paddle Inference", "paddle", PaddleInference)
ENTRANTS = [
    Entrant(PGC, "library", Library),
    PADDLE,
    replace(PADDLE, engine=PaddleWithoutOneDnn),
    Entrant("ONNX Runtime", "onnx", OnnxRuntime, obeys_isa_limit=False),
    Entrant("ONNX Runtime", "optimised onnx", OnnxRuntimeAsWritten, obeys_isa_limit=False),
    Entrant("OpenVINO", "from paddle", OpenVino),
    Entrant("OpenVINO", "from onnx", OpenVino),
]
OPEN = Entrant(PGC_OPEN, "open library", Library)


class Benchmark:
    def __init__(self, subject: Subject, options: argparse.Namespace, scratch: Path) -> None:
        self.subject, self.options, self.scratch = subject, options, scratch

    def compile(self, form: str, *flags: str) -> float:
        library = self.subject.libraries[form] = self.scratch / form / "model.so"
        library.parent.mkdir()
        flags += ("--cpu=x86-64-v3",) if self.options.avx2 else ()
        startup.warm_page_cache(self.subject.program.parent)
        arguments = [str(self.subject.program), *flags, *self.options.pgc_flags]
        return compile_library(self.options.pgc, arguments, library)

    def started(self, entrant: Entrant, threads: int, stack: ExitStack) -> worker.Worker:
        """A new process that has loaded the model and run it once."""
        file, paddle = self.subject.file(entrant.form), self.subject.paddle
        variables = thread_variables(threads) | (AVX2_VARIABLES if self.options.avx2 else {})
        python = python_in(paddle.environment if paddle and entrant.form == "paddle" else "paddle2")
        process = worker.Worker(python, worker.choose_cpus(threads), variables)
        stack.enter_context(closing(process))
        start = partial(startup.loaded_and_run, entrant.engine)
        process.start(start, Setup(file, self.subject.feeds, threads))
        return process

    def first_result_ms(self, entrant: Entrant, threads: int) -> float:
        with ExitStack() as stack:
            return self.started(entrant, threads, stack).ask(startup.first_result_ms)

    def enter(self, entrant: Entrant, threads: int, stack: ExitStack) -> Runner:
        if threads == self.options.threads[0]:
            startup.warm_page_cache(self.subject.file(entrant.form).parent)
            if entrant.engine is OpenVino:
                self.first_result_ms(entrant, threads)  # to be sure of its cache
        process = self.started(entrant, threads, stack)
        process.ask(worker.timings, WARM_UP_SECONDS, 1)
        added = process.ask(startup.added_bytes)
        error = largest_error(process.ask(worker.results), self.subject.expected)
        if error > ROUNDING_BOUND:
            raise Failure(f"its outputs differ from those expected by {error:.1e}")
        timing = Timing(entrant.name, entrant.form, process.ask(worker.version), error)
        timing.first_result_ms, timing.added_bytes = process.ask(startup.first_result_ms), added
        return process, timing

    def start_again(self, field: dict[Entrant, Runner], threads: int) -> None:
        """pgc and the peer that was first ready, in turns. The quickest start of each counts."""
        ours, *peers = field
        quickest = sorted(peers, key=lambda entrant: field[entrant][1].first_result_ms)[:1]
        for entrant in [ours, *quickest] * FURTHER_STARTS:
            timing, again = field[entrant][1], self.first_result_ms(entrant, threads)
            timing.first_result_ms = min(timing.first_result_ms, again)

    def race(self, entrants: list[Entrant], threads: int) -> Race:
        note(f"{self.subject.name}: timing with --threads {threads}")
        with ExitStack() as stack:
            field: dict[Entrant, Runner] = {}
            for entrant in (entrant for entrant in entrants if self.subject.has(entrant.form)):
                if entrant.engine is PaddleWithoutOneDnn and PADDLE in field:
                    continue
                try:
                    field[entrant] = self.enter(entrant, threads, stack)
                except Failure as failure:
                    if entrant.engine is Library:
                        raise Failure(f"{entrant.name}: {failure}") from failure
                    note(f"  {entrant.name} ({entrant.form}) is out: {failure}")
            self.start_again(field, threads)
            return take_turns(list(field.values()), threads, self.options, least_runs=3)

    def measure(self, entrants: list[Entrant]) -> Result:
        seconds = self.compile("library", *shape_flags(self.subject.feeds))
        if OPEN in entrants:
            self.compile(OPEN.form)
        library = self.subject.file("library")
        shapes = dict.fromkeys("x".join(map(str, v.shape)) for v in self.subject.feeds.values())
        size = library.stat().st_size - weights_bytes(library)
        races = [self.race(entrants, threads) for threads in self.options.threads]
        return Result(self.subject.name, ", ".join(shapes), seconds, size, races)


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser("tools/benchmark", description=__doc__)
    add_arguments(parser)
    add_race_arguments(parser)
    parser.add_argument("--avx2", action="store_true", help="hold the engines to AVX2")
    parser.add_argument(
        "--open", action="store_true", help="time pgc with open sizes, in place of the peers"
    )
    options = parse_arguments(parser, arguments)
    check_race_options(parser, options)
    models = select(parser, options)
    entrants = [entrant for entrant in ENTRANTS if entrant.obeys_isa_limit or not options.avx2]
    if options.open:
        entrants = [ENTRANTS[0], OPEN]

    results = []
    for model in models:
        try:
            with tempfile.TemporaryDirectory() as scratch:
                benchmark = Benchmark(subject_of(model), options, Path(scratch))
                results.append(benchmark.measure(entrants))
        except Failure as failure:
            note(f"{model if isinstance(model, str) else model.name}: {failure}")
    if results:
        engines = list(dict.fromkeys(entrant.name for entrant in entrants))
        publish.show(inference_report(results, engines), options)
    return 0 if len(results) == len(models) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
