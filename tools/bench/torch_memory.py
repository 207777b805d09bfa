"""Prints, as JSON, the memory that PyTorch's eager mode takes to train ResNet-50 on the CPU.

usage: python -m bench.torch_memory BATCH CHANNELS HEIGHT WIDTH
"""

import json
import sys
from itertools import accumulate
from typing import Any

import torch
from torch import nn

CLASSES = 1000
STAGES = [(64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2)]  # width, blocks and stride


def conv_bn(inputs: int, outputs: int, size: int, stride: int = 1) -> Any:
    conv = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs))


class Bottleneck(nn.Module):  # type: ignore[misc]
    """With its relus and its add in place, as torchvision has them."""

    def __init__(self, inputs: int, width: int, stride: int) -> None:
        super().__init__()
        narrow = [conv_bn(inputs, width, 1), nn.ReLU(inplace=True)]
        middle = [conv_bn(width, width, 3, stride), nn.ReLU(inplace=True)]
        self.branch = nn.Sequential(*narrow, *middle, conv_bn(width, 4 * width, 1))
        self.skip = nn.Identity() if inputs == 4 * width else conv_bn(inputs, 4 * width, 1, stride)

    def forward(self, x: Any) -> Any:
        return self.branch(x).add_(self.skip(x)).relu_()


def resnet50() -> Any:
    layers, channels = [conv_bn(3, 64, 7, 2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)], 64
    for width, blocks, stride in STAGES:
        for block in range(blocks):
            layers.append(Bottleneck(channels, width, 1 if block else stride))
            channels = 4 * width
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, CLASSES)]
    return nn.Sequential(*layers, *head)


def measure(shape: list[int]) -> dict[str, Any]:
    network, images = resnet50(), torch.randn(shape)
    labels = torch.randint(CLASSES, shape[:1])
    given = {t.untyped_storage().data_ptr() for t in (images, *network.state_dict().values())}
    saved: dict[int, int] = {}

    def note_saved(tensor: Any) -> Any:
        storage = tensor.untyped_storage()
        if storage.data_ptr() not in given:
            saved[storage.data_ptr()] = storage.nbytes()
        return tensor.detach()  # the tensor itself would be kept alive by its own graph

    with torch.autograd.profiler.profile(profile_memory=True) as profile:
        with torch.autograd.graph.saved_tensors_hooks(note_saved, lambda tensor: tensor):
            loss = nn.functional.cross_entropy(network(images), labels)
        loss.backward()
    events = [event for event in profile.kineto_results.events() if event.name() == "[memory]"]
    changes = [event.nbytes() for event in sorted(events, key=lambda event: event.start_ns())]
    return {
        "version": torch.__version__,
        "parameters": sum(parameter.numel() for parameter in network.parameters()),
        "saved": sum(saved.values()),
        "peak": max(accumulate(changes)),
    }


if __name__ == "__main__":
    print(json.dumps(measure(list(map(int, sys.argv[1:])))))
