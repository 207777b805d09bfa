"""Elementwise ops, reductions, products and losses. usage: arithmetic_test.py PGC"""

import unittest

import numpy as np
from harness import Case, Fixed, Open, Row
from numpy import float32 as f32
from numpy import inf, nan
from numpy import int32 as i32
from numpy import int64 as i64

CUBE = np.sin(np.arange(24, dtype="f4")).reshape(2, 3, 4)
EMPTY = np.zeros((2, 0), "f4")


def softmax(x, axes):
    return np.exp(x) / np.exp(x).sum(axes, keepdims=True)


class Arithmetic(Case):
    def test_elements(self):
        x, y = i32([7, -7, 7, -7]), i32([2, 2, -2, -2])
        self.check(
            Row("Div", [x, y], i32([3, -3, -3, 3])),
            Row("Mod", [x, y], i32([1, 1, -1, -1])),
            Row("Mod", [x, y], i32([1, -1, 1, -1]), fmod=1),
            Row("Pow", [i64([3, -1, 2, 0]), i64([39, -3, -1, 64])], i64([3**39, -1, 0, 0])),
            Row("Pow", [i32([9, 10]), f32(0.5)], i32([3, 3])),
            Row("Pow", [f32([-2, 3]), Fixed(f32([[2]]))], f32([[4, 9]])),
            Row("Clip", [f32([-5, 0, 5]), f32(1), f32(-1)], f32([-1, -1, -1])),
            Row("Clip", [i64([-(2**62), 5]), None, Fixed(i64(2))], i64([-(2**62), 2])),
            Row("Clip", [f32([-5, 5])], f32([-1, 5]), opset=7, min=-1.0),
            Row("Relu", [f32([nan, -1])], f32([nan, 0])),
            Row("Shrink", [i32([-4, 1, 4])], i32([-2, 0, 2]), lambd=1.5, bias=1.5),
            Row("IsInf", [f32([inf, -inf, nan])], np.bool_([0, 1, 0]), detect_positive=0),
            Row("Mean", [np.float16([6e4])] * 3, np.float16([6e4])),
        )

    def test_reductions(self):
        ties, hot = i32([[1, 3, 3, 0]]), f32([[-inf, -inf], [inf, 1], [1000, 1000]])
        cube, one = Open(CUBE, ["a", "b", "c"]), Fixed(i64([1]))
        self.check(
            Row("Softmax", [cube], softmax(CUBE, (1, 2)), opset=7),
            Row("Softmax", [cube], softmax(CUBE, 1), axis=1),
            Row("Hardmax", [f32([[[1, 3], [3, 2]]])], f32([[[0, 1], [0, 0]]]), opset=7),
            Row("ReduceSum", [cube], CUBE.sum((0, 2)), opset=7, axes=[2, 0], keepdims=0),
            Row("ReduceL2", [CUBE], abs(CUBE), noop_with_empty_axes=1),
            Row("ReduceL2", [i32([[3, 5]]), one], i32([[5]])),
            Row("ReduceMean", [i32([[-7, 2]]), one], i32([[-2]])),
            Row("ReduceMax", [EMPTY, one], f32([[-inf], [-inf]])),
            Row("ReduceMin", [EMPTY > 0, one], np.bool_([[1], [1]])),
            Row("ReduceLogSumExp", [hot, one], f32([[-inf], [inf], [1000.6931]])),
            Row("ArgMax", [Open(ties, [None, "n"])], i64([[2]]), axis=1, select_last_index=1),
            Row("CumSum", [ties, one], i32([[6, 3, 0, 0]]), exclusive=1, reverse=1),
            Row("LogCumSumExp", [f32([-inf, -900, 0, 0])], f32([-inf, -900, 0, 0.693147]), 29),
        )

    def test_products(self):
        a, b = CUBE[0], CUBE[1]
        singular = f32([[0, 1, 2], [0, 3, 4], [0, 5, 6]])
        matrices = np.stack([singular, np.eye(3, dtype="f4")[[1, 0, 2]], a[:, :3] + np.eye(3)])
        self.check(
            Row("Gemm", [a, b, b[0]], a.T @ b / 2 + 2 * b[0], transA=1, alpha=0.5, beta=2.0),
            Row("Gemm", [a, b, f32(nan)], a @ b.T, transB=1, beta=0.0),
            Row("Gemm", [i32([[3]]), i32([[3]]), i32([3])], i32([[6]]), alpha=0.5, beta=0.5),
            Row("MatMul", [a[:, 0], CUBE], a[:, 0] @ CUBE),
            Row("MatMul", [EMPTY, EMPTY.T], np.zeros((2, 2), "f4")),
            Row("Det", [Open(f32(matrices), ["n", None, None])], f32(np.linalg.det(matrices))),
        )

    def test_losses(self):
        x, weights = f32([[1, 2], [3, 4], [5, 6]]), f32([1, 3])
        nll = "NegativeLogLikelihoodLoss"
        self.check(
            Row(nll, [x, i64([0, -1, 1]), weights], f32(-19 / 4), ignore_index=-1),
            Row(nll, [x, i32([1, 1, 1])], f32(nan), ignore_index=1),
            Row("SoftmaxCrossEntropyLoss", [x, i64([1, 0, 1]), weights], f32(0.3132617 + 1 / 7)),
        )
        self.refuses_row("expected a class", Row(nll, [x, i64([0, -100, 1])], x))

    def test_a_sure_class_keeps_its_small_loss(self):
        x = np.float64([[0, -40]])
        self.check(
            Row("LogSoftmax", [x], np.float64([[-np.exp(-40), -40]]), tolerance=1e-25),
            Row("SoftmaxCrossEntropyLoss", [x, i64([0])], np.exp(-40), tolerance=1e-25),
        )

    def test_refusals(self):
        self.refuses_row("element type uint32", Row("Cast", [CUBE], CUBE, to=12))
        self.refuses_row("its to is missing", Row("Cast", [CUBE], CUBE))
        self.refuses_row("--const", Row("ReduceSum", [CUBE, i64([1])], CUBE))
        self.refuses_row("expected square matrices", Row("Det", [CUBE], CUBE))


if __name__ == "__main__":
    unittest.main()
