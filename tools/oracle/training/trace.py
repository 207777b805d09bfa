"""Paddle's side of a comparison: a problem's files, and where 20 steps lead. Both are cached."""

import pickle
from pathlib import Path

import numpy as np

from oracle import reference
from oracle.arrays import Array
from oracle.jobs import widened
from oracle.model import ROOT
from oracle.training.tasks import WIDE, Detector, Problem

STEPS = 20
RECIPE = ["tasks.py", "networks.py", "export.py", "paddle_step.py", "trace.py"]

# For each of "gradients" (of the first step), "losses", "parameters" and "statistics" (of batch
# norms), the tensors by name.
Trace = dict[str, dict[str, Array]]


def batches(problem: Problem, wide: bool) -> list[dict[str, Array]]:
    narrow = [problem.batch(seed) for seed in range(STEPS)]
    return [{k: widened(v) for k, v in batch.items()} for batch in narrow] if wide else narrow


def export_problem(folder: Path, problem: Problem) -> None:
    from oracle.training.export import export

    export(folder, problem)


def take_steps(folder: Path, problem: Problem, files: Path, wide: bool) -> None:
    from oracle.training.paddle_step import PaddleStep

    step = PaddleStep(files)
    parameters = step.read_through("Param")
    names = [f"{name}@GRAD" for name in parameters]
    first, *others = batches(problem, wide)
    loss, *gradients = step.take(first, [problem.loss, *names])
    losses = [loss, *(step.take(batch, [problem.loss])[0] for batch in others)]
    trace: Trace = {
        "gradients": dict(zip(names, gradients, strict=True)),
        "losses": {problem.loss: np.ravel(losses)},
        "parameters": step.values(parameters),
        "statistics": step.values(step.read_through("Mean", "Variance")),
    }
    (folder / "trace").write_bytes(pickle.dumps(trace))


def key_of(problem: Problem, wide: bool = False) -> str:
    here = Path(__file__).parent
    files = [here / name for name in RECIPE] + [here.parent / name for name in reference.RECIPE]
    files += [ROOT / "tools/requirements/paddle2.txt"]
    files += [problem.program] if isinstance(problem, Detector) else []
    return reference.digest_of((problem, wide), files)


def files_of(problem: Problem, wide: bool = False) -> Path:
    """The folder that export.py describes."""
    folder = reference.filled(key_of(problem), "paddle2", export_problem, problem)
    return folder / WIDE if wide else folder


def paddle_trace(problem: Problem, wide: bool) -> Trace:
    arguments = problem, files_of(problem, wide), wide
    folder = reference.filled(key_of(problem, wide), "paddle2", take_steps, *arguments)
    trace: Trace = pickle.loads((folder / "trace").read_bytes())
    return trace
