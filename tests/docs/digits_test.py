"""The digits example gives Paddle's results.  usage: digits_test.py PGC"""

import unittest

import numpy as np
from command import DIGITS, Command


class Digits(Command):
    def check(self, program, *flags):
        image = f"image={program.with_name('input.npy')}"
        found = self.result(program, "--input", image, *flags)
        np.testing.assert_allclose(found, np.load(program.with_name("expected.npy")), rtol=1e-4)
        self.assertEqual(found.argmax(axis=1).tolist(), list(range(10)))

    def test_program_desc_compiled(self):
        self.check(DIGITS / "model.pdmodel")

    def test_program_desc_interpreted(self):
        self.check(DIGITS / "model.pdmodel", "--interpret")

    def test_pir_compiled(self):
        self.check(DIGITS / "pir/model.json")

    def test_pir_interpreted(self):
        self.check(DIGITS / "pir/model.json", "--interpret")

    def test_optimised_text_reads_back_and_runs(self):
        dump = self.folder / "dump.pgir"
        self.pgc("opt", DIGITS / "model.pdmodel", "--passes=default", "-o", dump)
        self.assertIn("offsets = [", dump.read_text())
        self.assertEqual(self.pgc("opt", dump).stdout, dump.read_text())
        for name in ["input.npy", "expected.npy"]:
            (self.folder / name).symlink_to(DIGITS / name)
        self.check(dump)
        self.check(dump, "--interpret")

    def test_every_dump_gives_the_same_result(self):
        folder = self.folder / "dumps"
        self.check(DIGITS / "model.pdmodel", f"--ir-dump-directory={folder}")
        for name in ["input.npy", "expected.npy"]:
            (folder / name).symlink_to(DIGITS / name)
        dumps = sorted(folder.glob("*.pgir"))
        self.assertGreater(len(dumps), 20)
        self.assertEqual(len(list(folder.glob("*.safetensors"))), 1)
        for dump in dumps:
            with self.subTest(dump.name):
                self.check(dump)

    def test_a_bisect_limit_inside_each_pass_gives_the_same_result(self):
        model = DIGITS / "model.pdmodel"
        log = self.pgc("opt", model, "--passes=default", "--opt-bisect-limit=-1").stderr
        passes = [line.split()[4] for line in log.splitlines()]
        self.assertIn("buffer_sharing:", passes)
        starts = [i for i in range(1, len(passes)) if passes[i - 1] != passes[i]]
        for start, end in zip([0, *starts], [*starts, len(passes)], strict=True):
            limit = (start + end + 1) // 2
            with self.subTest(limit):
                self.check(model, f"--opt-bisect-limit={limit}", "--verify-each")

    def test_c_program_reads_its_drawing(self):
        library, program = self.folder / "model.so", self.folder / "classify"
        self.pgc("compile", DIGITS / "model.pdmodel", "-o", library)
        source = [DIGITS / "classify.c", f"-I{self.folder}", "-Wall", "-Wextra", "-Werror"]
        self.call("cc", *source, library, f"-Wl,-rpath,{self.folder}", "-o", program)
        self.assertIn("This is a 3,", self.call(program).stdout)


if __name__ == "__main__":
    unittest.main()
