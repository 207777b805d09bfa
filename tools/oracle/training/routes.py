"""The two ways in which pgc comes by a training step, as arguments of its commands."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from oracle.arrays import Array, joint_norm
from oracle.training.tasks import LABEL, Problem, Task
from oracle.training.trace import files_of


def shape_flags(batch: dict[str, Array]) -> list[str]:
    return [f"--shape={name}={'x'.join(map(str, value.shape))}" for name, value in batch.items()]


@dataclass(frozen=True)
class Route(ABC):
    problem: Problem
    name: ClassVar[str]

    @abstractmethod
    def step(self, wide: bool = False) -> list[str]:
        """The whole step, with the loss as its first output."""

    @abstractmethod
    def gradients(self, names: list[str], wide: bool) -> list[str]:
        """A program with these outputs among its own."""

    def as_fetched(self, gradients: dict[str, Array]) -> dict[str, Array]:
        """What Paddle's variables of those names hold after the step."""
        return gradients


class Exported(Route):
    """pgc adds the loss, backward and the update to the network."""

    problem: Task
    name = "exported"

    def network(self, wide: bool) -> list[str]:
        data = {name: value for name, value in self.problem.batch(0).items() if name != LABEL}
        return [str(files_of(self.problem, wide) / "model.pdmodel"), *shape_flags(data)]

    def step(self, wide: bool = False) -> list[str]:
        return [*self.network(wide), *self.problem.pgc_flags()]

    def gradients(self, names: list[str], wide: bool) -> list[str]:
        return [flag for flag in self.step(wide) if not flag.startswith("--optimizer")]

    def as_fetched(self, gradients: dict[str, Array]) -> dict[str, Array]:
        """Paddle clips in place, and pgc in its optimizer, which the parameters put to the test."""
        limit = self.problem.optimizer.clip_norm
        if not limit:
            return gradients
        scale = limit / max(limit, joint_norm(gradients.values()))
        return {name: value.astype("f8") * scale for name, value in gradients.items()}


class Serialized(Route):
    """pgc reads the very program that Paddle runs."""

    name = "serialized"

    def fetching(self, names: list[str], wide: bool) -> list[str]:
        program = str(files_of(self.problem, wide) / "main.pdmodel")
        return [program, *shape_flags(self.problem.batch(0)), *(f"--fetch={n}" for n in names)]

    def step(self, wide: bool = False) -> list[str]:
        return self.fetching([self.problem.loss], wide)

    def gradients(self, names: list[str], wide: bool) -> list[str]:
        return self.fetching(names, wide)


def routes_of(problem: Problem) -> list[Route]:
    exported = [Exported(problem)] if isinstance(problem, Task) else []
    return [*exported, Serialized(problem)]
