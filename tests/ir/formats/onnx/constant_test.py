"""Constant and Identity. usage: constant_test.py PGC"""

import unittest

import numpy as np
from harness import Case, Fixed, Open, Row

X = np.float32([[1, -2, 3], [4, 5, -6]])


class Constants(Case):
    def test_values(self):
        self.check(
            Row("Identity", [X], X),
            Row("Identity", [Fixed(X)], X),
            Row("Identity", [Open(X, ["n", None])], X),
            Row("Constant", [], X, opset=9, value=X),
            Row("Constant", [], np.float32(1.5), value_float=1.5),
            Row("Constant", [], np.float32([1.5, 2]), value_floats=[1.5, 2.0]),
            Row("Constant", [], np.int64(2**60 + 1), value_int=2**60 + 1),
            Row("Constant", [], np.arange(-1, 99), value_ints=list(range(-1, 99))),
            Row("Constant", [], np.int64([]), value_ints=[]),
        )

    def test_refusals(self):
        self.refuses_row("element type string", Row("Constant", [], X, value_string="a"))
        self.refuses_row("element type uint16", Row("Constant", [], X, value=np.uint16([1])))
        self.refuses_row("unsupported attribute color = 3", Row("Identity", [X], X, color=3))
        self.refuses_row("unsupported input", Row("Identity", [X, X], X))


if __name__ == "__main__":
    unittest.main()
