"""PyTorch's side of following its training: small networks, their exports, and their steps."""

from pathlib import Path

import numpy as np
import onnx
import torch
from torch import nn

from oracle.onnx.torch_export import export
from oracle.training.tasks import DATA, LABEL, LOSS, VOCABULARY, Optimizer, Task
from oracle.training.trace import STEPS, Trace, batches

# ONNX holds these two in fp32, even in a model of fp64.
EPSILON, MOMENTUM = 2**-16, 2**-3
WIDTH = 64


def conv_bn(inputs: int, outputs: int, stride: int = 1, groups: int = 1) -> list[nn.Module]:
    conv = nn.Conv2d(inputs, outputs, 3, stride, padding=1, groups=groups, bias=False)
    return [conv, nn.BatchNorm2d(outputs, EPSILON, MOMENTUM)]


class ConvNet(nn.Module):  # type: ignore[misc]
    def __init__(self, task: Task) -> None:
        super().__init__()
        self.stem = nn.Sequential(*conv_bn(3, 16), nn.ReLU(), nn.MaxPool2d(3, 2, 1))
        self.branch = nn.Sequential(*conv_bn(16, 16, groups=16), nn.SiLU(), *conv_bn(16, 16))
        pool = nn.AdaptiveAvgPool2d(1), nn.Flatten()
        self.head = nn.Sequential(*conv_bn(16, 32, 2), nn.ReLU(), *pool)
        self.classifier = nn.Linear(32, task.classes)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        features = self.stem(images)
        return self.classifier(self.head(features + self.branch(features)))


class Transformer(nn.Module):  # type: ignore[misc]
    """It has no dropout, since pgc and PyTorch draw different random numbers."""

    def __init__(self, task: Task) -> None:
        super().__init__()
        self.words = nn.Embedding(VOCABULARY, WIDTH)
        self.positions = nn.Parameter(torch.zeros(task.shape[1], WIDTH))
        layer = nn.TransformerEncoderLayer(WIDTH, 4, 2 * WIDTH, 0, "gelu", EPSILON, True)
        self.encoder = nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)
        self.classifier = nn.Linear(WIDTH, task.classes)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.classifier(self.encoder(self.words(tokens) + self.positions).mean(1))


def network_of(task: Task, training: bool, wide: bool) -> nn.Module:
    """No two weights are equal, for the exporters would make them one."""
    torch.manual_seed(0)
    network = Transformer(task) if task.reads_tokens else ConvNet(task)
    for weight in network.state_dict().values():
        if weight.is_floating_point():
            weight += 0.02 * torch.randn_like(weight)
    return network.to(torch.float64 if wide else torch.float32).train(training)


def restore_weights(path: Path, network: nn.Module) -> None:
    model, weights = onnx.load(path), network.state_dict()
    for tensor in model.graph.initializer:
        tensor.CopyFrom(onnx.numpy_helper.from_array(weights[tensor.name].numpy(), tensor.name))
    onnx.save(model, path)


def export_task(path: Path, task: Task, exporter: str, training: bool, wide: bool) -> None:
    network = network_of(task, training, wide)
    # By default the exporters fold a batch norm into its conv, which then learns otherwise.
    may_fold = task.reads_tokens
    if exporter == "dynamo":
        options = {"optimize": may_fold}
    else:
        options = {
            "training": torch.onnx.TrainingMode.PRESERVE,
            "do_constant_folding": may_fold and not training,
        }
    export(path, network, exporter, {DATA: batches(task, wide)[0][DATA]}, {0: "batch"}, **options)
    if training and exporter == "torchscript":
        # Tracing the example has moved the running statistics.
        restore_weights(path, network_of(task, training, wide))


def optimizer_of(optimizer: Optimizer, network: nn.Module) -> torch.optim.Optimizer:
    constants = optimizer.rounded()
    if optimizer.kind == "momentum":
        return torch.optim.SGD(network.parameters(), nesterov=optimizer.nesterov, **constants)
    betas = constants.pop("beta1"), constants.pop("beta2")
    epsilon = constants.pop("epsilon")
    return torch.optim.AdamW(network.parameters(), betas=betas, eps=epsilon, **constants)


def torch_trace(task: Task, training: bool, wide: bool) -> Trace:
    network = network_of(task, training, wide)
    optimizer, losses = optimizer_of(task.optimizer, network), np.zeros(STEPS)
    for step, batch in enumerate(batches(task, wide)):
        optimizer.zero_grad()
        logits = network(torch.from_numpy(batch[DATA]))
        loss = nn.functional.cross_entropy(logits, torch.from_numpy(batch[LABEL]))
        loss.backward()
        optimizer.step()
        losses[step] = loss.item()
    buffers = network.named_buffers() if training else []
    statistics = {name: value.numpy() for name, value in buffers if "running" in name}
    return {"losses": {LOSS: losses}, "statistics": statistics}
