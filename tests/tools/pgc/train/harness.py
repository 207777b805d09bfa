"""What the tests of `pgc train` share. Each takes the path of pgc as its argument."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np

PGC = Path(sys.argv.pop(1)).resolve()
ROOT = Path(__file__).resolve().parents[4]
CACHE = tempfile.TemporaryDirectory()
ENVIRONMENT = {**os.environ, "PGC_CACHE_DIR": CACHE.name}


def mpirun(ranks):
    """Open MPI's launcher. The ranks talk through shared memory, and yield while they wait."""
    settings = ["--mca", "btl", "self,vader", "--mca", "pml", "ob1"]
    settings += ["--mca", "mpi_yield_when_idle", "1", "--mca", "odls_base_sigkill_timeout", "0"]
    liberties = ["--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
    # Open MPI never frees some of its own memory, in modules that it has unloaded by the end.
    return ["env", "LSAN_OPTIONS=detect_leaks=0", "mpirun", *liberties, *settings, "-n", str(ranks)]


def param(name, array):
    kind = {"float32": "f32", "float64": "f64"}[array.dtype.name]
    shape = ",".join(map(str, array.shape))
    return f"param @{name}: {kind}[{shape}] = {array.tolist()}\n"


def read_checkpoint(path):
    data = path.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    types = {"F32": "f4", "F64": "f8", "I64": "i8"}
    tensors = {}
    for name, entry in json.loads(data[8:start]).items():
        if name != "__metadata__":
            first, end = (start + offset for offset in entry["data_offsets"])
            elements = np.frombuffer(data[first:end], types[entry["dtype"]])
            tensors[name] = elements.reshape(entry["shape"])
    return tensors


class Case(unittest.TestCase):
    """Runs commands in a folder of its own."""

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        self.random = np.random.default_rng(0)

    def write(self, program=None, **arrays):
        if program:
            (self.folder / "model.pgir").write_text(program)
        for name, array in arrays.items():
            np.save(self.folder / f"{name}.npy", array)

    def pgc(self, *arguments, status=0, ranks=None):
        command = [*(mpirun(ranks) if ranks else []), PGC, *arguments]
        done = subprocess.run(
            command, cwd=self.folder, env=ENVIRONMENT, capture_output=True, text=True
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def train(self, *flags, program="model.pgir", ranks=None):
        """The report and the checkpoint of training on x.npy and y.npy."""
        data = ["--input=x.npy", "--label=y.npy"]
        flags = ["--json", "--save=w.safetensors", *flags]
        done = self.pgc("train", program, *data, *flags, ranks=ranks)
        return json.loads(done.stdout), read_checkpoint(self.folder / "w.safetensors")
