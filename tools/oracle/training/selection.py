"""The problems that a command line selects."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from oracle.arrays import Shape
from oracle.model import ROOT
from oracle.training.tasks import Detector, Problem


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("networks", nargs="*", metavar="NETWORK", help="default: all")
    parser.add_argument("--corpus", type=Path, help=f"a folder that holds {Detector.network}")
    parser.add_argument("--pgc", type=Path, default=ROOT / "build/tools/pgc")


def select(
    parser: argparse.ArgumentParser,
    options: argparse.Namespace,
    tasks: Sequence[Problem],
    detector_shape: Shape,
) -> list[Problem]:
    """Ends the process with a usage message if the options name something unknown."""
    problems = list(tasks)
    if options.corpus:
        detector = Detector(options.corpus.resolve(), detector_shape)
        if not detector.program.is_file():
            parser.error(f"cannot find {detector.program}")
        problems.append(detector)
    known = dict.fromkeys(problem.network for problem in problems)
    if not set(options.networks) <= known.keys():
        parser.error(f"expected any of: {' '.join(known)}")
    return [problem for problem in problems if problem.network in (options.networks or known)]
