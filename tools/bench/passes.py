"""Measures what each pass does for a training step, and prints one Markdown table.

The exit status is 1 if pgc fails, or if a pass changes the loss.
"""

import argparse
import os
import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from bench.race import note
from bench.report import machine, table
from bench.variants import Compiler, Duel, Stopwatch, Variant, add_arguments, parse_options
from oracle.model import Failure
from oracle.reference import run_command
from oracle.training.tasks import ADAM, SGD, TASKS, Task, describe
from oracle.training.trace import files_of

BASELINE, DEFAULT = "build_strategy", "default"
RECOMPUTE, RECOMPUTE_SHARE = "recompute", 0.75  # its budget, of the workspace without it
OVER_BUDGET = "cannot fit the workspace"  # from its error
OPTIMIZER, CONTEXT_CACHE = "fuse_{}_op", "runtime_context_cache"
SWITCHES = {
    "fuse_bn_act": "fuse_bn_act_ops",
    "fuse_bn_add_act": "fuse_bn_add_act_ops",
    "fuse_elewise_add_act": "fuse_elewise_add_act_ops",
    "fuse_relu_depthwise_conv": "fuse_relu_depthwise_conv",
    "fusion_group": "enable_auto_fusion",
    OPTIMIZER: "fuse_all_optimizer_ops",
    "inplace_addto_op": "enable_addto",
    "buffer_shared_inplace": "enable_inplace",
    CONTEXT_CACHE: "cache_runtime_context",
}


@dataclass(frozen=True)
class Subject:
    task: Task
    passes: tuple[str, ...] = (*SWITCHES, RECOMPUTE)
    open_batch: bool = False


SUBJECTS = {
    "resnet50": Subject(Task("resnet50", (8, 3, 64, 64), ADAM)),
    "mobilenetv2": Subject(TASKS["mobilenetv2"]),
    "transformer": Subject(TASKS["transformer"]),
    # So small that the work between kernels shows in its time.
    "tiny": Subject(
        replace(TASKS["transformer"], shape=(1, 4), optimizer=SGD, sizes={"layers": 4, "width": 8}),
        (OPTIMIZER, CONTEXT_CACHE),
        open_batch=True,
    ),
}


def figure(value: float, unit: str) -> str:
    return f"{value:{'.0f' if value >= 100 else '.3g'}} {unit}"


def change(found: float, reference: float) -> str:
    if found == reference:
        return "="
    percent = 100 * (found / reference - 1)
    return f"{percent:+.{1 if abs(percent) < 10 else 0}f}%"


class Comparison:
    """A reference pipeline, and for each pass the same with that pass turned on or off."""

    def __init__(self, subject: Subject, compiler: Compiler, pipeline: str) -> None:
        self.subject, self.compiler, self.pipeline = subject, compiler, pipeline
        self.reference = compiler.compile(pipeline)
        self.variants: dict[str, Variant | None] = {}  # None: the budget is out of reach
        self.duels: dict[str, Duel] = {}

    def expanded(self, pipeline: str) -> str:
        command = ["opt", *self.compiler.arguments(pipeline), "--print-pipeline-passes"]
        return run_command([self.compiler.pgc, *command], "pgc opt")

    def has(self, name: str) -> bool:
        if name == RECOMPUTE:
            return False
        turned_on = f"{self.pipeline}{{{SWITCHES[name]}}}"
        return self.expanded(turned_on) == self.expanded(self.pipeline)

    def compile(self, name: str) -> None:
        if name == RECOMPUTE:
            budget = int(RECOMPUTE_SHARE * self.reference.workspace)
            pipeline = f"{self.pipeline},recompute{{budget={budget}}}"
        else:
            pipeline = f"{self.pipeline}{{{SWITCHES[name]}={str(not self.has(name)).lower()}}}"
        try:
            self.variants[name] = self.compiler.compile(pipeline)
        except Failure as failure:
            if OVER_BUDGET not in str(failure):
                raise
            self.variants[name] = None

    def time(self, stopwatch: Stopwatch) -> None:
        for name, variant in self.variants.items():
            if variant and variant != self.reference:
                self.duels[name] = stopwatch.duel(self.reference, variant)

    def reference_cells(self) -> list[str]:
        own, times = self.reference, [duel.reference_ms for duel in self.duels.values()]
        sizes = [figure(size / 1e6, "MB") for size in (own.bytes_moved, own.workspace)]
        return [str(own.kernels), *sizes, figure(statistics.median(times), "ms") if times else "-"]

    def cells(self, name: str) -> list[str]:
        variant, own = self.variants[name], self.reference
        if not variant:
            return ["over budget", "", "", ""]
        if variant == own:
            return ["same", "", "", ""]
        return [
            f"{variant.kernels - own.kernels:+}" if variant.kernels != own.kernels else "=",
            change(variant.bytes_moved, own.bytes_moved),
            change(variant.workspace, own.workspace),
            f"{self.duels[name].ratio:.2f}x" if name in self.duels else "-",
        ]


def rows_of(subject: Subject, alone: Comparison, default: Comparison) -> list[list[str]]:
    network, batch, optimizer = describe(subject.task)
    title = f"**{network}**, {batch}{' (open)' if subject.open_batch else ''}, {optimizer}"
    rows = [[title, *alone.reference_cells(), *default.reference_cells()]]
    idle = []
    for name in subject.passes:
        label = f"`{name.format(subject.task.optimizer.kind.replace('adamw', 'adam'))}`"
        if all(each.variants[name] == each.reference for each in (alone, default)):
            idle.append(label)
        else:
            mark = "" if default.has(name) else " (+)"
            rows.append([label + mark, *alone.cells(name), *default.cells(name)])
    return [*rows, [f"No change: {', '.join(idle)}", *[""] * 8]] if idle else rows


def measure(subject: Subject, options: argparse.Namespace, folder: Path) -> list[Comparison]:
    files_of(subject.task)  # before the threads, since Paddle takes one job at a time
    compiler = Compiler(options.pgc, subject.task, folder, subject.open_batch)
    with ThreadPoolExecutor(min(4, len(os.sched_getaffinity(0)))) as pool:
        both = list(pool.map(lambda p: Comparison(subject, compiler, p), (BASELINE, DEFAULT)))
        for job in [pool.submit(each.compile, name) for name in subject.passes for each in both]:
            job.result()
    for each in both if options.rounds else []:
        each.time(Stopwatch(subject.task, options.threads, options.rounds))
    return both


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser("tools/benchmark passes", description=__doc__)
    parser.add_argument("networks", nargs="*", metavar="NETWORK", help=" ".join(SUBJECTS))
    add_arguments(parser, threads=1, rounds=7)
    options = parse_options(parser, arguments)
    if not set(options.networks) <= SUBJECTS.keys():
        parser.error(f"expected any of: {' '.join(SUBJECTS)}")

    rows, spreads, status = [], [], 0
    for network in options.networks or SUBJECTS:
        note(f"{network}: measuring")
        try:
            with tempfile.TemporaryDirectory() as scratch:
                both = measure(SUBJECTS[network], options, Path(scratch))
            rows += rows_of(SUBJECTS[network], *both)
            spreads += [duel.spread for each in both for duel in each.duels.values()]
        except Failure as failure:
            note(f"{network}: {failure}")
            status = 1
    columns = ["Moved", "Workspace", "Time"]
    print(table(["Pass", "Alone: kernels", *columns, "Default without: kernels", *columns], rows))
    if spreads:
        spread = f"Typical spread of a ratio: {statistics.median(spreads):.2f}."
        print(f"\n{machine()}. Threads: {options.threads}. {spread}")
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
