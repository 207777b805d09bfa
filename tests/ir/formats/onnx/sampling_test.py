"""Resizing, grids and regions. usage: sampling_test.py PGC

The expected values are ONNX Runtime's, unless a comment says otherwise."""

import unittest

import numpy as np
from harness import Case, Fixed, Open, Row, wave

F = np.float32
LINE = wave(1, 5)
OPEN = Open(LINE, [None, "w"])
IMAGES = wave(2, 1, 3, 4)
GRID = F([[[[-1.3, 0.2], [0.9, 1.1], [3.1, -2.6]]]])
BOXES = F([[0.5, 0, 3, 2], [-3, 1, 1.5, 1.25]])
PER_BOX = [IMAGES, BOXES, np.int64([1, 0])]


def scaled(x, scale):
    return [x, None, Fixed(F([1, scale]))]


def sized(x, size, roi=None):
    return [x, roi, None, Fixed(np.int64([1, size]))]


def placed(mode):
    return {"coordinate_transformation_mode": mode}


class Resizing(Case):
    def test_values(self):
        self.check(
            Row("Resize", scaled(OPEN, 0.5), F([[-5, -2]])),
            Row("Resize", scaled(OPEN, 0.5), F([[2, 5]]), nearest_mode="round_prefer_ceil"),
            Row(
                "Resize",
                sized(OPEN, 3),
                F([[-5, -2, 1]]),
                nearest_mode="ceil",
                **placed("asymmetric"),
            ),
            Row("Resize", scaled(LINE, 0.7), F([[-3.5, -0.57143, 4.71429]]), mode="linear"),
            Row(
                "Resize",
                scaled(LINE, 0.7),
                F([[-1, -2, 3.28571]]),
                mode="linear",
                **placed("half_pixel_symmetric"),
            ),
            Row("Resize", sized(LINE, 1), F([[-5]]), mode="cubic", **placed("pytorch_half_pixel")),
            Row("Resize", sized(OPEN, 2), F([[-1.48, 1.88]]), mode="linear", antialias=1),
            Row(
                "Resize",
                scaled(LINE, 0.6),
                F([[-2.39759, 1.01191, 2.69157]]),
                mode="cubic",
                antialias=1,
            ),
            Row(
                "Resize",
                sized(LINE, 6),
                F([[-5.25839, 0.72519, -0.55613, 0.69386, 4.59542, 0.85235]]),
                mode="cubic",
                cubic_coeff_a=-0.5,
                exclude_outside=1,
            ),
            Row(
                "Resize",
                sized(LINE, 3, F([0, 0.3, 1, 1.2])),
                F([[1.2, 5, 9]]),
                mode="linear",
                extrapolation_value=9.0,
                **placed("tf_crop_and_resize"),
            ),
            Row(
                "Resize",
                [wave(2, 4), None, None, Fixed(np.int64([3, 2]))],
                F([[-5, -2]]),
                keep_aspect_ratio_policy="not_larger",
            ),
        )

    def test_other_opsets(self):
        self.check(
            Row("Resize", [LINE, Fixed(F([1, 0.6]))], F([[-5, -2, 1]]), opset=10),
            Row(
                "Upsample",
                [LINE],
                F([[-5, -0.33333, 0.66667, -2, 2.66667, 3.66667, 1]]),
                opset=7,
                mode="linear",
                scales=[1.0, 1.5],
            ),
            modes=[["--interpret"]],
        )

    def test_refusals(self):
        self.refuses_row("either scales or sizes", Row("Resize", [LINE], 0))
        self.refuses_row("positive scales", Row("Resize", scaled(LINE, -1), 0))
        self.refuses_row("--const", Row("Resize", [LINE, None, F([1, 2])], 0))


class Sampling(Case):
    def test_values(self):
        self.check(
            Row(
                "GridSample",
                [IMAGES[:1], GRID],
                F([[[[0.2665, -5.73959, 5]]]]),
                mode="cubic",
                padding_mode="border",
            ),
            Row(
                "GridSample",
                [IMAGES[:1], GRID],
                F([[[[-0.88911, -4.79139, -2.02101]]]]),
                mode="cubic",
                padding_mode="reflection",
                align_corners=1,
            ),
            Row(
                "AffineGrid",
                [wave(1, 2, 3), Fixed(np.int64([1, 1, 1, 2]))],
                F([[[[0.5, -5.5], [-4.5, -0.5]]]]),
            ),
            Row("RoiAlign", PER_BOX, F([[[[0.4375, 1.79688]]], [[[0, -1.22396]]]]), output_width=2),
            Row(
                "RoiAlign",
                PER_BOX,
                F([[[[3.75, 4.0625]]], [[[0, 0.6875]]]]),
                output_width=2,
                mode="max",
                sampling_ratio=2,
            ),
            Row(
                "MaxRoiPool",
                [IMAGES, F(np.c_[[1, 0], BOXES])],
                F([[[[5, 5], [4, 2]]], [[[0, 4], [0, 4]]]]),
                pooled_shape=[2, 2],
            ),
        )

    def test_other_opsets(self):
        self.check(
            Row(
                "GridSample", [IMAGES[:1], GRID], F([[[[0, -1.225, 0]]]]), opset=16, mode="bilinear"
            ),
            Row(
                "RoiAlign",
                PER_BOX,
                F([[[[0.83594, -0.46875]]], [[[0, -0.75]]]]),
                opset=10,
                output_width=2,
            ),
            modes=[["--interpret"]],
        )

    def test_a_box_needs_its_image(self):
        self.refuses_row("an image", Row("RoiAlign", [IMAGES, BOXES, np.int64([0, 2])], 0))


if __name__ == "__main__":
    unittest.main()
