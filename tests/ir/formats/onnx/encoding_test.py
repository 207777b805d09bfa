"""Quantisation, bits, signals, n-grams and trees. usage: encoding_test.py PGC"""

import unittest

import numpy as np
from harness import Case, Fixed, Open, Row
from numpy import float32 as f32
from numpy import int8 as i8
from numpy import int64 as i64
from numpy import uint8 as u8
from wire import field
from writer import graph, model, node, port

WAVE = np.sin(np.arange(2400.0) ** 1.5)
ML_OPSET = field(8, field(1, "ai.onnx.ml") + field(2, 5))


def parts(z):
    return np.stack([z.real, z.imag], -1)


def size(number):
    return Fixed(i64(number))


class Encodings(Case):
    def test_quantisation(self):
        x, ones = f32([0.5, 1.5, 2.5, -300, np.inf]), np.ones((2, 2), "u1")
        self.check(
            Row("QuantizeLinear", [x, f32(1), i8(1)], i8([1, 3, 3, -128, 127])),
            Row(
                "QuantizeLinear", [x, f32([0.5, 0.25])], u8([1, 3, 5, 0, 255]), axis=0, block_size=3
            ),
            Row("DequantizeLinear", [ones, f32([2, 3]), u8([0, 255])], f32([[2, -762]] * 2)),
            Row("DynamicQuantizeLinear", [f32([0, 0])], (u8([0, 0]), f32(1), u8(0))),
            Row("MatMulInteger", [ones, ones, u8([0, 3])], np.int32([[2, 2], [-4, -4]])),
        )
        self.refuses_row("number of scales", Row("DequantizeLinear", [ones, f32([1, 2, 3])], x))

    def test_bits(self):
        x, by, nan = i8([-128, -5, -5, 5, 5, 1]), i8([7, 1, 8, -1, 2, 7]), np.int32([0x7FA00001, 1])
        codes = u8([[1, 2, 3], [31, 0, 16]])
        self.check(
            Row("BitShift", [x, by], i8([-1, -3, -1, 0, 1, 0]), 29, direction="RIGHT"),
            Row("BitShift", [x, by], i8([0, -10, 0, 0, 20, -128]), 29, direction="LEFT"),
            Row("BitShift", [u8([255, 255]), u8([7, 8])], u8([1, 0]), 29, direction="RIGHT"),
            Row("BitCast", [nan.view("f4")], nan, 29, to=6),
            Row("Pack", [codes], u8([[65, 12], [31, 64]]), 29, bits=5),
            Row("Unpack", [u8([[65, 31], [12, 64]]), size(3)], codes.T, 29, bits=5, axis=0),
        )
        self.refuses_row("below the radix", Row("Pack", [codes], x, 29, bits=4))
        self.refuses_row("as wide as", Row("BitCast", [x], x, 29, to=1))

    def test_blocks_of_weights(self):
        half, nibbles = np.float16([0.5, 3]).view("u1"), u8([0x21] * 16)
        levels, signed = np.repeat(f32([1, 2]), 16), np.arange(-16, 16, dtype="i1")
        fifths = 16 * f32(np.arange(32) == 9)

        def block(name, fields, expected):
            operand = np.concatenate(fields)
            return Row("DequantizePacked", [operand], expected, 29, format=name, shape=[32])

        self.check(
            block("gguf:q4_1", [half, nibbles], levels / 2 + 3),
            block("gguf:q5_0", [half[:2], u8([0, 2, 0, 0]), nibbles], (levels + fifths - 16) / 2),
            block("gguf:q8_0", [half[:2], signed.view("u1")], f32(signed) / 2),
            block("gguf:q8_1", [half, signed.view("u1")], f32(signed) / 2),
        )

    def test_signals(self):
        long, short = WAVE.reshape(1, 1200, 2), WAVE[:30].reshape(3, 5, 2)
        z = short @ [1, 1j]
        frames = np.stack([WAVE[start : start + 8] for start in (0, 3, 6)]) * np.hanning(8)
        signal = Open(WAVE[None, :15, None], [None, "n", None])
        self.check(
            Row("DFT", [long], parts(np.fft.fft(long @ [1, 1j])), tolerance=1e-10),
            Row("DFT", [Open(short, ["n", "m", None])], parts(np.fft.ifft(z)), inverse=1),
            Row("DFT", [short, size(7), size(0)], parts(np.fft.fft(z, 7, 0))),
            Row("DFT", [short, size(7)], np.fft.irfft(z, 7)[..., None], inverse=1, onesided=1),
            Row("DFT", [short], np.fft.irfft(z)[..., None], inverse=1, onesided=1),
            Row("STFT", [signal, size(3), np.hanning(8)], parts(np.fft.rfft(frames))[None]),
        )

    def test_weights_belong_to_the_grams_and_not_to_their_places(self):
        pool = {"ngram_counts": [0, 1], "pool_int64s": [7, 7, 0], "ngram_indexes": [2, 0]}
        sizes = {"min_gram_length": 1, "max_gram_length": 2, "max_skip_count": 1}
        attrs = pool | sizes | {"mode": "TFIDF", "weights": [10.0, 100.0]}
        self.check(Row("TfIdfVectorizer", [i64([7, 7, 0, 7])], f32([200, 0, 30]), **attrs))

    def test_trees(self):
        def trees(**changed):
            attrs = {
                "tree_roots": [0, 1],
                "nodes_featureids": [0, 1],
                "nodes_modes": u8([0, 6]),
                "nodes_splits": f32([1, 0]),
                "membership_values": f32([4, 5, np.nan]),
                "nodes_missing_value_tracks_true": [1, 0],
                "nodes_trueleafs": [1, 1],
                "nodes_truenodeids": [0, 1],
                "nodes_falseleafs": [0, 1],
                "nodes_falsenodeids": [1, 2],
                "leaf_weights": f32([1, 10, -100]),
                "leaf_targetids": [0, 0, 1],
                "n_targets": 2,
            }
            nodes = [node("ai.onnx.ml:TreeEnsemble", "x", "y", **attrs | changed)]
            return model(graph(nodes, [port("x", ["n", 2])], "y"), domains=()) + ML_OPSET

        x = f32([[1, 4], [2, 5], [np.nan, 0]])
        self.gives([[[11, 0], [20, 0], [1, -100]]], trees(), x=x)
        self.gives([[[10, 0], [10, 0], [1, -100]]], trees(aggregate_function=3), x=x)
        self.refuses("at most 128 levels", trees(nodes_falsenodeids=[0, 2]), x=x)
        self.refuses("lead out of the trees", trees(nodes_falsenodeids=[2, 2]), x=x)


if __name__ == "__main__":
    unittest.main()
