"""Holds the workspace of a ResNet-50 training step to PyTorch's memory, and prints a table.

The exit status is 1 if pgc fails or misses a target.
"""

import argparse
import json
import os
import re
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

from bench.race import note
from bench.report import machine, table
from bench.variants import Compiler, Stopwatch, add_arguments, parse_options
from oracle.model import Failure
from oracle.reference import both_streams, python_in, run_command
from oracle.training.tasks import TASKS
from oracle.training.trace import files_of

TASK = replace(TASKS["resnet50"], shape=(16, 3, 224, 224))
DEFAULT_SHARE, RECOMPUTE_SHARE = 0.85, 0.40  # of what PyTorch saves for backward
PLAN_BOUND, SLOWDOWN_BOUND = 1.05, 1.4
MISSED = "MISSES"


def torch_memory() -> dict[str, Any]:
    command = [str(python_in("torch")), "-m", "bench.torch_memory", *map(str, TASK.shape)]
    figures: dict[str, Any] = json.loads(run_command(command, "PyTorch"))
    return figures


def live_bytes(compiler: Compiler, pipeline: str) -> int:
    """The largest sum of values that are alive together, which a last plan gives in a remark."""
    command = ["opt", *compiler.arguments(f"{pipeline},buffer_sharing")]
    command += ["--pass-remarks=buffer_sharing", "-o", str(compiler.folder / "planned.pgir")]
    _, remarks = both_streams([compiler.pgc, *command], "pgc opt")
    return int(re.findall(r"'step' takes \d+ bytes, for a peak of (\d+)", remarks)[-1])


def against(ratio: float, bound: float) -> str:
    return f"{ratio:.3f} ({'at most' if ratio <= bound else MISSED} {bound})"


def pgc_rows(compiler: Compiler, saved: int, options: argparse.Namespace) -> list[list[str]]:
    recompute = f"default,recompute{{budget={int(RECOMPUTE_SHARE * saved)}}}"
    shares = {"default": DEFAULT_SHARE, recompute: RECOMPUTE_SHARE}
    with ThreadPoolExecutor() as pool:
        variants = list(pool.map(compiler.compile, shares))
    times = ["-", "-"]
    if options.rounds:
        duel = Stopwatch(TASK, options.threads, options.rounds).duel(*variants)
        times = [f"{duel.reference_ms:.0f} ms", against(duel.ratio, SLOWDOWN_BOUND)]
    return [
        [
            f"pgc, `{pipeline}`",
            f"{variant.workspace / 1e6:.1f}",
            against(variant.workspace / saved, share),
            against(variant.workspace / live_bytes(compiler, pipeline), PLAN_BOUND),
            time,
        ]
        for (pipeline, share), variant, time in zip(shares.items(), variants, times, strict=True)
    ]


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser("tools/benchmark memory", description=__doc__)
    add_arguments(parser, threads=min(2, len(os.sched_getaffinity(0))), rounds=3)
    options = parse_options(parser, arguments)
    try:
        torch = torch_memory()
        files_of(TASK)  # before the threads, since Paddle takes one job at a time
        with tempfile.TemporaryDirectory() as scratch:
            ours = pgc_rows(Compiler(options.pgc, TASK, Path(scratch)), torch["saved"], options)
    except Failure as failure:
        note(str(failure))
        return 1
    theirs = [
        [f"PyTorch, {what}", f"{size / 1e6:.1f}", f"{size / torch['saved']:.3f}", "", ""]
        for what, size in (("saved for backward", torch["saved"]), ("peak", torch["peak"]))
    ]
    print(table(["Memory", "MB", "Over saved", "Over live values", "Step time"], theirs + ours))
    print(f"\n{machine()}. Threads: {options.threads}. PyTorch {torch['version']}.")
    return int(any(MISSED in cell for row in ours for cell in row))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
