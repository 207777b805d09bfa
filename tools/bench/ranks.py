"""Times a data-parallel ResNet-50 step on two processes, in pgc and under PyTorch's DDP, in turns.

The exit status is 1 if an entrant fails or its losses are wrong.
"""

import argparse
import os
import re
import shutil
import statistics
import sys
import tempfile
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bench import publish, worker
from bench.engine import Engine
from bench.library import Library, compile_library
from bench.race import note, thread_variables, turns
from bench.rank_engines import JoinedLibrary, RankSetup, TorchRank, TorchRankChannelsFirst
from bench.report import PGC, Race, Report, Result, Timing, figure, machine, table
from bench.team import LOOPBACK, SHARED_MEMORY, Team
from bench.training import KEEP_FREED_MEMORY, checked_error
from bench.training_peers import list_weights
from oracle.arrays import ROUNDING_BOUND, Array
from oracle.model import ROOT, Failure
from oracle.reference import filled, python_in, run_command
from oracle.training.routes import Exported
from oracle.training.tasks import MOMENTUM, TASKS
from oracle.training.trace import files_of, key_of

RANKS, TORCH = 2, "PyTorch"
# DDP makes its final buckets in its second step, and they are first touched in the third.
WARM_UP_STEPS = 2


@dataclass(frozen=True)
class Entrant:
    name: str
    engine: type[Engine]
    passes: str = ""  # pgc's pipeline
    shares_memory: bool = False

    @property
    def is_alone(self) -> bool:
        return self.engine is Library


# The others' losses are held to those of the first.
PEERS = [
    Entrant("PyTorch DDP, channels last", TorchRank),
    Entrant("PyTorch DDP, channels first", TorchRankChannelsFirst),
]
OURS = [
    Entrant("pgc, `fuse_all_reduce_ops` off", JoinedLibrary, "default{fuse_all_reduce_ops=false}"),
    Entrant(PGC, JoinedLibrary, "default"),
    Entrant("pgc, `fuse_all_optimizer_ops` on", JoinedLibrary, "default{fuse_all_optimizer_ops}"),
    Entrant("pgc, through shared memory", JoinedLibrary, "default", shares_memory=True),
    Entrant("pgc, one process on one rank's rows", Library, "default"),
]


def count_all_reduces(ir: str) -> tuple[int, int]:
    """Those of gradients, which is to say that the optimizer reads them; and all."""
    sums = set(re.findall(r"(%\d+) = all_reduce ", ir))
    marks = ("= gradient_of ", f'from("{MOMENTUM.kind}"', 'from("coalesce_tensor"')
    readers = (line for line in ir.splitlines() if any(mark in line for mark in marks))
    return len(sums & set(re.findall(r"%\d+", "\n".join(readers)))), len(sums)


class Benchmark:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options, self.scratch = options, scratch
        shape = (options.batch, 3, options.size, options.size)
        self.task = replace(TASKS["resnet50"], shape=shape, optimizer=MOMENTUM)
        self.libraries: dict[tuple[str, ...], Path] = {}
        self.expected: Array | None = None

    def arguments(self, entrant: Entrant) -> list[str]:
        sharing = [] if entrant.is_alone else ["--data-parallel"]
        passes = [f"--passes={entrant.passes}"] if entrant.passes else []
        return [*Exported(self.task).step(), *sharing, *passes]

    def all_reduces(self, entrant: Entrant) -> tuple[int, int]:
        command = [self.options.pgc, "opt", *self.arguments(entrant)]
        return count_all_reduces(run_command(command, "pgc opt"))

    def file_for(self, entrant: Entrant) -> Path:
        if entrant in PEERS:
            return filled(key_of(self.task), "paddle2", list_weights, files_of(self.task))
        arguments = tuple(self.arguments(entrant))
        if arguments not in self.libraries:
            self.libraries[arguments] = self.scratch / f"model{len(self.libraries)}.so"
            compile_library(self.options.pgc, list(arguments), self.libraries[arguments])
        return self.libraries[arguments]

    def start(self, entrant: Entrant, stack: ExitStack) -> Team:
        task, file = self.task, self.file_for(entrant)
        ranks = 1 if entrant.is_alone else RANKS
        python = python_in("torch" if entrant in PEERS else "paddle2")
        variables = thread_variables(1) | KEEP_FREED_MEMORY
        transport = SHARED_MEMORY if entrant.shares_memory else LOOPBACK
        team = Team(python, worker.choose_cpus(ranks), variables, transport)
        stack.enter_context(closing(team))
        job = ranks, self.options.adapter.resolve(), team.folder / "meeting"
        setups = [RankSetup(file, task.batch(r), 1, task, r, *job) for r in range(ranks)]
        team.start(entrant.engine, setups)
        return team

    def checked(self, entrant: Entrant, team: Team) -> float:
        """DDP gives each rank's own loss, and pgc their mean. Returns the first loss's error."""
        losses = np.array([[out[0].item() for out in team.ask(worker.results)] for _ in range(2)])
        expected = self.expected = losses if self.expected is None else self.expected
        if not entrant.is_alone:
            return checked_error(losses.mean(1).tolist(), expected.mean(1).tolist())
        error = float(abs(losses[0, 0] / expected[0, 0] - 1))
        if not error <= ROUNDING_BOUND:
            raise Failure(f"expected the loss {expected[0, 0]}, found {losses[0, 0]}")
        return error

    def enter(self, entrant: Entrant, stack: ExitStack) -> tuple[Team, Timing]:
        note(f"starting {entrant.name}")
        try:
            team = self.start(entrant, stack)
            error = self.checked(entrant, team)
            team.ask(worker.timings, 0, WARM_UP_STEPS)
        except Failure as failure:
            raise Failure(f"{entrant.name}: {failure}") from failure
        engine = TORCH if entrant in PEERS else PGC
        return team, Timing(engine, entrant.name, team.ask(worker.version)[0], error)

    def race(self) -> Race:
        with ExitStack() as stack:
            field = [self.enter(entrant, stack) for entrant in PEERS + OURS]
            note("timing")
            for team, timing in turns(field, self.options.rounds):
                # By steps and not by the clock, since all ranks must take as many.
                samples = team.ask(worker.timings, 0, self.options.steps)
                timing.round_medians_ms.append(max(map(statistics.median, samples)))
            return Race(1, [timing for _, timing in field])

    def row(self, entrant: Entrant, race: Race) -> list[str]:
        timing = next(timing for timing in race.timings if timing.format == entrant.name)
        peer = race.best(TORCH)
        assert peer
        counts = ["-", "-"] if entrant in PEERS else list(map(str, self.all_reduces(entrant)))
        speed_up = "-" if entrant.is_alone else f"{peer.median_ms / timing.median_ms:.2f}"
        return [entrant.name, *counts, figure(timing.median_ms), speed_up, f"{timing.spread:.0%}"]

    def report(self) -> Report:
        race, batch = self.race(), "x".join(map(str, self.task.shape))
        gradients = self.all_reduces(Entrant("before any pass", JoinedLibrary))[0]
        header = ["Entrant", "All-reduces of gradients", "All-reduces in all", "Step, ms"]
        rows = [self.row(entrant, race) for entrant in OURS + PEERS]
        versions = dict.fromkeys(f"{timing.engine} {timing.version}" for timing in race.timings)
        launcher = run_command(["mpirun", "--version"], "mpirun").splitlines()[0]
        parts = [
            f"ResNet-50 has {gradients} gradients. Each of {RANKS} ranks has a batch of {batch}.",
            table([*header, "Speed-up over DDP", "Spread"], rows),
            f"{machine()}. {', '.join(versions)}, {launcher}.",
        ]
        result = Result(self.task.network, batch, 0, 0, [race])
        return Report("ranks", [result], "\n\n".join(parts), "")


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("tools/benchmark-ranks", description=__doc__)
    parser.add_argument("--batch", type=int, default=8, help="images for each rank; default: 8")
    parser.add_argument("--size", type=int, default=64, help="of their sides; default: 64")
    parser.add_argument("--rounds", type=int, default=7, help="turns for each entrant; default: 7")
    parser.add_argument("--steps", type=int, default=3, help="in one turn; default: 3")
    parser.add_argument("--pgc", type=Path, default=ROOT / "build/tools/pgc")
    adapter = ROOT / "build/runtime/adapters/libpgc_mpi.so.1"
    parser.add_argument("--adapter", type=Path, default=adapter, help="the path of libpgc_mpi")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every turn here")
    parser.add_argument("--docs", action="store_true", help="put the figures in docs/")
    options = parser.parse_args(arguments)
    if min(options.batch, options.size, options.rounds, options.steps) < 1:
        parser.error("expected at least 1 for --batch, --size, --rounds and --steps")
    if len(os.sched_getaffinity(0)) < RANKS:
        parser.error(f"expected at least {RANKS} CPUs")
    if not (shutil.which("mpirun") and options.adapter.is_file()):
        parser.error(f"expected Open MPI's mpirun, and {options.adapter}")
    return options


def main(arguments: list[str]) -> None:
    options = parse(arguments)
    with tempfile.TemporaryDirectory() as scratch:
        publish.show(Benchmark(options, Path(scratch)).report(), options)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except Failure as failure:
        sys.exit(str(failure))
