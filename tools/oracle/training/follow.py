"""Trains with pgc and with Paddle from the same state and batches, and compares where they go.

Flags after `--` go to pgc. The exit status is 1 if any row fails.
"""

import argparse
import math
import sys
from dataclasses import replace

from oracle.arrays import Array, joint_norm
from oracle.conformance import ROUNDING_FACTOR
from oracle.model import Failure, parse_arguments
from oracle.training.pgc_trace import pgc_trace
from oracle.training.routes import Route, routes_of
from oracle.training.selection import add_arguments, select
from oracle.training.tasks import ADAM, ADAMW, NESTEROV, SGD, TASKS, Problem, Task
from oracle.training.trace import Trace, paddle_trace

# In fp64 rounding hides nothing: a wrong constant or formula is far above this.
WIDE_BOUND = 1e-9

SMALL_TRANSFORMER = Task("transformer", (8, 16), ADAMW, sizes={"layers": 2, "width": 64})
CASES = [
    replace(TASKS["mlp"], optimizer=SGD),
    replace(TASKS["mlp"], optimizer=replace(NESTEROV, clip_norm=0.5)),
    replace(TASKS["mlp"], optimizer=ADAM),
    # At a rate of 1e-3 Paddle's own fp32 losses stray by 3% in 20 steps, which would hide a lot.
    replace(TASKS["resnet18"], shape=(8, 3, 64, 64), optimizer=replace(NESTEROV, rate=1e-4)),
    SMALL_TRANSFORMER,
    replace(SMALL_TRANSFORMER, optimizer=replace(ADAM, clip_norm=1.0)),
]
DETECTOR_SHAPE = (2, 3, 96, 96)


def distance(found: dict[str, Array], exact: dict[str, Array]) -> float:
    """|found - exact| / |exact| in the 2-norm, with all the tensors as one vector."""
    if any(name not in found or found[name].shape != exact[name].shape for name in exact):
        return math.inf
    return joint_norm(found[name] - exact[name] for name in exact) / joint_norm(exact.values())


def compare(label: str, exact: Trace, theirs: Trace, ours: Trace, wide: Trace) -> bool:
    """Prints a row for each quantity."""
    passed = True
    for quantity in filter(exact.get, exact):
        oracle, pgc, pgc_wide = (
            distance(trace[quantity], exact[quantity]) for trace in (theirs, ours, wide)
        )
        good = pgc <= ROUNDING_FACTOR * oracle and pgc_wide <= WIDE_BOUND
        cells = [label, quantity, f"{oracle:.1e}", f"{pgc:.1e}", f"{pgc / oracle:.2f}"]
        print(
            f"| {' | '.join(cells)} | {pgc_wide:.1e} | {'pass' if good else 'FAIL'} |", flush=True
        )
        passed &= good
    return passed


def report(problem: Problem, route: Route, options: argparse.Namespace) -> bool:
    label = f"{problem.network} | {problem.optimizer} | {route.name}"
    try:
        exact, theirs = paddle_trace(problem, wide=True), paddle_trace(problem, wide=False)
        ours, wide = (
            pgc_trace(options.pgc, options.pgc_flags, route, list(exact["gradients"]), wide)
            for wide in (False, True)
        )
    except Failure as failure:
        print(f"{problem.network}: {failure}", file=sys.stderr)
        print(f"| {label} | - | - | - | - | - | FAIL |", flush=True)
        return False
    return compare(label, exact, theirs, ours, wide)


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser("tools/follow", description=__doc__)
    add_arguments(parser)
    parser.add_argument("--route", choices=["exported", "serialized"], help="default: both")
    options = parse_arguments(parser, arguments)
    problems = select(parser, options, CASES, DETECTOR_SHAPE)

    print("| Network | Optimizer | Route | Quantity | Paddle | pgc | Ratio | pgc, fp64 | Result |")
    print("|---|---|---|---|---|---|---|---|---|", flush=True)
    passed = [
        report(problem, route, options)
        for problem in problems
        for route in routes_of(problem)
        if options.route in (None, route.name)
    ]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
