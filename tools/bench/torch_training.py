"""Training steps in PyTorch, eager and compiled."""

import os
from typing import Any

from bench.networks import EPSILON, NETWORKS, STATISTICS_RATE, Layers
from bench.training_peers import TrainingSetup, Weight
from oracle.arrays import Array
from oracle.reference import CACHE
from oracle.training.tasks import DATA, LABEL, Optimizer, Task

os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(CACHE / "inductor")
os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"  # or its helpers would run in others' turns

import torch
from torch.nn import functional


class TorchLayers(Layers):
    def conv(self, x: Any, stride: int) -> Any:
        (filters,) = self.take(1)
        groups = x.shape[1] // filters.shape[1]
        return functional.conv2d(x, filters, None, stride, filters.shape[2] // 2, 1, groups)

    def batch_norm(self, x: Any) -> Any:
        return functional.batch_norm(x, *self.take(4), True, STATISTICS_RATE, EPSILON)

    def max_pool(self, x: Any) -> Any:
        return functional.max_pool2d(x, 3, 2, 1)

    def mean_pixel(self, x: Any) -> Any:
        return functional.adaptive_avg_pool2d(x, 1).flatten(1)

    def linear(self, x: Any) -> Any:
        return functional.linear(x, *self.take(2))

    def layer_norm(self, x: Any) -> Any:
        return functional.layer_norm(x, x.shape[-1:], *self.take(2), EPSILON)

    def embedding(self, tokens: Any) -> Any:
        return functional.embedding(tokens, *self.take(1))

    def attention(self, query: Any, key: Any, value: Any) -> Any:
        by_head = [x.transpose(1, 2) for x in (query, key, value)]
        return functional.scaled_dot_product_attention(*by_head).transpose(1, 2)

    def activate(self, x: Any, function: str) -> Any:
        if function == "gelu":
            return functional.gelu(x)
        return x.relu_() if function == "relu" else functional.relu6(x, inplace=True)


def fused(optimizer: Optimizer, parameters: list[Any]) -> Any:
    constants = optimizer.rounded()
    if optimizer.kind == "momentum":
        return torch.optim.SGD(parameters, fused=True, **constants)
    betas = constants["beta1"], constants["beta2"]
    return torch.optim.Adam(parameters, constants["lr"], betas, constants["epsilon"], fused=True)


class Step:
    version = torch.__version__.partition("+")[0]

    def __init__(self, setup: TrainingSetup, channels_last: bool, compiled: bool) -> None:
        def tensor(array: Array) -> Any:
            is_turned = channels_last and array.ndim == 4
            order = torch.channels_last if is_turned else torch.contiguous_format
            return torch.from_numpy(array).clone(memory_format=order)

        def parameter(weight: Weight) -> Any:
            value = weight.value.T if weight.role == "matrix" else weight.value
            return torch.nn.Parameter(tensor(value), weight.role != "statistic")

        def loss(weights: list[Any], data: Any, labels: Any) -> Any:
            return functional.cross_entropy(network(TorchLayers(weights), data), labels)

        assert isinstance(setup.problem, Task)
        torch.set_flush_denormal(True)  # before there are threads, which inherit it
        torch.set_num_threads(setup.threads)
        network = NETWORKS[setup.problem.network]
        self.weights = list(map(parameter, setup.weights()))
        self.batch = tensor(setup.feeds[DATA]), tensor(setup.feeds[LABEL])
        trainable = [weight for weight in self.weights if weight.requires_grad]
        self.optimizer = fused(setup.problem.optimizer, trainable)
        self.loss = torch.compile(loss, fullgraph=True, dynamic=False) if compiled else loss

    def take(self) -> Any:
        self.optimizer.zero_grad()
        loss = self.loss(self.weights, *self.batch)
        loss.backward()
        self.optimizer.step()
        return loss.detach()
