"""Convolutions and pools. usage: sliding_test.py PGC

The expected values are ONNX Runtime's, unless a comment says otherwise."""

import unittest

import numpy as np
from harness import Case, Fixed, Open, Row, wave

F = np.float32
LINE = wave(1, 1, 6)
OPEN = Open(LINE, [None, None, "w"])
PLANES = wave(1, 2, 2, 3)
TAPS = Fixed(F([[[1, 2, 4]]]))
BYTES = np.uint8(LINE + 200)
PAIR = Fixed(np.uint8([[[1, 9]], [[250, 3]]]))
SCALED = [BYTES, F(0.5), np.uint8(200), PAIR, F([0.25, 0.5]), np.uint8([2, 2]), F(2), np.uint8(100)]
HALVING = {"kernel_shape": [2], "strides": [2]}
CEILING = {"kernel_shape": [3], "strides": [2], "ceil_mode": 1}


class Convolutions(Case):
    def test_values(self):
        self.check(
            Row(
                "Conv", [OPEN, TAPS, F([10])], F([[[1, 22, 5]]]), strides=[2], auto_pad="SAME_UPPER"
            ),
            Row("Conv", [OPEN, TAPS], F([[[-2, 18, -5]]]), strides=[2], auto_pad="SAME_LOWER"),
            Row("Conv", [LINE, TAPS], F([[[24, -5, 0]]]), dilations=[2], pads=[1, 0]),
            Row(
                "ConvTranspose",
                [OPEN, TAPS],
                F([[[-5, -10, -18, 4, 6, -4, -3, 10, 21, 2, 1, -6]]]),
                strides=[2],
                auto_pad="SAME_UPPER",
            ),
            Row(
                "ConvTranspose",
                [LINE, TAPS],
                F([[[-10, -18, 4, 6, -4, -3, 10, 21, 2, 1, -6, -12]]]),
                strides=[2],
                output_shape=[12],
            ),
            Row(
                "ConvTranspose",
                [LINE, TAPS, F([1])],
                F([[[-4, -9, -17, 5, 7, -3, -2, 11, 22, 3, 2, -5, -11, 1]]]),
                strides=[2],
                output_shape=[14],
            ),
            Row(
                "ConvTranspose",
                [LINE, TAPS],
                F([[[-18, 4, 6, -4, -3, 10, 21, 2, 1, -6]]]),
                strides=[2],
                pads=[2, 2],
                output_padding=[1],
            ),
            Row(
                "ConvInteger",
                [BYTES, PAIR, np.uint8(199), np.uint8(2)],
                np.int32([[[-28, 25, -10, 43, 8, -16], [-4, -989, 743, -242, 1490, 494]]]),
                pads=[1, 0],
            ),
            Row(
                "QLinearConv",
                [*SCALED, np.int32([4, -4])],
                np.uint8([[[101, 99, 103, 100, 99], [0, 161, 38, 255, 130]]]),
            ),
            Row(
                "DeformConv",
                [PLANES, wave(1, 2, 2, 2), wave(1, 16, 1, 2) / 8, F([1]), wave(1, 8, 1, 2)],
                F([[[[-37.78125, -27.25]]]]),
                offset_group=2,
            ),
            Row(
                "Col2Im",
                [wave(1, 4, 2), Fixed(np.int64([2, 3])), Fixed(np.int64([2, 2]))],
                F([[[[-5, 0, 5], [1, 1, 0]]]]),
            ),
        )

    def test_refusals(self):
        self.refuses_row("kernel_shape", Row("Conv", [LINE, TAPS], 0, kernel_shape=[2]))
        self.refuses_row("its strides", Row("Conv", [LINE, TAPS], 0, strides=[0]))
        self.refuses_row("each output channel", Row("Conv", [LINE, TAPS, F([1, 2])], 0))


class Pools(Case):
    def test_values(self):
        self.check(
            Row("MaxPool", [OPEN], (F([[[2, 5, 1]]]), np.int64([[[1, 3, 4]]])), **CEILING),
            # The window that would start in the padding is left out.
            Row("MaxPool", [OPEN], F([[[2, 5, 1]]]), pads=[0, 1], ceil_mode=1, **HALVING),
            Row(
                "MaxPool",
                [PLANES],
                (F([[[[5, 2]], [[4, 0]]]]), np.int64([[[[1, 2]], [[6, 8]]]])),
                kernel_shape=[2, 2],
                storage_order=1,
            ),
            Row(
                "MaxPool",
                [F([[[-1, -1, -1]]])],
                (F([[[-1, -1, -1, -1]]]), np.int64([[[0, 0, 1, 2]]])),
                kernel_shape=[2],
                pads=[1, 1],
            ),
            # What overhangs the padding does not count.
            Row(
                "AveragePool",
                [OPEN],
                F([[[-1.66667, -1.66667, 1.33333, -1]]]),
                count_include_pad=1,
                pads=[2, 0],
                **CEILING,
            ),
            Row(
                "AveragePool",
                [LINE],
                F([[[-3.5, -2, -0.5]]]),
                pads=[2, 0],
                dilations=[2],
                **CEILING,
            ),
            Row("LpPool", [LINE], F([[[5.20483, 5.11723, 3.03659]]]), p=3, **CEILING),
            Row("GlobalLpPool", [PLANES], F([[[[18]], [[17]]]]), p=1),
            Row("MaxUnpool", [F([[[5, 6]]]), np.int64([[[1, 2]]])], F([[[0, 5, 6, 0]]]), **HALVING),
        )

    def test_refusals(self):
        disputed = Row("AveragePool", [LINE], 0, count_include_pad=1, dilations=[2], **CEILING)
        self.refuses_row("count_include_pad", disputed)
        sparse = Row("MaxPool", [LINE], 0, kernel_shape=[1], strides=[3], auto_pad="SAME_UPPER")
        self.refuses_row("would crop", sparse)
        self.refuses_row("its window size", Row("MaxPool", [PLANES], 0, **HALVING))


if __name__ == "__main__":
    unittest.main()
