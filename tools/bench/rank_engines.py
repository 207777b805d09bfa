"""One rank of a data-parallel training step, in pgc and in PyTorch."""

import ctypes
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.engine import Setup
from bench.library import Library
from bench.training_peers import Rewritten, TrainingSetup


@dataclass(frozen=True)
class RankSetup(TrainingSetup):
    """`feeds` has this rank's rows."""

    rank: int
    ranks: int
    adapter: Path  # libpgc_mpi
    meeting: Path  # a new file, through which PyTorch's ranks find each other


class JoinedLibrary(Library):
    def __init__(self, setup: Setup) -> None:
        assert isinstance(setup, RankSetup)
        super().__init__(setup)
        # Open MPI's plugins look for its symbols among the global ones.
        self.adapter = ctypes.CDLL(str(setup.adapter), ctypes.RTLD_GLOBAL)
        group = ctypes.c_void_p()
        self.check(self.adapter.pgc_mpi_open_world(ctypes.byref(group), self.error))
        self.call("context_join", self.context, group)


class TorchRank(Rewritten):
    channels_last = True

    def step_of(self, setup: TrainingSetup) -> Any:
        from bench.torch_ranks import SharedStep

        assert isinstance(setup, RankSetup)
        return SharedStep(setup, self.channels_last)


class TorchRankChannelsFirst(TorchRank):
    channels_last = False
