"""Training steps in JAX: one compiled function, which overwrites its state."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from bench.networks import EPSILON, NETWORKS, STATISTICS_RATE, Layers
from bench.training_peers import TrainingSetup
from oracle.arrays import Array
from oracle.reference import CACHE
from oracle.training.tasks import DATA, LABEL, Optimizer, Task

LAYOUT = ("NHWC", "HWIO", "NHWC")


class JaxLayers(Layers):
    def __init__(self, weights: list[Any]) -> None:
        super().__init__(weights)
        self.statistics: dict[int, Any] = {}  # their next values, by their place among the weights

    def conv(self, x: Any, stride: int) -> Any:
        (filters,) = self.take(1)
        padding, groups = [(filters.shape[0] // 2,) * 2] * 2, x.shape[3] // filters.shape[2]
        return lax.conv_general_dilated(
            x, filters, (stride, stride), padding, None, None, LAYOUT, groups
        )

    def batch_norm(self, x: Any) -> Any:
        mean, variance = x.mean((0, 1, 2)), x.var((0, 1, 2))
        for found in (mean, variance):
            (running,) = self.take(1)
            self.statistics[self.taken - 1] = running + STATISTICS_RATE * (found - running)
        return self.normalised(x, mean, variance)

    def layer_norm(self, x: Any) -> Any:
        return self.normalised(x, x.mean(-1, keepdims=True), x.var(-1, keepdims=True))

    def normalised(self, x: Any, mean: Any, variance: Any) -> Any:
        scale, bias = self.take(2)
        return (x - mean) * (lax.rsqrt(variance + EPSILON) * scale) + bias

    def max_pool(self, x: Any) -> Any:
        padding = [(0, 0), (1, 1), (1, 1), (0, 0)]
        return lax.reduce_window(x, -jnp.inf, lax.max, (1, 3, 3, 1), (1, 2, 2, 1), padding)

    def mean_pixel(self, x: Any) -> Any:
        return x.mean((1, 2))

    def linear(self, x: Any) -> Any:
        matrix, bias = self.take(2)
        return (x.reshape(-1, x.shape[-1]) @ matrix + bias).reshape(*x.shape[:-1], -1)

    def embedding(self, tokens: Any) -> Any:
        return self.take(1)[0][tokens]

    def attention(self, query: Any, key: Any, value: Any) -> Any:
        return jax.nn.dot_product_attention(query, key, value)

    def activate(self, x: Any, function: str) -> Any:
        if function == "gelu":
            return jax.nn.gelu(x, approximate=False)
        return jax.nn.relu(x) if function == "relu" else jax.nn.relu6(x)


def updated(optimizer: Optimizer, count: Any, gradient: Any, state: list[Any]) -> list[Any]:
    """`state` is a weight, and then its velocity or its two moments."""
    constants = optimizer.rounded()
    if optimizer.kind == "momentum":
        velocity = constants["momentum"] * state[1] + gradient
        return [state[0] - constants["lr"] * velocity, velocity]
    beta1, beta2 = constants["beta1"], constants["beta2"]
    mean = beta1 * state[1] + (1 - beta1) * gradient
    square = beta2 * state[2] + (1 - beta2) * gradient * gradient
    deviation = jnp.sqrt(square / (1 - beta2**count)) + constants["epsilon"]
    return [state[0] - constants["lr"] / (1 - beta1**count) * mean / deviation, mean, square]


def step(task: Task, count: Any, states: list[list[Any]], data: Any, labels: Any) -> Any:
    def loss_of(weights: list[Any]) -> Any:
        layers = JaxLayers(weights)
        scores = jax.nn.log_softmax(NETWORKS[task.network](layers, data))
        return -jnp.take_along_axis(scores, labels[:, None], 1).mean(), layers.statistics

    weights = [state[0] for state in states]
    (loss, statistics), gradients = jax.value_and_grad(loss_of, has_aux=True)(weights)
    states = [
        [statistics[i]] if i in statistics else updated(task.optimizer, count, gradients[i], state)
        for i, state in enumerate(states)
    ]
    return count + 1, states, loss


def turned(array: Array, axes: tuple[int, ...]) -> Array:
    return array.transpose(axes) if array.ndim == 4 else array


class Step:
    """XLA takes a thread for each CPU that the process may use, and flushes denormals."""

    version = jax.__version__

    def __init__(self, setup: TrainingSetup) -> None:
        assert isinstance(setup.problem, Task)
        jax.config.update("jax_compilation_cache_dir", str(CACHE / "jax"))
        jax.config.update("jax_cpu_enable_async_dispatch", False)
        moments = 1 if setup.problem.optimizer.kind == "momentum" else 2
        states = []
        for weight in setup.weights():
            value = turned(weight.value, (2, 3, 1, 0))
            zeros = [0 * value for _ in range(0 if weight.role == "statistic" else moments)]
            states.append([value, *zeros])
        self.count, self.states = jax.device_put((jnp.float32(1), states))
        self.batch = jax.device_put((turned(setup.feeds[DATA], (0, 2, 3, 1)), setup.feeds[LABEL]))
        self.step = jax.jit(partial(step, setup.problem), donate_argnums=(0, 1))

    def take(self) -> Any:
        self.count, self.states, loss = self.step(self.count, self.states, *self.batch)
        return loss.block_until_ready()
