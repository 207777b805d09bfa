"""How programs and weights are found, chosen from and refused. usage: reader_test.py PGC"""

import pickle
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np
from programs import legacy, op, pir, pir_op, record, variable
from recorded_test import groups_in, load_recording, unpack
from wire import field, safetensors

PGC = str(Path(sys.argv.pop(1)).resolve())
X = np.float32([1, -2])
IMAGE = np.arange(12, dtype="float32").reshape(1, 1, 3, 4)
# Bytewise, w10 comes before w2.
W10, W2 = np.float32([10, 20]), np.float32([3, 4])
AFFINE = legacy(
    variable("x", [-1]),
    variable("w2", [2], weight=True),
    variable("w10", [2], weight=True),
    op("elementwise_mul", {"X": "x", "Y": "w2"}, "product"),
    op("elementwise_add", {"X": "product", "Y": "w10"}, "y"),
)
COMBINED = record(W10) + record(W2)


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write(self, files):
        for name, data in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(data)

    def pgc(self, *arguments):
        command = [PGC, *map(str, arguments)]
        return subprocess.run(
            command, cwd=self.folder, capture_output=True, text=True, errors="replace"
        )

    def start(self, program, flags, inputs):
        if isinstance(program, bytes):
            self.write({"m.pdmodel": program})
            program = "m.pdmodel"
        for name, value in ({"x": X} | inputs).items():
            np.save(self.folder / name, value)
            flags = [*flags, "--input", f"{name}={name}.npy"]
        return self.pgc("run", program, "--interpret", "--output-dir", "out", *flags)

    def result(self, program, *flags, **inputs):
        done = self.start(program, flags, inputs)
        self.assertEqual(done.returncode, 0, done.stderr)
        return np.load(self.folder / "out/0.npy")

    def gives(self, expected, program, *flags, **inputs):
        self.assertEqual(self.result(program, *flags, **inputs).tolist(), expected)

    def refuses(self, words, program, *flags, **inputs):
        done = self.start(program, flags, inputs)
        self.assertEqual(done.returncode, 1, done.stderr)
        for word in words:
            self.assertIn(word, done.stderr)
        return done.stderr.splitlines()


class Finding(Case):
    def test_a_file_a_prefix_and_a_folder(self):
        self.write({"d/a.b.pdmodel": AFFINE, "d/a.b.pdiparams": COMBINED, "d/config.json": b"{}"})
        for path in ("d/a.b.pdmodel", "d/a.b", "d", "d/"):
            self.gives([13, 12], path)

    def test_each_layout_of_weights(self):
        self.write({"a/__model__": AFFINE, "a/__params__": COMBINED})
        self.write({"b/model": AFFINE, "b/params": COMBINED})
        self.write({"c/__model__": AFFINE, "c/w2": record(W2, [0, 2]), "c/w10": record(W10)})
        for path in "abc":
            self.gives([13, 12], path)

    def test_named_weights_come_first(self):
        self.write({"m.pdiparams": record(W2) + record(W10), "all": COMBINED})
        self.write({"each/w2": record(W2), "each/w10": record(W10)})
        self.write({"named": safetensors({"w2": W2, "w10": W10})})
        self.gives([13, -36], AFFINE, "--random-params", 1)
        for params in ("all", "each", "named"):
            self.gives([13, 12], AFFINE, "--params", params)

    def test_content_tells_the_format(self):
        self.gives([1, 0], pir(pir_op("1.relu", [1], 2)))
        self.write({"m.json": legacy(variable("x", [2]), op("abs", "x", "y"))})
        self.gives([1, 2], "m.json")

    def test_a_program_that_starts_like_json(self):
        names = ("." * length for length in range(1, 99))
        programs = (legacy(variable("x", [2]), field(9, name), fetches="x") for name in names)
        self.gives([1, -2], next(program for program in programs if program.startswith(b"\n{")))

    def test_folders_without_one_program(self):
        self.write({"two/a.pdmodel": AFFINE, "two/b.pdmodel": AFFINE, "none/notes": b"."})
        self.refuses(["several", "a.pdmodel, b.pdmodel"], "two")
        self.refuses(["none: holds no program"], "none")
        self.refuses(["absent: cannot open"], "absent")

    def test_other_files_are_explained(self):
        for data, word in [
            (b"", "empty"),
            (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
            (COMBINED, ".pdiparams"),
            (record(W2, [0, 2]), ".pdiparams"),
            (pickle.dumps({}), ".pdparams"),
            (safetensors({"w": W2}), "--params"),
            (b'{"layers": 3}', "other JSON"),
            (pir(pir_op("1.relu", [1], 2), version=99), "found 99"),
        ]:
            self.refuses(["m.pdmodel", word], data)


class Damage(Case):
    def test_truncated_programs(self):
        for program in (AFFINE, pir(pir_op("1.relu", [1], 2))):
            for length in range(1, len(program), 23):
                self.refuses(["m.pdmodel"], program[:length])

    def test_truncated_weights(self):
        for length in range(0, len(COMBINED), 3):
            self.write({"m.pdiparams": COMBINED[:length]})
            self.refuses(["m.pdiparams"], AFFINE)

    def test_mismatched_weights(self):
        for data, words in [
            (record(W10) + record(W2[None]), "'w2': expected f32[2], found f32[1,2]"),
            (record(np.int32(W10)) + record(W2), "'w10': expected f32[2], found i32[2]"),
            (record(W10), "expected weight 'w2', found the end"),
            (COMBINED + record(W2), "found 32 more bytes"),
            (safetensors({"w2": W2}), "no weight 'w10'"),
            (safetensors({"w2": W2, "w10": X[:1]}), "expected f32[2], found f32[1]"),
            (pickle.dumps({}), "pickle"),
        ]:
            self.write({"m.pdiparams": data})
            self.refuses(["m.pdiparams", words], AFFINE, "--random-params", 1)

    def test_missing_weights(self):
        self.refuses(["m.pdiparams", "--random-params"], AFFINE)
        self.write({"d/__model__": AFFINE, "d/w2": record(W2)})
        self.refuses(["d/w10: cannot open"], "d")

    def test_weights_stay_in_their_folder(self):
        program = legacy(variable("x", [2]), variable("../w", [2], weight=True), fetches=["../w"])
        self.write({"d/__model__": program, "w": record(W2)})
        self.refuses(["out of the folder"], "d")

    def test_undefined_variables(self):
        self.refuses(
            ["relu 'y': reads 'lost'"], legacy(variable("x", [2]), op("relu", "lost", "y"))
        )
        self.refuses(["relu '%2': reads '%7'"], pir(pir_op("1.relu", [7], 2)))

    def test_wrong_operands_and_attributes(self):
        average = {"pooling_type": "avg", "ceil_mode": True}
        for wrong, words in [
            (op("softmax", "x", "y", axis=4), "an axis from -4 to 3, found 4"),
            (op("transpose2", "x", "y", axis=[0, 1, 2, 2]), "axis 2 is repeated"),
            (op("reshape2", "x", "y", shape=[5, -1]), "number of elements"),
            (op("pool2d", "x", "y", ksize=[2, 2], strides=[0, 1]), "strides, found [0,1]"),
            (op("pool2d", "x", "y", ksize=[5, 2], strides=[2, 1]), "at least 4, found 3"),
            (op("pool2d", "x", "y", ksize=[1, 1], strides=[4, 1], **average), "beyond the input"),
            (op("split", "x", {"Out": ["y", "z"]}, axis=2, num=2), "expected 3, found 2"),
            (op("matmul_v2", "x", "y"), "operand y is missing"),
            (op("relu", "x", {"Result": "y"}), "found 0"),
        ]:
            self.refuses(["'y'", words], legacy(variable("x", [1, 1, 3, 4]), wrong), x=IMAGE)

    def test_indices_out_of_range(self):
        gather = op("gather", {"X": "x", "Index": "i"}, "y")
        program = legacy(variable("x", [2]), variable("i", [1], "int64"), gather, feeds="xi")
        self.refuses(["gather 'y'", "found 2"], program, i=np.int64([2]))


class Unsupported(Case):
    def test_everything_is_listed_once(self):
        conv = {"Input": "c", "Filter": "w", "ResidualData": "x"}
        program = legacy(
            variable("x", [2]),
            variable("w", [1, 1, 1, 1], weight=True),
            op("mystery", "x", "a"),
            op("mystery", "a", "b"),
            op("reshape2", "b", "c", shape=[1, 1, 1, 2]),
            op("conv2d", conv, {"Output": "d"}, fuse_relu=True, Scale_in=1.0, use_cudnn=True),
            op("pool2d", "d", "e", pooling_type="lp", ksize=[1, 1]),
            op("relu", "e", "f", leak=0.5),
            op("relu", "f", "g", leak=0.25),
            op("dropout", "g", "h", is_test=False),
            op("recurrent", "h", "y", sub_block=1),
            blocks=[[]],
        )
        expected = [
            "m.pdiparams",
            "mystery 'a' and 1 more: unsupported op; a plugin can define it (--load-pass-plugin)",
            "conv2d 'd': unsupported input ResidualData",
            "conv2d 'd': unsupported attribute fuse_relu = 1",
            "pool2d 'e': unsupported attribute pooling_type = \"lp\"",
            "relu 'f' and 1 more: unsupported attribute leak = 0.5",
            "dropout 'h': unsupported training mode",
            "recurrent 'y': unsupported control flow",
        ]
        self.assertEqual(len(self.refuses(expected, program)), len(expected))

    def test_nothing_else_follows_from_an_unknown_op(self):
        """Each recorded program, with an unknown op in place of its feeds."""
        for name, file, old, new in [
            ("legacy", "model.pdmodel", b"\x1a\x04feed", b"\x1a\x04food"),
            ("pir", "model.json", b'"1.data"', b'"1.food"'),
        ]:
            recording = load_recording(name)
            for group in groups_in(recording):
                unpack(recording, group, self.folder)
                self.write({file: (self.folder / file).read_bytes().replace(old, new)})
                lines = self.pgc("opt", file, "--random-params", 1).stderr.splitlines()
                self.assertEqual([" food '" in line for line in lines], [True], lines)
                for stale in self.folder.iterdir():
                    stale.unlink()

    def test_a_secondary_result_matters_only_if_read(self):
        dropout = op("dropout", "x", {"Mask": "mask", "Out": "y"}, is_test=True)
        program = legacy(variable("x", [2]), dropout)
        self.gives([0.5, -1], program)
        self.refuses(["'mask', an unsupported result of dropout"], program, "--fetch", "mask")

    def test_state_and_element_types(self):
        add = op("elementwise_add", {"X": "x", "Y": "y"}, "y")
        counter = legacy(variable("x", [2]), variable("y", [2], weight=True), add)
        self.refuses(["updates a weight"], counter, "--random-params", 1)
        self.refuses(["complex64"], legacy(variable("x", [2], "complex64"), op("abs", "x", "y")))
        self.refuses(["complex64"], legacy(variable("x", [2]), op("cast", "x", "y", out_dtype=23)))


class Options(Case):
    def test_fetch_leaves_out_what_it_does_not_need(self):
        loss = op("mystery", {"X": "hidden", "Label": "label"}, "y")
        parts = variable("x", [2]), variable("label", [1]), op("abs", "x", "hidden"), loss
        program = legacy(*parts, feeds=["x", "label"])
        self.gives([1, 2], program, "--fetch", "hidden")
        self.refuses(["cannot fetch 'hiden'"], program, "--fetch", "hiden")
        program = pir(pir_op("1.abs", [1], 2), pir_op("1.square", [2], 3))
        self.gives([1, 2], program, "--fetch", "%2")
        self.gives([1, 4], program, "--fetch", "y")

    def test_const_makes_a_shape_known(self):
        reshape = op("reshape2", {"X": "x", "Shape": "s"}, "y")
        program = legacy(variable("x", [2]), variable("s", [2], "int32"), reshape, feeds="xs")
        self.refuses(["Shape", "--const"], program, s=np.int32([2, 1]))
        self.gives([[1], [-2]], program, "--const", "s=s.npy")
        np.save(self.folder / "half.npy", np.float32([2, 0.5]))
        self.refuses(["'s'", "i32 can hold, found 0.5"], program, "--const", "s=half.npy")

    def test_shape_replaces_sizes_but_not_the_rank(self):
        program = legacy(variable("x", [5]), op("abs", "x", "y"))
        self.gives([1, 2], program, "--shape", "x=2")
        self.refuses(["'x'", "expected rank 1"], program, "--shape", "x=1x2")
        self.refuses(["'z'", "'x'"], program, "--shape", "z=2")

    def test_open_sizes_have_distinct_names(self):
        names = ["a.b", "a/b", "0"]
        inputs = [variable(name, [-1, 3, -1]) for name in names]
        self.write({"m.pdmodel": legacy(*inputs, feeds=names, fetches=names)})
        text = self.pgc("opt", "m.pdmodel").stdout
        for shape in ("[a_b_0,3,a_b_2]", "[a_b_0_2,3,a_b_2_3]", "[input_0,3,input_2]"):
            self.assertIn(shape, text)

    def test_random_weights_keep_a_deep_network_alive(self):
        parts, last = [variable("x", [1, 32, 4, 4])], "x"
        for i in range(40):
            stats = {slot: f"{slot}{i}" for slot in ("Scale", "Bias", "Mean", "Variance")}
            parts += [variable(name, [32], weight=True) for name in stats.values()]
            parts += [
                variable(f"w{i}", [32, 32, 3, 3], weight=True),
                op("conv2d", {"Input": last, "Filter": f"w{i}"}, {"Output": "t"}, paddings=[1, 1]),
                op("batch_norm", {"X": "t"} | stats, {"Y": "t"}, is_test=True),
                op("elementwise_add", {"X": "t", "Y": last}, "t"),
                op("relu", "t", last := "y"),
            ]
        one, two = np.random.default_rng(0).normal(size=(2, 1, 32, 4, 4)).astype("float32")
        first, again, other_input, other_seed = (
            self.result(legacy(*parts), "--random-params", seed, x=x)
            for seed, x in [(1, one), (1, one), (1, two), (2, one)]
        )
        self.assertTrue(0.1 < first.std() < 30, first.std())
        self.assertTrue(np.array_equal(first, again))
        self.assertGreater((first - other_input).std(), 0.02 * first.std())
        self.assertGreater((first - other_seed).std(), 0.5 * first.std())


class Unrecorded(Case):
    """What Paddle 2.6 and 3.3 no longer write or run."""

    def test_pad2d(self):
        for mode in ("constant", "reflect", "edge"):
            pad = op("pad2d", "x", "y", paddings=[1, 2, 0, 3], mode=mode)
            expected = np.pad(IMAGE, [(0, 0), (0, 0), (1, 2), (0, 3)], mode)
            self.gives(expected.tolist(), legacy(variable("x", IMAGE.shape), pad), x=IMAGE)

    def test_a_scalar_has_its_declared_rank(self):
        for shape, expected in [([1], [-0.5]), ([], -0.5)]:
            self.gives(
                expected, legacy(variable("x", [2]), variable("y", shape), op("mean", "x", "y"))
            )

    def test_an_attribute_that_names_a_variable(self):
        one = op("fill_constant", {}, "one", shape=[1], value=1.0, dtype=3)
        program = legacy(variable("x", [2]), one, op("unsqueeze2", "x", "y", axes=("one",)))
        self.gives([[1], [-2]], program)

    def test_an_in_place_op_changes_its_operand(self):
        values, shape = ({"#": "1.a_intarray", "D": items} for items in ([5, 7], [2]))
        assign = pir_op("1.assign_value_", [2], 3, values=values, shape_=shape)
        self.gives([6, 5], pir(pir_op("1.abs", [1], 2), assign, pir_op("1.add", [1, 2], 4)))

    def test_infinity_in_json(self):
        value, shape = {"#": "0.a_f64", "VD": "-INF"}, {"#": "1.a_intarray", "D": [2]}
        full = pir_op("1.full", [], 2, value=value, shape_=shape)
        self.gives([-np.inf, np.inf], pir(full, pir_op("1.multiply", [1, 2], 3)))


def branch(block, condition="c"):
    return op(
        "conditional_block", {"Cond": condition}, "y", sub_block=block, is_scalar_condition=True
    )


class ControlFlow(Case):
    START = (variable("x", [2]), variable("c", [1], "bool"), op("assign", "x", "y"))

    def program(self, *parts, blocks):
        return legacy(*self.START, *parts, feeds=("x", "c"), blocks=blocks)

    def test_a_block_that_is_skipped_leaves_its_variables(self):
        program = self.program(branch(1), blocks=[[op("abs", "y", "y")]])
        self.gives([1, 2], program, c=np.array([True]))
        self.gives([1, -2], program, c=np.array([False]))

    def test_a_local_variable_hides_the_outer_one(self):
        program = self.program(branch(1), blocks=[[variable("y", [2]), op("abs", "x", "y")]])
        self.gives([1, -2], program, c=np.array([True]))

    def test_a_known_condition_drops_the_block_unread(self):
        never = op("fill_constant", {}, "never", shape=[1], dtype=0, value=0.0)
        program = self.program(never, branch(1, "never"), blocks=[[op("mystery", "x", "y")]])
        self.gives([1, -2], program, c=np.array([True]))

    def test_problems_inside_blocks_are_all_listed_once(self):
        loop = op("while", {"Condition": "c"}, "y", sub_block=2)
        blocks = [[op("mystery", "y", "y")], [op("riddle", "y", "y"), op("enigma", "x", "c")]]
        expected = [f"{op}: unsupported op" for op in ("mystery 'y'", "riddle 'y'", "enigma 'c'")]
        self.assertEqual(
            len(self.refuses(expected, self.program(branch(1), loop, blocks=blocks))), 3
        )

    def test_a_name_that_is_first_set_in_a_loop(self):
        blank = op("fill_constant", {}, "y", shape=[], dtype=3, value=0.0)
        body = [op("abs", "x", "y"), op("logical_not", "c", "c")]
        loop = op("while", {"Condition": "c"}, "y", sub_block=1)
        self.gives([1, 2], self.program(blank, loop, blocks=[body]), c=np.array([True]))

    def test_blocks_that_are_missing_or_hold_themselves(self):
        self.refuses(["block 2, which is missing"], self.program(branch(2), blocks=[[]]))
        self.refuses(["already in use"], self.program(branch(1), blocks=[[branch(1)]]))

    def test_the_state_of_a_dropout_is_not_in_the_weights(self):
        state = {"#": "p", "A": [0, 1, 1, "lstm_0.dropout_state"], "OA": [0, 1, 0], "O": {"%": 9}}
        self.write({"m.json": pir(state, pir_op("1.abs", [1], 2))})
        self.gives([1, 2], "m.json")

    def test_nesting_is_bounded(self):
        blocks = [[branch(index + 2)] for index in range(70)]
        self.refuses(["nested more than 64 deep"], self.program(branch(1), blocks=blocks))

    def test_sequences_are_refused_by_name(self):
        program = legacy(variable("x", [-1], lod_levels=1), op("sequence_pool", "x", "y"))
        self.refuses(
            ["'x': it is a LoD sequence", "sequence_pool 'y': unsupported op on LoD"], program
        )


class Detection(Case):
    # The second box overlaps the first, and the third stands alone.
    BOXES = np.float32([[0, 0, 4, 4], [0, 0, 4, 3], [5, 5, 6, 6]])

    def program(self, box_shape, score_shape, slots=()):
        inputs = {"BBoxes": "x", "Scores": "s", **dict(slots)}
        return legacy(
            variable("x", box_shape),
            variable("s", score_shape),
            variable("n", [-1], "int32"),
            op("multiclass_nms", inputs, "y", score_threshold=0.125, background_label=-1),
            feeds=("x", "s", *dict(slots).values()),
        )

    def test_a_lod_result_becomes_rows_and_counts(self):
        program = self.program([-1, 3, 4], [-1, 1, 3])
        boxes, scores = np.stack([self.BOXES] * 2), np.float32([[[0, 0, 0]], [[0.5, 1, 0.25]]])
        self.gives([[0, 1, 0, 0, 4, 3], [0, 0.25, 5, 5, 6, 6]], program, x=boxes, s=scores)
        self.assertEqual(np.load(self.folder / "out/1.npy").tolist(), [0, 2])
        self.assertEqual(self.result(program, x=boxes, s=scores * 0).shape, (0, 6))
        self.assertEqual(self.result(program, x=boxes[:0], s=scores[:0]).shape, (0, 6))

    def test_counts_of_boxes_are_needed_and_checked(self):
        inputs = {"x": self.BOXES[:, None], "s": np.ones((3, 1), "float32")}
        self.refuses(["LoD sequence"], self.program([3, 1, 4], [3, 1]), **inputs)
        program = self.program([3, 1, 4], [3, 1], {"RoisNum": "n"})
        for counts in ([2, 2], [-1, 4]):
            self.refuses(["numbers of boxes"], program, **inputs, n=np.int32(counts))

    def test_polygons_are_refused(self):
        inputs = {"x": np.ones((1, 3, 8), "float32"), "s": np.ones((1, 1, 3), "float32")}
        self.refuses(["coordinates of a box"], self.program([1, 3, 8], [1, 1, 3]), **inputs)

    def test_k_must_fit_its_axis(self):
        top_k = op("top_k_v2", {"X": "x", "K": "k"}, {"Out": "y", "Indices": "i"})
        program = legacy(variable("x", [-1]), variable("k", [1], "int32"), top_k, feeds=("x", "k"))
        self.gives([1], program, k=np.int32([1]))
        self.refuses(["the sorted axis"], program, k=np.int32([3]))


if __name__ == "__main__":
    unittest.main()
