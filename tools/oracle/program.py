"""What the oracle needs of a Paddle program, whichever format it is in."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from oracle.arrays import Array, Shape


@dataclass
class Op:
    kind: str
    # The data comes first. For batch_norm the order is x, mean, variance, scale, bias.
    inputs: list[str]
    outputs: list[str]
    source: Any  # the op as the format has it


class Program(ABC):
    ops: list[Op]  # of the outermost block, without feeds, fetches and parameters
    weights: dict[str, tuple[Shape, str]]  # shape and element type
    inputs: list[str]
    outputs: list[str]

    @abstractmethod
    def run(self, params: Path | None, feeds: dict[str, Array]) -> list[Array]:
        """Has Paddle load the files and run the whole program."""

    @abstractmethod
    def loaded_weights(self, params: Path | None) -> dict[str, Array]:
        """Has Paddle read the weights."""

    @abstractmethod
    def evaluate(
        self, ops: list[Op], values: dict[str, Array], wanted: list[str], wide: bool = False
    ) -> list[Array]:
        """Has Paddle run some ops on `values`, weights among them; in fp64 if `wide`."""

    def needed_for(self, wanted: list[str], known: dict[str, Array]) -> tuple[list[Op], set[str]]:
        """The ops that compute `wanted` from `known`, and the known values that they read."""
        ops, live = [], set(wanted)
        for op in reversed(self.ops):
            if any(name in live and name not in known for name in op.outputs):
                ops.append(op)
                live.update(op.inputs)
        return ops[::-1], live & known.keys()
