"""The models that a command line selects: by path, or by name from a corpus."""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from oracle.arrays import Array, Shape, seeded_input

ROOT = Path(__file__).resolve().parents[2]


class Failure(Exception):
    """A model cannot be run or measured; the text says why."""


@dataclass(frozen=True)
class Input:
    name: str
    shape: Shape
    dtype: str = "float32"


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
        return {item.name: seeded_input(random, item.shape, item.dtype) for item in self.inputs}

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


def read_corpus(folder: Path) -> dict[str, tuple[Path, list[Input]]]:
    return {
        entry["name"]: (
            folder / entry["program"],
            [Input(i["name"], tuple(i["run_shape"]), i["dtype"]) for i in entry["inputs"]],
        )
        for entry in json.loads((folder / "index.json").read_text())
        if entry["format"] in ("legacy-protobuf", "pir-json")
    }


def select(
    parser: argparse.ArgumentParser, options: argparse.Namespace, defaults: list[str]
) -> list[Model]:
    """Ends the process with a usage message if the options name no usable model."""
    if not options.models and not options.corpus:
        parser.error("expected a program file, or --corpus")
    try:
        corpus = read_corpus(options.corpus) if options.corpus else {}
    except (OSError, ValueError, KeyError) as error:
        parser.error(f"cannot read {options.corpus / 'index.json'}: {error}")
    models = []
    for name in options.models or defaults:
        program, listed = corpus.get(name, (Path(name), []))
        if not program.is_file():
            parser.error(f"'{name}' is neither a program file nor a Paddle model of the corpus")
        inputs = {item.name: item for item in [*listed, *options.shape]}
        if not inputs:
            parser.error(f"'{name}' needs a --shape for each input")
        program = program.resolve()
        models.append(Model(name, program, tuple(inputs.values()), find_params(program)))
    return models
