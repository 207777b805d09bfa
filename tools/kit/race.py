"""Checks one workload on every engine, each in a process of its own, and times them in turns."""

import argparse
import os
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from bench import worker
from bench.race import note, turns
from bench.report import PGC
from kit import data, entrant
from kit.entrant import Entrant, Entry
from kit.folder import CPU, Kit
from kit.pgc_engines import OnCpu, OnGpu
from kit.report import COMPILED, COPY, EAGER, Race, Result
from kit.torch_engines import Compiled, Copy, Eager
from kit.workloads import BOUNDS, Workload
from oracle.model import Failure

ENGINES: dict[str, type[Entrant]] = {PGC: OnGpu, EAGER: Eager, COMPILED: Compiled, COPY: Copy}

Runner = tuple[worker.Worker, Result]


def new_worker(stack: ExitStack, options: argparse.Namespace) -> worker.Worker:
    cpus = sorted(os.sched_getaffinity(0))
    process = worker.Worker(Path(sys.executable), cpus, {}, options.patience)
    return stack.enter_context(closing(process))


@contextmanager
def going_on(*results: Result) -> Iterator[None]:
    """A failure becomes part of the results."""
    try:
        yield
    except Failure as failure:
        for result in results:
            result.failure = str(failure)
            note(f"{result.name}, {result.precision}, {result.engine}: {failure}")


def hold_to(bound: float, error: float | None, what: str) -> None:
    if error is not None and not error <= bound:
        raise Failure(f"expected {what} within {bound:.1e} of the CPU's, found {error:.1e}")


def engines_for(workload: Workload, peers: list[str]) -> list[str]:
    """A lone matmul or optimizer is one library call already, and so is not compiled."""
    is_suited = {
        EAGER: True,
        COMPILED: bool(workload.network and not workload.flops),
        COPY: bool(workload.bytes),
    }
    return [PGC, *(peer for peer in peers if is_suited[peer])]


class Contest:
    def __init__(
        self, kit: Kit, workload: Workload, options: argparse.Namespace, scratch: Path
    ) -> None:
        self.kit, self.workload, self.options, self.scratch = kit, workload, options, scratch

    def entry(self, variant: str) -> Entry:
        library = self.kit.library(self.workload.name, variant)
        return Entry(
            library, {}, 0, self.workload, variant, self.scratch, self.options.torch_device
        )

    def record_cpu(self) -> None:
        data.make(self.workload, self.scratch)
        with ExitStack() as stack:
            process = new_worker(stack, self.options)
            try:
                process.start(OnCpu, self.entry(CPU))
                process.ask(entrant.record)
            except Failure as failure:
                raise Failure(f"on the CPU: {failure}") from failure

    def check(self, runner: Runner) -> bool:
        """Returns whether it can be timed, which a wrong result does not prevent."""
        process, result = runner
        with going_on(result):
            process.start(ENGINES[result.engine], self.entry(result.precision))
            if result.engine != COPY:
                result.error, result.change_error = process.ask(entrant.errors)
                result.version = process.ask(worker.version)
        if result.failure:
            return False
        with going_on(result):
            hold_to(BOUNDS[result.precision], result.error, "outputs")
            hold_to(self.workload.change_bound(result.precision), result.change_error, "a change")
        return True

    def time(self, field: list[Runner]) -> None:
        lost = set()
        for process, result in turns(field, self.options.rounds):
            if process not in lost:
                with going_on(result):
                    lost.add(process)
                    result.round_ms.append(process.ask(entrant.milliseconds, self.options.seconds))
                    lost.remove(process)

    def hold(self, results: list[Result]) -> None:
        self.record_cpu()
        with ExitStack() as stack:
            field = [(new_worker(stack, self.options), result) for result in results]
            # They start together, because torch.compile takes minutes.
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                can_run = list(pool.map(self.check, field))
            field = [runner for runner, runs in zip(field, can_run, strict=True) if runs]
            if field:
                self.time(field)

    def races(self, precisions: list[str]) -> list[Race]:
        workload = self.workload
        shape = "x".join(map(str, workload.inputs[0].shape))
        engines = engines_for(workload, self.options.peers)
        fields = [[Result(workload.name, p, engine) for engine in engines] for p in precisions]
        results = [result for field in fields for result in field]
        with going_on(*results):
            self.hold(results)
        return [Race(shape, workload.flops, workload.bytes, field) for field in fields]
