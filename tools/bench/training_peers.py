"""The peers of a training step. For each, `run` takes a step and the only output is its loss."""

from dataclasses import dataclass

from bench.engine import Engine, Setup
from oracle.arrays import Array
from oracle.training.tasks import Detector, Problem


@dataclass(frozen=True)
class TrainingSetup(Setup):
    """For a peer, `file` is the folder that oracle.training.export filled."""

    problem: Problem


class PaddleTraining(Engine):
    """The static graph, which spares Paddle a trip through Python for each op."""

    def __init__(self, setup: Setup) -> None:
        import paddle

        from oracle.training.paddle_step import PaddleStep

        assert isinstance(setup, TrainingSetup)
        self.version = paddle.__version__
        paddle.base.core.set_num_threads(setup.threads)
        self.step, self.setup = PaddleStep(setup.file), setup

    def run(self) -> None:
        self.loss = self.step.take(self.setup.feeds, [self.setup.problem.loss])

    def outputs(self) -> list[Array]:
        return self.loss


class PaddleTrainingWithOneDnn(PaddleTraining):
    """For convolutions alone, where it gains. With FLAGS_use_mkldnn, steps crash or go wrong."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        kinds = ["depthwise_conv2d"]
        if not isinstance(self.setup.problem, Detector):  # on whose other convs oneDNN fails
            kinds.append("conv2d")
        for op in self.step.program.global_block().ops:
            if op.type.removesuffix("_grad") in kinds:
                op._set_attr("use_mkldnn", True)
