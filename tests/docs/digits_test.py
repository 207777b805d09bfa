"""The digits example gives Paddle's results.  usage: digits_test.py PGC"""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np

EXAMPLE = Path(__file__).resolve().parents[2] / "docs/examples/digits"
PGC = Path(sys.argv.pop(1)).resolve()
CACHE = tempfile.TemporaryDirectory()


class Digits(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.scratch = Path(scratch.name)

    def call(self, *command):
        environment = {**os.environ, "PGC_CACHE_DIR": CACHE.name}
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def check(self, program, *flags):
        image = f"image={program.with_name('input.npy')}"
        self.call(PGC, "run", program, "--input", image, "--output-dir", self.scratch, *flags)
        found = np.load(self.scratch / "0.npy")
        np.testing.assert_allclose(found, np.load(program.with_name("expected.npy")), rtol=1e-4)
        self.assertEqual(found.argmax(axis=1).tolist(), list(range(10)))

    def test_program_desc_compiled(self):
        self.check(EXAMPLE / "model.pdmodel")

    def test_program_desc_interpreted(self):
        self.check(EXAMPLE / "model.pdmodel", "--interpret")

    def test_pir_compiled(self):
        self.check(EXAMPLE / "pir/model.json")

    def test_pir_interpreted(self):
        self.check(EXAMPLE / "pir/model.json", "--interpret")

    def test_optimised_text_reads_back_and_runs(self):
        dump = self.scratch / "dump.pgir"
        self.call(PGC, "opt", EXAMPLE / "model.pdmodel", "--passes=default", "-o", dump)
        self.assertIn("offsets = [", dump.read_text())
        self.assertEqual(self.call(PGC, "opt", dump), dump.read_text())
        for name in ["input.npy", "expected.npy"]:
            (self.scratch / name).symlink_to(EXAMPLE / name)
        self.check(dump)
        self.check(dump, "--interpret")

    def test_every_dump_gives_the_same_result(self):
        folder = self.scratch / "dumps"
        self.check(EXAMPLE / "model.pdmodel", f"--ir-dump-directory={folder}")
        for name in ["input.npy", "expected.npy"]:
            (folder / name).symlink_to(EXAMPLE / name)
        dumps = sorted(folder.glob("*.pgir"))
        self.assertGreater(len(dumps), 20)
        self.assertEqual(len(list(folder.glob("*.safetensors"))), 1)
        for dump in dumps:
            with self.subTest(dump.name):
                self.check(dump)

    def test_a_bisect_limit_inside_each_pass_gives_the_same_result(self):
        model = EXAMPLE / "model.pdmodel"
        command = [PGC, "opt", model, "--passes=default", "--opt-bisect-limit=-1"]
        log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        passes = [line.split()[4] for line in log.splitlines()]
        self.assertIn("buffer_sharing:", passes)
        starts = [i for i in range(1, len(passes)) if passes[i - 1] != passes[i]]
        for start, end in zip([0, *starts], [*starts, len(passes)], strict=True):
            limit = (start + end + 1) // 2
            with self.subTest(limit):
                self.check(model, f"--opt-bisect-limit={limit}", "--verify-each")

    def test_c_program_reads_its_drawing(self):
        library, program = self.scratch / "model.so", self.scratch / "classify"
        self.call(PGC, "compile", EXAMPLE / "model.pdmodel", "-o", library)
        source = [EXAMPLE / "classify.c", f"-I{self.scratch}", "-Wall", "-Wextra", "-Werror"]
        self.call("cc", *source, library, f"-Wl,-rpath,{self.scratch}", "-o", program)
        self.assertIn("This is a 3,", self.call(program))


if __name__ == "__main__":
    unittest.main()
