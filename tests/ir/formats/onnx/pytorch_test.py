"""What PyTorch's exporters write: notes on what is learned, and arithmetic on sizes."""

import re
import unittest

import numpy as np
from harness import Case
from wire import field
from writer import graph, model, node, port

SIGNATURE = """
# inputs
p_w: PARAMETER target='w'
p_gain: PARAMETER target='gain'
b_table: BUFFER target='table' persistent=True
x: USER_INPUT
"""


def note(key, value):
    return field(1, key) + field(2, value)


def folded(name, *sources):
    return field(1, name) + field(4, note("pkg.onnxscript.optimizer.folded_from", str([*sources])))


class Notes(Case):
    def gradients(self, notes):
        """Of the product of x and all the initializers, by name."""
        weights = {"val_1": [2], "val_2": [3], "table": [5], "gain": 7}
        factors = zip("xabc", weights, "abcy", strict=True)
        nodes = [node("Mul", [left, right], [result]) for left, right, result in factors]
        arrays = {name: np.array(value, "f4") for name, value in weights.items()}
        program = model(graph(nodes, [port("x", [1])], "y", arrays) + notes)
        done = self.start(program, ["--interpret", "--loss=output"], {"x": np.ones(1, "f4")})
        self.assertEqual(done.returncode, 0, done.stderr)
        found = re.findall(r'output (\d+) "(.*)@GRAD"', done.stdout)
        return {name: np.load(self.folder / f"out/{i}.npy").item() for i, name in found}

    def test_only_parameters_and_what_is_folded_from_them_are_trained(self):
        notes = field(16, note("pkg.torch.export.ExportedProgram.graph_signature", SIGNATURE))
        notes += field(13, [folded("val_1", "val_0", "w"), folded("val_2", "table", "val_0")])
        self.assertEqual(self.gradients(notes), {"val_1": 105, "gain": 30})

    def test_without_notes_all_but_scalars_are_trained(self):
        self.assertEqual(self.gradients(b""), {"val_1": 105, "val_2": 70, "table": 42})


class Sizes(Case):
    def shape_of_result(self, nodes, weights):
        """Of y, made from x and its `shape`."""
        arrays = {name: np.array(value, "i8") for name, value in weights.items()}
        main = graph([node("Shape", "x", "shape"), *nodes], [port("x", ["n", "m"])], "y", arrays)
        (self.folder / "m.onnx").write_bytes(model(main))
        done = self.pgc("opt", "m.onnx")
        self.assertEqual(done.returncode, 0, done.stderr)
        return re.findall(r": f32(\[.*?\])", done.stdout)[-1]

    def test_a_size_cancels_in_a_quotient(self):
        nodes = [
            node("Split", "shape", "n m", num_outputs=2),
            node("Mul", "n m", "all"),
            node("Div", "all n", "length"),
            node("ConstantOfShape", "length", "y"),
        ]
        self.assertEqual(self.shape_of_result(nodes, {}), "[m]")

    def test_an_axis_may_be_a_remainder(self):
        nodes = [
            node("Mod", "axis rank", "end"),
            node("Slice", "shape start end", "leading"),
            node("ConstantOfShape", "leading", "y"),
        ]
        self.assertEqual(
            self.shape_of_result(nodes, {"axis": [3], "rank": [2], "start": [0]}), "[n]"
        )


if __name__ == "__main__":
    unittest.main()
