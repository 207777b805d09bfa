"""What the kit times, as functions of `Layers` and an input."""

import math
from dataclasses import dataclass

from kit.layers import Layers, Value


def dense(net: Layers, name: str, x: Value, inputs: int, outputs: int) -> Value:
    weight = net.weight(f"{name}.weight", (inputs, outputs), 0, 1 / math.sqrt(inputs))
    return net.linear(x, weight, net.weight(f"{name}.bias", (outputs,), 0, 0.1))


def scale_and_bias(net: Layers, name: str, width: int, gain: float = 1) -> tuple[Value, Value]:
    scale = net.weight(f"{name}.scale", (width,), gain, gain / 10)
    return scale, net.weight(f"{name}.bias", (width,), 0, 0.1)


def layer_norm(net: Layers, name: str, x: Value, width: int) -> Value:
    return net.layer_norm(x, *scale_and_bias(net, name, width))


def conv_bn(
    net: Layers, name: str, x: Value, shape: tuple[int, int, int], stride: int = 1, gain: float = 1
) -> Value:
    inputs, outputs, size = shape
    deviation = math.sqrt(2 / (inputs * size * size))
    weight = net.weight(f"{name}.filter", (outputs, inputs, size, size), 0, deviation)
    scale, bias = scale_and_bias(net, name, outputs, gain)
    mean = net.statistic(f"{name}.mean", (outputs,), 0)
    variance = net.statistic(f"{name}.variance", (outputs,), 1)
    return net.batch_norm(net.conv(x, weight, stride, size // 2), scale, bias, mean, variance)


def bottleneck(net: Layers, name: str, x: Value, inputs: int, width: int, stride: int) -> Value:
    y = net.relu(conv_bn(net, f"{name}.narrow", x, (inputs, width, 1)))
    y = net.relu(conv_bn(net, f"{name}.middle", y, (width, width, 3), stride))
    # With branches as strong as the trunk, an untrained network magnifies every rounding error.
    y = conv_bn(net, f"{name}.widen", y, (width, 4 * width, 1), gain=0.1)
    if inputs != 4 * width:
        x = conv_bn(net, f"{name}.skip", x, (inputs, 4 * width, 1), stride)
    return net.relu(net.add(x, y))


@dataclass(frozen=True)
class ResNet:
    """By default ResNet-50, with its strides where torchvision has them."""

    batch: int
    width: int = 64
    stages: tuple[int, ...] = (3, 4, 6, 3)
    classes: int = 1000

    def __call__(self, net: Layers, images: Value) -> Value:
        x = net.relu(conv_bn(net, "stem", images, (3, self.width, 7), stride=2))
        x, channels = net.max_pool(x, 3, 2, 1), self.width
        for stage, blocks in enumerate(self.stages):
            width = self.width * 2**stage
            for block in range(blocks):
                stride = 2 if stage and not block else 1
                x = bottleneck(net, f"stage{stage}.{block}", x, channels, width, stride)
                channels = 4 * width
        features = net.reshape(net.image_mean(x), (self.batch, channels))
        return dense(net, "classifier", features, channels, self.classes)


@dataclass(frozen=True)
class Encoder:
    """By default BERT-base, without dropout or a mask. It gives each token a class."""

    batch: int
    length: int = 128
    width: int = 768
    heads: int = 12
    layers: int = 12
    words: int = 30522
    classes: int = 16

    def attend(self, net: Layers, name: str, x: Value) -> Value:
        width, depth, swap = self.width, self.width // self.heads, (0, 2, 1, 3)

        def by_head(role: str) -> Value:
            rows = dense(net, f"{name}.{role}", x, width, width)
            split = net.reshape(rows, (self.batch, self.length, self.heads, depth))
            return net.transpose(split, swap)

        mixed = net.attention(by_head("query"), by_head("key"), by_head("value"), depth)
        joined = net.reshape(net.transpose(mixed, swap), (self.batch * self.length, width))
        return dense(net, f"{name}.output", joined, width, width)

    def layer(self, net: Layers, name: str, x: Value) -> Value:
        width = self.width
        x = layer_norm(net, f"{name}.norm1", net.add(x, self.attend(net, name, x)), width)
        hidden = net.gelu(dense(net, f"{name}.widen", x, width, 4 * width))
        y = dense(net, f"{name}.narrow", hidden, 4 * width, width)
        return layer_norm(net, f"{name}.norm2", net.add(x, y), width)

    def __call__(self, net: Layers, ids: Value) -> Value:
        width = self.width
        x = net.embedding(net.weight("words", (self.words, width), 0, 1), ids)
        x = net.add(x, net.weight("positions", (self.length, width), 0, 1))
        x = layer_norm(net, "norm", net.reshape(x, (self.batch * self.length, width)), width)
        for index in range(self.layers):
            x = self.layer(net, f"layer{index}", x)
        return dense(net, "classifier", x, width, self.classes)


def product(net: Layers, x: Value, y: Value) -> Value:
    return net.matmul(x, y)


def softmax(net: Layers, x: Value) -> Value:
    return net.softmax(x)


@dataclass(frozen=True)
class Normalised:
    width: int

    def __call__(self, net: Layers, x: Value) -> Value:
        return layer_norm(net, "norm", x, self.width)
