"""Runs models in real Paddle and in pgc on the same inputs, and prints a table of the errors.

A model runs at each of its sizes, with its dimensions left open, so one library serves them all.
Flags after `--` go to `pgc run`. The exit status is 1 if any model fails.
"""

import argparse
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from oracle.arrays import BOUND, ROUNDING_BOUND, Array, largest_error, load_numbered, relative_error
from oracle.model import Failure, Model, add_arguments, parse_arguments, select
from oracle.quantized import cut, is_quantized
from oracle.reference import cached, exported, paddle_outputs, run_command

# These run only if they are named: LoD sequences, a custom op, and a training program.
NOT_BY_DEFAULT = ("crnn-ctc-1.8", "custom-gap", "train-ocr-det-adam")
# Rounding can tip a near tie, so these are compared before an NMS or an arg_max.
BEFORE_DISCONTINUITY = {
    "blazeface-fluid": ["box_coder_0.tmp_0", "transpose_4.tmp_0"],
    "deeplabv3p": ["transpose_0.tmp_0"],
}
SEEDS = (1, 2)
# Outputs for two inputs must be this far apart, or agreeing with Paddle would prove little.
LEAST_CHANGE = 100 * BOUND
# Rounding explains an error if pgc is at most this many times as far from fp64 as Paddle is.
ROUNDING_FACTOR = 3

Runs = list[list[Array]]  # the outputs for each seed


@dataclass
class Verdict:
    passed: bool
    figures: str = "- | -"
    weakness: str | None = None
    rounding: str | None = None


def pgc_outputs(
    pgc: Path, program: Path, feeds: dict[str, Array], flags: Sequence[str]
) -> list[Array]:
    with tempfile.TemporaryDirectory() as scratch:
        results = Path(scratch) / "results"
        command: list[str | Path] = [pgc, "run", program, "--output-dir", results, *flags]
        for index, (name, value) in enumerate(feeds.items()):
            np.save(f"{scratch}/{index}.npy", value)
            command += ["--input", f"{name}={scratch}/{index}.npy"]
        run_command(command, "pgc")
        return load_numbered(results)


def least_change(runs: Runs) -> float:
    """How little some output changes from one input to the other."""
    return min(map(relative_error, *runs))


def weakness(runs: Runs) -> str | None:
    """Why these outputs are a poor test, if they are."""
    if least_change(runs) < LEAST_CHANGE:
        return "an output hardly depends on the input"
    for output in (np.concatenate(pair, axis=None) for pair in zip(*runs, strict=True)):
        if output.dtype.kind != "f":
            continue
        if not np.isfinite(output).all():
            return "an output is not finite"
        if output.std() < 0.05 * np.abs(output).mean():
            return "an output is flat"
        is_probability = output.min() >= 0 and output.max() <= 1
        if is_probability and np.mean((output < 1e-8) | (output > 0.999)) > 0.1:
            return "an output is saturated"
    return None


def distance_from(exact: Runs, runs: Runs) -> float:
    def rounded(wide: list[Array], run: list[Array]) -> list[Array]:
        return [value.astype(like.dtype) for value, like in zip(wide, run, strict=True)]

    return max(
        largest_error(run, rounded(wide, run)) for wide, run in zip(exact, runs, strict=True)
    )


def describe_difference(found: list[Array], expected: list[Array]) -> str:
    """Of one output, over the seeds."""
    for pair in zip(found, expected, strict=True):
        ours, theirs = (f"{array.dtype}{list(array.shape)}" for array in pair)
        if ours != theirs:
            return f"expected {theirs}, found {ours}"
    if expected[0].dtype.kind == "f":
        return f"{theirs}, error {largest_error(found, expected):.1e}"
    differs = np.concatenate(found, axis=None) != np.concatenate(expected, axis=None)
    return f"{theirs}, {differs.sum()} of {differs.size} elements differ"


def list_outputs(names: list[str], found: Runs, expected: Runs) -> None:
    if len(found[0]) != len(expected[0]):
        raise Failure(f"expected {len(expected[0])} outputs, found {len(found[0])}")
    for index in range(len(expected[0])):
        ours, theirs = ([run[index] for run in runs] for runs in (found, expected))
        name = names[index] if names else f"output {index}"
        print(f"{name}: {describe_difference(ours, theirs)}", file=sys.stderr)


def check_in_pieces(model: Model, options: argparse.Namespace, whole: Runs) -> Verdict:
    """For a quantised model; see quantized.py."""
    flags = [*options.pgc_flags, f"--params={model.params}"]
    found, expected = [], []
    for folder in (cached(cut, model, seed) for seed in SEEDS):
        feeds = dict(np.load(folder / "inputs.npz"))
        found.append(pgc_outputs(options.pgc, folder / "model.pdmodel", feeds, flags))
        expected.append(load_numbered(folder))
    error = max(map(largest_error, found, expected))
    if error > BOUND:
        list_outputs([], found, expected)
    figures = f"{least_change(whole):.1e} | {error:.1e}"
    return Verdict(error <= BOUND, figures, weakness(whole), f"in {len(expected[0])} pieces")


def check(model: Model, options: argparse.Namespace) -> Verdict:
    fetch = options.fetch or BEFORE_DISCONTINUITY.get(model.name, [])
    expected = [paddle_outputs(model, seed, fetch) for seed in SEEDS]
    weak = None if fetch else weakness(expected)
    if weak and model.seeded:
        raise Failure(f"the seeded weights make a poor test: {weak}")
    if is_quantized(model) and not fetch:
        return check_in_pieces(model, options, expected)
    flags = [*options.pgc_flags, *(f"--fetch={name}" for name in fetch)]
    found = [pgc_outputs(options.pgc, model.program, model.feeds(seed), flags) for seed in SEEDS]

    error = max(map(largest_error, found, expected))
    verdict = Verdict(error <= BOUND, f"{least_change(expected):.1e} | {error:.1e}", weak)
    if error <= ROUNDING_BOUND and (options.fp64 or not verdict.passed):
        exact = [paddle_outputs(model, seed, fetch, wide=True) for seed in SEEDS]
        ours, theirs = distance_from(exact, found), distance_from(exact, expected)
        verdict.passed |= ours <= ROUNDING_FACTOR * theirs
        verdict.rounding = f"from fp64: pgc {ours:.1e}, Paddle {theirs:.1e}"
    if options.fetch or not verdict.passed:
        list_outputs(fetch, found, expected)
    return verdict


def report_size(model: Model, options: argparse.Namespace) -> Verdict:
    try:
        verdict = check(model, options)
    except Failure as failure:
        print(f"{model.name}: {failure}", file=sys.stderr)
        verdict = Verdict(False)
    notes = ["pass" if verdict.passed else "FAIL", verdict.rounding, verdict.weakness]
    cells = [model.name, model.describe_shapes(), "seeded" if model.seeded else "own"]
    cells += [verdict.figures, "; ".join(filter(None, notes))]
    print(f"| {' | '.join(cells)} |", flush=True)
    return verdict


def report(model: Model, options: argparse.Namespace) -> bool:
    """Prints a row a size, and again with seeded weights if the model's own make a poor test."""
    try:
        model = model if model.params else exported(model)
    except Failure as failure:
        print(f"{model.name}: {failure}", file=sys.stderr)
        print(f"| {model.name} | - | seeded | - | - | FAIL |", flush=True)
        return False
    verdicts = [report_size(sized, options) for sized in model.at_each_size()[: options.sizes]]
    passed = all(verdict.passed for verdict in verdicts)
    if any(verdict.weakness for verdict in verdicts):
        return report(replace(model, params=None), options) and passed
    return passed


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser("tools/conformance", description=__doc__)
    add_arguments(parser)
    parser.add_argument(
        "--fetch",
        action="append",
        default=[],
        metavar="NAME",
        help="compare this variable of a ProgramDesc instead of the outputs",
    )
    parser.add_argument("--fp64", action="store_true", help="always compare with Paddle in fp64")
    parser.add_argument("--seeded", action="store_true", help="ignore the model's own weights")
    parser.add_argument("--sizes", type=int, metavar="N", help="run only a model's first N sizes")
    options = parse_arguments(parser, arguments)
    if options.sizes is not None and options.sizes < 1:
        parser.error(f"expected --sizes of at least 1, found {options.sizes}")
    models = select(parser, options, lambda name: name not in NOT_BY_DEFAULT)
    if options.seeded:
        models = [replace(model, params=None) for model in models]

    print("| Model | Input | Weights | Change between inputs | Error | Result |")
    print("|---|---|---|---|---|---|", flush=True)
    passed = [report(model, options) for model in models]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
