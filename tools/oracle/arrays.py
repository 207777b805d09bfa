"""Seeded inputs, and the measure of how far two results are apart."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Shape = tuple[int, ...]

BOUND = 1e-4
ROUNDING_BOUND = 1e-3


def scribble(random: np.random.Generator, image: Array) -> None:
    """Draws a line of glyph-like marks, without which a text detector answers zero everywhere."""
    height, width = image.shape[2:]
    if min(height, width) < 96:
        return
    top = random.integers(height - 32)
    marks = random.random((7, width // 2)) < 0.5
    marks[:, :8] = marks[:, -8:] = marks[:, ::6] = False
    ink = np.pad(marks.repeat(2, 0).repeat(2, 1), ((9, 9), (0, width % 2)))
    image[:, :, top : top + 32] = np.where(ink, -1.5, 1.5)


def seeded_input(random: np.random.Generator, shape: Shape, dtype: str) -> Array:
    """Floats of about unit variance, or zeros and ones.

    An image gets patches of several sizes. White noise would average out in the first pooling,
    and every image would then look the same to the rest of the network.
    """
    if np.dtype(dtype).kind != "f":
        return np.asarray(random.integers(0, 2, shape)).astype(dtype)
    if len(shape) != 4:
        return np.asarray(random.standard_normal(shape)).astype(dtype)
    batch, channels, height, width = shape
    patch_sizes = (1, 3, 11, 37)
    image = np.zeros(shape)
    for size in patch_sizes:
        patches = random.standard_normal((batch, channels, height // size + 1, width // size + 1))
        image += patches.repeat(size, 2).repeat(size, 3)[:, :, :height, :width]
    image /= math.sqrt(len(patch_sizes))
    scribble(random, image)
    return image.astype(dtype)


def relative_error(found: Array, expected: Array) -> float:
    """The larger of |error| / |expected| in the 2-norm and a tenth of that in the maximum norm.

    Infinite if types, shapes, integers or the places of NaN and infinity differ.
    """
    if found.shape != expected.shape or found.dtype != expected.dtype:
        return math.inf
    if expected.dtype.kind != "f":
        return 0.0 if np.array_equal(found, expected) else math.inf
    finite = np.isfinite(expected)
    same_elsewhere = np.array_equal(found[~finite], expected[~finite], equal_nan=True)
    if not same_elsewhere or not np.isfinite(found[finite]).all():
        return math.inf
    wanted = expected[finite].astype("f8")
    if not wanted.size:
        return 0.0
    error = found[finite] - wanted
    overall = np.linalg.norm(error) / (np.linalg.norm(wanted) or 1.0)
    worst = np.abs(error).max() / (np.abs(wanted).max() or 1.0)
    return max(float(overall), float(worst) / 10)


def joint_norm(arrays: Iterable[Array]) -> float:
    """The 2-norm of all of them as one vector."""
    return math.hypot(*(np.linalg.norm(array.astype("f8")) for array in arrays))


def largest_error(found: list[Array], expected: list[Array]) -> float:
    if len(found) != len(expected):
        return math.inf
    return max(map(relative_error, found, expected))


def save_numbered(folder: Path, arrays: list[Array]) -> None:
    """Writes 0.npy, 1.npy and so on, as `pgc run` does."""
    for index, array in enumerate(arrays):
        np.save(folder / f"{index}.npy", array)


def load_numbered(folder: Path) -> list[Array]:
    count = len(list(folder.glob("[0-9]*.npy")))
    return [np.load(folder / f"{index}.npy") for index in range(count)]
