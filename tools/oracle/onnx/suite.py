"""Runs ONNX's node tests through `pgc run`. Flags after `--` go to pgc.

A test passes, is refused, is disputed (see disputed.py), is wrong or crashes. The run fails if any
is wrong or crashes, or if all tests are run and under 90% of those within pgc's types pass.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

import numpy as np

from oracle.arrays import Array, load_numbered
from oracle.model import ROOT
from oracle.onnx.disputed import second_opinion
from oracle.onnx.node_tests import DRAWS, NodeTest, node_tests

REQUIRED_SHARE = 0.9
SECONDS = 120
# ONNX's own runner allows a bf16 result two units in the last place.
BF16_RTOL = 2**-6
# Two samples of one distribution differ by this many ranks with a chance of 2e-7.
RANKS = DRAWS // 25
FAULTS = ("wrong", "crashed")


class Verdict(NamedTuple):
    kind: str
    why: str = ""


def as_numbers(array: Array) -> Array:
    return (array.astype("u4") << 16).view("f4") if array.dtype == "u2" else array


def value_difference(test: NodeTest, found: Array, expected: Array) -> str | None:
    rtol = max(test.rtol, BF16_RTOL) if expected.dtype == "u2" else test.rtol
    found, expected = as_numbers(found), as_numbers(expected)
    close = found == expected
    if expected.dtype.kind == "f":
        close = np.isclose(found, expected, rtol, test.atol, equal_nan=True)
    if close.all():
        return None
    at = tuple(np.argwhere(~close)[0].tolist())
    count = f"{np.count_nonzero(~close)} of {close.size} elements differ"
    return f"{count}; at {list(at)} expected {expected[at]!s}, found {found[at]!s}"


def distribution_difference(test: NodeTest, found: Array, expected: Array) -> str | None:
    """Kolmogorov and Smirnov's test on each element's draws, with room for rounding."""
    found, expected = (np.sort(a.astype("f8").reshape(DRAWS, -1), 0) for a in (found, expected))
    low, high = (expected.take(np.arange(DRAWS) + by, 0, mode="clip") for by in (-RANKS, RANKS))
    fits = np.isclose(found, found.clip(low, high), test.rtol, test.atol).all(0)
    return None if fits.all() else f"{np.count_nonzero(~fits)} elements are distributed otherwise"


def difference(test: NodeTest, found: list[Array], expected: list[Array]) -> str | None:
    types = [[f"{a.dtype}{list(a.shape)}" for a in arrays] for arrays in (expected, found)]
    if types[0] != types[1]:
        return f"expected {' '.join(types[0])}, found {' '.join(types[1])}"
    pairs = {f"output {i}": pair for i, pair in enumerate(zip(found, expected, strict=True))}
    if test.random:
        # A dropout's mask must also be the one that it applied.
        pairs["the outputs' product"] = np.prod(found, 0), np.prod(expected, 0)
    compare = distribution_difference if test.random else value_difference
    for what, pair in pairs.items():
        if why := compare(test, *pair):
            return f"{what}: {why}"
    return None


@dataclass(frozen=True)
class Runner:
    pgc: Path
    flags: list[str]
    folder: Path

    def attempt(self, test: NodeTest, command: str, *arguments: str | Path) -> Verdict | None:
        """None if pgc succeeds."""
        model = self.folder / test.name / "model.onnx"
        try:
            done = subprocess.run(
                [self.pgc, command, model, *arguments], capture_output=True, timeout=SECONDS
            )
        except subprocess.TimeoutExpired:
            return Verdict("crashed", f"no end after {SECONDS} seconds")
        said = " ".join(done.stderr.decode(errors="replace").replace(f"{model}: ", "").split())
        if done.returncode == 1 and said and "internal error" not in said:
            return Verdict("refused", said.removeprefix("pgc: ").removeprefix("error: "))
        return Verdict("crashed", f"status {done.returncode}: {said}") if done.returncode else None

    def run(self, test: NodeTest, fixed: frozenset[str], out: Path) -> Verdict:
        inputs = self.folder / test.name / "inputs"
        arguments = [
            f"--{'const' if name in fixed else 'input'}={name}={inputs}/{i}.npy"
            for i, name in enumerate(test.inputs)
        ]
        if verdict := self.attempt(test, "run", *arguments, "--output-dir", out, *self.flags):
            return verdict
        found = load_numbered(out)
        if not (why := difference(test, found, load_numbered(self.folder / test.name))):
            return Verdict("passed")
        other = second_opinion(test, self.folder / test.name)
        return Verdict("disputed" if other and not difference(test, found, other) else "wrong", why)

    def refuse(self, test: NodeTest, scratch: Path) -> Verdict:
        """`run` would refuse anyway, for want of inputs, so this compiles."""
        verdict = self.attempt(test, "compile", "-o", scratch / "model.so")
        verdict = verdict or Verdict("wrong", "it compiled")
        if verdict.kind == "refused" and not any(k in verdict.why.lower() for k in test.foreign):
            return Verdict("wrong", f"refused without naming {min(test.foreign)}: {verdict.why}")
        return verdict

    def judge(self, test: NodeTest) -> Verdict:
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            if test.foreign:
                return self.refuse(test, scratch)
            verdict = self.run(test, test.sizing, scratch / "fixed")
            if test.sizing and verdict.kind not in FAULTS:
                unfixed = self.run(test, frozenset(), scratch / "unfixed")
                if unfixed.kind in FAULTS:
                    return Verdict(unfixed.kind, f"without --const: {unfixed.why}")
            return verdict


def parse_arguments(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/onnx-suite", description=__doc__)
    add = parser.add_argument
    add("globs", nargs="*", metavar="GLOB", help="tests by name, as in 'reduce_sum*'")
    add("--op", nargs="+", default=[], metavar="TYPE", help="the tests that hold one of these ops")
    add("--no-expanded", action="store_true", help="leave out the ops' expanded function bodies")
    add("--pgc", type=Path, default=ROOT / "build/tools/pgc")
    add("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="tests at a time")
    add("--verbose", action="store_true", help="show every test, and the folder of their files")
    return parser.parse_args(words)


def is_selected(test: NodeTest, options: argparse.Namespace) -> bool:
    named = any(fnmatch(test.name, glob.removeprefix("test_")) for glob in options.globs)
    asked = named or not test.ops.isdisjoint(options.op) or not (options.globs or options.op)
    return asked and not (options.no_expanded and "expanded" in test.name)


def summary(counts: Counter[str]) -> str:
    kinds = "passed", "refused", "disputed", *FAULTS
    return ", ".join(f"{counts[kind]} {kind}" for kind in kinds)


def main(words: list[str]) -> int:
    split = words.index("--") if "--" in words else len(words)
    options = parse_arguments(words[:split])
    folder, everything = node_tests()
    tests = [test for test in everything if is_selected(test, options)]
    if not tests:
        sys.exit("no test matches")
    if not options.pgc.is_file():
        sys.exit(f"{options.pgc} is not built")
    runner = Runner(options.pgc.resolve(), words[split + 1 :], folder)
    within, apart = Counter[str](), Counter[str]()
    with ThreadPoolExecutor(options.jobs) as pool:
        for test, verdict in zip(tests, pool.map(runner.judge, tests), strict=True):
            (apart if test.foreign else within)[verdict.kind] += 1
            if options.verbose or verdict.kind != ("refused" if test.foreign else "passed"):
                print(f"{verdict.kind:9}{test.name}  {verdict.why[:300]}".rstrip(), flush=True)
    faults = sum((within + apart)[kind] for kind in FAULTS)
    if options.verbose or faults:
        print(f"Each test's files are in {folder}/NAME")
    share = within["passed"] / (within.total() or 1)
    print(f"{within.total()} tests within pgc's types: {summary(within)}; {share:.1%} pass")
    print(f"{apart.total()} tests with other values, which must be refused: {summary(apart)}")
    return int(faults > 0 or (tests == everything and share < REQUIRED_SHARE))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
