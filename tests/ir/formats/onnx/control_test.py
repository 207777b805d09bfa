"""If, Loop and Scan. usage: control_test.py PGC"""

import unittest

import numpy as np
from harness import Case, Open, Row
from writer import graph, model, node, port, subgraph

X = np.arange(6, dtype="float32").reshape(3, 2)
ONE, YES, NO = np.float32([1, 1]), np.bool_(True), np.bool_(False)
# Each round adds an item to the total, and stacks that.
RUNNING_SUM = subgraph([node("Add", "total item", "next")], "total item", "next next")
DOUBLING = subgraph([node("Add", "v v", "next")], "i c v", "c next i v")


def arm(op, inputs, **weights):
    return subgraph([node(op, inputs, "r")], "", "r", weights)


class Branches(Case):
    def test_arms_read_values_and_weights_from_around_them(self):
        inner = node("If", "d", "r", then_branch=arm("Mul", "x w"), else_branch=arm("Neg", "x"))
        outer = node(
            "If",
            "c",
            "y",
            then_branch=subgraph([inner], "", "r"),
            else_branch=subgraph([node("Concat", "x w", "r", axis=0)], "", "r", {"w": ONE}),
        )
        ports = [port("x", [2]), port("c", [], "bool"), port("d", [1], "bool")]
        program = model(graph([outer], ports, "y", {"w": np.float32([2, 3])}))
        for c, d, y in [(YES, YES, [2, 3]), (YES, NO, [-1, -1]), (NO, YES, [1, 1, 1, 1])]:
            self.gives([y], program, x=ONE, c=c, d=d.reshape(1))
        self.same(self.results(program, x=ONE, c=YES, d=YES.reshape(1))[0], np.float32([2, 3]))

    def test_a_condition_on_shapes_chooses_before_the_arms_are_typed(self):
        squeeze = arm("Squeeze", "x axes", axes=np.int64([0]))
        nodes = [
            node("Shape", "x", "shape", end=1),
            node("Cast", "shape", "size", to=1),
            node("Constant", "", "limit", value_float=1.5),
            node("Less", "size limit", "c"),
            node("If", "c", "y", then_branch=squeeze, else_branch=arm("Identity", "x")),
        ]
        program = model(graph(nodes, [port("x", ["n", 2])], "y"))
        self.gives([X.tolist()], program, "--shape", "x=3x2", x=X)
        self.gives([[0, 1]], program, "--shape", "x=1x2", x=X[:1])
        done = self.pgc("inspect", "m.onnx")
        self.assertIn("f32[2] and f32[n,2]", done.stderr)

    def test_a_squeeze_of_an_open_size_requires_it_to_be_one(self):
        squeeze = arm("Squeeze", "x axes", axes=np.int64([0]))
        nodes = [
            node("Shape", "x", "size", end=1),
            node("Equal", "size one", "c"),
            node("If", "c", "y", then_branch=squeeze, else_branch=arm("Identity", "x")),
        ]
        program = model(graph(nodes, [port("x", ["n", 2])], "y", {"one": np.int64([1])}))
        self.gives([[0, 1]], program, x=X[:1])
        self.refuses(["--shape", "expected 1, found 3"], program, x=X)
        self.gives([X.tolist()], program, "--shape", "x=3x2", x=X)

    def test_all_that_is_unsupported_is_listed(self):
        nodes = [
            node("First", "x", "c"),
            node("If", "c", "y", then_branch=arm("Second", "x"), else_branch=arm("Third", "x")),
        ]
        program = model(graph(nodes, [port("x", [2])], "y"))
        self.assertEqual(len(self.refuses(["First", "Second", "Third"], program, x=ONE)), 3)


class Loops(Case):
    def test_loop(self):
        until = subgraph(
            [node("Add", "v v", "next"), node("Less", "next top", "more")],
            "i c v",
            "more next next",
            {"top": np.float32(5)},
        )
        growing = subgraph([node("Concat", "v v", "next", axis=0)], "i c v", "c next")
        # The slice has a size that only the body finds.
        pairs = [
            node("Reshape", "i one", "start"),
            node("Add", "start two", "end"),
            node("Slice", "v start end", "pair"),
        ]
        sliding = subgraph(pairs, "i c v", "c v pair", {"one": np.int64([1]), "two": np.int64([2])})
        counting = subgraph([], [port("i", [1], "int64"), port("c", [], "bool")], "c i")
        three, one, v = np.int64(3), np.float32(1), np.float32([1, 2, 3, 4])
        self.check(
            Row(
                "Loop",
                [three, None, ONE],
                (8 * ONE, np.arange(3), np.outer(v[[0, 1, 3]], ONE)),
                body=DOUBLING,
            ),
            Row("Loop", [np.int64(-1), None, ONE], (ONE, np.arange(0), X[:0]), body=DOUBLING),
            Row("Loop", [three, NO, ONE], (ONE, np.arange(0), X[:0]), body=DOUBLING),
            Row("Loop", [None, YES, one], (np.float32(8), np.float32([2, 4, 8])), body=until),
            Row("Loop", [np.int64(2), YES, one], (np.float32(4), np.float32([2, 4])), body=until),
            Row("Loop", [three, None], np.int64([[0], [1], [2]]), body=counting),
            Row("Loop", [three, YES, v], np.tile(v, 8), body=growing),
            Row("Loop", [three, YES, v], (v, np.stack([v[:-1], v[1:]], 1)), body=sliding),
        )

    def test_scan(self):
        sums = 1 + X.cumsum(0)
        backward = {"scan_input_directions": [1], "scan_output_directions": [1]}
        along = {"scan_input_axes": [-1], "scan_output_axes": [1]}
        batch, both = np.stack([X, X]), np.stack([ONE, ONE])
        short = np.float32([[3, 4], [3, 5], [0, 0]])

        def scan(operands, expected, **attrs):
            return Row("Scan", operands, expected, body=RUNNING_SUM, num_scan_inputs=1, **attrs)

        self.check(
            scan([ONE, Open(X, ["t", None])], (sums[-1], sums)),
            scan([ONE, Open(X[:0], ["t", None])], (ONE, X[:0])),
            scan([ONE, X], (sums[-1], 1 + X[::-1].cumsum(0)[::-1]), **backward),
            scan([ONE, X.T.copy()], (sums[-1], sums.T), **along),
            scan([None, both, batch], (both * sums[-1], np.stack([sums, sums])), opset=8),
            scan(
                [np.int64([2, 0]), both, batch],
                (np.stack([short[1], ONE]), np.stack([short, 0 * X])),
                opset=8,
                directions=[1],
            ),
        )

    def test_each_round_draws_new_numbers(self):
        body = subgraph([node("RandomUniform", "", "r", shape=[4])], "i c", "c r")
        program = model(graph([node("Loop", "n", "y", body=body)], [], "y", {"n": np.int64(5)}))
        self.assertEqual(len(np.unique(self.results(program, "--interpret")[0])), 20)

    def test_refusals(self):
        self.refuses_row("2 inputs", Row("Loop", [np.int64(1)], X, body=DOUBLING))
        self.refuses_row("one i64", Row("Loop", [ONE, None, ONE], X, body=DOUBLING))
        self.refuses_row("a graph as its body", Row("Loop", [np.int64(1)], X))
        self.refuses_row("num_scan_inputs", Row("Scan", [ONE, X], X, body=RUNNING_SUM))
        self.refuses_row(
            "one length", Row("Scan", [ONE, X], X, body=RUNNING_SUM, num_scan_inputs=2)
        )


if __name__ == "__main__":
    unittest.main()
