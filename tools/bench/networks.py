"""The networks of oracle.training.networks, written once for PyTorch and JAX.

They take their weights from a list, in the order in which Paddle's program first reads them. So the
weights give the widths, and every engine starts from the same state.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

EPSILON, STATISTICS_RATE, HEADS = 1e-5, 0.1, 4


class Layers(ABC):
    """A framework's layers for one forward pass. Each takes as many weights as it needs."""

    def __init__(self, weights: Sequence[Any]) -> None:
        self.weights, self.taken = weights, 0

    def take(self, count: int) -> Sequence[Any]:
        self.taken += count
        return self.weights[self.taken - count : self.taken]

    @abstractmethod
    def conv(self, x: Any, stride: int) -> Any:
        """Padded by half the filter, and depthwise if the filter has one input channel."""

    @abstractmethod
    def batch_norm(self, x: Any) -> Any: ...

    @abstractmethod
    def max_pool(self, x: Any) -> Any: ...

    @abstractmethod
    def mean_pixel(self, x: Any) -> Any: ...

    @abstractmethod
    def linear(self, x: Any) -> Any: ...

    @abstractmethod
    def layer_norm(self, x: Any) -> Any: ...

    @abstractmethod
    def embedding(self, tokens: Any) -> Any: ...

    @abstractmethod
    def attention(self, query: Any, key: Any, value: Any) -> Any:
        """Of sentences by tokens by heads by features."""

    @abstractmethod
    def activate(self, x: Any, function: str) -> Any:
        """With relu, relu6 or gelu. It may overwrite `x`."""

    def conv_bn(self, x: Any, stride: int = 1, function: str | None = None) -> Any:
        x = self.batch_norm(self.conv(x, stride))
        return self.activate(x, function) if function else x


def mlp(nn: Layers, x: Any) -> Any:
    for _ in range(2):
        x = nn.activate(nn.linear(x), "relu")
    return nn.linear(x)


def resnet18(nn: Layers, x: Any) -> Any:
    x = nn.max_pool(nn.conv_bn(x, 2, "relu"))
    for stride in (1, 1, 2, 1, 2, 1, 2, 1):
        branch = nn.conv_bn(nn.conv_bn(x, stride, "relu"))
        x = nn.activate(branch + (x if stride == 1 else nn.conv_bn(x, stride)), "relu")
    return nn.linear(nn.mean_pixel(x))


def resnet50(nn: Layers, x: Any) -> Any:
    x = nn.max_pool(nn.conv_bn(x, 2, "relu"))
    for blocks, stride in ((3, 1), (4, 2), (6, 2), (3, 2)):
        for block in range(blocks):
            narrow = nn.conv_bn(nn.conv_bn(x, 1, "relu"), 1 if block else stride, "relu")
            x = nn.activate(nn.conv_bn(narrow) + (x if block else nn.conv_bn(x, stride)), "relu")
    return nn.linear(nn.mean_pixel(x))


def mobilenetv2(nn: Layers, x: Any) -> Any:
    x = nn.conv_bn(nn.conv_bn(nn.conv_bn(x, 2, "relu6"), 1, "relu6"))
    for blocks, stride in ((2, 2), (3, 2), (4, 2), (3, 1), (3, 2), (1, 1)):
        for block in range(blocks):
            wide = nn.conv_bn(nn.conv_bn(x, 1, "relu6"), 1 if block else stride, "relu6")
            x = x + nn.conv_bn(wide) if block else nn.conv_bn(wide)
    return nn.linear(nn.mean_pixel(nn.conv_bn(x, 1, "relu6")))


def transformer(nn: Layers, tokens: Any) -> Any:
    x = nn.embedding(tokens) + nn.take(1)[0]
    while nn.taken < len(nn.weights) - 2:  # the last two are the classifier's
        heads = [nn.linear(x).reshape(*x.shape[:2], HEADS, -1) for _ in range(3)]
        x = nn.layer_norm(x + nn.linear(nn.attention(*heads).reshape(x.shape)))
        x = nn.layer_norm(x + nn.linear(nn.activate(nn.linear(x), "gelu")))
    return nn.linear(x.mean(1))


NETWORKS: dict[str, Callable[[Layers, Any], Any]] = {
    network.__name__: network for network in (mlp, resnet18, resnet50, mobilenetv2, transformer)
}
