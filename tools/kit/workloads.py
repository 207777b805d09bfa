"""The workloads that are timed, at their real sizes and at tiny ones for an emulator."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from kit import networks
from kit.layers import Value
from kit.pgir import Weight, Writer, type_text
from oracle.arrays import BOUND, Shape
from oracle.model import Input

PRECISIONS = ("fp32", "tf32", "bf16")
# How far a result may be from the CPU's. An operand keeps 24, 11 or 8 bits.
BOUNDS = {"fp32": BOUND, "tf32": 5e-3, "bf16": 4e-2}
BETA1, BETA2, ADAM_EPSILON, ADAMW_DECAY, MOMENTUM = 0.9, 0.999, 1e-6, 0.01, 0.9

ADAM_ALONE = """\
param trainable @w: {type} = 1
param state @moment1: {type} = 0
param state @moment2: {type} = 0
param state @power1: f32[1] = {beta1}
param state @power2: f32[1] = {beta2}
func @step(%gradient: {type}) {{
  %w, %m1, %m2, %p1, %p2 = adam @w, %gradient, {rate}, @moment1, @moment2, @power1, @power2
    {{beta1 = {beta1}, beta2 = {beta2}, epsilon = {epsilon}}}
  store %w {{name = "w"}}
  store %m1 {{name = "moment1"}}
  store %m2 {{name = "moment2"}}
  store %p1 {{name = "power1"}}
  store %p2 {{name = "power2"}}
  return
}}
"""


@dataclass(frozen=True)
class Optimizer:
    name: str
    rate: float

    def flag(self) -> str:
        adamw = f"beta1={BETA1},beta2={BETA2},epsilon={ADAM_EPSILON},weight_decay={ADAMW_DECAY}"
        options = {"momentum": f"momentum={MOMENTUM}", "adamw": adamw}[self.name]
        return f"--optimizer={self.name}{{lr={self.rate},{options}}}"


@dataclass(frozen=True)
class Workload:
    name: str
    inputs: tuple[Input, ...]  # with an optimizer the last is the label, or else the gradient
    network: Callable[..., Value] | None  # None for an optimizer alone
    optimizer: Optimizer | None = None
    precisions: tuple[str, ...] = PRECISIONS
    flops: int = 0  # of a workload whose ceiling is cuBLAS
    bytes: int = 0  # the least that a workload moves, if its ceiling is a copy

    @property
    def is_step(self) -> bool:
        return bool(self.network and self.optimizer)

    def program(self) -> tuple[str, list[Weight]]:
        if not self.network:
            return self.adam_alone()
        inputs, writer = self.inputs[:-1] if self.is_step else self.inputs, Writer()
        result = self.network(writer, *(f"%{item.name}" for item in inputs))
        arguments = [f"%{item.name}: {type_text(item.shape, item.dtype)}" for item in inputs]
        return writer.text(arguments, result), writer.weights

    def adam_alone(self) -> tuple[str, list[Weight]]:
        assert self.optimizer
        shape = self.inputs[0].shape
        settings = {"rate": self.optimizer.rate, "epsilon": ADAM_EPSILON}
        text = ADAM_ALONE.format(type=type_text(shape), beta1=BETA1, beta2=BETA2, **settings)
        return text, [Weight("w", shape, 0, 0.1)]

    def trainable(self) -> list[str]:
        return [weight.name for weight in self.program()[1] if not weight.is_statistic]

    def flags(self) -> list[str]:
        if self.network and self.optimizer:
            return ["--loss=cross_entropy", "--train-mode", self.optimizer.flag()]
        return []

    def change_bound(self, precision: str) -> float:
        """For what steps do to the weights.

        An error of e tips about that share of the relus, and of the signs that Adam follows. Each
        is then wholly wrong, which makes an error of the order of the square root of e.
        """
        return 2 * math.sqrt(BOUNDS[precision]) if self.is_step else BOUNDS[precision]


def matmul(size: int) -> Workload:
    operands = Input("x", (size, size)), Input("y", (size, size))
    return Workload("matmul", operands, networks.product, flops=2 * size**3)


def memory_bound(shape: Shape) -> list[Workload]:
    size, rows = 4 * math.prod(shape), (Input("x", shape),)
    workloads = [
        Workload("softmax", rows, networks.softmax, bytes=2 * size),
        Workload("layer-norm", rows, networks.Normalised(shape[1]), bytes=2 * size),
        Workload("adam", (Input("gradient", shape),), None, Optimizer("adam", 0.1), bytes=7 * size),
    ]
    return [replace(workload, precisions=("fp32",)) for workload in workloads]


def resnet(network: networks.ResNet, size: int, batch: int) -> list[Workload]:
    image, images = Input("x", (1, 3, size, size)), Input("x", (batch, 3, size, size))
    label = Input("label", (batch,), "int64", (0, network.classes))
    optimizer = Optimizer("momentum", 1e-3)
    return [
        Workload("resnet50", (image,), network),
        Workload("resnet50-step", (images, label), replace(network, batch=batch), optimizer),
    ]


def bert(network: networks.Encoder, batch: int) -> list[Workload]:
    sentence = Input("ids", (1, network.length), "int64", (0, network.words))
    sentences = replace(sentence, shape=(batch, network.length))
    label = Input("label", (batch * network.length,), "int64", (0, network.classes))
    optimizer = Optimizer("adamw", 2e-6)
    return [
        Workload("bert", (sentence,), network),
        Workload("bert-step", (sentences, label), replace(network, batch=batch), optimizer),
    ]


WORKLOADS = {
    "real": [
        matmul(8192),
        *memory_bound((16384, 4096)),
        *resnet(networks.ResNet(1), size=224, batch=32),
        *bert(networks.Encoder(1), batch=16),
    ],
    "tiny": [
        matmul(72),
        *memory_bound((24, 200)),
        *resnet(networks.ResNet(1, width=4, stages=(2, 1), classes=10), size=24, batch=4),
        *bert(networks.Encoder(1, length=12, width=32, heads=2, layers=1, words=50), batch=2),
    ],
}
