"""The models that a command line selects: by path, or by name from a corpus."""

import argparse
import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from oracle.arrays import Array, Shape, seeded_input

ROOT = Path(__file__).resolve().parents[2]
# The rank of its result depends on the image size, so one library takes only one of those.
ONLY_THE_BATCH_VARIES = ("mtcnn-pnet",)

# Zeros and ones, the default, would be sentences without words.
INTEGER_RANGES = {("lac-2.6", "token_ids"): (0, 1000), ("lac-2.6", "length"): (4, 13)}


class Failure(Exception):
    """A model cannot be run or measured; the text says why."""


@dataclass(frozen=True)
class Input:
    name: str
    shape: Shape
    dtype: str = "float32"
    integer_range: tuple[int, int] | None = None
    # For further runs. They are no part of a cached result's key, which is made from the repr.
    other_shapes: tuple[Shape, ...] = field(default=(), repr=False)

    def value(self, random: np.random.Generator) -> Array:
        if self.integer_range:
            return random.integers(*self.integer_range, self.shape).astype(self.dtype)
        return seeded_input(random, self.shape, self.dtype)


@dataclass(frozen=True)
class Model:
    name: str
    program: Path
    inputs: tuple[Input, ...]
    params: Path | None  # a combined file, or a folder with a file for each variable
    seeded: bool = False  # whether the weights were made up

    @property
    def is_pir(self) -> bool:
        with self.program.open("rb") as file:
            return file.read(1) == b"{"

    @property
    def environment(self) -> str:
        """The virtual environment whose Paddle reads this format."""
        return "paddle3" if self.is_pir else "paddle2"

    def feeds(self, seed: int) -> dict[str, Array]:
        random = np.random.default_rng(seed)
        return {item.name: item.value(random) for item in self.inputs}

    def at_each_size(self) -> list["Model"]:
        """An input with fewer shapes than the others keeps its last."""

        def resized(item: Input, index: int) -> Input:
            shapes = [item.shape, *item.other_shapes]
            return replace(item, shape=shapes[min(index, len(shapes) - 1)], other_shapes=())

        count = 1 + max(len(item.other_shapes) for item in self.inputs)
        sizes = [tuple(resized(item, index) for item in self.inputs) for index in range(count)]
        return [replace(self, inputs=inputs) for inputs in dict.fromkeys(sizes)]

    def describe_shapes(self) -> str:
        return ", ".join("x".join(map(str, item.shape)) for item in self.inputs)


def find_params(program: Path) -> Path | None:
    folder = program.parent
    for path in (program.with_suffix(".pdiparams"), folder / "__params__", folder / "params"):
        if path.is_file():
            return path
    text = program.read_bytes()
    names = (path.name for path in folder.iterdir() if path != program and path.is_file())
    # A ProgramDesc spells a variable's name as field 1 with a length.
    fields = (bytes([10, len(name)]) + name for name in map(str.encode, names))
    return folder if any(field in text for field in fields) else None


def parse_input(text: str) -> Input:
    name, _, rest = text.rpartition("=")
    sizes, _, dtype = rest.partition(":")
    try:
        shape = tuple(int(size) for size in sizes.split("x") if size)
        if name and all(size >= 0 for size in shape):
            return Input(name, shape, np.dtype(dtype or "float32").name)
    except (TypeError, ValueError):
        pass
    raise argparse.ArgumentTypeError(f"expected NAME=1x3x224x224[:DTYPE], found '{text}'")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("models", nargs="*", metavar="MODEL", help="a program file, or a name")
    parser.add_argument("--corpus", type=Path, help="a folder whose index.json names models")
    parser.add_argument(
        "--shape",
        type=parse_input,
        action="append",
        default=[],
        metavar="NAME=1x3x224x224[:DTYPE]",
        help="an input's shape; a program file needs one for each input",
    )
    parser.add_argument("--pgc", type=Path, default=ROOT / "build/tools/pgc")


def parse_arguments(parser: argparse.ArgumentParser, arguments: list[str]) -> argparse.Namespace:
    """What follows `--` becomes `pgc_flags`."""
    split = arguments.index("--") if "--" in arguments else len(arguments)
    options = parser.parse_intermixed_args(arguments[:split])
    options.pgc_flags = arguments[split + 1 :]
    return options


def varied(shape: Shape, declared: list[int]) -> tuple[Shape, Shape]:
    """A smaller image in a larger batch, and an oblong one. Networks halve a size five times."""

    def vary(batch: int, resize: Callable[[int, int], int]) -> Shape:
        return tuple(
            size if declared[axis] >= 0 else resize(size, axis) if axis else size + batch
            for axis, size in enumerate(shape)
        )

    return (
        vary(1, lambda size, _: size // 64 * 32 or size + 1),
        vary(2, lambda size, axis: size // 128 * 32 + 32 * max(axis - 1, 1)),
    )


def listed_input(model: str, entry: dict[str, Any]) -> Input:
    shape = tuple(entry["run_shape"])
    declared = [-1, *shape[1:]] if model in ONLY_THE_BATCH_VARIES else entry.get("declared", shape)
    others = entry.get("other_shapes") or varied(shape, declared)
    integers = INTEGER_RANGES.get((model, entry["name"]))
    return Input(entry["name"], shape, entry["dtype"], integers, tuple(map(tuple, others)))


def given_inputs(shapes: list[Input]) -> list[Input]:
    """An input that is named again gets another shape."""
    inputs: dict[str, Input] = {}
    for item in shapes:
        first = inputs.setdefault(item.name, item)
        if first is not item:
            inputs[item.name] = replace(first, other_shapes=(*first.other_shapes, item.shape))
    return list(inputs.values())


def read_corpus(folder: Path) -> dict[str, tuple[Path, list[Input]]]:
    return {
        entry["name"]: (
            folder / entry["program"],
            [listed_input(entry["name"], item) for item in entry["inputs"]],
        )
        for entry in json.loads((folder / "index.json").read_text())
        if entry["format"] in ("legacy-protobuf", "pir-json")
    }


def select(
    parser: argparse.ArgumentParser, options: argparse.Namespace, is_default: Callable[[str], bool]
) -> list[Model]:
    """Ends the process with a usage message if the options name no usable model."""
    if not options.models and not options.corpus:
        parser.error("expected a program file, or --corpus")
    try:
        corpus = read_corpus(options.corpus) if options.corpus else {}
    except (OSError, ValueError, KeyError) as error:
        parser.error(f"cannot read {options.corpus / 'index.json'}: {error}")
    models = []
    for name in options.models or filter(is_default, corpus):
        program, listed = corpus.get(name, (Path(name), []))
        if not program.is_file():
            parser.error(f"'{name}' is neither a program file nor a Paddle model of the corpus")
        if options.shape:
            listed = [replace(item, other_shapes=()) for item in listed]
        inputs = {item.name: item for item in [*listed, *given_inputs(options.shape)]}
        if not inputs:
            parser.error(f"'{name}' needs a --shape for each input")
        program = program.resolve()
        models.append(Model(name, program, tuple(inputs.values()), find_params(program)))
    return models
