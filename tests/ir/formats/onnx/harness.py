"""Runs ONNX files through the pgc that is a test's first argument."""

import itertools
import os
import subprocess
import sys
import tempfile
import unittest
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from writer import graph, model, node, port

PGC = str(Path(sys.argv.pop(1)).resolve())
# A cache of its own, so that the runtime is compiled once for all of a file's tests.
CACHE = tempfile.TemporaryDirectory()
os.environ["PGC_CACHE_DIR"] = CACHE.name


@dataclass
class Fixed:
    """An operand that is an initializer. A plain array is an input."""

    array: np.ndarray


@dataclass
class Open:
    """An input with open sizes: a name for each axis, or None to keep it fixed."""

    array: np.ndarray
    sizes: list


class Row:
    """A node, its operands and its expected output, or a tuple of them. None leaves one out."""

    def __init__(self, op, operands, expected, opset=21, tolerance=1e-5, **attrs):
        self.op, self.operands, self.attrs = op, operands, attrs
        self.expected = expected if isinstance(expected, tuple) else (expected,)
        self.opset, self.tolerance = opset, tolerance


def wave(*shape):
    """Small whole numbers of both signs, in no order."""
    return np.float32(np.arange(np.prod(shape)) * 7 % 11 - 5).reshape(shape)


def combine(rows):
    """One model for rows of one opset, so that it is compiled once, and the values to feed it."""
    nodes, ports, outputs, weights, feeds = [], [], [], {}, {}
    for i, row in enumerate(rows):
        operands = ["" if x is None else f"x{i}_{k}" for k, x in enumerate(row.operands)]
        results = ["" if y is None else f"y{i}_{k}" for k, y in enumerate(row.expected)]
        for name, x in zip(operands, row.operands, strict=True):
            if isinstance(x, Fixed):
                weights[name] = np.asarray(x.array)
            elif x is not None:
                feeds[name] = array = np.asarray(x.array if isinstance(x, Open) else x)
                sizes = x.sizes if isinstance(x, Open) else [None] * array.ndim
                shape = [f"{s}{i}" if s else n for s, n in zip(sizes, array.shape, strict=True)]
                ports.append(port(name, shape, array.dtype.name))
        nodes.append(node(row.op, operands, results, **row.attrs))
        outputs += results
    return model(graph(nodes, ports, " ".join(outputs), weights), rows[0].opset), feeds


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def pgc(self, *arguments):
        command = [PGC, *map(str, arguments)]
        return subprocess.run(
            command, cwd=self.folder, capture_output=True, text=True, errors="replace"
        )

    def start(self, program, flags, inputs):
        """`program` is a path, or the bytes of a model."""
        if isinstance(program, bytes):
            (self.folder / "m.onnx").write_bytes(program)
            program = "m.onnx"
        for name, value in inputs.items():
            np.save(self.folder / name, value)
            flags = [*flags, "--input", f"{name}={name}.npy"]
        for old in self.folder.glob("out/*.npy"):
            old.unlink()
        return self.pgc("run", program, "--output-dir", "out", *flags)

    def results(self, program, *flags, **inputs):
        done = self.start(program, flags, inputs)
        self.assertEqual(done.returncode, 0, done.stderr)
        count = len(list(self.folder.glob("out/*.npy")))
        return [np.load(self.folder / f"out/{i}.npy") for i in range(count)]

    def gives(self, expected, program, *flags, **inputs):
        """Interpreted; `expected` has a nested list for each output."""
        found = self.results(program, "--interpret", *flags, **inputs)
        self.assertEqual([y.tolist() for y in found], expected)

    def refuses(self, words, program, *flags, **inputs):
        done = self.start(program, ["--interpret", *flags], inputs)
        self.assertEqual(done.returncode, 1, done.stderr)
        for word in [words] if isinstance(words, str) else words:
            self.assertIn(word, done.stderr)
        return done.stderr.splitlines()

    def same(self, found, expected, tolerance=1e-5):
        self.assertEqual((found.dtype, found.shape), (expected.dtype, expected.shape))
        if expected.dtype.kind == "f":
            np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)
        else:
            np.testing.assert_array_equal(found, expected)

    def check(self, *rows, modes=(["--interpret"], [])):
        """Each row gives its expected outputs, interpreted and compiled."""
        for opset, flags in itertools.product(sorted({row.opset for row in rows}), modes):
            group = [row for row in rows if row.opset == opset]
            program, feeds = combine(group)
            found = self.results(program, *flags, **feeds)
            wanted = [(i, r, y) for i, r in enumerate(group) for y in r.expected if y is not None]
            for (i, row, expected), y in zip(wanted, found, strict=True):
                with self.subTest(op=row.op, opset=opset, row=i, flags=flags):
                    self.same(y, np.asarray(expected), row.tolerance)

    def refuses_row(self, words, row):
        """The row's expected outputs only say how many there are."""
        program, feeds = combine([row])
        return self.refuses(words, program, **feeds)
