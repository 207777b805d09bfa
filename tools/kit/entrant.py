"""What the kit needs of an engine, and the questions that it puts to one in its worker."""

import math
import time
from abc import abstractmethod
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.engine import Engine, Setup
from kit.data import FEEDS, WEIGHTS, read_tensors
from kit.workloads import Workload
from oracle.arrays import Array, joint_norm, largest_error, load_numbered, save_numbered

# By the third call, every engine replays a graph.
CALLS = 3
CHANGES = "changes.npz"


@dataclass(frozen=True)
class Entry(Setup):
    """Its feeds are left empty, since they are too large to send."""

    workload: Workload
    precision: str
    data: Path  # the folder of the weights, the inputs and the CPU's results
    torch_device: str

    def read_feeds(self) -> dict[str, Array]:
        return dict(np.load(self.data / FEEDS))


class Entrant(Engine):
    """Its `run` need not wait for the device."""

    entry: Entry

    @abstractmethod
    def wait(self) -> None: ...

    @abstractmethod
    def trained(self) -> dict[str, Array]:
        """The trainable weights, as they are now."""


def take_calls(engine: Entrant) -> tuple[list[Array], dict[str, Array]]:
    """The outputs of each call, and what the calls did to the weights."""
    outputs: list[Array] = []
    is_training = engine.entry.workload.optimizer
    for _ in range(CALLS):
        engine.run()
        outputs = [*outputs, *engine.outputs()] if is_training else engine.outputs()
    if not is_training:
        return outputs, {}
    initial = read_tensors(engine.entry.data / WEIGHTS)
    return outputs, {name: now - initial[name] for name, now in engine.trained().items()}


def record(engine: Entrant) -> None:
    outputs, changes = take_calls(engine)
    save_numbered(engine.entry.data, outputs)
    np.savez(engine.entry.data / CHANGES, **changes)


def change_error(found: dict[str, Array], expected: dict[str, Array]) -> float:
    if found.keys() != expected.keys():
        return math.inf
    error = joint_norm(found[name] - expected[name] for name in expected)
    return error / joint_norm(expected.values()) if math.isfinite(error) else math.inf


def errors(engine: Entrant) -> tuple[float | None, float | None]:
    """Of the outputs and of the change in the weights, against what `record` left."""
    outputs, changes = take_calls(engine)
    expected = load_numbered(engine.entry.data)
    expected_changes = dict(np.load(engine.entry.data / CHANGES))
    return (
        largest_error(outputs, expected) if expected else None,
        change_error(changes, expected_changes) if expected_changes else None,
    )


def milliseconds(engine: Entrant, seconds: float) -> float:
    """The mean time of a call, over about that long. They follow one another without a wait."""

    def burst(count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            engine.run()
        engine.wait()
        return (time.perf_counter() - start) / count

    return burst(math.ceil(seconds / burst(CALLS))) * 1e3
