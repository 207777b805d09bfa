"""What the benchmark needs of an inference engine."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from oracle.arrays import Array


@dataclass(frozen=True)
class Setup:
    file: Path  # the model, in the form that the engine reads
    feeds: dict[str, Array]
    threads: int


class Engine(ABC):
    """A loaded model with its inputs bound, so that `run` copies nothing that it need not."""

    version: str

    @staticmethod
    def import_modules() -> object:
        """Whatever is loaded once in a process, and so counts against no model."""
        return None

    @abstractmethod
    def __init__(self, setup: Setup) -> None: ...

    @abstractmethod
    def run(self) -> None: ...

    @abstractmethod
    def outputs(self) -> list[Array]:
        """The results of the latest run."""
