"""Runs the programs that tools/oracle/record_ops.py recorded, and compares with real Paddle.

usage: recorded_test.py PGC legacy|pir open|fixed [FLAGS FOR pgc run]

`open` keeps the open sizes that the programs declare, and `fixed` gives each input's shape.
PGC_FAMILY=NAME in the environment runs only the recordings of that family.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

# One for all programs, so that the runtime is compiled once.
CACHE = tempfile.TemporaryDirectory()


def unpack(recording, group, folder):
    """Writes the group's files. Returns its program, its inputs, and the labelled results."""
    inputs = {}
    for key in recording:
        owner, kind, name = key.split("/")
        if owner == group and kind == "file":
            (folder / name).write_bytes(recording[key].tobytes())
        elif owner == group:
            inputs[name] = recording[key]
    results, data = [], (folder / "results").read_bytes()
    for line in (folder / "index").read_text().splitlines():
        dtype, sizes, label = line.split(" ", 2)
        shape = [int(size) for size in sizes.split(",") if size]
        result = np.frombuffer(data, dtype, int(np.prod(shape))).reshape(shape)
        results.append((label, result))
        data = data[result.nbytes :]
    return folder / "model", inputs, results


def groups_in(recording):
    return sorted({key.split("/")[0] for key in recording})


def load_recording(name):
    """The entries of every family in one format. Their groups are named FAMILY.GROUP."""
    pattern = f"{os.environ.get('PGC_FAMILY', '*')}.{name}.npz"
    return {
        f"{path.name.split('.')[0]}.{key}": value
        for path in sorted(Path(__file__).with_name("recordings").glob(pattern))
        for key, value in np.load(path).items()
    }


def agrees(got, want):
    if got.dtype != want.dtype or got.shape != want.shape:
        return False
    if want.dtype.kind != "f":
        return np.array_equal(got, want)
    return np.allclose(got, want, rtol=1e-5, atol=1e-5, equal_nan=True)


def describe(array):
    return f"{array.dtype}{list(array.shape)} {array.ravel()[:24].tolist()}"


def failures(pgc, recording, group, sizes, flags, folder):
    program, inputs, results = unpack(recording, group, folder)
    command = [pgc, "run", program, "--output-dir", folder / "out", *flags]
    for name, value in inputs.items():
        np.save(folder / f"{name}.npy", value)
        command += ["--input", f"{name}={folder / name}.npy"]
        if sizes == "fixed" and value.ndim:
            command += ["--shape", f"{name}={'x'.join(map(str, value.shape))}"]
    environment = os.environ | {"PGC_CACHE_DIR": CACHE.name}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        yield f"exit {done.returncode}: {done.stderr}"
        return
    for index, (label, want) in enumerate(results):
        got = np.load(folder / "out" / f"{index}.npy")
        if not agrees(got, want):
            yield f"{label}\n  expected {describe(want)}\n  found    {describe(got)}"


def main(pgc, name, sizes, *flags):
    recording, failed = load_recording(name), 0
    assert groups_in(recording)
    for group in groups_in(recording):
        with tempfile.TemporaryDirectory() as folder:
            for failure in failures(pgc, recording, group, sizes, flags, Path(folder)):
                print(f"{group}: {failure}")
                failed += 1
    print(f"{len(groups_in(recording))} programs, {failed} failures")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
