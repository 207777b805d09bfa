"""Indices, sorting and attention. usage: index_test.py PGC"""

import unittest

import numpy as np
from harness import Case, Fixed, Open, Row

X = np.arange(6, dtype=np.float32).reshape(2, 3)
ANY = Open(X, ["n", "m"])
INTERPRETED = [["--interpret"]]


class Indices(Case):
    def test_reading(self):
        self.check(
            Row("Gather", [ANY, Fixed(np.int64(-1))], X[:, 2], axis=1),
            Row("Gather", [ANY, np.int32([[-2, 1]])], X[None]),
            Row("Gather", [X, np.int64([])], X[:0]),
            Row("GatherElements", [ANY, np.int64([[-1, 0]])], np.float32([[3, 1]])),
            Row("GatherND", [ANY, np.int64([[-1], [1]])], np.float32([2, 4]), batch_dims=1),
            Row("ReverseSequence", [X, np.int64([2, 0, 1])], np.float32([[3, 1, 2], [0, 4, 5]])),
        )

    def test_writing(self):
        twice = [np.int32([1, -2]), np.int64([[-1], [1]]), np.int32([-3, 4])]
        cache = [X, np.float32([[7, 8], [9, 9]]), np.int64([2, 0])]
        self.check(
            Row("Scatter", [X[0], np.int64([2]), np.float32([9])], np.float32([0, 1, 9]), opset=9),
            Row("ScatterND", twice, np.int32([1, 24]), opset=29, reduction="mul"),
            Row("ScatterND", twice, np.int32([1, -1]), opset=29, reduction="mean"),
            Row(
                "TensorScatter",
                cache,
                np.float32([[8, 1, 7], [9, 9, 5]]),
                opset=29,
                axis=1,
                mode="circular",
            ),
            modes=INTERPRETED,
        )

    def test_an_index_out_of_range_fails(self):
        one = np.float32([1])
        for row in [
            Row("Gather", [X, np.int64([-3])], X),
            Row("GatherElements", [X, np.int64([[2]])], X),
            Row("GatherND", [X, np.int64([[0, 3]])], X),
            Row("ScatterND", [X, np.int64([[0, 3]]), one], X),
            Row("ScatterElements", [X[0], np.int64([-4]), one], X),
            Row("TensorScatter", [X, X, np.int64([0, 1])], X, opset=24, axis=1),
            Row("ReverseSequence", [X, np.int64([3, 0, 0])], X),
            Row("Compress", [X, np.array([True] * 3)], X, axis=0),
        ]:
            with self.subTest(row.op):
                self.refuses_row("expected an index into", row)


class Sorting(Case):
    def test_selections(self):
        ties = np.float32([2, 5, 2, 1])
        distinct = (ties[[0, 1, 3]], *map(np.int64, [[0, 1, 3], [0, 1, 0, 2], [2, 1, 1]]))
        self.check(
            Row("TopK", [ties], (np.float32([5, 2]), np.int64([1, 0])), opset=9, k=2),
            Row("TopK", [ties, np.int64([0])], (ties[:0], np.int64([]))),
            Row("Unique", [ties], distinct, sorted=0),
            Row("NonZero", [X * 0], np.zeros((2, 0), np.int64)),
            Row("Compress", [ANY, np.array([False, True])], X[:, 1:2], axis=-1),
            modes=INTERPRETED,
        )

    def test_suppression(self):
        """The second box is the first one flipped, and those without area overlap nothing."""
        boxes = np.float32([[[0, 0, 2, 2], [2, 2, 0, 0], [1, 1, 1, 1], [1, 1, 1, 1]]])
        scores = np.float32([[[4, 3, 2, 1], [0, 9, 0, 0]]])
        limits = [np.int64([2**63 - 1]), np.float32([0.5]), np.float32([0])]
        kept = np.int64([[0, 0, 0], [0, 0, 2], [0, 0, 3], [0, 1, 1]])
        self.check(
            Row("NonMaxSuppression", [boxes, scores, *limits], kept),
            Row("NonMaxSuppression", [boxes, scores, Fixed(np.int64(1))], kept[[0, 3]]),
            Row("NonMaxSuppression", [boxes, scores], kept[:0]),
        )


class Attention(Case):
    def test_masks(self):
        """Equal scores make each output the mean of the values that its query sees."""

        def heads(*items):
            return np.float32(items).reshape(1, 1, -1, 1)

        def tokens(*items):
            return Open(heads(*items), [None, None, "length", None])

        operands = [tokens(0, 0), tokens(0, 0), tokens(2, 6)]
        past = [None, heads(0), heads(4)]
        self.check(
            Row("Attention", operands, heads(2, 4), opset=25, is_causal=1),
            Row("Attention", operands + past, heads(3, 4), opset=25, is_causal=1),
            Row("Attention", operands, heads(4, 6), opset=25, left_window_size=0),
            Row("Attention", [*operands, np.array([[False], [True]])], heads(0, 2), opset=25),
            modes=INTERPRETED,
        )

    def test_linear_attention(self):
        def tokens(*items):
            return Open(np.float32(items).reshape(1, -1, 1), [None, "length", None])

        operands = [tokens(1, 2), tokens(1, 1), tokens(4, 6), None, None, tokens(0.5, 0.5)]
        expected = (tokens(2, 8).array, np.float32([[[[4]]]]))
        heads = {"q_num_heads": 1, "kv_num_heads": 1}
        self.check(
            Row("LinearAttention", operands, expected, 27, update_rule="delta", **heads),
            modes=INTERPRETED,
        )


if __name__ == "__main__":
    unittest.main()
