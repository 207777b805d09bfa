"""Paddle's side of a comparison, computed in Paddle's own environment and kept in a cache."""

import hashlib
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from oracle import jobs
from oracle.arrays import Array, load_numbered
from oracle.model import ROOT, Failure, Model

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pgc-oracle"
# What the cached files depend on, besides the model and Paddle's version.
RECIPE = ["arrays.py", "jobs.py", "program.py", "program_desc.py", "program_pir.py", "weights.py"]


def run_command(command: Sequence[str | Path], what: str, stdin: bytes = b"") -> str:
    """Returns the standard output, or fails with the end of the standard error."""
    try:
        done = subprocess.run(command, input=stdin, capture_output=True)
    except OSError as error:
        raise Failure(f"{what}: {error}") from error
    if done.returncode:
        said = "\n".join(done.stderr.decode(errors="replace").strip().splitlines()[-12:])
        raise Failure(f"{what} ended with status {done.returncode}:\n{said}")
    return done.stdout.decode(errors="replace")


@cache
def python_in(environment: str) -> Path:
    folder = run_command([ROOT / "tools/venv", environment], f"installing {environment}")
    return Path(folder.strip()) / "bin/python"


def fingerprint(model: Model, *details: object) -> str:
    files = [Path(__file__).with_name(name) for name in RECIPE]
    files += [ROOT / f"tools/requirements/{model.environment}.txt", model.program]
    if model.params:
        files += sorted(model.params.iterdir()) if model.params.is_dir() else [model.params]
    digest = hashlib.sha256(repr((model.inputs, details)).encode())
    for path in filter(Path.is_file, files):
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()[:24]


def cached(job: Callable[..., None], model: Model, *arguments: object) -> Path:
    """The folder that `job(folder, model, *arguments)` filled, now or earlier."""
    folder = CACHE / f"{job.__name__}-{fingerprint(model, *arguments)}"
    if not folder.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            unfinished = Path(scratch) / folder.name
            unfinished.mkdir()
            call = pickle.dumps((job, (unfinished, model, *arguments)))
            command = [python_in(model.environment), "-m", "oracle.reference"]
            run_command(list(map(str, command)), f"Paddle ({job.__name__})", call)
            if not folder.exists():
                unfinished.rename(folder)
    return folder


def exported(model: Model) -> Model:
    """The model with its weights in one file, seeded if it has none."""
    folder = cached(jobs.export, model)
    program = folder / ("model.json" if model.is_pir else "model.pdmodel")
    params = folder / "model.pdiparams"
    return replace(model, program=program, params=params, seeded=not model.params)


def paddle_outputs(
    model: Model, seed: int, fetch: Sequence[str] = (), wide: bool = False
) -> list[Array]:
    return load_numbered(cached(jobs.run, model, seed, list(fetch), wide))


if __name__ == "__main__":
    function, values = pickle.load(sys.stdin.buffer)
    function(*values)
