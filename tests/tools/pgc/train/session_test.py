"""How `pgc train` goes through data, saves, resumes and reports.  usage: session_test.py PGC"""

import contextlib
import json
import os
import pty
import re
import signal
import subprocess
import unittest

import numpy as np
from harness import ENVIRONMENT, PGC, ROOT, Case, param, read_checkpoint

ROWS = 22
NETWORK = """
func @run(%x: f32[n,4]) {
  %a = matmul %x, @first
  %b = batch_norm %a, @scale, @bias, @mean, @variance {epsilon = 0.001, axis = 1}
  %c = dropout %b {rate = 0.25}
  %d = matmul %c, @second
  %y = softmax %d {axis = 1}
  return %y
}
"""
STEP = ["--loss=cross_entropy", "--optimizer=adam{lr=0.02}", "--train-mode", "--skip-nonfinite"]
FLAGS = [*STEP, "--batch=8"]
COMMAND = ["train", "model.pgir", "--input=x.npy", "--label=y.npy"]


class Network(Case):
    def setUp(self):
        super().setUp()
        shapes = {
            "first": (4, 8),
            "scale": 8,
            "bias": 8,
            "mean": 8,
            "variance": 8,
            "second": (8, 3),
        }
        weights = (param(n, self.random.uniform(0.1, 1, s).astype("f4")) for n, s in shapes.items())
        self.x = self.random.normal(size=(ROWS, 4)).astype("f4")
        self.y = self.x[:, :3].argmax(axis=1)
        self.write("".join(weights) + NETWORK, x=self.x, y=self.y)

    def saved(self):
        return (self.folder / "w.safetensors").read_bytes()

    def start(self, *flags, **streams):
        command = [PGC, *COMMAND, *FLAGS, *flags]
        environment = {**ENVIRONMENT, "TERM": "xterm"}
        process = subprocess.Popen(command, cwd=self.folder, env=environment, text=True, **streams)
        self.addCleanup(process.kill)
        return process

    def test_resuming_gives_the_same_bits(self):
        whole, _ = self.train(*FLAGS, "--steps=10")
        expected = self.saved()
        (self.folder / "w.safetensors").unlink()
        losses = []
        for steps in (2, 3, 7, 10):  # within an epoch, and at its end
            report, _ = self.train(*FLAGS, f"--steps={steps}", "--resume=w.safetensors")
            losses += report["losses"]
        self.assertEqual(losses, whole["losses"])
        self.assertEqual(self.saved(), expected)

    def test_a_library_trains_as_its_source_does(self):
        self.train(*FLAGS, "--steps=5", "--threads=2")
        expected = self.saved()
        self.pgc("compile", "model.pgir", *STEP, "-o", "step.so")
        self.train("--batch=8", "--steps=5", "--threads=1", program="./step.so")
        self.assertEqual(self.saved(), expected)

    def test_the_seed_decides_dropout(self):
        flags = [*FLAGS, "--no-shuffle", "--interpret"]
        losses = [self.train(*flags, f"--seed={seed}")[0]["losses"] for seed in (1, 1, 2)]
        self.assertEqual(losses[0], losses[1])
        self.assertNotEqual(losses[0], losses[2])

    def test_stopped_at_any_moment(self):
        checkpoint = ["--save=w.safetensors", "--resume=w.safetensors"]
        for how in (signal.SIGINT, signal.SIGKILL):
            every = ["--save-every=1"] if how == signal.SIGKILL else []
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
            process = self.start(
                *checkpoint,
                *every,
                "--epochs=100000000",
                "--eval-every=2",
                "--eval-input=x.npy",
                "--eval-label=y.npy",
                **pipes,
            )
            next(line for line in process.stdout if line.startswith("held out"))
            process.send_signal(how)
            _, errors = process.communicate()
            steps = read_checkpoint(self.folder / "w.safetensors")["random_state"][1]
            if how == signal.SIGINT:
                self.assertEqual(process.returncode, 1)
                self.assertIn(f"interrupted after step {steps}; go on with --resume", errors)
        self.train(*FLAGS, *checkpoint, f"--steps={steps + 2}")
        resumed = self.saved()
        self.train(*FLAGS, f"--steps={steps + 2}")
        self.assertEqual(self.saved(), resumed)

    def test_a_checkpoint_serves_for_inference(self):
        held_out = ["--eval-input=x.npy", "--eval-label=y.npy", "--eval-every=60"]
        report, _ = self.train(*FLAGS, "--epochs=40", *held_out)
        self.pgc("run", "model.pgir", "--params=w.safetensors", "--input=x.npy", "--output-dir=.")
        scores = np.load(self.folder / "0.npy")
        self.assertEqual([score["step"] for score in report["evaluations"]], [60, 120])
        last = report["evaluations"][-1]
        self.assertGreater(last["accuracy"], 0.8)
        self.assertEqual(last["accuracy"], np.mean(scores.argmax(axis=1) == self.y))
        self.assertAlmostEqual(last["loss"], -np.log(scores[range(ROWS), self.y]).mean(), places=5)

    def test_held_out_pixels_with_ignored_labels(self):
        """The loss is the mean over the labels that count, whichever batches they lie in."""
        program = "param @w: f64[] = 1\nfunc @run(%x: f64[n,3,4]) {\n%y = mul %x, @w\nreturn %y\n}"
        x, y = self.random.normal(size=(6, 3, 4)), self.random.integers(3, size=(6, 4))
        y[:2, 1:] = 255
        self.write(program, x=x, y=y)
        flags = ["--loss=cross_entropy{axis=1,ignore_index=255}", "--optimizer=sgd{lr=0}"]
        report, _ = self.train(*flags, "--batch=2", "--eval-input=x.npy", "--eval-label=y.npy")
        scores, labels = x.transpose(0, 2, 1)[y != 255], y[y != 255]
        losses = np.log(np.exp(scores).sum(axis=1)) - scores[range(len(labels)), labels]
        self.assertAlmostEqual(report["evaluations"][0]["loss"], losses.mean(), places=12)
        self.assertEqual(report["evaluations"][0]["accuracy"], np.mean(scores.argmax(1) == labels))

    def test_a_loss_that_is_not_finite(self):
        flags = [*FLAGS, "--no-shuffle"]
        self.x[9, 0] = np.nan
        self.write(x=self.x)
        _, before = self.train(*flags, "--steps=1")
        report, after = self.train(*flags, "--steps=2")
        self.assertEqual((report["losses"][1], report["skipped"]), (None, 1))
        for name, tensor in before.items():
            self.assertEqual(after[name].tobytes(), tensor.tobytes(), name)
        report, _ = self.train(*flags, "--steps=3", "--resume=w.safetensors")
        self.assertEqual((len(report["losses"]), report["skipped"]), (1, 0))

        kept = self.saved()
        flags.remove("--skip-nonfinite")
        done = self.pgc(*COMMAND, *flags, "--interpret", "--save=w.safetensors", status=1)
        self.assertIn("step 2: the loss is not finite", done.stderr)
        self.assertEqual(self.saved(), kept)

    def test_a_bar_on_a_terminal_and_lines_elsewhere(self):
        step = r"step 3/3  loss \d\.\d+  [\d.]+ samples/s"
        self.assertRegex(
            self.pgc(*COMMAND, *FLAGS).stdout, rf"\A(step [12]/3[ -~]*\n){{2}}{step}\n\Z"
        )
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.assertEqual(self.start(stdout=terminal).wait(), 0)
        os.close(terminal)
        shown = b""
        with contextlib.suppress(OSError):  # how a terminal ends
            while part := os.read(screen, 4096):
                shown += part
        self.assertRegex(shown.decode(), rf"\r\x1b\[K{step}  \[#{{20}}\]\r\n\Z")

    def test_bench_and_check_take_the_step(self):
        flags = ["model.pgir", "--shape=x=8x4"]
        timed = ["--runs=2", "--json", "--profile"]
        step = json.loads(self.pgc("bench", *flags, *STEP, *timed).stdout)
        run = json.loads(self.pgc("bench", *flags, *timed).stdout)
        self.assertEqual([i["type"] for i in step["inputs"]], ["f32[8,4]", "i64[8]"])
        self.assertEqual(len(step["profile"]), step["kernels"])
        self.assertGreater(step["kernels"], run["kernels"])
        self.assertGreater(step["workspace_bytes"], run["workspace_bytes"])
        self.assertIn("agrees", self.pgc("check", *flags, *STEP).stdout)


class Order(Case):
    def rows_of_batches(self, *flags):
        """Row i holds 2 to the i, and the loss is a batch's sum, so it spells out the rows."""
        program = """param @w: f64[1] = 1
        func @run(%x: f64[n], %y: f64[n]) {
          %same = eq %x, %y
          %paired = cast %same {to = f64}
          %a = mul %x, %paired
          %b = mul %a, @w
          %sum = reduce_sum %b {axes = [0]}
          return %sum
        }"""
        self.write(program, x=2.0 ** np.arange(10), y=2.0 ** np.arange(10))
        report, _ = self.train("--optimizer=sgd{lr=0}", "--batch=4", "--interpret", *flags)
        return [[i for i in range(10) if int(loss) >> i & 1] for loss in report["losses"]]

    def test_in_order(self):
        epoch = [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9]]
        self.assertEqual(self.rows_of_batches("--no-shuffle", "--steps=4"), [*epoch, epoch[0]])
        self.assertEqual(self.rows_of_batches("--no-shuffle", "--drop-last"), epoch[:2])

    def test_shuffled(self):
        batches = self.rows_of_batches("--epochs=2")
        for epoch in (batches[:3], batches[3:]):
            self.assertEqual(sorted(row for batch in epoch for row in batch), list(range(10)))
        self.assertNotEqual(batches[:3], batches[3:])
        self.assertNotEqual(batches, self.rows_of_batches("--epochs=2", "--seed=1"))


class Manual(Case):
    def test_its_commands_work(self):
        (self.folder / "docs").symlink_to(ROOT / "docs")
        blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/training.md").read_text(), re.DOTALL)
        environment = {**ENVIRONMENT, "PATH": f"{PGC.parent}:{os.environ['PATH']}"}
        command = ["sh", "-ec", "".join(blocks)]
        subprocess.run(
            command, cwd=self.folder, env=environment, check=True, stdout=subprocess.DEVNULL
        )
        labels = np.load(ROOT / "docs/examples/digits/reversed.npy")
        self.assertEqual(np.load(self.folder / "out/0.npy").argmax(1).tolist(), labels.tolist())


if __name__ == "__main__":
    unittest.main()
