"""A compiled layer trains as the framework's own layers do.  usage: layers_test.py torch|paddle"""

import importlib
import os
import re
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np

NAME = sys.argv.pop(1)
framework = importlib.import_module(NAME)
binding = importlib.import_module(f"pgc.{NAME}")

W = np.float32([[0.5, -1], [0.25, 2], [-0.5, 0.125]])
PROGRAM = f"""param @w: f32[3,2] = {W.ravel().tolist()}
func @run(%x: f32[n,3], %rows: i64[k]) {{
  %product = matmul %x, @w
  %y = tanh %product
  %picked = gather %product, %rows {{axis = 0}}
  return %y, %picked
}}"""

if NAME == "torch":
    Compiled, tensor = binding.Module, framework.tensor

    def parameter(array):
        return framework.nn.Parameter(tensor(array))

    def optimizer(parameters):
        sgd = framework.optim.SGD(parameters, 0.1)
        return sgd.step, sgd.zero_grad
else:
    Compiled, tensor = binding.Layer, framework.to_tensor

    def parameter(array):
        made = framework.create_parameter(list(array.shape), "float32")
        made.set_value(array)
        return made

    def optimizer(parameters):
        sgd = framework.optimizer.SGD(0.1, parameters=parameters)
        return sgd.step, sgd.clear_grad


def compiled():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "m.pgir").write_text(PROGRAM)
        return Compiled(Path(folder, "m.pgir"))


def train(layer, weight):
    """It follows a layer of the framework's, and is called twice before each backward."""
    generator = np.random.default_rng(1)
    first, rows = parameter(generator.standard_normal((3, 3), np.float32)), tensor([1, 0, 1])
    step, clear = optimizer([first, weight])
    losses = []
    for size in 4, 2, 7, 4, 3:
        x = framework.matmul(tensor(generator.standard_normal((size, 3), np.float32)), first)
        (y, picked), (other, _) = layer(x, rows=rows), layer(x * 0.5, rows=rows)
        loss = (y * other).mean() + (picked * picked).mean()
        loss.backward()
        step()
        clear()
        losses.append(float(loss.detach()))
    return losses, first.detach().numpy(), weight.detach().numpy()


class Layers(unittest.TestCase):
    def test_it_trains_as_the_frameworks_own_ops(self):
        weight = parameter(W)

        def own(x, rows):
            product = framework.matmul(x, weight)
            return framework.tanh(product), product[rows]

        layer = compiled()
        self.assertEqual(len(list(layer.parameters())), 1)
        found, expected = train(layer, layer.weights_by_name()["w"]), train(own, weight)
        self.assertGreater(np.abs(expected[2] - W).max(), 0.1)
        for a, b in zip(found, expected, strict=True):
            np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-5)

    def test_an_input_that_needs_no_gradient_or_has_strides(self):
        layer, x = compiled(), np.float32([[1, 2], [3, 4], [5, 6]])
        _, picked = layer(tensor(x).T, tensor([1]))
        picked.sum().backward()
        self.assertEqual(layer.weights[0].grad.numpy().tolist(), [[2, 2], [4, 4], [6, 6]])

    @unittest.skipUnless(NAME == "torch", "the example is PyTorch's")
    def test_the_manual(self):
        os.chdir(Path(__file__).resolve().parents[3])
        blocks = re.findall(r"```python\n(.*?)```", Path("docs/python.md").read_text(), re.DOTALL)
        exec(
            "".join(block for block in blocks if "save" not in block),
            names := {"labels": np.arange(10)},
        )
        self.assertTrue(all(weight.grad.any() for weight in names["backbone"].parameters()))

    def test_a_change_in_place_is_refused(self):
        x = tensor(np.ones((2, 3), np.float32))
        y, _ = compiled()(x, tensor([0]))
        x.add_(x)
        self.assertRaisesRegex(Exception, "in.?place", y.sum().backward)


if __name__ == "__main__":
    unittest.main()
