"""PyTorch's side. It is imported only in a worker, so that checking pgc needs no PyTorch."""

from typing import Any

from kit.data import WEIGHTS, read_tensors
from kit.entrant import Entrant, Entry
from kit.workloads import ADAM_EPSILON, ADAMW_DECAY, BETA1, BETA2, MOMENTUM, Optimizer
from oracle.arrays import Array


def as_array(tensor: Any) -> Array:
    array: Array = tensor.detach().float().cpu().numpy().copy()
    return array


class TorchEntrant(Entrant):
    def __init__(self, setup: Entry) -> None:
        import torch

        self.torch, self.entry, self.device = torch, setup, setup.torch_device
        self.version = str(torch.__version__)

    def wait(self) -> None:
        if self.device == "cuda":
            self.torch.cuda.synchronize()

    def outputs(self) -> list[Array]:
        return []

    def trained(self) -> dict[str, Array]:
        return {}


class Copy(TorchEntrant):
    """Reads and writes as many bytes as the workload must."""

    def __init__(self, setup: Entry) -> None:
        super().__init__(setup)
        self.source = self.torch.randn(setup.workload.bytes // 8, device=self.device)
        self.target = self.torch.empty_like(self.source)

    def run(self) -> None:
        self.target.copy_(self.source)


class Eager(TorchEntrant):
    """For bf16, a step uses autocast, and anything else keeps all its tensors in bf16."""

    def __init__(self, setup: Entry) -> None:
        super().__init__(setup)
        from kit.torch_layers import TorchLayers

        backends, workload = self.torch.backends, setup.workload
        backends.cudnn.benchmark = True
        backends.cuda.matmul.allow_tf32 = backends.cudnn.allow_tf32 = setup.precision != "fp32"
        self.feeds = [self.placed(array) for array in setup.read_feeds().values()]
        stored = read_tensors(setup.data / WEIGHTS)
        self.weights = {name: self.placed(array) for name, array in stored.items()}
        self.layers = TorchLayers(self.weights, workload.is_step)
        self.network: Any = workload.network
        self.function: Any = self.loss if workload.is_step else self.forward
        self.result: Any = None
        if workload.optimizer:
            names = workload.trainable()
            self.trainable = {name: self.weights[name].requires_grad_() for name in names}
            self.optimizer = self.optimizer_for(workload.optimizer)

    def placed(self, array: Array) -> Any:
        torch, precision = self.torch, self.entry.precision
        tensor = torch.tensor(array, device=self.device)
        if tensor.is_floating_point() and precision == "bf16" and not self.entry.workload.is_step:
            tensor = tensor.bfloat16()
        if tensor.dim() == 4 and precision != "fp32":  # as cuDNN's tensor cores want it
            tensor = tensor.to(memory_format=torch.channels_last)
        return tensor

    def optimizer_for(self, optimizer: Optimizer) -> Any:
        optim, weights = self.torch.optim, list(self.trainable.values())
        if optimizer.name == "momentum":
            return optim.SGD(weights, optimizer.rate, MOMENTUM, fused=True)
        settings = weights, optimizer.rate, (BETA1, BETA2), ADAM_EPSILON
        if optimizer.name == "adamw":
            return optim.AdamW(*settings, ADAMW_DECAY, fused=True)
        return optim.Adam(*settings, fused=True)

    def forward(self, *inputs: Any) -> Any:
        return self.network(self.layers, *inputs)

    def loss(self, x: Any, label: Any) -> Any:
        torch = self.torch
        with torch.autocast(self.device, torch.bfloat16, self.entry.precision == "bf16"):
            logits = self.forward(x)
        return torch.nn.functional.cross_entropy(logits.float(), label)

    def run(self) -> None:
        workload = self.entry.workload
        if workload.is_step:
            self.optimizer.zero_grad()
            loss = self.function(*self.feeds)
            loss.backward()
            self.optimizer.step()
            self.result = loss.detach()
        elif workload.optimizer:
            self.trainable["w"].grad = self.feeds[0]
            self.optimizer.step()
        else:
            with self.torch.no_grad():
                self.result = self.function(*self.feeds)

    def outputs(self) -> list[Array]:
        return [] if self.result is None else [as_array(self.result)]

    def trained(self) -> dict[str, Array]:
        return {name: as_array(weight) for name, weight in self.trainable.items()}


class Compiled(Eager):
    """With CUDA graphs. The optimizer stays outside them, as a few fused kernels."""

    def __init__(self, setup: Entry) -> None:
        super().__init__(setup)
        self.function = self.torch.compile(self.function, mode="reduce-overhead", fullgraph=True)
        # Or else each call would copy them into the graph's own memory.
        for tensor in (*self.feeds, *self.weights.values()):
            self.torch._dynamo.mark_static_address(tensor)

    def run(self) -> None:
        self.torch.compiler.cudagraph_mark_step_begin()
        super().run()
        if self.torch._dynamo.utils.counters["inductor"]["cudagraph_skips"]:
            self.version = f"{self.torch.__version__} without CUDA graphs"
