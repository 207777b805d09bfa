"""Gathers the fuzzers' first inputs from the project's examples and tests.

usage: seeds.py PGC FOLDER
"""

import hashlib
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from command import DIGITS, EXAMPLES, PGC, ROOT

LARGEST = 32768
TARGETS = {
    ".pgir": "pgir",
    ".pdmodel": "paddle",
    ".json": "pir",
    ".onnx": "onnx",
    **dict.fromkeys([".npy", ".npz", ".pdiparams", ".safetensors", ".o"], "tensors"),
}
# Stands in for pgc: it keeps each program that a test has written, and only interprets.
COLLECTOR = """#!/bin/sh
[ ! -f "$2" ] || cp "$2" "$(mktemp -p {folder} --suffix=".${{2##*.}}")"
[ "$1" != run ] || set -- "$@" --interpret
exec {pgc} "$@"
"""


def save(folder, target, data):
    if len(data) <= LARGEST:
        (folder / target).mkdir(parents=True, exist_ok=True)
        (folder / target / hashlib.sha1(data).hexdigest()).write_bytes(data)


def make_files(scratch):
    collector = scratch / "pgc"
    collector.write_text(COLLECTOR.format(folder=scratch, pgc=shlex.quote(str(PGC))))
    collector.chmod(0o755)
    formats = ROOT / "tests/ir/formats"
    for test in *formats.glob("onnx/*_test.py"), formats / "paddle/reader_test.py":
        subprocess.run([sys.executable, test, collector], capture_output=True, check=False)

    np.savez(scratch / "a.npz", x=np.ones((2, 3), ">f8", order="F"), y=np.uint32([1]))
    np.savez_compressed(scratch / "b.npz", x=np.arange(9))
    step = "--loss=cross_entropy", "--optimizer=adam", "--train-mode"
    data = "--input", DIGITS / "input.npy", "--label", DIGITS / "reversed.npy"
    for command in (
        ["opt", DIGITS, "--passes=default", "-o", "planned.pgir"],
        ["opt", EXAMPLES / "affine.pgir", *step, "--passes=default", "-o", "step.pgir"],
        ["train", DIGITS, step[0], "--optimizer=sgd", *data, "--save", "c.safetensors"],
    ):
        subprocess.run([PGC, *command], cwd=scratch, stdout=subprocess.DEVNULL, check=True)
    subprocess.run(["cc", "-c", "-xc", "-"], input=b"const int pgc_constants = 1;", cwd=scratch)


def main(folder):
    with tempfile.TemporaryDirectory() as scratch:
        make_files(Path(scratch))
        for root in Path(scratch), EXAMPLES, ROOT / "tests":
            for path in root.rglob("*"):
                if path.suffix in TARGETS:
                    save(folder, TARGETS[path.suffix], without_comments(path))
    for path in ROOT.glob("tests/ir/formats/paddle/recordings/**/*.npz"):
        for key, value in np.load(path).items():
            if (target := TARGETS.get(Path(key).suffix)) in ("paddle", "pir"):
                save(folder, target, value.tobytes())
    for path in *ROOT.glob("tests/**/*.pgir"), *ROOT.glob("docs/*.md"):
        for flags in re.findall(r"pgc \w+ \S+ (-[^|;&>\n]*)", path.read_text()):
            save(folder, "flags", "\n".join(flags.replace("'", "").split()).encode())


def without_comments(path):
    data = path.read_bytes()
    return re.sub(rb"(?m)^ *//.*\n", b"", data) if path.suffix == ".pgir" else data


if __name__ == "__main__":
    main(Path(sys.argv[1]))
