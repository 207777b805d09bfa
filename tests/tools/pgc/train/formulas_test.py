"""Optimizers, losses and layers against their textbook forms.  usage: formulas_test.py PGC"""

import unittest

import numpy as np
from harness import Case, param

STEPS, ROWS = 4, 6
DENSE = """
func @run(%x: f64[n,3]) {
  %product = matmul %x, @w
  %z = add %product, @b
  ENDING
}
"""


def sgd(lr, weight_decay=0.0):
    return lambda _state, p, g, _t: p - lr * (g + weight_decay * p)


def momentum(lr, mu=0.9, weight_decay=0.0, nesterov=False):
    def update(state, p, g, _t):
        g = g + weight_decay * p
        v = state["velocity"] = mu * state.get("velocity", 0) + g
        return p - lr * (g + mu * v if nesterov else v)

    return update


def adam(lr, betas=(0.9, 0.999), epsilon=1e-8, l2=0.0, decay=0.0):
    def update(state, p, g, t):
        g = g + l2 * p
        m = state["moment1"] = betas[0] * state.get("moment1", 0) + (1 - betas[0]) * g
        v = state["moment2"] = betas[1] * state.get("moment2", 0) + (1 - betas[1]) * g * g
        state["beta1_pow_acc"], state["beta2_pow_acc"] = (beta ** (t + 1) for beta in betas)
        m, v = m / (1 - betas[0] ** t), v / (1 - betas[1] ** t)
        return p * (1 - lr * decay) - lr * m / (np.sqrt(v) + epsilon)

    return update


def log_softmax(z):
    return z - np.log(np.exp(z).sum(axis=-1, keepdims=True))


class Dense(Case):
    def setUp(self):
        super().setUp()
        self.x, self.y = self.random.normal(size=(2, ROWS, 3))
        self.params = {"w": self.random.normal(size=(3, 3)), "b": self.random.normal(size=3)}
        self.z = self.x @ self.params["w"] + self.params["b"]
        self.write(x=self.x, y=self.y)
        self.end_in("return %z")

    def end_in(self, ending):
        weights = "".join(param(name, value) for name, value in self.params.items())
        self.write(weights + DENSE.replace("ENDING", ending))


class Optimizers(Dense):
    def follow(self, updates, clip_norm=np.inf):
        params, states, losses = dict(self.params), {"w": {}, "b": {}}, []
        for t in range(1, STEPS + 1):
            error = self.x @ params["w"] + params["b"] - self.y
            losses.append(np.mean(error**2))
            grads = {"w": self.x.T @ error * 2 / error.size, "b": error.sum(0) * 2 / error.size}
            norm = np.sqrt(sum((g**2).sum() for g in grads.values()))
            for name, update in updates.items():
                clipped = grads[name] * min(1, clip_norm / norm)
                params[name] = update(states[name], params[name], clipped, t)
        kept = {f"{n}_{role}_0": x for n, state in states.items() for role, x in state.items()}
        return losses, params | kept

    def check(self, flags, updates, clip_norm=np.inf):
        if not isinstance(updates, dict):
            updates = {"w": updates, "b": updates}
        losses, tensors = self.follow(updates, clip_norm)
        for way in ("--interpret", "--threads=1"):
            report, saved = self.train("--loss=mse", f"--steps={STEPS}", way, *flags.split())
            np.testing.assert_allclose(report["losses"], losses, rtol=1e-12)
            self.assertEqual(set(saved), {*tensors, "learning_rate", "random_state"})
            self.assertEqual(saved["random_state"].tolist(), [0, STEPS])
            for name, value in tensors.items():
                np.testing.assert_allclose(saved[name], value, rtol=1e-11, err_msg=name)

    def test_sgd(self):
        self.check("--optimizer=sgd{lr=0.1,weight_decay=0.3}", sgd(0.1, 0.3))

    def test_momentum(self):
        self.check("--optimizer=momentum{lr=0.1}", momentum(0.1))

    def test_nesterov_with_l2(self):
        flags = "--optimizer=momentum{lr=0.1,momentum=0.5,nesterov,weight_decay=0.2}"
        self.check(flags, momentum(0.1, 0.5, 0.2, nesterov=True))

    def test_adam(self):
        flags = "--optimizer=adam{lr=0.1,beta1=0.8,beta2=0.9,epsilon=0.01,weight_decay=0.2}"
        self.check(flags, adam(0.1, (0.8, 0.9), 0.01, l2=0.2))

    def test_adamw(self):
        self.check("--optimizer=adamw{lr=0.1}", adam(0.1, decay=0.01))

    def test_clipping_comes_before_decay(self):
        self.check("--optimizer=sgd{lr=0.1,clip_norm=0.5,weight_decay=0.3}", sgd(0.1, 0.3), 0.5)

    def test_small_gradients_are_not_clipped(self):
        self.check("--optimizer=sgd{lr=0.1,clip_norm=1000}", sgd(0.1))

    def test_two_optimizers(self):
        flags = "--optimizer=adam{lr=0.1,glob=w} --optimizer=momentum{lr=0.02}"
        self.check(flags, {"w": adam(0.1), "b": momentum(0.02)})

    def test_frozen_weights_are_saved_unchanged(self):
        self.check("--optimizer=adamw{lr=0.1} --trainable=b*", {"b": adam(0.1, decay=0.01)})

    def test_schedules(self):
        cosine = (1 + np.cos(np.pi * np.arange(STEPS) / STEPS)) / 2
        for flags, shares in {"cosine": cosine, "linear --warmup=2": [0.5, 1, 1, 0.5]}.items():
            self.check(
                f"--optimizer=sgd{{lr=0.1}} --schedule={flags}",
                lambda _state, p, g, t, shares=shares: p - 0.1 * shares[t - 1] * g,
            )


class Losses(Dense):
    def check(self, loss, ending, labels, expected):
        self.end_in(ending)
        self.write(y=labels)
        report, _ = self.train(f"--loss={loss}", "--optimizer=sgd", "--interpret")
        np.testing.assert_allclose(report["losses"], [expected], rtol=1e-12)

    def test_cross_entropy(self):
        classes = np.array([0, 1, 2, 2, 1, 0])
        each = -log_softmax(self.z)[range(ROWS), classes]
        softmax = "%p = softmax %z {axis = 1}\n"
        endings = [
            "return %z",
            softmax + "return %p",
            softmax + "%q = mul %p, 1\n %r = add %q, 0\n return %r",
            "%p = log_softmax %z {axis = 1}\n return %p",
            "%t = transpose %z {perm = [1, 0]}\n %p = softmax %t {axis = 0}\n"
            "%q = transpose %p {perm = [1, 0]}\n return %q",
        ]
        for ending in endings:
            for labels in (classes, classes[:, None].astype("i4"), np.eye(3, dtype="f4")[classes]):
                self.check("cross_entropy", ending, labels, each.mean())
        self.check("cross_entropy{ignore_index=2}", "return %z", classes, each[classes != 2].mean())

    def test_a_saturated_softmax_still_has_a_loss(self):
        ending = "%large = mul %z, 1e6\n %p = softmax %large {axis = 1}\n return %p"
        gaps = self.z.max(axis=1) - self.z.min(axis=1)
        self.check("cross_entropy", ending, self.z.argmin(axis=1), 1e6 * gaps.mean())

    def test_bce(self):
        labels, p = self.y > 0, 1 / (1 + np.exp(-self.z))
        expected = -np.log(np.where(labels, p, 1 - p)).mean()
        self.check("bce", "return %z", labels, expected)
        self.check("bce", "%p = sigmoid %z\n return %p", labels, expected)
        hidden = "%p = sigmoid %z\n %q = abs %p\n return %q"
        self.check("bce{probabilities}", hidden, labels, expected)
        p = np.exp(log_softmax(self.z))
        expected = -np.log(np.where(labels, p, 1 - p)).mean()
        self.check("bce", "%p = softmax %z {axis = 1}\n return %p", labels, expected)

    def test_an_output(self):
        self.end_in('%s = square %z\n return %z, %s as "cost"')
        flags = ["--input=x.npy", "--loss=cost", "--interpret", "--output-dir=."]
        self.assertIn('output 1 "w@GRAD"', self.pgc("run", "model.pgir", *flags).stdout)
        np.testing.assert_allclose(np.load(self.folder / "0.npy"), np.mean(self.z**2))
        np.testing.assert_allclose(np.load(self.folder / "1.npy"), self.x.T @ self.z / 9)


class BatchNorm(Case):
    def test_statistics_change_only_in_train_mode(self):
        x, y = self.random.normal(size=(2, ROWS, 3))
        scale, bias, mean, variance = vectors = self.random.uniform(0.5, 2, (4, 3))
        names = ["scale", "bias", "mean", "variance"]
        program = """func @run(%x: f64[n,3]) {
          %y = batch_norm %x, @scale, @bias, @mean, @variance {
            epsilon = 0.1, axis = 1, momentum = 0.75}
          return %y
        }"""
        self.write("".join(map(param, names, vectors)) + program, x=x, y=y)
        flags = ["--loss=mse", "--optimizer=sgd{lr=0}", "--eval-input=x.npy", "--eval-label=y.npy"]

        def loss(mean, variance):
            return np.mean(((x - mean) / np.sqrt(variance + 0.1) * scale + bias - y) ** 2)

        report, saved = self.train(*flags)
        np.testing.assert_allclose(report["losses"], [loss(mean, variance)], rtol=1e-12)
        np.testing.assert_array_equal([saved["mean"], saved["variance"]], [mean, variance])

        report, saved = self.train(*flags, "--train-mode")
        running = [0.75 * mean + 0.25 * x.mean(0), 0.75 * variance + 0.25 * x.var(0)]
        np.testing.assert_allclose(report["losses"], [loss(x.mean(0), x.var(0))], rtol=1e-12)
        np.testing.assert_allclose([saved["mean"], saved["variance"]], running, rtol=1e-12)
        np.testing.assert_allclose(report["evaluations"][0]["loss"], loss(*running), rtol=1e-12)


if __name__ == "__main__":
    unittest.main()
