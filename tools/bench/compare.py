"""Times pgc, Paddle Inference, ONNX Runtime and OpenVINO in turns, and prints Markdown tables.

Flags after `--` go to `pgc compile`. The exit status is 1 if pgc fails or its results are wrong.
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TypeVar

from bench import worker
from bench.engine import Engine, Setup
from bench.library import PREFIX, Library
from bench.peers import OnnxRuntime, OpenVino, PaddleInference
from bench.report import PGC, PGC_OPEN, Race, Result, Timing, machine, markdown
from oracle.arrays import ROUNDING_BOUND, largest_error
from oracle.model import Failure, Model, add_arguments, parse_arguments, select
from oracle.reference import exported, paddle_outputs, python_in, run_command

DEFAULT_MODELS = ["resnet50", "mobilenetv3", "ppocr-v3-det"]
SEED = 1
FIRST_WARM_UP_SECONDS, WARM_UP_SECONDS = 0.5, 0.1
AVX2_VARIABLES = {"ONEDNN_MAX_CPU_ISA": "AVX2", "MKL_ENABLE_INSTRUCTIONS": "AVX2"}

Item = TypeVar("Item")
Runner = tuple[worker.Worker, Timing]


@dataclass(frozen=True)
class Entrant:
    name: str
    format: str
    engine: type[Engine]
    obeys_isa_limit: bool = True


ENTRANTS = [
    Entrant(PGC, "library", Library),
    Entrant("Paddle Inference", "paddle", PaddleInference),
    Entrant("ONNX Runtime", "onnx", OnnxRuntime, obeys_isa_limit=False),
    Entrant("OpenVINO", "paddle", OpenVino),
    Entrant("OpenVINO", "onnx", OpenVino),
]
OPEN = Entrant(PGC_OPEN, "open library", Library)


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def turns(field: list[Item], rounds: int) -> Iterator[Item]:
    """Each runner once a round, in an order that rotates."""
    for index in range(rounds):
        first = index % len(field)
        yield from field[first:] + field[:first]


def thread_variables(threads: int) -> dict[str, str]:
    return {"OMP_NUM_THREADS": str(threads), "OPENBLAS_NUM_THREADS": "1"}


class Benchmark:
    """One model, in the files that the engines read."""

    def __init__(self, model: Model, options: argparse.Namespace, scratch: Path) -> None:
        self.model, self.options, self.scratch = exported(model), options, scratch
        self.expected = paddle_outputs(self.model, SEED)
        self.files = {"paddle": self.model.program}

    def compile(self, name: str, *flags: str) -> Path:
        library = self.scratch / name
        command = [
            "env",
            f"PGC_CACHE_DIR={self.scratch / 'cache'}",
            self.options.pgc,
            "compile",
        ]
        command += [self.model.program, "-o", library, f"--name={PREFIX}", *flags]
        if self.options.avx2:
            command.append("--cpu=x86-64-v3")
        run_command([*command, *self.options.pgc_flags], "pgc")
        return library

    def convert_to_onnx(self) -> None:
        path = self.scratch / "model.onnx"
        converter = python_in(self.model.environment).with_name("paddle2onnx")
        command: list[str | Path] = [converter, "--save_file", path]
        command += ["--model_dir", self.model.program.parent, "--opset_version", "14"]
        command += ["--model_filename", self.model.program.name]
        command += ["--params_filename", "model.pdiparams"]
        if self.model.is_pir:
            command += ["--optimize_tool", "None"]  # the engines optimise for themselves
        try:
            run_command(command, "paddle2onnx")
            self.files["onnx"] = path
        except Failure as failure:
            note(f"{self.model.name}: {failure}")

    def checked_error(self, process: worker.Worker) -> float:
        error = largest_error(process.ask(worker.results), self.expected)
        if error > ROUNDING_BOUND:
            raise Failure(f"its outputs differ from Paddle's by {error:.1e}")
        return error

    def start(self, entrant: Entrant, threads: int, stack: ExitStack) -> Runner:
        if entrant.format not in self.files:
            raise Failure("the model could not be converted")
        variables = thread_variables(threads) | (AVX2_VARIABLES if self.options.avx2 else {})
        python = python_in(
            self.model.environment if entrant.engine is PaddleInference else "paddle2"
        )
        process = worker.Worker(python, worker.choose_cpus(threads), variables)
        stack.enter_context(closing(process))
        setup = Setup(self.files[entrant.format], self.model.feeds(SEED), threads)
        process.start(entrant.engine, setup)
        process.ask(worker.timings, FIRST_WARM_UP_SECONDS)
        version, error = process.ask(worker.version), self.checked_error(process)
        return process, Timing(entrant.name, entrant.format, version, error)

    def race(self, entrants: list[Entrant], threads: int) -> Race:
        with ExitStack() as stack:
            field = []
            for entrant in entrants:
                try:
                    field.append(self.start(entrant, threads, stack))
                except Failure as failure:
                    if entrant.engine is Library:
                        raise Failure(f"{entrant.name}: {failure}") from failure
                    note(f"{self.model.name}: {entrant.name} ({entrant.format}) is out: {failure}")
            for process, timing in turns(field, self.options.rounds):
                process.ask(worker.timings, WARM_UP_SECONDS)
                samples = process.ask(worker.timings, self.options.seconds)
                timing.round_medians_ms.append(statistics.median(samples))
            return Race(threads, [timing for _, timing in field])

    def measure(self, entrants: list[Entrant]) -> Result:
        shapes = [f"--shape={i.name}={'x'.join(map(str, i.shape))}" for i in self.model.inputs]
        start = time.perf_counter()
        self.files["library"] = self.compile("model.so", *shapes)
        seconds = time.perf_counter() - start
        size = self.compile("bare.so", "--weights=external", *shapes).stat().st_size
        if OPEN in entrants:
            self.files[OPEN.format] = self.compile("open.so")
        else:
            self.convert_to_onnx()
        result = Result(self.model.name, self.model.describe_shapes(), seconds, size)
        for threads in self.options.threads:
            note(f"{self.model.name}: timing with --threads {threads}")
            result.races.append(self.race(entrants, threads))
        return result


def counts(text: str) -> list[int]:
    return [int(item) for item in text.split(",")]


def add_race_arguments(parser: argparse.ArgumentParser, rounds: int) -> None:
    parser.add_argument("--threads", type=counts, default=[1, 2], help="default: 1,2")
    parser.add_argument(
        "--rounds", type=int, default=rounds, help=f"turns for each engine; default: {rounds}"
    )
    parser.add_argument("--seconds", type=float, default=0.4, help="of one turn; default: 0.4")


def check_race_options(parser: argparse.ArgumentParser, options: argparse.Namespace) -> None:
    cpus = len(os.sched_getaffinity(0))
    if options.rounds < 1 or not all(1 <= threads <= cpus for threads in options.threads):
        parser.error(f"expected at least one round, and from 1 to {cpus} threads")


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser("tools/benchmark", description=__doc__)
    add_arguments(parser)
    add_race_arguments(parser, rounds=7)
    parser.add_argument("--avx2", action="store_true", help="hold the engines to AVX2")
    parser.add_argument(
        "--open", action="store_true", help="time pgc with open sizes, in place of the peers"
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every figure here")
    options = parse_arguments(parser, arguments)
    check_race_options(parser, options)
    models = select(parser, options, lambda name: name in DEFAULT_MODELS)
    entrants = [entrant for entrant in ENTRANTS if entrant.obeys_isa_limit or not options.avx2]
    if options.open:
        entrants = [ENTRANTS[0], OPEN]

    results = []
    for model in models:
        try:
            with tempfile.TemporaryDirectory() as scratch:
                results.append(Benchmark(model, options, Path(scratch)).measure(entrants))
        except Failure as failure:
            note(f"{model.name}: {failure}")
    print(markdown(results, list(dict.fromkeys(entrant.name for entrant in entrants))))
    if options.json:
        document = {
            "machine": machine(),
            "avx2": options.avx2,
            "models": list(map(asdict, results)),
        }
        options.json.write_text(json.dumps(document, indent=1) + "\n")
    return 0 if len(results) == len(models) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
