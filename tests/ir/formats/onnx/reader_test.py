"""Graphs, functions, inputs and outputs, and what is refused. usage: reader_test.py PGC"""

import unittest

import numpy as np
from harness import Case
from wire import field
from writer import function, graph, model, node, port, reference, subgraph

X = np.float32([1, -2])
TWICE_NEGATED = [node("Add", "x x", "twice"), node("Neg", "twice", "y")]


def of_x(nodes, outputs="y", **rest):
    return model(graph(nodes, [port("x", [2])], outputs), **rest)


class Graphs(Case):
    def test_an_unknown_attribute_of_any_kind_is_named(self):
        for value in 1, 0.5, "a", [1, 2], [0.5], ["a", "b"], X:
            program = model(graph([node("Relu", "x", "y", odd=value)], [port("x", [2])], "y"))
            self.refuses("unsupported attribute odd = ", program, x=X)

    def test_is_found_by_folder_and_prefix(self):
        self.gives([[-2, 4]], of_x(TWICE_NEGATED), x=X)
        self.gives([[-2, 4]], ".", x=X)
        self.gives([[-2, 4]], "m", x=X)

    def test_nodes_may_come_in_any_order(self):
        self.gives([[-2, 4]], of_x(TWICE_NEGATED[::-1]), x=X)

    def test_outputs_may_repeat_or_be_inputs(self):
        self.gives([[-2, 4], [1, -2], [-2, 4]], of_x(TWICE_NEGATED, "y x y"), x=X)

    def test_fetch_leaves_out_what_it_does_not_need(self):
        nodes = [*TWICE_NEGATED, node("Unheard", "y other", "z")]
        program = model(graph(nodes, [port("x", [2]), port("other", [], "string")], "z"))
        self.gives([[2, -4]], program, "--fetch", "twice", x=X)
        self.refuses("cannot fetch 'thrice'", program, "--fetch", "thrice", x=X)

    def test_opsets(self):
        for opset in (7, 29):
            self.gives([[-2, 4]], of_x(TWICE_NEGATED, opset=opset), x=X)
        for opset in (6, 30, 2**40):
            self.refuses(f"from 7 to 29, found {opset}", of_x(TWICE_NEGATED, opset=opset), x=X)
        self.refuses("opset 7 has no such op", of_x([node("Scan", "x", "y")], opset=7), x=X)
        self.gives([[-1, 2]], of_x([node("ai.onnx:Neg", "x", "y")]), x=X)
        self.refuses("mine:Neg 'y': unsupported op", of_x([node("mine:Neg", "x", "y")]), x=X)

    def test_everything_unsupported_is_listed_once(self):
        nodes = [
            node("Unheard", "x", "a"),
            node("Unheard", "a", "b"),
            node("Neg", "b", "c", colour="red"),
            node("SequenceConstruct", "c", "y"),
        ]
        words = ["Unheard 'a' and 1 more", 'colour = "red"', "sequence values"]
        self.assertEqual(len(self.refuses(words, of_x(nodes), x=X)), 3)

    def test_malformed(self):
        for words, nodes in [
            ("cycle", [node("Add", "x y", "a"), node("Neg", "a", "y")]),
            ("reads 'z'", [node("Neg", "z", "y")]),
            ("reads 'y'", []),
            ("'y' is defined twice", [node("Neg", "x", "y")] * 2),
            ("'x' is defined twice", [node("Neg", "x", "x"), node("Neg", "x", "y")]),
            ("unsupported output", [node("Neg", "x", "a y")]),
            ("operand y is missing", [node("Sub", "x", "y")]),
            ("outside a function", [node("Elu", "x", "y", alpha=reference("a"))]),
        ]:
            with self.subTest(words):
                self.refuses(words, of_x(nodes), x=X)
        self.refuses("declared element type i64", of_x(TWICE_NEGATED, [port("y", [2], "int64")]))
        self.refuses("no outputs", of_x(TWICE_NEGATED, ""), x=X)

    def test_truncated(self):
        whole = of_x(TWICE_NEGATED, domains=[])
        for size in range(1, len(whole), 5):
            self.refuses("truncated or damaged", whole[:size])

    def test_nested_too_deeply(self):
        inner = node("Neg", "x", "y")
        for _ in range(2000):
            inner = node("If", "x", "y", then_branch=subgraph([inner], "", "y"))
        self.refuses("nested more than", of_x([inner]), x=X)


class Inputs(Case):
    def pair(self, first, second):
        return model(graph([], [port("a", first), port("b", second)], "a b"))

    def test_one_name_is_one_size(self):
        three = np.float32([1, 2, 3])
        self.refuses("'b'", self.pair(["n"], ["n"]), a=X, b=three)
        for first, second in [("n", "m"), ("n m", "n+m"), ("?", "?"), (None, None), (-1, -1)]:
            self.gives([[1, -2], [1, 2, 3]], self.pair([first], [second]), a=X, b=three)

    def test_shape_fixes_a_name_everywhere(self):
        (self.folder / "m.onnx").write_bytes(self.pair(["batch", "width"], ["batch"]))
        self.assertIn("f32[batch,width]", self.pgc("inspect", "m.onnx").stdout)
        self.assertIn("f32[5,width]", self.pgc("inspect", "m.onnx", "--shape", "b=5").stdout)

    def test_a_rank_that_is_not_declared_must_be_given(self):
        program = model(graph(TWICE_NEGATED, [port("x")], "y"))
        self.gives([[-2, 4]], program, "--shape", "x=-1", x=X)
        self.gives([[-2, 4]], program, "--const", "x=x.npy")
        self.assertIn("rank is not declared", self.pgc("inspect", "m.onnx").stderr)

    def test_what_is_no_tensor_of_pgc_is_named(self):
        kinds = {4: "a sequence", 5: "a map", 9: "an optional value"}
        ports = [field(1, f"v{code}") + field(2, field(code, b"")) for code in kinds]
        ports += [port("s", [1], "string"), port("u", [1], "uint32"), port("deep", [1] * 13)]
        ports += [port("huge", [2**40, 2**40])]
        words = [*kinds.values(), "type string", "type uint32", "at most 12 axes", "too large"]
        self.refuses(words, model(graph([], ports, "s")))


class Functions(Case):
    def test_attributes_are_given_defaulted_or_left_out(self):
        leak = [node("LeakyRelu", "a", "b", alpha=reference("slope"))]
        functions = [
            function("mine:Leak", "a", "b", leak, slope=0.5),
            function("mine:Leak", "a", "b", [node("Neg", "a", "b")], overload="other"),
            function(
                "mine:Outer", "x", "y", [node("mine:Leak", "x", "y", slope=reference("s"))], "s"
            ),
        ]
        calls = [
            node("mine:Outer", "x", "a", s=2.0),
            node("mine:Outer", "x", "b"),
            node("mine:Leak", "x", "c", overload="other"),
        ]
        self.gives([[1, -4], [1, -1], [-1, 2]], of_x(calls, "a b c", functions=functions), x=X)
        stray = [node("mine:Leak", "x", "y", tilt=1)]
        self.refuses("no attribute tilt", of_x(stray, functions=functions), x=X)

    def test_inputs_and_outputs_may_be_left_out(self):
        body = [node("Unheard", "a", "first"), node("Clip", "a low high", "second")]
        clip = function("mine:Clip", "a low high", "first second", body)
        nodes = [node("Constant", "", "top", value_float=0.0), node("mine:Clip", "x _ top", "_ y")]
        self.gives([[0, -2]], of_x(nodes, functions=[clip]), x=X)

    def test_a_graph_that_is_passed_reads_the_callers_names(self):
        body = [
            node("Constant", "", "c", value=np.bool_(True)),
            node("If", "c", "x", then_branch=reference("g"), else_branch=reference("g")),
        ]
        call = node("mine:Run", "", "y", g=subgraph([node("Neg", "x", "r")], "", "r"))
        self.gives(
            [[-1, 2]], of_x([call], functions=[function("mine:Run", "", "x", body, "g")]), x=X
        )

    def test_refusals(self):
        def calling(name, *others):
            calls = [node(f"mine:{other}", f"v{i}", f"v{i + 1}") for i, other in enumerate(others)]
            return function(f"mine:{name}", "v0", f"v{len(others)}", calls)

        doubling = [calling(f"F{i}", f"F{i + 1}", f"F{i + 1}") for i in range(40)]
        chain = [calling(f"F{i}", f"F{i + 1}") for i in range(1000)]
        for words, functions in [
            ("calls itself", [calling("F0", "F1"), calling("F1", "F0")]),
            ("defined twice", [calling("F0"), calling("F0")]),
            ("function 'F0' reads 'x'", [function("mine:F0", "a", "b", [node("Neg", "x", "b")])]),
            ("come to more than", [*doubling, calling("F40")]),
            ("nested more than", chain),
        ]:
            with self.subTest(words):
                self.refuses(words, of_x([node("mine:F0", "x", "y")], functions=functions), x=X)


if __name__ == "__main__":
    unittest.main()
