"""A training step under PyTorch's DistributedDataParallel, with gloo on the loopback interface."""

import os
from typing import Any

import torch
from torch import distributed

from bench.rank_engines import RankSetup
from bench.torch_training import Step


class Loss(torch.nn.Module):  # type: ignore[misc]
    """Running statistics are no buffers of it, which spares DDP a broadcast in each step."""

    def __init__(self, step: Step) -> None:
        super().__init__()
        self.function = step.loss
        self.trainable = torch.nn.ParameterList(w for w in step.weights if w.requires_grad)

    def forward(self, *arguments: Any) -> Any:
        return self.function(*arguments)


class SharedStep(Step):
    def __init__(self, setup: RankSetup, channels_last: bool) -> None:
        super().__init__(setup, channels_last, compiled=False)
        os.environ["GLOO_SOCKET_IFNAME"] = "lo"
        distributed.init_process_group(
            "gloo", setup.meeting.as_uri(), rank=setup.rank, world_size=setup.ranks
        )
        self.loss = torch.nn.parallel.DistributedDataParallel(
            Loss(self), gradient_as_bucket_view=True, static_graph=True
        )
