"""The GPU kit at tiny sizes, on the stand-in.  usage: gpu_kit_test.py PGC"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np

from oracle.assemble import judge, kernels_in
from oracle.model import Failure

PGC = Path(sys.argv.pop(1)).resolve()
SCRATCH = tempfile.TemporaryDirectory()
# A sanitizer that the stand-in needs is only for the Python that loads it.
PRELOAD = os.environ.pop("LD_PRELOAD", "")
ENVIRONMENT = {**os.environ, "PGC_CACHE_DIR": SCRATCH.name, "PYTHON": sys.executable}


def write_case(folder):
    folder.mkdir()
    (folder / "case.json").write_text('{"program": "a b.pgir"}')
    (folder / "a%20b.pgir").write_text("func @run(%x: f32[n]) {\n%y = exp %x\nreturn %y\n}")
    np.savez(folder / "inputs.npz", x=np.arange(5, dtype="f4"))


class Kit(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        case, cls.packed = Path(SCRATCH.name) / "exp", Path(SCRATCH.name) / "packed"
        write_case(case)
        command = [sys.executable, "-B", "-m", "kit.pack", cls.packed, "matmul", "adam"]
        command += ["--size=tiny", f"--pgc={PGC}", "--cpu=native", "--cases", case]
        subprocess.run(command, env=ENVIRONMENT, check=True)

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.kit = Path(shutil.copytree(self.packed, Path(scratch.name) / "moved kit"))

    def run_kit(self, *flags, status):
        """Returns what it printed, and its results by workload, precision and engine."""
        environment = {**ENVIRONMENT, "PYTHONPATH": "", "LD_PRELOAD": PRELOAD}
        done = subprocess.run(
            ["./run", *flags], cwd=self.kit, env=environment, capture_output=True, text=True
        )
        self.assertEqual(done.returncode, status, done.stderr)
        report = json.loads((self.kit / "results.json").read_text())
        results = report["cases"] + [r for race in report["races"] for r in race["results"]]
        return done.stdout, {(r["name"], r["precision"], r["engine"]): r for r in results}

    def test_it_checks_everything(self):
        printed, results = self.run_kit("--check", status=0)
        self.assertIn("pgc passed 5 of 5 checks", printed)
        self.assertGreater(results["matmul", "bf16", "pgc"]["error"], 1e-3)
        self.assertLess(results["adam", "fp32", "pgc"]["change_error"], 1e-5)
        self.assertLess(results["exp", "fp32", "pgc"]["error"], 1e-6)

    def test_it_goes_on_after_failures(self):
        shutil.copy(self.kit / "matmul/bf16.so", self.kit / "matmul/fp32.so")
        (self.kit / "matmul/tf32.so").write_text("not a library")
        (self.kit / "python/torch.py").write_text("raise ImportError('no PyTorch')")
        printed, results = self.run_kit("matmul", "--rounds=2", "--seconds=0.001", status=1)
        self.assertIn("pgc passed 1 of 3 checks", printed)
        self.assertIn("within 1.0e-04", results["matmul", "fp32", "pgc"]["failure"])
        self.assertIn("tf32.so", results["matmul", "tf32", "pgc"]["failure"])
        self.assertIn("no PyTorch", results["matmul", "bf16", "PyTorch eager"]["failure"])
        self.assertEqual(len(results["matmul", "bf16", "pgc"]["round_ms"]), 2)


class Spills(unittest.TestCase):
    def kernels(self, **spilled):
        return kernels_in(
            "".join(
                f"ptxas info    : Compiling entry function '{name}' for 'sm_80'\n"
                f"ptxas info    : Function properties for {name}\n"
                f"    8 bytes stack frame, {size} bytes spill stores, {size} bytes spill loads\n"
                "ptxas info    : Used 40 registers, used 1 barriers\n"
                for name, size in spilled.items()
            )
        )

    def test_only_a_contraction_must_not_spill(self):
        text = judge(self.kernels(pgc_conv_0=0, pgc_map_1=20))
        self.assertEqual(text, "2 kernels, 1 contractions, up to 40 registers; spills in pgc_map_1")
        with self.assertRaisesRegex(Failure, "spill in pgc_matmul_1$"):
            judge(self.kernels(pgc_conv_0=0, pgc_matmul_1=10))


if __name__ == "__main__":
    unittest.main()
