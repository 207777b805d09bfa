"""Checks the example op gap on the model custom-gap, which is not in the repository.

usage: check_gap.py PGC PGC_H MODEL
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

PGC, HEADER, MODEL = (Path(word).resolve() for word in sys.argv[1:])
SOURCE = Path(__file__).resolve().parents[2] / "docs/examples/plugins/gap.c"
# The op's operand, its result, and the model's output.
FETCHES = ["conv2d_1.tmp_1", "_generated_var_0", "save_infer_model/scale_0.tmp_0"]

with tempfile.TemporaryDirectory() as folder:
    np.save(f"{folder}/x.npy", np.random.default_rng(0).standard_normal((32, 3, 7, 7), "float32"))
    run = [PGC, "run", MODEL, "--load-pass-plugin=./gap.so", "--input=x.npy", "--output-dir=."]
    run += [f"--fetch={name}" for name in FETCHES]
    for define in [], ["-DUSE_KERNEL"]:
        build = ["cc", "-shared", "-fPIC", "-I", HEADER.parent, *define, SOURCE, "-o", "gap.so"]
        subprocess.check_output(build, cwd=folder)
        for way in [], ["--interpret"]:
            subprocess.check_output(run + way, cwd=folder)
            x, y = np.load(f"{folder}/0.npy"), np.load(f"{folder}/1.npy")
            np.testing.assert_allclose(y, x.mean((2, 3), keepdims=True), rtol=1e-5, atol=1e-6)
print("custom-gap: gap gives the mean over height and width")
