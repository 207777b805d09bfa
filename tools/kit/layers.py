"""The layers of which a network is written once, for pgc and for PyTorch alike."""

from abc import ABC, abstractmethod
from typing import Any

from oracle.arrays import Shape

Value = Any
EPSILON = 1e-5  # of both normalisations
MOMENTUM = 0.9  # of running statistics


class Layers(ABC):
    @abstractmethod
    def weight(self, name: str, shape: Shape, mean: float, deviation: float) -> Value: ...

    @abstractmethod
    def statistic(self, name: str, shape: Shape, mean: float) -> Value:
        """A weight that training measures rather than learns."""

    @abstractmethod
    def add(self, x: Value, y: Value) -> Value: ...

    @abstractmethod
    def relu(self, x: Value) -> Value: ...

    @abstractmethod
    def gelu(self, x: Value) -> Value: ...

    @abstractmethod
    def reshape(self, x: Value, shape: Shape) -> Value: ...

    @abstractmethod
    def transpose(self, x: Value, order: Shape) -> Value: ...

    @abstractmethod
    def embedding(self, table: Value, ids: Value) -> Value: ...

    @abstractmethod
    def matmul(self, x: Value, y: Value) -> Value: ...

    @abstractmethod
    def linear(self, x: Value, weight: Value, bias: Value) -> Value:
        """The weight is [inputs, outputs]."""

    @abstractmethod
    def attention(self, query: Value, key: Value, value: Value, depth: int) -> Value:
        """Each is [batch, heads, length, depth]."""

    @abstractmethod
    def softmax(self, x: Value) -> Value:
        """Of each row of a matrix."""

    @abstractmethod
    def layer_norm(self, x: Value, scale: Value, bias: Value) -> Value:
        """Of each row of a matrix."""

    @abstractmethod
    def conv(self, x: Value, weight: Value, stride: int, padding: int) -> Value: ...

    @abstractmethod
    def batch_norm(
        self, x: Value, scale: Value, bias: Value, mean: Value, variance: Value
    ) -> Value: ...

    @abstractmethod
    def max_pool(self, x: Value, size: int, stride: int, padding: int) -> Value: ...

    @abstractmethod
    def image_mean(self, x: Value) -> Value:
        """Height and width stay, with size 1."""
