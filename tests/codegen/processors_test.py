"""Code for other processors agrees with the interpreter, under qemu.

usage: processors_test.py PGC
"""

import json
import platform
import shutil
import sys
import unittest

import numpy as np
from command import DIGITS, ROOT, Command

HERE = ROOT / "tests/codegen"
CROSS_CC = "aarch64-linux-gnu-gcc"
SKIPPED = 77

NETWORK = HERE / "network.pgir", "--random-params", "1"
CLASSIFIER = DIGITS / "model.pdmodel", "--shape=10x1x16x16"
STEP = *CLASSIFIER, "--loss=cross_entropy", "--optimizer=momentum{lr=0.01}", "--train-mode"
STEPS = 3
BRANCHES = """func @run(%x: f32[3]) {
  %wide = cast %x {to = f64}
  %running = scan %wide {combine = "add", axis = 0}
  %sums = cast %running {to = f32}
  %total = reduce_sum %x {axes = [0]}
  %positive = lt 0, %total
  %y = if %positive, %sums {binds = [k]} body(%c, %a) {
    %front = slice %a {starts = [0], shape = [2]}
    return %front
  } else(%c, %a) {
    %negated = neg %a
    return %negated
  }
  return %y
}"""


class Emulated(Command):
    def build(self, cc, *flags):
        self.pgc("compile", *flags, "--emit=obj", "-o", "m.o")
        self.call(cc, "-static", f"-I{ROOT}", HERE / "run_floats.c", "m.o", "-lm", "-pthread")

    def emulate(self, machine, inputs, runs=1, status=0):
        """The first output of each run, and what the program said."""
        data = b"".join(x.tobytes() for x in inputs)
        done = self.call(*machine, "./a.out", runs, input=data, status=status)
        return np.frombuffer(done.stdout, np.float32), done.stderr.decode()

    def check(self, machine, inputs, expected, runs=1):
        self.assertGreater(expected.std(), 0.01)
        found, said = self.emulate(machine, inputs, runs)
        np.testing.assert_allclose(found.reshape(expected.shape), expected, rtol=1e-4)
        return said

    def network(self):
        x = np.random.default_rng(1).standard_normal((2, 3, 23, 21), np.float32)
        return [x], self.result(*NETWORK, "--interpret", "--input", self.write("x.npy", x))

    def steps(self):
        images, labels = DIGITS / "input.npy", DIGITS / "reversed.npy"
        flags = "--input", images, "--label", labels, "--no-shuffle", "--steps", STEPS
        done = self.pgc("train", *STEP, *flags, "--interpret", "--json")
        return [np.load(images), np.load(labels)], np.array(json.loads(done.stdout)["losses"])


class Arm(Emulated):
    machine, triple = ["qemu-aarch64"], "--triple=aarch64-linux-gnu"

    def test_a_kernel_of_each_kind(self):
        self.build(CROSS_CC, *NETWORK, self.triple)
        self.check(self.machine, *self.network())

    def test_digits(self):
        self.build(CROSS_CC, *CLASSIFIER, self.triple)
        self.check(self.machine, [np.load(DIGITS / "input.npy")], np.load(DIGITS / "expected.npy"))

    def test_training(self):
        self.build(CROSS_CC, *STEP, self.triple)
        self.check(self.machine, *self.steps(), STEPS)


@unittest.skipUnless(platform.machine() == "x86_64", "needs a C compiler for x86-64")
class SeveralVersions(Emulated):
    cpus = "--cpu=x86-64-v2,x86-64-v4,x86-64-v3"

    def check_each(self, inputs, expected, runs=1):
        for cpu, isa in ("Nehalem", "x86-64-v2"), ("Haswell", "x86-64-v3"):
            said = self.check(["qemu-x86_64", "-cpu", cpu], inputs, expected, runs)
            self.assertIn(f"isa {isa}", said)
        self.check([], inputs, expected, runs)
        _, said = self.emulate(["qemu-x86_64", "-cpu", "core2duo"], inputs, status=1)
        self.assertIn("compiled for x86-64-v2, but this machine lacks SSE4.1", said)

    def test_inference(self):
        self.build("cc", *NETWORK, self.cpus)
        self.check_each(*self.network())

    def test_training(self):
        self.build("cc", *STEP, self.cpus)
        self.check_each(*self.steps(), STEPS)

    def test_they_share_their_weights(self):
        text = (
            "param @w: f32[1000,1000] func @run(%x: f32[n,1000]) { %y = matmul %x, @w return %y }"
        )
        program = self.write("m.pgir", text), "--random-params=1"
        x = "--input", self.write("x.npy", np.ones((3, 1000), np.float32))
        expected = self.result(*program, *x, "--interpret")
        for weights, size in ("embedded", 4e6), ("external", 0):
            self.pgc("compile", *program, self.cpus, "--weights", weights, "-o", "m.so")
            self.assertLess((self.folder / "m.so").stat().st_size, size + 5e5)
            np.testing.assert_allclose(self.result("m.so", *x), expected, atol=1e-4)

    def test_a_fallback_has_control_flow_and_c_kernels(self):
        program = self.write("m.pgir", BRANCHES)
        self.build("cc", program, "--cpu=x86-64,x86-64-v4")
        for x, y in ([1, 2, 3], [1, 3]), ([-1, -2, 1], [1, 3, 2]):
            found, said = self.emulate(["qemu-x86_64", "-cpu", "core2duo"], [np.float32(x)])
            self.assertEqual((found.tolist(), said.splitlines()[-1]), (y, "isa x86-64"))

    def test_lists_that_cannot_work(self):
        compile_to = "compile", *CLASSIFIER, "-o", "m.so"
        self.refuses("have the same instructions", *compile_to, "--cpu=haswell,znver3", status=2)
        self.refuses("unknown CPU ''", *compile_to, "--cpu=haswell,", status=2)
        for command in (*compile_to, "--emit=asm"), ("opt", *CLASSIFIER):
            self.refuses("expected one processor", *command, self.cpus, status=2)


if __name__ == "__main__":
    if not (shutil.which(CROSS_CC) and shutil.which("qemu-aarch64")):
        print(f"needs {CROSS_CC} and qemu-user; `tools/setup cross` installs them")
        sys.exit(SKIPPED)
    unittest.main()
