"""The Python package, with NumPy alone.  usage: package_test.py PGC"""

import gc
import os
import re
import sys
import threading
import unittest
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from command import DIGITS, EXAMPLES, ROOT, Command

import pgc
from pgc._differentiable import Differentiable
from pgc._tensors import new_array, view_of

# A sanitizer that Python needed first is not for the programs that it starts.
os.environ.pop("LD_PRELOAD", None)

AFFINE = EXAMPLES / "affine.pgir"
X, Y = np.float32([[1, 2, 3], [4, 5, 6]]), [[31.5, 301.5], [64.5, 604.5]]


class Foreign:
    """Another library's tensor."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class Affine(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.model = pgc.compile(AFFINE)

    def test_by_name_and_by_position(self):
        self.assertEqual(self.model.inputs, (pgc.TensorInfo("x", "float32", (-1, 3)),))
        first, second = self.model(x=X), self.model(X[:1])
        self.assertEqual((first.tolist(), second.tolist()), (Y, Y[:1]))
        self.assertEqual(self.model(X[:0]).shape, (0, 2))

    def test_dense_inputs_are_not_copied(self):
        frozen = X.copy()
        frozen.flags.writeable = False
        for value, array in (X, X), (frozen, frozen), (Foreign(X), X), (X[1:].__dlpack__(), X[1:]):
            self.assertEqual(view_of(value, self.model.inputs[0]).tensor.data, array.ctypes.data)
            self.assertEqual(self.model(value).tolist(), Y[-len(array) :])

    def test_other_layouts(self):
        for value in np.asfortranarray(X), X.astype(">f4"), Foreign(np.asfortranarray(X)):
            with warnings.catch_warnings():
                warnings.simplefilter("error")
                self.assertEqual(self.model(value).tolist(), Y)

    def test_conversions(self):
        for value in X.astype("f8"), X.astype("i8"), X.tolist():
            with self.assertWarnsRegex(UserWarning, "'x': converted from .*64 to float32") as said:
                self.assertEqual(self.model(value).tolist(), Y)
            self.assertEqual(said.filename, __file__)
        for value in [[0, 0, 2**24 + 1]], [[0, 0, 1e39]], [["a", "b", "c"]]:
            self.assertRaisesRegex(pgc.Error, "input 'x': expected", self.model, value)

    def test_mistakes(self):
        for words, call in (
            (r"expected the inputs \['x'\], found 'z'", lambda: self.model(z=X)),
            ("found none", self.model),
            ("axis 1 must be 3", lambda: self.model(X.T)),
            ("has no state", lambda: self.model.save("unused")),
            ("absent: cannot open", lambda: pgc.compile("absent")),
            ("unknown flag --shapes.*--shape", lambda: pgc.compile(AFFINE, shapes=(1, 3))),
            ("affine.pgir: ", lambda: pgc.load(AFFINE)),
        ):
            self.assertRaisesRegex(pgc.Error, words, call)

    def test_threads_share_it(self):
        batches = [np.full((n, 3), n, np.float32) for n in range(200)]
        with ThreadPoolExecutor(4) as pool:
            for x, y in zip(batches, pool.map(self.model, batches), strict=True):
                np.testing.assert_array_equal(y, x[:, :2] * [11, 101] + [0.5, -0.5])


class Models(Command):
    def test_the_gil_is_released(self):
        """With no switches forced, another thread gets the GIL only if this one gives it up."""
        text = "func @run(%x: f32[500,500]) { %y = matmul %x, %x return %y }"
        model = pgc.compile(self.write("m.pgir", text), threads=1)
        x, caller = np.ones((500, 500), np.float32), threading.get_ident()
        seen, done = threading.Event(), threading.Event()

        def watch():
            while not done.wait(0.0001):
                if sys._current_frames()[caller].f_locals.get("name") == "run":
                    seen.set()

        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(1000)
        threading.Thread(target=watch).start()
        self.addCleanup(done.set)
        self.assertTrue(any(model(x)[0, 0] == 500 and seen.is_set() for _ in range(1000)))

    def test_flags_and_a_library_that_is_replaced(self):
        library = self.folder / "模 型.so"
        first = pgc.compile(AFFINE, output=library, shape={"x": (2, 3)}, weights="external")
        second = pgc.compile(
            AFFINE, output=library, fetch=["product", "x"], name="net", no_cache=True
        )
        self.assertEqual((first.inputs[0].shape, first(X).tolist()), ((2, 3), Y))
        for model in second, pgc.load(library, name="net"):
            self.assertEqual([y.tolist() for y in model(X)], [[[31, 302], [64, 605]], X.tolist()])
        self.assertRaisesRegex(pgc.Error, "--name=model", pgc.load, library)

    def test_an_output_whose_size_depends_on_the_data(self):
        text = """func @run(%x: f32[4], %count: i64[]) {
            bind_size %count {binds = [k]}
            %y = slice %x {starts = [0], shape = [k]}
            return %y }"""
        for target in "cpu", "cuda":
            model = pgc.compile(self.write("m.pgir", text), target=target)
            results = [model(np.float32([1, 2, 3, 4]) * n, np.int64(n)) for n in (3, 0, 2)]
            self.assertEqual([y.tolist() for y in results], [[3, 6, 9], [], [2, 4]])

    def test_training(self):
        images, labels = np.load(DIGITS / "input.npy"), np.load(DIGITS / "reversed.npy")
        model = pgc.compile(DIGITS, loss="cross_entropy", optimizer="adam", trainable="linear*")
        model.learning_rate = 0.03125
        losses = [model(images, labels) for _ in range(60)]
        self.assertLess(losses[-1], losses[0] / 10)
        model.save(self.folder / "w.safetensors")
        loss, scores = model.evaluate(image=images, label=labels)
        self.assertEqual(scores.argmax(1).tolist(), labels.ravel().tolist())
        tuned = pgc.compile(DIGITS, params=self.folder / "w.safetensors")
        np.testing.assert_allclose(tuned(images), scores, atol=1e-5)

        saved = model.parameters()
        model(images, labels)
        self.assertNotEqual(model.evaluate(images, labels)[0], loss)
        model.resume(self.folder / "w.safetensors")
        self.assertEqual(model.learning_rate, 0.03125)
        np.testing.assert_equal(model.parameters(), saved)

    def test_the_manual(self):
        (self.folder / "docs").symlink_to(ROOT / "docs")
        self.addCleanup(os.chdir, ROOT)
        os.chdir(self.folder)
        blocks = re.findall(
            r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL
        )
        exec("".join(block for block in blocks if "torch" not in block), names := {})
        self.assertEqual(names["scores"].argmax(1).tolist(), names["labels"].ravel().tolist())

    def test_forwards_wait_for_their_backwards(self):
        text = """param @w: f32[3] = [1, 2, 3]
            func @run(%x: f32[n,3]) { %p = mul %x, @w %y = tanh %p return %y }"""
        program = Differentiable(self.write("m.pgir", text), 0, 0, {})
        (w,) = program.params.values()
        pending = [(x, *program.forward([x, w], new_array)) for x in (X / 9, -X[:1] / 7)]
        gc.collect()
        for x, (y,), saved in pending:
            dx, dw = program.backward(saved, [np.ones_like(y)], new_array)
            slope = 1 - np.tanh(x * w) ** 2
            np.testing.assert_allclose(dx, slope * w, atol=1e-5)
            np.testing.assert_allclose(dw, (slope * x).sum(0), atol=1e-5)
        with self.assertRaisesRegex(pgc.Error, "leave out train_mode"):
            Differentiable(DIGITS, 0, 0, {"train_mode": True})


if __name__ == "__main__":
    unittest.main()
