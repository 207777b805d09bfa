"""The losses of Paddle's first few steps, which cost far less than a whole trace."""

from pathlib import Path

import numpy as np

from oracle import reference
from oracle.arrays import Array
from oracle.training.tasks import Problem
from oracle.training.trace import batches, files_of, key_of


def record_losses(
    folder: Path, problem: Problem, files: Path, wide: bool, steps: int, reverse: bool
) -> None:
    from oracle.training.paddle_step import PaddleStep

    step, data = PaddleStep(files), batches(problem, wide)[:steps]
    if reverse:
        data = [{name: rows[::-1].copy() for name, rows in batch.items()} for batch in data]
    np.save(folder / "losses.npy", np.ravel([step.take(batch, [problem.loss]) for batch in data]))


def paddle_losses(problem: Problem, wide: bool, steps: int, reverse: bool = False) -> Array:
    """To reverse the rows of each batch changes nothing but the rounding."""
    key = reference.digest_of((key_of(problem, wide), steps, reverse), [Path(__file__)])
    arguments = problem, files_of(problem, wide), wide, steps, reverse
    folder = reference.filled(key, "paddle2", record_losses, *arguments)
    losses: Array = np.load(folder / "losses.npy")
    return losses
