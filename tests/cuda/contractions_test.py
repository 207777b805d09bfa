"""A GPU's matmuls and convs, run by the stand-in, agree with the interpreter at each precision.

usage: [PTXAS=PATH] contractions_test.py PGC
"""

import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np

PGC = Path(sys.argv.pop(1)).resolve()
CACHE = tempfile.TemporaryDirectory()
PRECISIONS = ("fp32", "tf32", "bf16")
OPEN_SIZES = {"n": 3, "s": 21, "h": 7, "w": 10, "k": 2100}
# Rounding an operand the wrong way, or not at all, is at least ten times as far off.
TOLERANCE = 5e-6


class Program:
    """The text of a function whose outputs are the values that were kept."""

    def __init__(self):
        self.params, self.inputs, self.lines, self.outputs = [], {}, [], []

    def input(self, *shape):
        name = f"x{len(self.inputs)}"
        self.inputs[name] = shape
        return f"%{name}"

    def weights(self, *shape):
        self.params.append(f"param @w{len(self.params)}: f32{list(shape)}")
        return f"@w{len(self.params) - 1}"

    def op(self, name, *operands, **attrs):
        listed = ", ".join(f"{key} = {str(value).lower()}" for key, value in attrs.items())
        result = f"%v{len(self.lines)}"
        self.lines.append(f"{result} = {name} {', '.join(operands)} {{{listed}}}")
        return result

    def keep(self, name, *operands, **attrs):
        self.outputs.append(self.op(name, *operands, **attrs))
        return self.outputs[-1]

    def turned(self, rows, columns):
        return self.op("transpose", self.input(columns, rows), perm=[1, 0])

    def text(self):
        inputs = (f"%{x}: f32[{','.join(map(str, shape))}]" for x, shape in self.inputs.items())
        head = f"func @run({', '.join(inputs)}) {{"
        return "\n".join(
            [*self.params, head, *self.lines, f"return {', '.join(self.outputs)}", "}"]
        )


def transposes(rows, depth, columns):
    p = Program()
    for left in (p.input, p.turned):
        for right in (p.input, p.turned):
            p.keep("matmul", left(rows, depth), right(depth, columns))
    return p


def matmuls():
    p = Program()
    p.keep("matmul", p.input(37, 21), p.turned(21, 19))
    p.keep("matmul", p.turned(18, 34), p.input(34, 22))
    p.keep("matmul", p.input(1, 72), p.weights(72, 10))
    p.keep("matmul", p.input(2, 1, 9, 16), p.input(3, 16, 12))
    p.keep("matmul", p.input("n", "s", 24), p.weights(24, 35))
    p.keep("matmul", p.input("n", "s", "s"), p.input("n", "s", 8))
    heads = p.op("transpose", p.input("s", 2, 16), perm=[1, 0, 2])
    p.keep("matmul", heads, p.op("transpose", heads, perm=[0, 2, 1]))
    backward = p.op("slice", p.input(20, 40), starts=[1, 39], steps=[1, -2], shape=[17, 16])
    shifted = p.op("slice", p.input(16, 40), starts=[0, 6], shape=[16, 24])
    p.keep("matmul", backward, shifted)
    ones = p.op(
        "pad", p.input(15, 20), p.op("constant", value="f32[] 1.1"), low=[1, 2], high=[0, 2]
    )
    p.keep("matmul", p.input(12, 16), ones)
    biased = p.keep("add", p.op("matmul", p.input(20, 16), p.weights(16, 24)), p.weights(24))
    p.keep("mul", biased, p.input(20, 1))
    p.keep("matmul", p.input(5, 3), p.input(3, 4))
    return p


def convs():
    p = Program()
    same = {"pad_low": [1, 1], "pad_high": [1, 1]}
    last = {"channels_last": True}
    p.keep("conv", p.input(2, 3, 11, 9), p.weights(10, 3, 3, 3), strides=[2, 2], **same)
    p.keep("conv", p.input("n", "h", "w", 8), p.weights(12, 8, 3, 3), **same, **last)
    p.keep("conv", p.input(1, 9, 8, 12), p.weights(10, 6, 2, 3), groups=2, dilations=[2, 1], **last)
    p.keep("conv", p.input(1, 5, 5, 32), p.weights(16, 32, 1, 1), strides=[2, 2], **last)
    p.keep("conv", p.input(2, 30, 5), p.input(7, 5, 4), pad_low=[2], pad_high=[-1], **last)
    p.keep("conv", p.input(1, 8, 3, 4, 5), p.weights(8, 8, 2, 2, 2), pad_low=[1, 0, 1])
    p.keep("conv_transpose", p.input(1, 8, 5, 4), p.weights(8, 6, 3, 3), strides=[2, 2], **same)
    x, dy = p.input("n", 6, 7, 8), p.input("n", 3, 4, 16)
    p.keep("conv_filter_grad", x, dy, size=[3, 3], strides=[2, 2], **same, **last)
    p.keep("conv_filter_grad", p.input(2, 6, 5, 5), p.input(2, 10, 4, 4), size=[2, 2], groups=2)
    return p


def deep():
    p = Program()
    p.keep("add", p.op("matmul", p.input(2, 3, 4099), p.weights(4099, 5)), p.weights(5))
    p.keep("matmul", p.input(6, "k"), p.turned("k", 8))
    p.keep("matmul", p.input(2, 4, 4096), p.input(4096, 4))
    p.keep(
        "conv", p.input(1, 3, 3, 512), p.weights(6, 512, 3, 3), pad_low=[1, 1], channels_last=True
    )
    p.keep("conv_filter_grad", p.input(3, 2, 41, 41), p.input(3, 4, 40, 40), size=[2, 2])
    return p


def large():
    p = transposes(4096, 1024, 4096)
    same = {"pad_low": [1, 1], "pad_high": [1, 1], "channels_last": True}
    x = p.input("n", "h", "w", 256)
    p.keep("add", p.op("tanh", p.op("conv", x, p.weights(256, 256, 3, 3), **same)), x)
    p.keep("conv", p.input("n", "h", "w", 131), p.weights(256, 131, 3, 3), **same)
    p.keep("conv_filter_grad", x, p.input("n", "h", "w", 256), size=[3, 3], **same)
    p.keep("matmul", p.input(2, 12, "s", "s"), p.input(2, 12, "s", 64))
    return p


class Contractions(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def pgc(self, *arguments):
        environment = {**os.environ, "PGC_CACHE_DIR": CACHE.name}
        done = subprocess.run(
            [PGC, *arguments], cwd=self.folder, env=environment, capture_output=True, text=True
        )
        self.assertEqual(done.returncode, 0, done.stderr)

    def results(self, program, *arguments):
        inputs = (f"--input={name}={name}.npy" for name in program.inputs)
        self.pgc("run", *arguments, *inputs, "--output-dir=out")
        return [np.load(self.folder / f"out/{i}.npy") for i in range(len(program.outputs))]

    def check(self, program, precision, arch, edit=None):
        """Returns the program as it was scheduled, which `edit` may change before it runs."""
        random = np.random.default_rng(1)
        for name, shape in program.inputs.items():
            sizes = [OPEN_SIZES.get(size, size) for size in shape]
            np.save(self.folder / f"{name}.npy", random.standard_normal(sizes, np.float32))
        (self.folder / "source.pgir").write_text(program.text())
        source = ("source.pgir", "--random-params=1")
        rounding = f"--passes=prim_decompose,lower_precision{{to={precision}}}"
        expected = self.results(program, *source, "--interpret", rounding)

        target = ["--opt-disable=direct_convs"]
        passes = f"default{{lower_precision.to={precision}}}"
        if arch:
            target, passes = ["--target=cuda", f"--gpu-arch={arch}"], "default"
            target.append(f"--precision={precision}")
        self.pgc("opt", *source, *target, f"--passes={passes}", "-o", "scheduled.pgir")
        scheduled = self.folder / "scheduled.pgir"
        if edit:
            scheduled.write_text(edit(scheduled.read_text()))
        found = self.results(program, scheduled, *target, "--passes=")
        for number, (x, y) in enumerate(zip(found, expected, strict=True)):
            with self.subTest(precision=precision, arch=arch, output=number):
                self.assertEqual(x.shape, y.shape)
                np.testing.assert_allclose(x, y, rtol=0, atol=TOLERANCE * np.abs(y).max())
        return scheduled.read_text()

    def test_views_edges_and_epilogues(self):
        for precision in PRECISIONS:
            for arch in ("sm_75", "sm_80"):
                text = self.check(matmuls(), precision, arch)
                self.assertEqual(text.count("block_tile"), text.count("= matmul") - 1)

    def test_convs_and_their_gradients(self):
        for precision, arch in (*((p, "sm_90") for p in PRECISIONS), ("bf16", "sm_75")):
            self.assertGreaterEqual(self.check(convs(), precision, arch).count("block_tile"), 9)

    def test_the_cpu_rounds_alike(self):
        for program, precision in ((matmuls(), "tf32"), (convs(), "bf16")):
            self.assertIn(f'precision = "{precision}"', self.check(program, precision, None))

    def test_direct_convs_are_not_left_unrounded(self):
        (self.folder / "source.pgir").write_text(convs().text())
        with self.assertRaisesRegex(AssertionError, "add --opt-disable=direct_convs"):
            passes = "--passes=default{lower_precision.to=bf16}"
            self.pgc("opt", "source.pgir", "--random-params=1", passes)

    def test_split_depths(self):
        for precision in ("fp32", "bf16"):
            self.assertEqual(self.check(deep(), precision, "sm_80").count("reduce_sum"), 5)

    def test_tiles_that_small_products_never_get(self):
        tiles = (
            ("fp32", [128, 128, 16], [64, 32], 3, 88),
            ("tf32", [128, 64, 32], [32, 32], 2, 88),
            ("bf16", [128, 128, 32], [64, 64], 4, 168),
            ("bf16", [32, 128, 64], [32, 16], 3, 71),
        )
        for precision, block, warp, stages, depth in tiles:
            threads = 32 * block[0] * block[1] // (warp[0] * warp[1])
            annotations = {"block_tile": block, "warp_tile": warp, "stages": stages}
            annotations["threads"] = threads

            def edit(text, annotations=annotations):
                def edit_line(line):
                    for name, value in annotations.items():
                        line = re.sub(rf"{name} = (\[.*?\]|\d+)", f"{name} = {value}", line)
                    return line

                return re.sub(r".*block_tile.*", lambda match: edit_line(match[0]), text)

            text = self.check(transposes(136, depth, 72), precision, "sm_90", edit)
            self.assertEqual(text.count(f"block_tile = {block}"), 4)

    @unittest.skipUnless(os.environ.get("PTXAS"), "needs ptxas")
    def test_no_register_is_spilled(self):
        (self.folder / "large.pgir").write_text(large().text())
        for precision, arch in (("fp32", "sm_80"), ("tf32", "sm_90"), ("bf16", "sm_90")):
            target = ("--target=cuda", f"--gpu-arch={arch}", f"--precision={precision}")
            self.pgc("compile", "large.pgir", "--random-params=1", *target, "--emit=ptx", "-o", "p")
            command = [os.environ["PTXAS"], "-v", "-arch", arch, "p"]
            done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
            self.assertEqual(done.returncode, 0, done.stderr)
            spills = re.findall(r"(\d+) bytes (?:stack frame|spill)", done.stderr)
            self.assertEqual(set(spills), {"0"}, done.stderr)


if __name__ == "__main__":
    unittest.main()
