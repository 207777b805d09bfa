"""The layers as PyTorch's own fastest ops."""

from typing import Any

import torch
from torch.nn import functional

from kit.layers import EPSILON, MOMENTUM, Layers
from oracle.arrays import Shape


class TorchLayers(Layers):
    def __init__(self, weights: dict[str, Any], is_training: bool) -> None:
        self.weights, self.is_training = weights, is_training

    def weight(self, name: str, shape: Shape, mean: float, deviation: float) -> Any:
        return self.weights[name]

    def statistic(self, name: str, shape: Shape, mean: float) -> Any:
        return self.weights[name]

    def add(self, x: Any, y: Any) -> Any:
        return x + y

    def relu(self, x: Any) -> Any:
        return x.relu_()

    def gelu(self, x: Any) -> Any:
        return functional.gelu(x)

    def reshape(self, x: Any, shape: Shape) -> Any:
        return x.reshape(shape)

    def transpose(self, x: Any, order: Shape) -> Any:
        return x.permute(order)

    def embedding(self, table: Any, ids: Any) -> Any:
        return functional.embedding(ids, table)

    def matmul(self, x: Any, y: Any) -> Any:
        return x @ y

    def linear(self, x: Any, weight: Any, bias: Any) -> Any:
        return torch.addmm(bias, x, weight)

    def attention(self, query: Any, key: Any, value: Any, depth: int) -> Any:
        return functional.scaled_dot_product_attention(query, key, value)

    def softmax(self, x: Any) -> Any:
        return x.softmax(1)

    def layer_norm(self, x: Any, scale: Any, bias: Any) -> Any:
        return functional.layer_norm(x, scale.shape, scale, bias, EPSILON)

    def conv(self, x: Any, weight: Any, stride: int, padding: int) -> Any:
        return functional.conv2d(x, weight, None, stride, padding)

    def batch_norm(self, x: Any, scale: Any, bias: Any, mean: Any, variance: Any) -> Any:
        settings = self.is_training, 1 - MOMENTUM, EPSILON
        return functional.batch_norm(x, mean, variance, scale, bias, *settings)

    def max_pool(self, x: Any, size: int, stride: int, padding: int) -> Any:
        return functional.max_pool2d(x, size, stride, padding)

    def image_mean(self, x: Any) -> Any:
        return functional.adaptive_avg_pool2d(x, 1)
