"""Paddle's side of a comparison, computed in Paddle's own environment and kept in a cache."""

import hashlib
import importlib
import os
import pickle
import subprocess
import sys
import tempfile
import traceback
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


def failure(what: str, status: int, errors: bytes) -> Failure:
    said = "\n".join(errors.decode(errors="replace").strip().splitlines()[-12:])
    return Failure(f"{what} ended with status {status}:\n{said}")


def both_streams(command: Sequence[str | Path], what: str) -> tuple[str, str]:
    """Returns the standard output and error, or fails with the end of the latter."""
    try:
        done = subprocess.run(command, input=b"", capture_output=True)
    except OSError as error:
        raise Failure(f"{what}: {error}") from error
    if done.returncode:
        raise failure(what, done.returncode, done.stderr)
    return done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")


def run_command(command: Sequence[str | Path], what: str) -> str:
    return both_streams(command, what)[0]


@cache
def python_in(environment: str) -> Path:
    folder = run_command([ROOT / "tools/venv", environment], f"installing {environment}")
    return Path(folder.strip()) / "bin/python"


@cache
def server_in(environment: str) -> subprocess.Popen[bytes]:
    """Importing Paddle takes longer than most jobs, so it is done once; see `serve`."""
    command = [str(python_in(environment)), "-m", "oracle.reference"]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def run_job(environment: str, log: Path, job: Callable[..., None], *arguments: object) -> None:
    server = server_in(environment)
    assert server.stdin and server.stdout
    try:
        pickle.dump((log, job, arguments), server.stdin)
        server.stdin.flush()
        status = int(server.stdout.readline())
    except (BrokenPipeError, ValueError) as error:
        raise Failure(f"the Paddle of {environment} does not run") from error
    if status:
        raise failure(f"Paddle ({job.__name__})", status, log.read_bytes())


def digest_of(details: object, files: Sequence[Path]) -> str:
    digest = hashlib.sha256(repr(details).encode())
    for path in filter(Path.is_file, files):
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()[:24]


def fingerprint(job: Callable[..., None], model: Model, *details: object) -> str:
    recipe = dict.fromkeys([*RECIPE, Path(job.__code__.co_filename).name])
    files = [Path(__file__).with_name(name) for name in recipe]
    files += [ROOT / f"tools/requirements/{model.environment}.txt", model.program]
    if model.params:
        files += sorted(model.params.iterdir()) if model.params.is_dir() else [model.params]
    return digest_of((model.inputs, details), files)


def cached_folder(name: str, fill: Callable[[Path], None]) -> Path:
    """The folder that `fill` filled, now or earlier under the same name."""
    folder = CACHE / name
    if not folder.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            unfinished = Path(scratch) / name
            unfinished.mkdir()
            fill(unfinished)
            if not folder.exists():
                unfinished.rename(folder)
    return folder


def filled(key: str, environment: str, job: Callable[..., None], *arguments: object) -> Path:
    """The folder that `job(folder, *arguments)` filled, now or earlier under the same key."""

    def fill(folder: Path) -> None:
        run_job(environment, folder.with_name("log"), job, folder, *arguments)

    return cached_folder(f"{job.__name__}-{key}", fill)


def cached(job: Callable[..., None], model: Model, *arguments: object) -> Path:
    return filled(fingerprint(job, model, *arguments), model.environment, job, model, *arguments)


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


def do_job(log: Path, job: Callable[..., None], arguments: Sequence[object]) -> int:
    with log.open("w") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    try:
        job(*arguments)
    except BaseException:
        traceback.print_exc()
        return 1
    return 0


def serve() -> None:
    """Answers each job with its exit status. A job gets a process, since Paddle keeps state."""
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    importlib.import_module("paddle")
    while True:
        try:
            job = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        if not (child := os.fork()):
            os._exit(do_job(*job))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), file=answers, flush=True)


if __name__ == "__main__":
    serve()
