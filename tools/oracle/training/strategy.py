"""Paddle's own test of its program passes: ResNet-50 with Adam must train the same with them.

The exit status is 1 if any row fails.
"""

import argparse
import re
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from oracle.arrays import Array
from oracle.conformance import ROUNDING_FACTOR
from oracle.model import ROOT, Failure
from oracle.reference import both_streams, run_command
from oracle.training.follow import WIDE_BOUND, distance
from oracle.training.losses import paddle_losses
from oracle.training.pgc_trace import pgc_losses
from oracle.training.routes import Serialized
from oracle.training.tasks import LOSS, TASKS
from oracle.training.trace import batches, files_of

TASK = replace(TASKS["resnet50"], shape=(4, 3, 224, 224))
STEPS = 5

BASELINE = "build_strategy"
PADDLES_SWITCHES = (
    "fuse_relu_depthwise_conv,fuse_bn_act_ops,fuse_elewise_add_act_ops,fuse_all_optimizer_ops,"
    "enable_addto,enable_inplace"
)
PADDLES = f"{BASELINE}{{{PADDLES_SWITCHES}}}"
EVERYTHING = f"default{{{PADDLES_SWITCHES},fuse_bn_add_act_ops,fuse_gemm_epilogue}}"
EXACT_SWITCHES = ["enable_inplace", "fuse_all_optimizer_ops", "cache_runtime_context"]
# Marks of kernels, and the pipeline that must make each. The baseline must make none.
FORMS = {
    "fused_batch_norm_act": PADDLES,
    "fused_elemwise_add_activation": PADDLES,
    "fused_bn_add_activation": EVERYTHING,
    "coalesce_tensor": PADDLES,
    "tied = ": PADDLES,
}

Row = tuple[str, str, bool]  # what is checked, what was found, and whether that passes


def started_program() -> list[str]:
    """As Paddle's test has it: the batch is open, and the start-up program makes the state."""
    folder = files_of(TASK)
    return [f"{folder}/main.pdmodel", f"--startup={folder}/startup.pdmodel", f"--fetch={LOSS}"]


def rewritten(pgc: Path, pipeline: str, scratch: Path) -> tuple[int, list[str]]:
    """The number of Adam updates, and the first line of each kernel."""
    path = scratch / "step.pgir"
    command = ["opt", *started_program(), f"--passes={pipeline}", "-o", str(path)]
    _, composites = both_streams([pgc, *command, "--print-before=prim_decompose"], "pgc opt")
    return composites.count(" = adam "), re.findall(r" = fused .*", path.read_text())


def check_forms(pgc: Path, scratch: Path) -> Iterator[Row]:
    updates, kernels = {}, {}
    for pipeline in (BASELINE, PADDLES, EVERYTHING):
        updates[pipeline], kernels[pipeline] = rewritten(pgc, pipeline, scratch)
    for form, pipeline in FORMS.items():
        before, after = (sum(form in line for line in kernels[p]) for p in (BASELINE, pipeline))
        yield f"Kernels with `{form.strip(' =')}`", f"{before}, then {after}", before == 0 < after
    before, after = updates[BASELINE], max(updates[PADDLES], updates[EVERYTHING])
    yield "Adam updates", f"{before}, then {after}", before > after == 1


def started_losses(pgc: Path, pipeline: str, scratch: Path) -> Array:
    """Compiles first, since `pgc train` would fix the size of the batch."""
    library = str(scratch / "step.so")
    command = ["compile", *started_program(), f"--passes={pipeline}", "-o", library]
    run_command([pgc, *command], "pgc compile")
    return pgc_losses(pgc, [library], batches(TASK, wide=False)[:STEPS])


def check_exactness(pgc: Path, scratch: Path) -> Iterator[Row]:
    expected = started_losses(pgc, BASELINE, scratch)
    for switch in EXACT_SWITCHES:
        found = started_losses(pgc, f"{BASELINE}{{{switch}}}", scratch)
        same = int(np.sum((found == expected) & np.isfinite(found)))
        yield f"`{switch}`: identical losses", f"{same} of {STEPS}", same == STEPS


def losses_from_paddles_state(pgc: Path, pipeline: str, wide: bool) -> Array:
    """pgc's start-up would draw other random weights than Paddle's."""
    arguments = [*Serialized(TASK).step(wide), f"--passes={pipeline}"]
    return pgc_losses(pgc, arguments, batches(TASK, wide)[:STEPS])


def apart(found: Array, exact: Array) -> float:
    return distance({LOSS: found}, {LOSS: exact})


def check_wide(pgc: Path, scratch: Path) -> Iterator[Row]:
    exact = paddle_losses(TASK, True, STEPS)
    own = apart(paddle_losses(TASK, True, STEPS, reverse=True), exact)
    without, found = (losses_from_paddles_state(pgc, p, True) for p in (BASELINE, EVERYTHING))
    for name, expected in (("none", without), ("Paddle", exact)):
        error = apart(found, expected)
        figures = f"{error:.1e}; Paddle against itself {own:.1e}"
        yield f"fp64: all passes against {name}", figures, error <= WIDE_BOUND


def check_narrow(pgc: Path, scratch: Path) -> Iterator[Row]:
    exact = paddle_losses(TASK, True, STEPS)
    theirs = apart(paddle_losses(TASK, False, STEPS), exact)
    ours = apart(losses_from_paddles_state(pgc, EVERYTHING, False), exact)
    figures = f"{ours:.1e}; Paddle's fp32 {theirs:.1e}"
    yield "fp32: all passes against Paddle's fp64", figures, ours <= ROUNDING_FACTOR * theirs


CHECKS = {"forms": check_forms, "exact": check_exactness, "fp64": check_wide, "fp32": check_narrow}


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser("tools/follow passes", description=__doc__)
    parser.add_argument("checks", nargs="*", metavar="CHECK", help=" ".join(CHECKS))
    parser.add_argument("--pgc", type=Path, default=ROOT / "build/tools/pgc")
    options = parser.parse_args(arguments)
    if not set(options.checks) <= CHECKS.keys():
        parser.error(f"expected any of: {' '.join(CHECKS)}")

    print("| Check | Found | Result |\n|---|---|---|", flush=True)
    passed = True
    for name in options.checks or CHECKS:
        try:
            with tempfile.TemporaryDirectory() as scratch:
                for check, found, good in CHECKS[name](options.pgc, Path(scratch)):
                    print(f"| {check} | {found} | {'pass' if good else 'FAIL'} |", flush=True)
                    passed &= good
        except Failure as failure:
            print(f"{name}: {failure}", file=sys.stderr)
            print(f"| {name} | - | FAIL |", flush=True)
            passed = False
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
