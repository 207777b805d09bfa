"""Random ops and dropout, by their distributions. usage: random_test.py PGC"""

import unittest

import numpy as np
from harness import Case, Fixed, Row, combine

DRAWS = 40_000
ONES = np.ones(DRAWS, "f4")
ANY = 0
# Six deviations of the mean of so many draws, each of a deviation of 1.
MARGIN = 6 / DRAWS**0.5


class Random(Case):
    def draw(self, *rows):
        program, feeds = combine(rows)
        return self.results(program, **feeds)

    def test_distributions(self):
        logits = np.float32([[-np.inf, 1000, 1000 + np.log(3), -np.inf]])
        uniform, other, normal, coins, classes = self.draw(
            Row("RandomUniform", [], ANY, shape=[DRAWS], low=2.0, high=5.0),
            Row("RandomUniformLike", [ONES], ANY, dtype=11),
            Row("RandomNormalLike", [ONES], ANY, mean=3.0, scale=0.5),
            Row("Bernoulli", [ONES / 5], ANY, dtype=9),
            Row("Multinomial", [logits], ANY, sample_size=DRAWS),
        )
        self.assertEqual([other.dtype, coins.dtype, classes.dtype], ["f8", "?", "i4"])
        self.assertEqual(np.unique(classes).tolist(), [1, 2])
        found = [uniform.min(), uniform.max(), uniform.mean(), np.corrcoef(uniform, other)[0, 1]]
        np.testing.assert_allclose(found, [2, 5, 3.5, 0], atol=MARGIN)
        found = [normal.mean(), normal.std(), coins.mean(), classes.mean()]
        np.testing.assert_allclose(found, [3, 0.5, 0.2, 1.75], atol=MARGIN)

    def test_dropout_applies_its_mask(self):
        ratio, trains = np.float32(0.75), np.bool_(True)
        found = self.draw(
            Row("Dropout", [ONES, Fixed(ratio), Fixed(trains)], (ANY, ANY)),
            Row("Dropout", [ONES, ratio, trains], (ANY, ANY)),
        )
        for y, mask in found[:2], found[2:]:
            self.same(y, ONES * 4 * mask)
            self.assertAlmostEqual(mask.mean(), 0.25, delta=MARGIN)

    def test_dropout_only_in_training(self):
        x = ONES[:50]
        self.check(
            Row("Dropout", [x], (x, x), opset=7, ratio=0.5),
            Row("Dropout", [x, np.float32(0.5), np.bool_(False)], (x, x > 0)),
        )


if __name__ == "__main__":
    unittest.main()
