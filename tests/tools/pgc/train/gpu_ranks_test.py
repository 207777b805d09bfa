"""Two ranks on the stand-ins for the driver and for NCCL.  usage: gpu_ranks_test.py PGC"""

import json
import subprocess
import unittest

import numpy as np
from harness import ENVIRONMENT, PGC, Case, mpirun, param, read_checkpoint
from networks import conv_net

from kit.workloads import BOUNDS
from oracle.arrays import relative_error

ROWS, STEPS = 8, 5
STEP = ["--loss=cross_entropy", "--optimizer=momentum{lr=0.05}", "--train-mode"]
FLAGS = [*STEP, f"--steps={STEPS}", "--no-shuffle", "--batch=4"]
DATA = ["--input=x.npy", "--label=y.npy", "--json", "--save=ranks.safetensors"]
ON_GPUS = ["--target=cuda", "--data-parallel", "--sync-batch-norm"]
REPORT = "STAND_IN_NCCL_REPORT=counters.json"


class TwoRanks(Case):
    def setUp(self):
        super().setUp()
        program, _ = conv_net(self.random)
        x = self.random.normal(size=(ROWS, 3, 10, 10)).astype("f4")
        self.write(program, x=x, y=np.arange(ROWS) % 5)

    def launch(self, *flags, first=(), second=()):
        """`first` and `second` are variables for the environment of either rank."""
        command = [PGC, "train", "model.pgir", *DATA, *FLAGS, *ON_GPUS, *flags]
        ranks = [["env", "STAND_IN_DEVICES=2", *own, *command] for own in (first, second)]
        return subprocess.run(
            [*mpirun(1), "--timeout", "100", *ranks[0], ":", "-n", "1", *ranks[1]],
            cwd=self.folder,
            env=ENVIRONMENT,
            capture_output=True,
            text=True,
        )

    def counters(self):
        return json.loads((self.folder / "counters.json").read_text())

    def without_nccl(self):
        """A file that cannot be loaded hides both the stand-in and any NCCL that is installed."""
        (self.folder / "libnccl.so.2").touch()
        return [f"LD_LIBRARY_PATH={self.folder}:{ENVIRONMENT['LD_LIBRARY_PATH']}"]


class SameSteps(TwoRanks):
    def assert_as_on_one_cpu(self, done, *flags):
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertNotIn("stand-in:", done.stderr)
        report, expected = self.train(*FLAGS, *flags)
        losses = np.array(json.loads(done.stdout)["losses"]), np.array(report["losses"])
        self.assertEqual(len(losses[0]), STEPS)
        self.assertLess(relative_error(*losses), BOUNDS["fp32"])
        found = read_checkpoint(self.folder / "ranks.safetensors")
        self.assertEqual(found.keys(), expected.keys())
        for name in expected:
            self.assertLess(relative_error(found[name], expected[name]), BOUNDS["fp32"], name)

    def test_through_nccl(self):
        self.assert_as_on_one_cpu(self.launch(second=[REPORT]))
        counters = self.counters()
        # Two votes, both ways through two batch norms, and the gradients.
        self.assertGreaterEqual(counters["collectives"], 7 * STEPS)
        # The second step builds the graphs, and the later ones build none.
        self.assertGreater(counters["captures"], 4)
        self.assertGreaterEqual(counters["graph_launches"], (STEPS - 1) * counters["captures"])

    def test_a_step_of_many_collectives_keeps_its_graphs(self):
        """It has more stretches than a context without collectives remembers."""
        layers, names = 70, ("scale", "bias", "mean", "variance")
        ones = np.ones(5, "f4")
        params = [param(f"{name}{i}", ones) for i in range(layers) for name in names]
        operands = [", ".join(f"@{name}{i}" for name in names) for i in range(layers)]
        body = [
            f"%x{i + 1} = batch_norm %x{i}, {operands[i]} {{epsilon = 0.001, axis = 1}}"
            for i in range(layers)
        ]
        lines = [*params, "func @run(%x0: f32[n,5]) {", *body, f"return %x{layers}", "}"]
        self.write("\n".join(lines), x=self.random.normal(size=(ROWS, 5)).astype("f4"))
        done = self.launch("--steps=2", second=[REPORT])
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertGreater(self.counters()["captures"], 128)

    def test_through_the_host(self):
        hidden = self.without_nccl()
        self.assert_as_on_one_cpu(self.launch("--no-nccl", first=hidden, second=hidden))

    def test_unequal_and_empty_shares(self):
        """Batches of 7 end an epoch with one row."""
        self.assert_as_on_one_cpu(self.launch("--batch=7"), "--batch=7")


class Failures(TwoRanks):
    def assert_fails(self, done, pattern):
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertRegex(done.stderr, "error: .*" + pattern)
        self.assertNotIn("stand-in:", done.stderr)
        self.assertFalse((self.folder / "ranks.safetensors").exists())

    def assert_fails_once(self, done, pattern):
        self.assert_fails(done, pattern)
        self.assertEqual(done.stderr.count("error:"), 1, done.stderr)

    def failing(self, what):
        return self.launch(second=[f"STAND_IN_NCCL_FAILURE={what}"])

    def test_a_call_of_nccl(self):
        done = self.failing("ncclAllReduce:5")
        self.assert_fails_once(done, "rank 1: step 1: .*ncclAllReduce failed: ncclSystemError")

    def test_the_network(self):
        """In a batch norm, and in a step's last vote, which no other collective follows."""
        self.launch("--steps=1", "--save=one.safetensors", second=[REPORT])
        for nth in (5, self.counters()["collectives"]):
            with self.subTest(nth):
                done = self.failing(f"network:{nth}")
                self.assert_fails_once(done, "step 1: .*NCCL failed: ncclRemoteError: .*is down")

    def test_the_driver_before_a_vote(self):
        """The other rank waits in NCCL, so this one must not wait for it in MPI."""
        for nth, call in ((3, "cuMemAlloc"), (9, "cuMemcpyAsync")):
            with self.subTest(call):
                self.assert_fails_once(self.failing(f"driver:{nth}"), f"{call} failed")

    def test_connecting(self):
        self.assert_fails_once(self.failing("ncclCommInitRank:1"), "ncclCommInitRank failed")

    def test_one_gpu_for_both(self):
        self.assert_fails(self.launch("--gpu=0"), "ncclCommInitRank failed: .*the same GPU")

    def test_no_nccl_on_one_rank(self):
        done = self.launch(second=self.without_nccl())
        self.assert_fails_once(done, "rank 1: .*cannot load NCCL: .*libnccl.so.2.*--no-nccl")

    def test_a_bad_label_on_one_rank(self):
        self.write(y=np.where(np.arange(ROWS) == 7, 9, 0))
        for flags in ([], ["--no-nccl"]):
            with self.subTest(flags):
                self.assert_fails_once(self.launch(*flags), "rank 1: step 2: .*expected a class in")


if __name__ == "__main__":
    unittest.main()
