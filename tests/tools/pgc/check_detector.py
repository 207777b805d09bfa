"""The training program of PP-OCR's text detector learns a batch, from seeded weights.

usage: check_detector.py PGC CORPUS
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from oracle.training.tasks import Detector

pgc, detector = sys.argv[1], Detector(Path(sys.argv[2]), (2, 3, 96, 96))
command = [pgc, "train", detector.program, f"--fetch={detector.loss}", "--random-params=1"]
command += [f"--batch={detector.shape[0]}", "--steps=100", "--no-shuffle", "--json"]
with tempfile.TemporaryDirectory() as scratch:
    for name, value in detector.batch(0).items():
        np.save(f"{scratch}/{name}.npy", value)
        command.append(f"--input={name}={scratch}/{name}.npy")
        command.append(f"--shape={name}={'x'.join(map(str, value.shape))}")
    losses = json.loads(subprocess.check_output(command))["losses"]

print(f"{detector.network}: the loss went from {losses[0]:.3f} to {losses[-1]:.3f}")
sys.exit(0 if losses[-1] < 0.9 * losses[0] else "expected it to fall by a tenth at least")
