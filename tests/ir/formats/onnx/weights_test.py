"""How tensors are stored, replaced and trained. usage: weights_test.py PGC"""

import os
import unittest
from unittest import mock

import numpy as np
from harness import Case
from wire import field, safetensors, varint
from writer import graph, model, node, port, subgraph, tensor, tensor_header

from oracle.training.pgc_trace import read_safetensors

X, W = np.float32([1, -2]), np.float32([3, 4])
PRODUCT = node("Mul", "x w", "y")


def scaled_by(weight, inputs=()):
    return model(graph([PRODUCT], [port("x", [2]), *inputs], "y", [weight]))


def external(location, **entries):
    pairs = [field(1, k) + field(2, str(v)) for k, v in ({"location": location} | entries).items()]
    return scaled_by(tensor_header("w", [2], "float32") + field(13, pairs) + field(14, 1))


class Encodings(Case):
    def test_typed_fields(self):
        def packed(*numbers):
            return b"".join(map(varint, numbers))

        for dtype, fields, expected in [
            ("float32", field(4, W.tobytes()), [3, 4]),
            ("float32", field(4, [3.0, 4.0]), [3, 4]),
            ("float64", field(10, np.float64([3, 4]).tobytes()), [3, 4]),
            ("int64", field(7, packed(-1, 2**40)), [-1, 2**40]),
            ("int32", field(5, packed(-1, 2**20)), [-1, 2**20]),
            ("int16", field(5, packed(-1, 300)), [-1, 300]),
            ("int8", field(5, packed(-128, 5)), [-128, 5]),
            ("uint8", field(5, packed(255, 5)), [255, 5]),
            ("bool", field(5, packed(0, 256)), [0, 1]),
            ("bool", field(9, b"\0\7"), [0, 1]),
            ("float16", field(5, packed(0x3C00, 0xC000)), [1, -2]),
            ("bfloat16", field(5, packed(0x3F80, 0xC000)), [1, -2]),
        ]:
            weights = [tensor_header("w", [2], dtype) + fields]
            with self.subTest(dtype):
                self.gives(
                    [expected], model(graph([node("Cast", "w", "y", to=11)], [], "y", weights))
                )

    def test_sparse(self):
        def sparse(indices):
            parts = field(1, tensor("w", W)) + field(2, tensor("", np.int64(indices)))
            return model(graph([], [], "w") + field(15, parts + field(3, [2, 3])))

        self.gives([[[0, 3, 0], [0, 0, 4]]], sparse([1, 5]))
        self.gives([[[0, 3, 0], [0, 0, 4]]], sparse([[0, 1], [1, 2]]))
        self.refuses("value 1 is out of range", sparse([[0, 1], [0, 3]]))
        self.refuses("indices for each of its 2 values", sparse([1]))

    def test_wrong_sizes(self):
        for words, shape, fields in [
            ("expected 8 bytes for f32[2], found 4", [2], field(9, b"1234")),
            ("expected 2 elements for f32[2], found 1", [2], field(4, [1.0])),
            ("impossible shape [-2]", [-2], b""),
            ("impossible shape", [2**32, 2**32], b""),
        ]:
            self.refuses(
                ["'w'", words], scaled_by(tensor_header("w", shape, "float32") + fields), x=X
            )


class ExternalData(Case):
    def setUp(self):
        super().setUp()
        self.outside = self.folder / "outside.bin"
        self.outside.write_bytes(W.tobytes())
        self.folder /= "model"
        (self.folder / "data").mkdir(parents=True)
        (self.folder / "data/w.bin").write_bytes(b"pad" + W.tobytes())

    def test_is_read_at_any_offset(self):
        self.gives([[3, -8]], external("data/w.bin", offset=3, length=8), x=X)
        (self.folder / "link").symlink_to("data/w.bin")
        self.same(self.results(external("link", offset=3), x=X)[0], X * W)

    def test_stays_in_the_folder(self):
        (self.folder / "file").symlink_to(self.outside)
        (self.folder / "folder").symlink_to(self.outside.parent)
        for location in [self.outside, "../outside.bin", "file", "folder/outside.bin"]:
            self.refuses("outside the model's folder", external(location), x=X)

    def test_is_checked(self):
        self.refuses("truncated", external("data/w.bin", offset=4), x=X)
        self.refuses("truncated", external("data/w.bin", offset=2**64 - 4), x=X)
        self.refuses("length of 8 bytes", external("data/w.bin", length=4), x=X)
        self.refuses("numbers of bytes", external("data/w.bin", offset=-1), x=X)
        self.refuses("not a regular file", external("data"), x=X)
        (self.folder / "pointer").write_text("version https://git-lfs.github.com/spec/v1\n")
        self.refuses("Git LFS", external("pointer"), x=X)

    def test_can_be_made_up_or_given_if_missing(self):
        self.refuses(["'gone'", "missing", "--random-params"], external("gone"), x=X)
        made_up = self.results(external("gone"), "--interpret", "--random-params", 1, x=X)[0]
        np.testing.assert_allclose(made_up, X, rtol=0.2)
        (self.folder / "p").write_bytes(safetensors({"w": W}))
        self.gives([[3, -8]], external("gone"), "--params", "p", x=X)

    def test_a_change_is_not_hidden_by_the_cache(self):
        (self.folder / "m.onnx").write_bytes(external("w.bin"))
        np.save(self.folder / "x", X)
        for weight in (W, -W):
            (self.folder / "w.bin").write_bytes(weight.tobytes())
            with mock.patch.dict(os.environ, PGC_CACHE_DIR=str(self.folder / "cache")):
                self.pgc("run", "m.onnx", "--input", "x=x.npy", "--output-dir", "out")
            self.same(np.load(self.folder / "out/0.npy"), X * weight)


class Weights(Case):
    def test_one_that_is_also_an_input_need_not_be_given(self):
        program = scaled_by(tensor("w", W), [port("w", [2])])
        self.gives([[3, -8]], program, x=X)
        self.gives([[1, 4]], program, "--const", "w=x.npy", x=X)
        self.gives([[1, 4]], program, "--shape", "w=2", x=X, w=X)

    def test_small_ones_can_give_scales_and_sizes(self):
        nodes = [
            node("Concat", "kept grown", "scales", axis=0),
            node("Resize", "x _ scales", "large"),
            node("Cast", "grown", "shape", to=7),
            node("Reshape", "large shape", "y"),
        ]
        weights = {"kept": np.float32([1, 1]), "grown": np.float32([1, 2])}
        program = model(graph(nodes, [port("x", [1, 1, 1, 1])], "y", weights))
        self.gives([[[1, 1]]], program, x=np.ones([1, 1, 1, 1], "float32"))
        self.assertIn('"y": f32[1,2]', self.pgc("inspect", "m.onnx").stdout)

    def test_params_replace_them_all(self):
        program = scaled_by(tensor("w", W))
        for name, arrays in {"good": {"w": X}, "other": {"v": X}, "short": {"w": X[:1]}}.items():
            (self.folder / name).write_bytes(safetensors(arrays))
        self.gives([[1, 4]], program, "--params", "good", x=X)
        self.refuses("holds no weight 'w'", program, "--params", "other", x=X)
        self.refuses("expected f32[2] in short, found f32[1]", program, "--params", "short", x=X)


class Training(Case):
    def train(self, nodes, weights, x, *flags, **rest):
        """The weights after a step that takes its whole gradient from the first output."""
        program = model(graph(nodes, [port("x", ["n", *x.shape[1:]])], "y", weights), **rest)
        (self.folder / "m.onnx").write_bytes(program)
        np.save(self.folder / "x", x)
        step = ["--loss=y", "--optimizer=sgd{lr=1}", "--steps=1", "--no-shuffle", "--input=x=x.npy"]
        done = self.pgc("train", "m.onnx", *step, "--save=saved", *flags)
        self.assertEqual(done.returncode, 0, done.stderr)
        return {k: v.tolist() for k, v in read_safetensors(self.folder / "saved").items()}

    def test_a_weight_in_a_constant_is_trained_and_a_scalar_is_not(self):
        nodes = [
            node("Constant", "", "w", value=W),
            node("Constant", "", "two", value=np.float32(2)),
            node("Mul", "x w", "product"),
            node("Mul", "product two", "twice"),
            node("ReduceSum", "twice", "y", keepdims=0),
        ]
        saved = self.train(nodes, {}, X[None], "--interpret")
        self.assertEqual(saved["w"], [1, 8])
        self.assertNotIn("two", saved)
        self.gives([-30], "m.onnx", "--params", "saved", x=X[None])

    def test_parameters_that_pytorch_stores_once_are_trained_apart(self):
        nodes = [
            node("Identity", "w", "bias"),
            node("Mul", "x w", "product"),
            node("Add", "product bias", "sum"),
            node("ReduceSum", "sum", "y", keepdims=0),
        ]
        saved = self.train(nodes, {"w": W}, X[None], "--interpret", producer="pytorch")
        self.assertEqual((saved["w"], saved["bias"]), ([2, 6], [2, 3]))
        self.assertEqual(self.train(nodes, {"w": W}, X[None], "--interpret")["w"], [1, 5])

    def test_gradients_reach_the_weights_that_a_loop_reads(self):
        step = [node("Mul", "h w", "kept"), node("Add", "kept item", "next")]
        body = subgraph(step, "h item", "next next")
        nodes = [
            node("Scan", "start x", "_ all", body=body, num_scan_inputs=1),
            node("ReduceSum", "all", "y", keepdims=0),
        ]
        # y = h + (h * w + x1), where h = start * w + x0
        start, x = np.float32([2, 1]), np.stack([X, X])
        for flags in (["--interpret"], []):
            saved = self.train(nodes, {"w": W, "start": start}, x, *flags)
            self.assertEqual(saved["w"], (W - start - 2 * start * W - X).tolist())
            self.assertEqual(saved["start"], (start - W - W * W).tolist())


if __name__ == "__main__":
    unittest.main()
