"""The normalisations. usage: normalize_test.py PGC

The expected values are ONNX Runtime's, unless a comment says otherwise."""

import json
import unittest

import numpy as np
from harness import Case, Open, Row, wave
from writer import graph, model, node, port

F = np.float32
X = wave(2, 4, 1)
PAIRS = wave(1, 2, 2)
WEIGHTS = [F([1, 2, 3, 4]), F([0, 1, 0, -1]), F([1, 0, 2, 0]), F([1, 4, 9, 2])]


class Normalisations(Case):
    def test_values(self):
        self.check(
            Row(
                "BatchNormalization",
                [Open(X, ["n", None, None]), *WEIGHTS],
                F([[[-5.99997], [3], [-4], [13.1421]], [[0], [-2], [2], [-1]]]),
            ),
            Row(
                "BatchNormalization",
                [X, *WEIGHTS],
                (
                    F([[[-1], [3], [-3], [3]], [[1], [-1], [3], [-5]]]),
                    F([0.25, -0.125, 1.75, 0.625]),
                    F([3, 4.5625, 9, 3.0625]),
                ),
                training_mode=1,
                momentum=0.75,
            ),
            Row(
                "GroupNormalization",
                [X, *WEIGHTS[:2]],
                F([[[-1], [3], [-3], [3]], [[1], [-1], [3], [-5]]]),
                num_groups=2,
            ),
            Row(
                "LayerNormalization",
                [PAIRS, F([1, 2])],
                (F([[[-1.31306, 1.05045], [-0.52523, 2.62613]]]), F([[[0]]]), F([[[0.26261]]])),
                axis=1,
            ),
            Row(
                "LayerNormalization",
                [PAIRS, F([[1, 2], [3, 4]]), F([[5, 6], [7, 8]])],
                F([[[4, 8], [4, 12]]]),
            ),
            Row(
                "MeanVarianceNormalization",
                [PAIRS],
                F([[[-1.31306, 0.52523], [-0.52523, 1.31306]]]),
                axes=[1, 2],
            ),
            # By the specification's formulas.
            Row("LpNormalization", [F([[0, 0], [3e30, -4e30]])], F([[0, 0], [0.6, -0.8]])),
            Row("LRN", [F([[1, 2, 3]])], F([[1 / 6, 2 / 14, 3 / 10]]), size=2, alpha=2.0, beta=1.0),
        )

    def test_other_opsets(self):
        self.check(
            Row(
                "BatchNormalization",
                [PAIRS, *(w.reshape(2, 2) for w in WEIGHTS)],
                F([[[-5.99997, 3], [-4, 13.1421]]]),
                opset=7,
                spatial=0,
            ),
            Row(
                "InstanceNormalization",
                [PAIRS, F([1, 2]), F([3, 4])],
                F([[[2.03848, 3.96152], [2.07695, 5.92305]]]),
                opset=7,
                epsilon=1.0,
            ),
            Row(
                "GroupNormalization",
                [X, F([1, 2]), F([3, 4])],
                F([[[2], [4], [2], [6]], [[4], [2], [6], [2]]]),
                opset=18,
                num_groups=2,
            ),
            Row(
                "RMSNormalization",
                [PAIRS, F([1, 2])],
                F([[[-1.31306, 1.05045], [-0.52523, 2.62613]]]),
                opset=23,
            ),
            modes=[["--interpret"]],
        )

    def test_a_batch_norm_in_training_mode_records_its_statistics(self):
        weights = dict(zip(["scale", "bias", "mean", "var"], WEIGHTS, strict=True))
        layer = node("BatchNormalization", "x scale bias mean var", "y m v", training_mode=1)
        (self.folder / "m.onnx").write_bytes(
            model(graph([layer], [port("x", X.shape)], "y", weights))
        )
        np.save(self.folder / "x", X)
        flags = ["--loss=mse", "--optimizer=sgd", "--input=x=x.npy", "--label=x.npy"]
        done = self.pgc(
            "train",
            "m.onnx",
            *flags,
            "--batch=2",
            "--epochs=1",
            "--interpret",
            "--save=state.safetensors",
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        state = read_floats(self.folder / "state.safetensors")
        self.same(state["mean"], 0.9 * weights["mean"] + 0.1 * X.mean((0, 2)))
        self.same(state["var"], 0.9 * weights["var"] + 0.1 * X.var((0, 2), ddof=1))


def read_floats(path):
    size = int.from_bytes(path.read_bytes()[:8], "little")
    header, data = json.loads(path.read_bytes()[8:][:size]), path.read_bytes()[8 + size :]
    return {
        name: np.frombuffer(data[slice(*entry["data_offsets"])], F)
        for name, entry in header.items()
        if entry.get("dtype") == "F32"
    }


if __name__ == "__main__":
    unittest.main()
