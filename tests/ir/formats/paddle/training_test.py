"""Serialized training programs: their steps, their state and their refusals.

usage: training_test.py PGC
"""

import json
import unittest
from pathlib import Path

import numpy as np
from programs import legacy, op, pir, pir_op, variable
from reader_test import Case
from recorded_test import groups_in, unpack
from wire import safetensors

from oracle.training.pgc_trace import read_safetensors

RECORDINGS = Path(__file__).with_name("recordings") / "steps"
# A rate that each step computes afresh, and the buffer that holds an rnn's weights on a GPU.
NOT_STATE = ("learning_rate_warmup", "lstm_0.w_0")
W, RATE = np.float32([3, 4]), np.float32([0.5])
# loss = sum(w * x), so the gradient is x.
FORWARD = [
    variable("x", [2]),
    variable("w", [2], weight=True),
    variable("rate", [1], weight=True),
    op("elementwise_mul", {"X": "x", "Y": "w"}, "p"),
    op("reduce_sum", "p", "y", reduce_all=True, op_role=256),
]
SEED = op("fill_constant", {}, "y@GRAD", shape=[1], value=1.0)
SUM_GRAD = op("reduce_sum_grad", {"X": "p", "Out@GRAD": "y@GRAD"}, {"X@GRAD": "p@GRAD"})
MUL_GRAD = op(
    "elementwise_mul_grad",
    {"X": "x", "Y": "w", "Out@GRAD": "p@GRAD"},
    {"X@GRAD": "@EMPTY@", "Y@GRAD": "w@GRAD"},
)
SGD = op("sgd", {"Param": "w", "Grad": "w@GRAD", "LearningRate": "rate"}, {"ParamOut": "w"})
STEP = [*FORWARD, SEED, SUM_GRAD, MUL_GRAD, SGD]


def startup(*parts):
    return legacy(*parts, feeds=(), fetches=())


def filled(name, shape, value):
    return variable(name, shape, weight=True) + op(
        "fill_constant", {}, name, shape=shape, value=value
    )


class Training(Case):
    def train(self, program, *flags, **inputs):
        """The losses, and the checkpoint."""
        for name, value in inputs.items():
            np.save(self.folder / name, value)
            flags = (*flags, "--input", f"{name}={name}.npy")
        done = self.pgc("train", program, "--no-shuffle", "--json", "--save", "end.st", *flags)
        self.assertEqual(done.returncode, 0, done.stderr)
        return json.loads(done.stdout)["losses"], read_safetensors(self.folder / "end.st")

    def recorded(self, form):
        """Each case's name, main program, flags and inputs, and what Paddle gave."""
        recording = dict(np.load(RECORDINGS / f"all.{form}.npz"))
        for group in groups_in(recording):
            _, inputs, results = unpack(recording, group, self.folder)
            flags = ["--fetch", (self.folder / "loss").read_text(), "--batch", 4]
            main = "main.pdmodel" if form == "legacy" else "main.json"
            yield group, main, flags, inputs, dict(results)


def stage(results, name):
    found = {key.split()[1]: value for key, value in results.items() if key.startswith(f"{name} ")}
    return {key: value for key, value in found.items() if key not in NOT_STATE}


def saved(checkpoint, name):
    return checkpoint.get(
        name, checkpoint.get("learning_rate") if "learning_rate" in name else None
    )


class Recorded(Training):
    def follows(self, main, flags, inputs, results):
        self.write({"start.st": safetensors(stage(results, "before"))})
        losses, state = self.train(main, *flags, "--params", "start.st", **inputs)
        np.testing.assert_allclose(losses, results["losses"], rtol=1e-5)
        for name, value in stage(results, "after").items():
            np.testing.assert_allclose(saved(state, name), value, 1e-4, 1e-5, err_msg=name)

    def test_steps_follow_paddle(self):
        for form in ("legacy", "pir"):
            for group, main, flags, inputs, results in self.recorded(form):
                with self.subTest(form=form, case=group):
                    self.follows(main, [*flags, "--interpret"], inputs, results)

    def test_compiled_steps_follow_paddle(self):
        for group, main, flags, inputs, results in self.recorded("legacy"):
            if group in ("momentum_with_batch_norm", "a_rate_from_branches"):
                with self.subTest(case=group):
                    self.follows(main, [*flags, "--no-cache"], inputs, results)

    def test_a_startup_program_sets_what_paddle_sets(self):
        for form in ("legacy", "pir"):
            for group, main, flags, inputs, results in self.recorded(form):
                flags += ["--startup", main.replace("main", "startup"), "--steps", 0]
                _, state = self.train(main, *flags, "--interpret", **inputs)
                for name, value in stage(results, "before").items():
                    with self.subTest(form=form, case=group, name=name):
                        if value.std() > 0:  # drawn at random
                            self.assertLess(abs(np.log(state[name].std() / value.std())), 0.7)
                        else:
                            np.testing.assert_allclose(saved(state, name), value, 1e-6)

    def test_seeded_state_is_that_of_a_fresh_optimizer(self):
        for group, main, flags, inputs, results in self.recorded("legacy"):
            if group not in ("momentum_with_batch_norm", "adamw_with_global_clipping"):
                continue
            flags += ["--random-params", 1, "--steps", 0, "--interpret"]
            _, state = self.train(main, *flags, **inputs)
            self.assertAlmostEqual(state["learning_rate"].item(), 1e-3)
            for name, value in stage(results, "before").items():
                if "moment" in name or "velocity" in name or "pow_acc" in name:
                    np.testing.assert_allclose(state[name], value, 1e-6, err_msg=name)
                elif name.endswith("w_2"):
                    self.assertGreater(state[name].min(), 0.5)


class State(Training):
    def setUp(self):
        super().setUp()
        self.write({"m.pdmodel": legacy(*STEP), "w.st": safetensors({"w": W})})
        self.write({"all.st": safetensors({"w": W, "rate": RATE, "other": W})})
        self.write({"s.pdmodel": startup(filled("w", [2], 2.0), filled("rate", [1], 0.25))})

    def test_fetching_a_prediction_drops_the_training(self):
        update = {"Param": "w", "Grad": "w@GRAD", "LearningRate": "rate"}
        unsupported = op("adadelta", update, {"ParamOut": "w"})
        program = legacy(variable("p", [2]), *STEP[:-1], unsupported)
        self.gives([3, -8], program, "--params", "w.st", "--fetch", "p")
        self.refuses(["adadelta"], program, "--params", "all.st", "--fetch", "y")

    def test_a_step_gives_the_loss_and_stores_the_weights(self):
        self.gives(-5, "m.pdmodel", "--params", "all.st")
        self.gives([2.5, 5], "m.pdmodel", "--params", "all.st", "--fetch", "w")
        text = self.pgc("opt", "m.pdmodel", "--params", "all.st", "--passes=").stdout
        for line in ("param trainable @w", "param state @learning_rate", "func @step", "store"):
            self.assertIn(line, text)

    def test_params_win_over_the_startup_program(self):
        flags = ["--startup", "s.pdmodel", "--fetch", "w"]
        self.gives([1.75, 2.5], "m.pdmodel", *flags)
        self.gives([2.75, 4.5], "m.pdmodel", *flags, "--params", "w.st")

    def test_a_checkpoint_gives_the_rate_under_its_own_name(self):
        self.write({"c.st": safetensors({"w": W, "learning_rate": 2 * RATE})})
        self.gives([2, 6], "m.pdmodel", "--params", "c.st", "--fetch", "w")

    def test_what_a_reader_reads_are_inputs_and_the_loss_is_the_output(self):
        reader = [op("create_py_reader", {}, "r"), op("read", {"Reader": "r"}, "x")]
        self.gives(-5, legacy(*reader, *STEP, feeds=(), fetches=()), "--params", "all.st")

    def test_zeros_are_printed_as_one_number_and_read_back(self):
        large = variable("v", [1000, 1000], weight=True) + op("scale", "v", "v", bias=1.0)
        self.write({"m.pdmodel": legacy(*STEP, large)})
        self.write({"s.pdmodel": startup(filled("v", [1000, 1000], 0.0))})
        flags = ["--startup", "s.pdmodel", "--params", "all.st", "--passes="]
        text = self.pgc("opt", "m.pdmodel", *flags).stdout
        self.assertIn("@v: f32[1000,1000] = 0\n", text)
        self.write({"m.pgir": text.encode()})
        self.assertEqual(self.pgc("opt", "m.pgir", "--passes=").stdout, text)

    def drawn(self, op_type, seed=0, **attributes):
        shape = [100, 100]
        weights = [variable(name, shape, weight=True) for name in "uv"]
        draws = [op(op_type, {}, name, shape=shape, **attributes) for name in "uv"]
        self.write({"s.pdmodel": startup(*weights, *draws)})
        both = op("stack", {"X": ["u", "v"]}, {"Y": "both"})
        flags = ["--startup", "s.pdmodel", "--params", "all.st", "--fetch", "both"]
        u, v = self.result(legacy(*STEP, *weights, both), *flags, "--random-params", seed)
        self.assertLess(abs(np.corrcoef(u.ravel(), v.ravel())[0, 1]), 0.05)
        return u

    def test_initialisers_have_their_distributions(self):
        u = self.drawn("uniform_random", min=1.0, max=3.0)
        np.testing.assert_allclose([u.min(), u.max(), u.std()], [1, 3, 3**-0.5], atol=0.02)
        u = self.drawn("gaussian_random", mean=1.0, std=0.5)
        np.testing.assert_allclose([u.mean(), u.std()], [1, 0.5], atol=0.02)
        np.testing.assert_array_equal(u, self.drawn("gaussian_random", mean=1.0, std=0.5))
        self.assertFalse(np.any(u == self.drawn("gaussian_random", 1, mean=1.0, std=0.5)))
        u = self.drawn("truncated_gaussian_random", mean=1.0, std=0.5)
        np.testing.assert_allclose([u.min(), u.max(), u.std()], [0, 2, 0.44], atol=0.02)

    def test_two_unseeded_draws_stay_apart(self):
        draws = [op("uniform_random", {}, name, shape=[64]) for name in "uv"]
        program = legacy(*STEP, *draws, op("elementwise_sub", {"X": "u", "Y": "v"}, "gap"))
        for passes in ("default", "build_strategy{fuse_elewise_add_act_ops}"):
            gap = self.result(
                program, "--fetch", "gap", "--random-params", 1, "--passes", passes, x=W
            )
            self.assertEqual(len(np.unique(gap)), 64)

    def test_dropout_has_one_mask_a_step(self):
        """With a rate of 1, each step takes from w the mask that made its loss."""
        mode = {"dropout_prob": 0.5, "dropout_implementation": "upscale_in_train"}
        program = legacy(
            variable("x", [1, 64]),
            variable("w", [1, 64], weight=True),
            variable("rate", [1], weight=True),
            op("dropout", "w", {"Out": "d", "Mask": "mask"}, **mode),
            op("elementwise_mul", {"X": "d", "Y": "x"}, "p"),
            op("reduce_sum", "p", "y", reduce_all=True),
            op("dropout_grad", {"Mask": "mask", "Out@GRAD": "x"}, {"X@GRAD": "w@GRAD"}, **mode),
            SGD,
        )
        ones = np.ones((1, 64), "float32")
        self.write({"m.pdmodel": program, "a.st": safetensors({"w": ones, "rate": 2 * RATE})})
        flags = ["--params", "a.st", "--interpret", "--steps"]
        losses, first = self.train("m.pdmodel", *flags, 1, x=ones)
        self.assertEqual(losses, [(ones - first["w"]).sum()])
        _, second = self.train("m.pdmodel", *flags, 2, x=ones)
        self.assertEqual(set(second["w"].ravel()), {1, -1, -3})

    def test_a_schedule_cannot_set_a_computed_rate(self):
        own = [variable("learning_rate", [1], weight=True), op("assign", "learning_rate", "rate")]
        decay = op("scale", "learning_rate", "learning_rate", scale=0.5)
        self.write({"m.pdmodel": legacy(*own, decay, *STEP)})
        np.save(self.folder / "x", W)
        flags = ["--random-params", 1, "--input", "x=x.npy", "--warmup", 2]
        self.assertIn(
            "computes its own learning rate", self.pgc("train", "m.pdmodel", *flags).stderr
        )

    def test_a_checkpoint_may_lack_what_is_never_read(self):
        unused = variable("unused", [2], weight=True)
        self.gives(-5, legacy(unused, *STEP), "--params", "all.st")
        self.gives(-5, legacy(unused, *FORWARD), "--params", "w.st")

    def test_missing_state(self):
        self.refuses(["holds no weight 'rate'", "--startup"], "m.pdmodel", "--params", "w.st")
        self.refuses(["found none", "--startup"], "m.pdmodel")
        self.write({"s.pdmodel": startup(filled("w", [2], 2.0))})
        self.refuses(["s.pdmodel gives no value to 'rate'"], "m.pdmodel", "--startup", "s.pdmodel")

    def test_wrong_startup_programs(self):
        self.write({"s.pdmodel": startup(filled("w", [3], 2.0), filled("rate", [1], 1.0))})
        self.refuses(["'w': expected f32[2], found f32[3]"], "m.pdmodel", "--startup", "s.pdmodel")
        self.refuses(["without inputs, found one with 'x'"], "m.pdmodel", "--startup", "m.pdmodel")
        self.refuses(["w.st: expected a Paddle program"], "m.pdmodel", "--startup", "w.st")
        self.refuses(["no gradient or optimizer ops"], legacy(*FORWARD), "--startup", "s.pdmodel")

    def test_gradient_ops_that_cannot_be_paired(self):
        def refuses(message, *parts):
            lines = self.refuses(
                [message], legacy(*FORWARD, SEED, *parts, SGD), "--params", "all.st"
            )
            self.assertEqual(len(lines), 1)

        grads = {"Out@GRAD": "y@GRAD"}, {"X@GRAD": "w@GRAD"}
        refuses("relu_grad 'w@GRAD': no earlier relu op", op("relu_grad", *grads))
        refuses("no earlier reduce_sum op has the variables", op("reduce_sum_grad", *grads))
        refuses("unsupported gradient of a gradient op", op("relu_grad_grad", *grads))
        refuses("reads 'p@GRAD', which is no input or weight", MUL_GRAD)


def pir_weight(name, result, shape=(2,)):
    typed = pir_op("p", [], result, shape)["O"][0]
    return {"#": "p", "A": [0, 1, 1, name], "OA": [1, 0, 1], "O": typed}


def number(value):
    return {"#": "0.a_f64", "D": value}


class Exported(Case):
    """Programs without gradient ops, which pgc differentiates itself."""

    def gradients(self, program, **weights):
        """In the order in which the weights are read."""
        self.write({"w.st": safetensors(weights)})
        passes = "--passes=trainable,autodiff"
        done = self.start(program, ["--params", "w.st", passes], {})
        self.assertEqual(done.returncode, 0, done.stderr)
        return [np.load(self.folder / f"out/{1 + index}.npy") for index in range(len(weights))]

    def test_a_slice_multiplied_in_place(self):
        place = {"axes": [0, 2], "starts": [0, 2], "ends": [1, 3]}
        program = legacy(
            variable("x", [2]),
            variable("a", [2, 3, 4], weight=True),
            variable("v", [1], weight=True),
            op("scale", "a", "b", scale=2.0),
            op("slice", {"Input": "b"}, "part", **place),
            op("elementwise_mul", {"X": "part", "Y": "v"}, "part"),
            op("set_value", {"Input": "b", "ValueTensor": "part"}, "b", **place),
            op("mean", "b", "y"),
        )
        da, dv = self.gradients(program, a=np.full((2, 3, 4), 1.2, "float32"), v=np.float32([3]))
        np.testing.assert_allclose([dv.item(), da.sum(), da[0, 1, 2]], [0.3, 2.5, 0.25], 1e-6)

    def test_pow_in_place_has_the_gradient_of_pow(self):
        """The last op reads value 3, which `pow_` has overwritten and `pow` has not."""
        for name, operand in (("1.pow", 4), ("1.pow_", 4), ("1.pow_", 3)):
            program = pir(
                pir_weight("w", 2),
                pir_op("1.multiply", [1, 2], 3),
                pir_op(name, [3], 4, y=number(3.0)),
                pir_op("1.mean_all", [operand], 5, ()),
            )
            np.testing.assert_allclose(self.gradients(program, w=W), [[13.5, -192]], 1e-6)

    def test_the_gradient_of_a_cast_has_the_type_of_its_input(self):
        parts = [op("cast", "w", "wide", out_dtype=6), op("mean", "wide", "y")]
        (dw,) = self.gradients(legacy(*FORWARD[:2], *parts), w=W)
        self.assertEqual((dw.dtype, dw.tolist()), (np.float32, [0.5, 0.5]))

    def test_a_weight_in_place_of_an_attribute_is_trained(self):
        parts = [op("scale", {"X": "x", "ScaleTensor": "rate"}, "p"), op("mean", "p", "y")]
        program = legacy(FORWARD[0], FORWARD[2], *parts)
        self.assertEqual(self.gradients(program, rate=2 * RATE)[0].tolist(), [-0.5])

    def test_no_gradient_passes_a_detach(self):
        parts = [op("share_data", "w", "d"), op("elementwise_mul", {"X": "w", "Y": "d"}, "p")]
        program = legacy(*FORWARD[:2], *parts, op("mean", "p", "y"))
        self.assertEqual(self.gradients(program, w=W)[0].tolist(), [1.5, 2])

    def test_what_is_detached_shares_its_memory(self):
        ops = [pir_op("1.abs", [1], 2), pir_op("1.share_data_", [2], 3)]
        ops += [pir_op("1.pow_", [3], 4, y=number(3.0)), pir_op("1.abs", [2], 5)]
        self.gives([1, 8], pir(*ops))

    def test_training_mode_finds_the_layers_attributes(self):
        statistics = dict.fromkeys(["Mean", "Variance"], "w")
        mode = {"is_test": True, "dropout_implementation": "upscale_in_train"}
        program = legacy(
            variable("x", [1, 2]),
            FORWARD[1],
            op("batch_norm", {"X": "x"} | statistics, {"Y": "a"}, is_test=True, momentum=0.25),
            op("dropout", "a", "b", dropout_prob=0.125, **mode),
            op("dropout", "b", "y", dropout_prob=0.125, **mode),
        )
        self.write({"m.pdmodel": program})
        text = self.pgc("opt", "m.pdmodel", "--random-params", 1, "--passes=").stdout
        for words in ("momentum = 0.25", "{rate = 0.125}", "{rate = 0.125, stream = 1}"):
            self.assertIn(words, text)


if __name__ == "__main__":
    unittest.main()
