"""Writes a network as a .pgir text, without the data of its weights."""

import math
from dataclasses import dataclass

from kit.layers import EPSILON, MOMENTUM, Layers
from oracle.arrays import Shape

ELEMENT_TYPES = {"float32": "f32", "int64": "i64"}


@dataclass(frozen=True)
class Weight:
    name: str
    shape: Shape
    mean: float
    deviation: float
    is_statistic: bool = False


def type_text(shape: Shape, dtype: str = "float32") -> str:
    return f"{ELEMENT_TYPES[dtype]}{list(shape)}"


def window(stride: int, padding: int) -> dict[str, list[int]]:
    return {"strides": [stride] * 2, "pad_low": [padding] * 2, "pad_high": [padding] * 2}


class Writer(Layers):
    """Its values are their names in the text."""

    def __init__(self) -> None:
        self.weights: list[Weight] = []
        self.lines: list[str] = []

    def text(self, arguments: list[str], result: str) -> str:
        params = [f"param @{weight.name}: {type_text(weight.shape)}" for weight in self.weights]
        function = [f"func @run({', '.join(arguments)}) {{", *self.lines, f"  return {result}", "}"]
        return "\n".join([*params, *function, ""])

    def op(self, name: str, *operands: str, **attributes: object) -> str:
        result = f"%v{len(self.lines)}"
        settings = ", ".join(f"{key} = {value}" for key, value in attributes.items())
        braces = f" {{{settings}}}" if settings else ""
        self.lines.append(f"  {result} = {name} {', '.join(operands)}{braces}")
        return result

    def weight(self, name: str, shape: Shape, mean: float, deviation: float) -> str:
        self.weights.append(Weight(name, shape, mean, deviation))
        return f"@{name}"

    def statistic(self, name: str, shape: Shape, mean: float) -> str:
        self.weights.append(Weight(name, shape, mean, 0.1, is_statistic=True))
        return f"@{name}"

    def add(self, x: str, y: str) -> str:
        return self.op("add", x, y)

    def relu(self, x: str) -> str:
        return self.op("relu", x)

    def gelu(self, x: str) -> str:
        return self.op("gelu", x)

    def reshape(self, x: str, shape: Shape) -> str:
        return self.op("reshape", x, shape=list(shape))

    def transpose(self, x: str, order: Shape) -> str:
        return self.op("transpose", x, perm=list(order))

    def embedding(self, table: str, ids: str) -> str:
        return self.op("embedding", table, ids)

    def matmul(self, x: str, y: str) -> str:
        return self.op("matmul", x, y)

    def linear(self, x: str, weight: str, bias: str) -> str:
        return self.add(self.matmul(x, weight), bias)

    def attention(self, query: str, key: str, value: str, depth: int) -> str:
        scores = self.matmul(query, self.transpose(key, (0, 1, 3, 2)))
        scaled = self.op("mul", scores, repr(1 / math.sqrt(depth)))
        return self.matmul(self.op("softmax", scaled, axis=3), value)

    def softmax(self, x: str) -> str:
        return self.op("softmax", x, axis=1)

    def layer_norm(self, x: str, scale: str, bias: str) -> str:
        return self.op("layer_norm", x, scale, bias, epsilon=EPSILON, axis=1)

    def conv(self, x: str, weight: str, stride: int, padding: int) -> str:
        return self.op("conv", x, weight, **window(stride, padding))

    def batch_norm(self, x: str, scale: str, bias: str, mean: str, variance: str) -> str:
        operands = (x, scale, bias, mean, variance)
        return self.op("batch_norm", *operands, epsilon=EPSILON, axis=1, momentum=MOMENTUM)

    def max_pool(self, x: str, size: int, stride: int, padding: int) -> str:
        return self.op("window_max", x, size=[size] * 2, **window(stride, padding))

    def image_mean(self, x: str) -> str:
        return self.op("reduce_mean", x, axes=[2, 3])
