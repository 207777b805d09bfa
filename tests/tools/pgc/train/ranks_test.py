"""`pgc train --data-parallel` under mpirun, against one process.  usage: ranks_test.py PGC"""

import json
import os
import signal
import subprocess
import time
import unittest

import numpy as np
from harness import ENVIRONMENT, PGC, Case, mpirun, param, read_checkpoint
from networks import conv_net

from oracle.arrays import joint_norm, relative_error

STEP = ["--loss=cross_entropy", "--optimizer=momentum{lr=0.05}", "--train-mode"]
DATA = ["--input=x.npy", "--label=y.npy"]
SYNCHRONIZED = ["--data-parallel", "--sync-batch-norm"]
ROWS = 30


def distance(found, expected):
    return joint_norm(found[name].astype("f8") - expected[name] for name in expected)


class Ranks(Case):
    def make(self, dtype):
        self.random = np.random.default_rng(0)
        program, self.weights = conv_net(self.random, dtype)
        x = self.random.normal(size=(ROWS, 3, 10, 10)).astype("f4").astype(dtype)
        self.write(program, x=x, y=np.arange(ROWS) % 5)

    def assert_same(self, found, expected, bound=1e-9):
        (report, state), (expected_report, expected_state) = found, expected
        losses = np.array(report["losses"]), np.array(expected_report["losses"])
        self.assertLess(relative_error(*losses), bound)
        self.assertEqual(state.keys(), expected_state.keys())
        for name in state:
            self.assertLess(relative_error(state[name], expected_state[name]), bound, name)


class SameSteps(Ranks):
    def test_f64(self):
        self.make("f8")
        flags = [*STEP, "--batch=12", "--steps=20", "--drop-last"]
        alone = self.train(*flags)
        self.assertEqual(len(alone[0]["losses"]), 20)
        for ranks in (2, 3, 4):
            with self.subTest(ranks):
                self.assert_same(self.train(*flags, *SYNCHRONIZED, ranks=ranks), alone)

    def test_f32_by_the_fp64_rule(self):
        flags = [*STEP, "--batch=12", "--steps=20", "--drop-last"]

        def outcome(*more, ranks=None):
            report, state = self.train(*flags, *more, ranks=ranks)
            return {"losses": np.array(report["losses"])}, {n: state[n] for n in self.weights}

        self.make("f8")
        exact = outcome()
        self.make("f4")
        alone = outcome()
        for ranks in (2, 3, 4):
            with self.subTest(ranks):
                together = outcome(*SYNCHRONIZED, ranks=ranks)
                for found, own, expected in zip(together, alone, exact, strict=True):
                    self.assertLess(distance(found, expected), 3 * distance(own, expected))

    def test_batch_norms_of_their_own_differ(self):
        self.make("f8")
        flags = [*STEP, "--batch=12", "--steps=20", "--drop-last"]
        _, found = self.train(*flags, "--data-parallel", ranks=2)
        _, expected = self.train(*flags)
        self.assertGreater(relative_error(found["first"], expected["first"]), 1e-3)

    def test_unequal_and_empty_shares(self):
        """Batches of 7 end an epoch with 2 rows, for 3 ranks. Ignored labels weigh nothing."""
        self.make("f8")
        self.write(y=np.where(np.arange(ROWS) % 4 == 0, 255, np.arange(ROWS) % 5))
        flags = ["--loss=cross_entropy{ignore_index=255}", *STEP[1:], "--batch=7", "--epochs=2"]
        flags += ["--eval-input=x.npy", "--eval-label=y.npy"]
        found, expected = self.train(*flags, *SYNCHRONIZED, ranks=3), self.train(*flags)
        self.assert_same(found, expected)
        for key in ("loss", "accuracy"):
            scores = (report["evaluations"][0][key] for report, _ in (found, expected))
            self.assertAlmostEqual(*scores, places=9)

    def test_clipping_and_fused_adam(self):
        self.make("f8")
        passes = "--passes=default{fuse_all_optimizer_ops}"
        flags = ["--loss=cross_entropy", "--optimizer=adam{lr=0.01,clip_norm=0.1}", "--train-mode"]
        flags += ["--batch=10", "--steps=6"]
        self.assert_same(self.train(*flags, *SYNCHRONIZED, passes, ranks=2), self.train(*flags))

    def test_large_sums(self):
        """Two go round the ring at once, in parts of unequal size."""
        shapes = {"first": (181, 191), "second": (191, 193)}
        program = "".join(param(n, self.random.normal(0, 0.1, s)) for n, s in shapes.items())
        program += "func @run(%x: f64[n,181]) {\n  %a = matmul %x, @first\n  %b = relu %a\n"
        program += "  %y = matmul %b, @second\n  return %y\n}\n"
        self.write(program, x=self.random.normal(size=(ROWS, 181)), y=np.arange(ROWS))
        flags = [*STEP, "--batch=12", "--steps=4", "--passes=default{fuse_all_reduce_ops=false}"]
        alone = self.train(*flags)
        for ranks in (2, 3, 4):
            with self.subTest(ranks):
                self.assert_same(self.train(*flags, "--data-parallel", ranks=ranks), alone)

    def test_resuming_with_another_number_of_ranks(self):
        self.make("f8")
        flags = [*STEP, "--batch=6", "--resume=w.safetensors"]
        self.train(*flags, "--steps=7", *SYNCHRONIZED, ranks=2)
        report, found = self.train(*flags, "--steps=12", *SYNCHRONIZED, ranks=3)
        whole, expected = self.train(*STEP, "--batch=6", "--steps=12")
        self.assert_same((report, found), ({"losses": whole["losses"][7:]}, expected))


class Failures(Ranks):
    def setUp(self):
        super().setUp()
        self.make("f4")

    def command(self, *flags):
        return [PGC, "train", "model.pgir", *DATA, *STEP, "--data-parallel", "--batch=6", *flags]

    def error_of(self, first, second):
        command = [*mpirun(1), *self.command(*first), ":", "-n", "1", *self.command(*second)]
        done = subprocess.run(
            command, cwd=self.folder, env=ENVIRONMENT, capture_output=True, text=True
        )
        self.assertNotEqual(done.returncode, 0)
        self.assertNotIn("step ", done.stdout)
        self.assertEqual(done.stderr.count("error:"), 1, done.stderr)
        return done.stderr

    def test_different_programs(self):
        self.assertIn("hold different programs", self.error_of([], ["--sync-batch-norm"]))

    def test_different_flags(self):
        self.assertIn("differ in their data or flags", self.error_of([], ["--epochs=2"]))

    def test_a_mistake_on_one_rank(self):
        self.assertRegex(self.error_of([], ["--params=absent"]), "rank 1: .*absent")

    def test_a_bad_label_on_one_rank(self):
        self.write(y=np.where(np.arange(ROWS) == 11, 9, 0))
        done = self.pgc(*self.command("--no-shuffle")[1:], ranks=2, status=1)
        self.assertRegex(done.stderr, "rank 1: step 2: .*expected a class in")

    def test_a_rank_that_dies(self):
        path = self.folder / "w.safetensors"
        saving = ["--steps=100000000", f"--save={path}", "--save-every=1"]
        remember = ["sh", "-c", 'echo $$ > victim; exec "$@"', "sh"]
        for victim in (0, 1):
            ranks = [[*remember * (rank == victim), *self.command(*saving)] for rank in (0, 1)]
            path.unlink(missing_ok=True)
            with subprocess.Popen(
                [*mpirun(1), *ranks[0], ":", "-n", "1", *ranks[1]],
                cwd=self.folder,
                env=ENVIRONMENT,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            ) as job:
                while not path.exists() and job.poll() is None:
                    time.sleep(0.01)
                os.kill(int((self.folder / "victim").read_text()), signal.SIGKILL)
                self.assertNotEqual(job.wait(), 0)
            self.assertLessEqual(self.weights.keys(), read_checkpoint(path).keys())
            done = self.pgc(*self.command(f"--resume={path}", "--steps=1", "--json")[1:], ranks=1)
            self.assertGreater(json.loads(done.stdout)["steps"], 0)


if __name__ == "__main__":
    unittest.main()
