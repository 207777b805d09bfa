"""Five steps of Adam on a conv net, on the stand-in's GPU and the CPU.  usage: gpu_test.py PGC"""

import unittest

import numpy as np
from harness import Case
from networks import conv_net

from kit.workloads import BOUNDS
from oracle.arrays import joint_norm, relative_error

STEP = ["--loss=cross_entropy", "--optimizer=adam{lr=0.01,epsilon=1e-4}", "--train-mode"]
FLAGS = [*STEP, "--steps=5", "--no-shuffle"]
ROWS = 8


class ConvNet(Case):
    def setUp(self):
        super().setUp()
        program, self.weights = conv_net(self.random)
        x = self.random.normal(size=(ROWS, 3, 10, 10)).astype("f4")
        self.write(program, x=x, y=np.arange(ROWS) % 5)

    def both(self, batch, *gpu_flags):
        """The losses and the last state, of the GPU and of the CPU."""
        runs = ["--target=cuda", *gpu_flags], []
        (gpu, found), (cpu, expected) = (self.train(*FLAGS, f"--batch={batch}", *r) for r in runs)
        self.assertEqual(len(cpu["losses"]), 5)
        self.assertEqual(found.keys(), expected.keys())
        return relative_error(np.array(gpu["losses"]), np.array(cpu["losses"])), found, expected

    def assert_same_state(self, batch):
        loss_error, found, expected = self.both(batch)
        self.assertLess(loss_error, BOUNDS["fp32"])
        for name in expected:
            self.assertLess(relative_error(found[name], expected[name]), BOUNDS["fp32"], name)

    def test_fixed_sizes(self):
        self.assert_same_state(ROWS)

    def test_a_short_batch_leaves_the_size_open(self):
        self.assert_same_state(5)

    def test_lower_precisions(self):
        for precision in ("tf32", "bf16"):
            with self.subTest(precision):
                loss_error, found, expected = self.both(ROWS, f"--precision={precision}")
                self.assertLess(loss_error, BOUNDS[precision])
                self.assertGreater(loss_error, BOUNDS[precision] / 1000, "nothing was rounded")
                error = joint_norm(found[name] - expected[name] for name in self.weights)
                change = joint_norm(expected[name] - old for name, old in self.weights.items())
                self.assertLess(error / change, np.sqrt(BOUNDS[precision]))
                # Weights are kept in fp32, whatever the products take.
                self.assertTrue((found["second"].view("u4") & 0x1FFF).any())


if __name__ == "__main__":
    unittest.main()
