"""Shapes, slices, padding and the folding of sizes. usage: shape_test.py PGC"""

import unittest

import numpy as np
from harness import Case, Fixed, Open, Row
from writer import graph, model, node, port

X = np.arange(12, dtype=np.float32).reshape(3, 4)
V = np.float32([1, 2, 3])
ANY = Open(X, ["n", "m"])
INTERPRETED = [["--interpret"]]
LAST, FIRST = 2**63 - 1, -(2**63)


def ints(*items):
    return Fixed(np.int64(items))


def numbers(dtype, *items):
    return [np.array(item, dtype) for item in items]


def slices(start, end, step, expected):
    """With fixed sizes, with open ones, and with bounds that only the run knows."""
    rest = [ints(-1), ints(step)]
    return [
        Row("Slice", [X, ints(start), ints(end), *rest], expected),
        Row("Slice", [ANY, ints(start), ints(end), *rest], expected),
        Row("Slice", [X, np.int64([start]), np.int64([end]), *rest], expected),
    ]


class Shapes(Case):
    def test_reshaping(self):
        empty = np.zeros((0, 4), np.float32)
        self.check(
            Row("Reshape", [ANY, ints(0, -1, 2)], X.reshape(3, 2, 2)),
            Row("Reshape", [X, np.int64([0, -1, 2])], X.reshape(3, 2, 2)),
            Row("Reshape", [empty, ints(0, 2, 2)], empty.reshape(0, 2, 2)),
            Row("Reshape", [empty, ints(4, 0)], empty.T, allowzero=1),
            Row("Flatten", [X], X.reshape(12, 1), axis=2),
            Row("Flatten", [X], X, axis=-1),
            Row("Unsqueeze", [X], X[None, :, :, None], opset=11, axes=[-1, 0]),
            Row("Squeeze", [X[None, :, None]], X, opset=11),
            Row("Expand", [ANY, ints(2, 1, 1)], np.stack([X, X])),
            Row("Expand", [X[:, :1], np.int64([1, 2])], X[:, [0, 0]]),
            Row("Split", [ANY], (X[:, :1], X[:, 1:]), opset=11, axis=1, split=[1, 3]),
            Row("Split", [ANY], (X[:2], X[2:]), num_outputs=2),
            Row("Tile", [ANY, np.int64([2, 0])], np.tile(X, (2, 0))),
            Row("Shape", [ANY], np.int64([4]), start=-1, end=9),
            modes=INTERPRETED,
        )

    def test_slices(self):
        self.check(
            *slices(1, LAST, 2, X[:, 1::2]),
            *slices(-1, LAST, 1, X[:, 3:]),
            *slices(LAST, FIRST, -1, X[:, ::-1]),
            *slices(-2, -1, -1, X[:, :0]),
            *slices(-9, FIRST, -1, X[:, :1]),  # where NumPy takes nothing
            *slices(1, 9, LAST, X[:, 1:2]),
            Row("Slice", [ANY], X[:2, 1:], opset=9, starts=[FIRST, 1], ends=[-1, LAST]),
            modes=INTERPRETED,
        )

    def test_padding(self):
        self.check(
            Row("Pad", [V], np.float32([2, 3, 7]), opset=9, pads=[-1, 1], value=7.0),
            Row("Pad", [V, np.int64([1, -1])], np.float32([0, 1, 2])),
            Row("Pad", [V, ints(5, 3)], np.pad(V, (5, 3), "reflect"), mode="reflect"),
            Row("Pad", [V, ints(-1, 1)], np.float32([2, 3, 2]), mode="wrap"),
            Row("Pad", [ANY, ints(1, 0), None, ints(-1)], X[:, [0, 0, 1, 2, 3]], mode="edge"),
            Row("CenterCropPad", [ANY, ints(4, 1)], np.float32([[1], [5], [9], [0]])),
        )

    def test_creation(self):
        values = Fixed(np.float32([5, 7]))
        hot = [np.int64([-1, 2]), ints(2), values]
        self.check(
            Row("Range", numbers(np.int32, 10, 3, -3), np.int32([10, 7, 4])),
            Row("Range", numbers(np.int64, 3, 1, 1), np.int64([])),
            Row("Range", numbers(np.float32, 1, 2.2, 0.5), np.float32([1, 1.5, 2])),
            Row("ConstantOfShape", [np.int64([2])], np.int64([LAST] * 2), value=np.int64([LAST])),
            Row("ConstantOfShape", [ints()], np.float32(0)),
            Row("OneHot", hot, np.float32([[5, 7], [5, 5]])),
            Row("OneHot", hot, np.float32([[5, 5], [5, 5]]), opset=9),
            Row("Trilu", [X, np.int64(LAST)], X, upper=0),
            modes=INTERPRETED,
        )

    def test_refusals(self):
        for words, row in [
            ("at most one size of -1", Row("Reshape", [X, ints(-1, -1)], X)),
            ("number of elements", Row("Reshape", [X, np.int64([5, -1])], X)),
            ("the sum of the parts", Row("Split", [X, ints(1, 1)], (X, X))),
            ("its step is 0", Row("Slice", [X, ints(0), ints(1), ints(0), ints(0)], X)),
            ("expected 4 pads", Row("Pad", [X, ints(1, 1)], X)),
            ("axis 0 is repeated", Row("Unsqueeze", [X, ints(0, -4)], X)),
            ("a delta other than 0", Row("Range", numbers(np.int64, 0, 1, 0), X)),
            ("--shape", Row("Squeeze", [Open(X[:1], ["n", None])], X)),
        ]:
            with self.subTest(words):
                self.refuses_row(words, row)


class Folding(Case):
    def folds_to(self, shape, *nodes):
        """The nodes compute `size` from the sizes n and m of the input."""
        nodes = [
            node("Shape", "x", "n", end=1),
            node("Shape", "x", "m", start=1),
            *nodes,
            node("ConstantOfShape", "size", "y"),
        ]
        weights = {"one": np.int64([1]), "two": np.int64([2]), "any": np.int64([-1])}
        main = graph(nodes, [port("x", ["n", "m"])], "y", weights)
        (self.folder / "m.onnx").write_bytes(model(main))
        done = self.pgc("opt", "m.onnx", "--passes=")
        self.assertIn(f"f32[{shape}]", done.stdout, done.stderr)
        self.assertNotIn("bind_size", done.stdout)

    def test_divisions(self):
        self.folds_to("m", node("Mul", "n m", "all"), node("Div", "all n", "size"))
        self.folds_to(
            "(n + 1)/2",
            node("Sub", "n one", "last"),
            node("Div", "last two", "half"),
            node("Add", "half one", "size"),
        )
        self.folds_to(
            "m",
            node("Mod", "any two", "axis"),
            node("Shape", "x", "both"),
            node("Gather", "both axis", "size"),
        )

    def test_the_sizes_of_an_expansion(self):
        self.folds_to(
            "n,1",
            node("Concat", "n any", "given", axis=0),
            node("Equal", "given any", "is_kept"),
            node("Where", "is_kept one given", "size"),
        )

    def test_the_last_row_broadcasts(self):
        nodes = [node("Slice", "x any end", "last"), node("Add", "x last", "y")]
        weights = {"any": np.int64([-1]), "end": np.int64([LAST])}
        program = model(graph(nodes, [port("x", ["n", 4])], "y", weights))
        self.gives([(X + X[-1]).tolist()], program, x=X)


if __name__ == "__main__":
    unittest.main()
