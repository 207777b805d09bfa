"""The peers of a training step. For each, `run` takes a step and the only output is its loss."""

import pickle
from abc import abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench.engine import Engine, Setup
from oracle.arrays import Array
from oracle.training.tasks import Detector, Problem

ROLES = {"Mean": "statistic", "Variance": "statistic"}


@dataclass(frozen=True)
class Weight:
    role: str  # statistic, matrix (inputs by outputs) or parameter
    value: Array


def list_weights(folder: Path, exported: Path) -> None:
    """A job for Paddle: the exported network's weights, in the order that bench.networks takes."""
    from oracle.program_desc import ProgramDesc

    program = ProgramDesc(exported / "model.pdmodel")
    values, weights = program.loaded_weights(exported / "model.pdiparams"), []
    for op in program.ops:
        slots = {name: slot.parameter for slot in op.source.inputs for name in slot.arguments}
        role = "matrix" if op.kind == "matmul_v2" else "parameter"
        weights += [Weight(ROLES.get(slots[n], role), values[n]) for n in op.inputs if n in values]
    (folder / "weights").write_bytes(pickle.dumps(weights))


@dataclass(frozen=True)
class TrainingSetup(Setup):
    """`file` is a folder: for Paddle that of oracle.training.export, else of `list_weights`."""

    problem: Problem

    def weights(self) -> list[Weight]:
        weights: list[Weight] = pickle.loads((self.file / "weights").read_bytes())
        return weights


class PaddleTraining(Engine):
    """The static graph, which spares Paddle a trip through Python for each op.

    oneDNN gets the convolutions alone. With FLAGS_use_mkldnn, steps crash or go wrong.
    """

    def __init__(self, setup: Setup) -> None:
        import paddle

        from oracle.training.paddle_step import PaddleStep

        assert isinstance(setup, TrainingSetup)
        self.version = paddle.__version__
        paddle.base.core.set_num_threads(setup.threads)
        self.step, self.setup = PaddleStep(setup.file), setup
        kinds = ["depthwise_conv2d"]
        if not isinstance(setup.problem, Detector):  # on whose other convs oneDNN fails
            kinds.append("conv2d")
        for op in self.step.program.global_block().ops:
            if op.type.removesuffix("_grad") in kinds:
                op._set_attr("use_mkldnn", True)

    def run(self) -> None:
        self.loss = self.step.take(self.setup.feeds, [self.setup.problem.loss])

    def outputs(self) -> list[Array]:
        return self.loss


class Rewritten(Engine):
    """A framework that trains a network of bench.networks. Only its worker can import it."""

    @abstractmethod
    def step_of(self, setup: TrainingSetup) -> Any: ...

    def __init__(self, setup: Setup) -> None:
        assert isinstance(setup, TrainingSetup)
        self.step = self.step_of(setup)
        self.version = self.step.version

    def run(self) -> None:
        self.loss = self.step.take()

    def outputs(self) -> list[Array]:
        return [np.asarray(self.loss)]


class Torch(Rewritten):
    channels_last, compiled = True, False

    def step_of(self, setup: TrainingSetup) -> Any:
        from bench.torch_training import Step

        return Step(setup, self.channels_last, self.compiled)


class TorchChannelsFirst(Torch):
    channels_last = False


class TorchCompiled(Torch):
    compiled = True


class Jax(Rewritten):
    def step_of(self, setup: TrainingSetup) -> Any:
        from bench.jax_training import Step

        return Step(setup)
