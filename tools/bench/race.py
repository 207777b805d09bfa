"""Engines timed in turns: what the benchmarks of inference and of training share."""

import argparse
import os
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from bench import worker
from bench.report import PGC, Race, Timing

# A peer that takes this many times as long as another sits out the rounds after the second.
HOPELESS, ROUNDS_FOR_ALL = 2.0, 2

Item = TypeVar("Item")
Runner = tuple[worker.Worker, Timing]


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def turns(field: list[Item], rounds: int) -> Iterator[Item]:
    """Each runner once a round, in an order that rotates."""
    for index in range(rounds):
        first = index % len(field)
        yield from field[first:] + field[:first]


def thread_variables(threads: int) -> dict[str, str]:
    return {"OMP_NUM_THREADS": str(threads), "OPENBLAS_NUM_THREADS": "1"}


def is_hopeless(timing: Timing, field: list[Runner]) -> bool:
    if timing.engine.startswith(PGC) or len(timing.round_medians_ms) < ROUNDS_FOR_ALL:
        return False
    peers = (other.median_ms for _, other in field if not other.engine.startswith(PGC))
    return min(timing.round_medians_ms) > HOPELESS * min(peers)


def take_turns(
    field: list[Runner], threads: int, options: argparse.Namespace, least_runs: int
) -> Race:
    for process, timing in turns(field, options.rounds):
        if not is_hopeless(timing, field):
            samples = process.ask(worker.timings, options.seconds, least_runs)
            timing.round_medians_ms.append(statistics.median(samples))
    return Race(threads, [timing for _, timing in field])


def counts(text: str) -> list[int]:
    return [int(item) for item in text.split(",")]


def add_race_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--threads", type=counts, default=[1, 2], help="default: 1,2")
    parser.add_argument("--rounds", type=int, default=7, help="turns for each engine; default: 7")
    parser.add_argument("--seconds", type=float, default=0.15, help="of one turn; default: 0.15")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every figure here")
    parser.add_argument(
        "--docs", action="store_true", help="put the figures in docs/ and README.md"
    )


def check_race_options(parser: argparse.ArgumentParser, options: argparse.Namespace) -> None:
    cpus = len(os.sched_getaffinity(0))
    if options.rounds < 1 or not all(1 <= threads <= cpus for threads in options.threads):
        parser.error(f"expected at least one round, and from 1 to {cpus} threads")
