"""RNN, GRU and LSTM. usage: recurrent_test.py PGC

The expected values are ONNX Runtime's, unless a comment says otherwise."""

import unittest

import numpy as np
from harness import Case, Fixed, Open, Row, combine, wave

F = np.float32
X = wave(2, 2, 3) / 4
OPEN = Open(X, ["t", "n", None])
STATE = wave(1, 2, 2) / 8


def weights(gates, ways=1, width=2):
    rows = gates * width
    return [Fixed(wave(ways, *shape) / 8) for shape in [(rows, 3), (rows, width), (2 * rows,)]]


class Recurrent(Case):
    def test_values(self):
        self.check(
            Row(
                "RNN",
                [X, *weights(1, 2, 1), np.int32([1, 2])],
                (
                    F(
                        [
                            [[[0.57586], [-0.71933]], [[-0.07812], [1.78906]]],
                            [[[0], [-0.14318]], [[0], [1.28125]]],
                        ]
                    ),
                    F([[[0.57586], [-0.14318]], [[-0.07812], [1.78906]]]),
                ),
                hidden_size=1,
                direction="bidirectional",
                activations=["Tanh", "LeakyRelu"],
                activation_alpha=[0.5],
            ),
            Row(
                "GRU",
                [X, *weights(3), np.int32([2, 0]), STATE],
                (
                    F([[[[-0.61065, -0.33175], [0, 0]]], [[[-0.43741, -0.44511], [0, 0]]]]),
                    F([[[-0.43741, -0.44511], [0, 0]]]),
                ),
                hidden_size=2,
            ),
            Row(
                "GRU",
                [OPEN, *weights(3), None, STATE],
                (
                    F(
                        [
                            [[[-0.40266, -0.44772], [-0.1179, 0.1624]]],
                            [[[-0.35815, 0.05549], [-0.26631, 0.36542]]],
                        ]
                    ),
                    F([[[-0.40266, -0.44772], [-0.1179, 0.1624]]]),
                ),
                hidden_size=2,
                linear_before_reset=1,
                direction="reverse",
            ),
            Row(
                "LSTM",
                [OPEN, *weights(4), None, STATE, -STATE, wave(1, 6) / 4],
                (
                    F(
                        [
                            [[[0.17885, -0.12957], [0.17473, -0.24912]]],
                            [[[0.25081, -0.14094], [0.19188, -0.1336]]],
                        ]
                    ),
                    F([[[0.25081, -0.14094], [0.19188, -0.1336]]]),
                    F([[[0.4307, -0.23042], [0.31862, -0.21803]]]),
                ),
                hidden_size=2,
                clip=0.5,
            ),
            Row(
                "LSTM",
                [X, *weights(4)],
                F(
                    [
                        [[[0.08881, -0.03606], [0.06411, -0.21001]]],
                        [[[0.21986, -0.12938], [0.14045, -0.112]]],
                    ]
                ),
                hidden_size=2,
                input_forget=1,
            ),
        )

    def test_the_batch_may_come_first(self):
        program, feeds = combine([Row("GRU", [X, *weights(3), None, STATE], (0, 0))])
        y, last = self.results(program, "--interpret", **feeds)
        operands = [X.swapaxes(0, 1).copy(), *weights(3), None, STATE.swapaxes(0, 1).copy()]
        turned = (y.transpose(2, 0, 1, 3), last.swapaxes(0, 1))
        self.check(Row("GRU", operands, turned, layout=1), modes=[["--interpret"]])

    def test_refusals(self):
        self.refuses_row("its R on axis 1", Row("LSTM", [X, *weights(3)], 0))
        self.refuses_row("a length", Row("GRU", [X, *weights(3), np.int32([1, 3])], 0))
        self.refuses_row("Swish", Row("RNN", [X, *weights(1)], 0, activations=["Swish"]))


if __name__ == "__main__":
    unittest.main()
