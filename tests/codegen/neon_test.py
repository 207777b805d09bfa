"""Code for AArch64 agrees with the interpreter, under qemu.  usage: neon_test.py PGC"""

import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
PGC = Path(sys.argv.pop(1)).resolve()
CC, QEMU = "aarch64-linux-gnu-gcc", "qemu-aarch64"
SKIPPED = 77


class Neon(unittest.TestCase):
    def check(self, x, *program):
        with tempfile.TemporaryDirectory() as scratch:
            environment = {**os.environ, "PGC_CACHE_DIR": f"{scratch}/cache"}

            def call(*command, **options):
                options.update(cwd=scratch, env=environment, stdout=subprocess.PIPE)
                return subprocess.run(command, check=True, **options).stdout

            np.save(f"{scratch}/x.npy", x)
            call(PGC, "run", *program, "--input", "x.npy", "--interpret", "--output-dir", "out")
            expected = np.load(f"{scratch}/out/0.npy")
            call(PGC, "compile", *program, "--triple=aarch64-linux-gnu", "--emit=obj", "-o", "m.o")
            call(CC, "-static", f"-I{ROOT}", HERE / "run_floats.c", "m.o", "-lm", "-pthread")
            found = np.frombuffer(call(QEMU, "a.out", input=x.tobytes()), np.float32)
        self.assertGreater(expected.std(), 0.01)
        np.testing.assert_allclose(found.reshape(expected.shape), expected, rtol=1e-4)

    def test_a_kernel_of_each_kind(self):
        x = np.random.default_rng(1).standard_normal((2, 3, 23, 21), np.float32)
        self.check(x, HERE / "network.pgir", "--random-params", "1")

    def test_digits(self):
        example = ROOT / "docs/examples/digits"
        self.check(np.load(example / "input.npy"), example / "model.pdmodel", "--shape=10x1x16x16")


if __name__ == "__main__":
    if not (shutil.which(CC) and shutil.which(QEMU)):
        print(f"needs {CC} and {QEMU}; `tools/setup cross` installs them")
        sys.exit(SKIPPED)
    unittest.main()
