"""The fine-tuning example learns, and survives being killed.

usage: finetune_test.py PGC [MODEL]

MODEL is any image classifier; the default is that of the digits example.
"""

import random
import re
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parents[2] / "docs/examples"
PGC = Path(sys.argv.pop(1)).resolve()
MODEL = Path(sys.argv.pop(1)) if sys.argv[1:] else EXAMPLES / "digits/model.pdmodel"
STEP_FLAGS = ["--loss=cross_entropy", "--optimizer=adam", "--train-mode"]


def call(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


class FineTuning(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        cls.scratch = Path(scratch.name)
        library, cls.program = cls.scratch / "model.so", cls.scratch / "finetune"
        call(PGC, "compile", MODEL, *STEP_FLAGS, "--no-cache", "-o", library)
        sources = sorted((EXAMPLES / "finetune").glob("*.c"))
        flags = ["-O2", "-Wall", "-Wextra", "-Werror", f"-I{cls.scratch}"]
        call("cc", *flags, *sources, library, "-lm", "-o", cls.program)
        cls.undisturbed = cls.scratch / "undisturbed.safetensors"
        cls.said = call(cls.program, cls.undisturbed)

    def test_it_learns_what_it_could_not_do(self):
        before, after = map(float, re.findall(r"accuracy ([\d.]+)%", self.said))
        print(f"held-out accuracy: {before}% before, {after}% after")
        self.assertLess(before, 65)
        self.assertGreater(after, 97)

    def kill_soon(self, checkpoint, delay):
        """Lets it save once, and kills it around its second save. Returns the exit status."""
        with subprocess.Popen([self.program, checkpoint], stdout=subprocess.PIPE) as process:
            saves = (line for line in process.stdout if b"loss" in line)
            if next(saves, None) and next(saves, None):
                time.sleep(delay)
                process.kill()
            process.stdout.read()
            return process.wait()

    def test_killed_and_resumed_it_ends_with_the_same_bits(self):
        """A line precedes each save, so short delays fall inside one and long ones in a step."""
        checkpoint, delays, kills = self.scratch / "killed.safetensors", random.Random(0), 0
        while kills < 5:
            checkpoint.unlink(missing_ok=True)
            while status := self.kill_soon(checkpoint, 10 ** delays.uniform(-5, -2)):
                self.assertEqual(status, -signal.SIGKILL)
                kills += 1
            self.assertTrue(checkpoint.read_bytes() == self.undisturbed.read_bytes())

    def test_a_torn_checkpoint_is_refused(self):
        torn = self.scratch / "torn.safetensors"
        torn.write_bytes(self.undisturbed.read_bytes()[:-100])
        done = subprocess.run([self.program, torn], capture_output=True, text=True)
        self.assertEqual(done.returncode, 1)
        self.assertIn(torn.name, done.stderr)


if __name__ == "__main__":
    unittest.main()
