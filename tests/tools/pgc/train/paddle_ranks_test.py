"""Serialized Paddle training programs on several ranks.  usage: paddle_ranks_test.py PGC"""

import json
import sys
import unittest

import numpy as np
from harness import ROOT, Case, read_checkpoint

from oracle.arrays import relative_error

PADDLE = ROOT / "tests/ir/formats/paddle"
sys.path.append(str(PADDLE))
from programs import legacy, op, pir, pir_op, variable  # noqa: E402

STEPS = PADDLE / "recordings/steps"
SYNCHRONIZED = ["--data-parallel", "--sync-batch-norm"]


class Programs(Case):
    def outcome(self, *arguments, ranks=None):
        """The losses, and all the state."""
        data = ["--input=x=x.npy", "--input=label=label.npy", "--save=w.safetensors", "--json"]
        report = json.loads(self.pgc("train", *arguments, *data, ranks=ranks).stdout)
        state = read_checkpoint(self.folder / "w.safetensors")
        return {"losses": np.array(report["losses"]), **state}

    def assert_same(self, found, expected, bound):
        self.assertEqual(found.keys(), expected.keys())
        for name in expected:
            self.assertLess(relative_error(found[name], expected[name]), bound, name)


class Rewritten(Programs):
    """One network in f64, with a batch norm, a layer used twice, clipping and a decay."""

    def setUp(self):
        super().setUp()
        for name, data in np.load(STEPS / "fleet.legacy.npz").items():
            (self.folder / name).write_bytes(data.tobytes())
        self.write(x=self.random.normal(size=(18, 2, 4, 4)), label=np.arange(18)[:, None] % 3)

    def steps(self, name, *flags, batch=6, ranks=None):
        program = [f"{name}.pdmodel", f"--startup={name}.startup.pdmodel"]
        return self.outcome(*program, f"--batch={batch}", "--epochs=2", *flags, ranks=ranks)

    def test_a_plain_program_on_unequal_shares(self):
        flags = ["--skip-nonfinite", "--passes=default{fuse_all_optimizer_ops}", *SYNCHRONIZED]
        found = self.steps("plain", *flags, batch=5, ranks=2)
        self.assert_same(found, self.steps("plain", "--interpret", batch=5), 1e-9)

    def test_what_paddle_rewrote_for_two_ranks(self):
        alone = self.steps("plain", "--interpret")
        for name, flags, ranks in (
            ("transpiled", SYNCHRONIZED, 2),
            ("fused", ["--data-parallel"], 2),
            ("fleet", ["--interpret"], None),
        ):
            with self.subTest(name, ranks=ranks):
                self.assert_same(self.steps(name, *flags, ranks=ranks), alone, 1e-9)

    def test_a_second_ring(self):
        program = ["two_rings.pdmodel", "--startup=two_rings.startup.pdmodel"]
        error = self.pgc("opt", *program, status=1).stderr
        self.assertRegex(error, "c_allreduce_sum .*unsupported ring_id = 1")


class Recorded(Programs):
    def test_pir(self):
        """PIR has no roles on its ops, so its gradients are found by their flow."""
        recording = np.load(STEPS / "all.pir.npz")
        for key in recording:
            group, kind, name = key.split("/")
            if group == "adamw_with_global_clipping" and kind == "file":
                (self.folder / name).write_bytes(recording[key].tobytes())
            elif group == "adamw_with_global_clipping":
                self.write(**{name: recording[key]})
        loss = (self.folder / "loss").read_text()
        flags = ["main.json", "--startup=startup.json", f"--fetch={loss}", "--batch=3"]
        found = self.outcome(*flags, "--data-parallel", ranks=2)
        self.assert_same(found, self.outcome(*flags, "--interpret"), 1e-4)


def product(weight, result):
    return variable(weight, [2], weight=True) + op(
        "elementwise_mul", {"X": "x", "Y": weight}, result
    )


def product_gradient(weight, seed):
    read = {"X": "x", "Y": weight, "Out@GRAD": seed}
    return op("elementwise_mul_grad", read, {"Y@GRAD": f"{weight}@GRAD"})


def update(weight):
    read = {"Param": weight, "Grad": f"{weight}@GRAD", "LearningRate": "rate"}
    return op("sgd", read, {"ParamOut": weight})


def two_weights(*backward):
    """y is the mean of x * v and of x * w, side by side."""
    gradients = {"X@GRAD": ["p@GRAD", "q@GRAD"]}
    return legacy(
        variable("x", [-1, 2]),
        variable("rate", [1], weight=True),
        product("v", "p"),
        product("w", "q"),
        op("concat", {"X": ["p", "q"]}, "r", axis=1),
        op("mean", "r", "y"),
        op("fill_constant", {}, "y@GRAD", shape=[1], value=1.0),
        op("mean_grad", {"X": "r", "Out@GRAD": "y@GRAD"}, {"X@GRAD": "r@GRAD"}),
        op("concat_grad", {"X": ["p", "q"], "Out@GRAD": "r@GRAD"}, gradients),
        product_gradient("v", "p@GRAD"),
        *backward,
        update("v"),
        update("w"),
    )


W_GRAD = product_gradient("w", "q@GRAD")


def summed(name, **attributes):
    return op("c_allreduce_sum", name, name, **attributes)


class Written(Case):
    def opt(self, program, *flags, status=0):
        (self.folder / "m").write_bytes(program)
        done = self.pgc("opt", "m", "--random-params=1", "--passes=", *flags, status=status)
        return done.stderr if status else done.stdout

    def test_other_spellings(self):
        x = variable("x", [2])
        for program, words in (
            (legacy(x, op("all_reduce", {"x": "x"}, {"out": "y"})), "all_reduce %x"),
            (legacy(x, op("c_broadcast", "x", "y", root=1)), "broadcast_from %x {root = 1}"),
            (pir(pir_op("1.c_allreduce_sum_", [1], 2)), "all_reduce %x"),
            (pir(pir_op("1.broadcast", [1], 2)), "broadcast_from %x"),
        ):
            self.assertIn(words, self.opt(program))

    def test_each_rank_of_a_rewritten_program_draws_its_own_numbers(self):
        noise = op("uniform_random", {}, "n", shape=[2])
        noisy = op("elementwise_mul", {"X": "w@GRAD", "Y": "n"}, "w@GRAD")
        program = two_weights(W_GRAD, noise, noisy, summed("v@GRAD"), summed("w@GRAD"))
        self.assertIn("= rank", self.opt(program, "--data-parallel"))

    def test_what_cannot_be_kept(self):
        def fused(**attributes):
            results = {"Output": ["v@GRAD", "w@GRAD"], "FusedOutput": "both"}
            return op("coalesce_tensor", {"Input": ["v", "w"]}, results, **attributes)

        maximum = op("all_reduce", {"x": "w@GRAD"}, {"out": "w@GRAD"}, reduce_type=1)
        for words, *parts in (
            ("unsupported use_model_parallel", summed("w@GRAD", use_model_parallel=True)),
            ("unsupported reduce_type = 1", maximum),
            ("c_allreduce_max", op("c_allreduce_max", "w@GRAD", "w@GRAD")),
            ("coalesce_tensor", fused(), op("scale", "both", "both", scale=2.0)),
            ("coalesce_tensor", fused(set_constant=True), summed("both")),
        ):
            with self.subTest(words):
                self.assertIn(words, self.opt(two_weights(W_GRAD, *parts), status=1))

    def test_gradients_that_cannot_be_summed(self):
        self.opt(two_weights(W_GRAD), "--data-parallel")
        ones = op("fill_any_like", "q", "ones", value=1.0)
        for words, *parts in (
            ("all of its gradients or none", W_GRAD, summed("v@GRAD")),
            ("one backward pass", ones, product_gradient("w", "ones")),
            ("'w' would differ", op("expand_v2", "y@GRAD", "w@GRAD", shape=[2])),
        ):
            with self.subTest(words):
                self.assertIn(words, self.opt(two_weights(*parts), "--data-parallel", status=1))


if __name__ == "__main__":
    unittest.main()
