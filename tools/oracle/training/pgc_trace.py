"""pgc's side of a comparison, through its command line."""

import json
import re
import tempfile
from pathlib import Path

import numpy as np

from oracle.arrays import Array, load_numbered
from oracle.reference import run_command
from oracle.training.routes import Exported, Route
from oracle.training.tasks import LABEL
from oracle.training.trace import Trace, batches

DTYPES = {"F32": "f4", "F64": "f8", "I64": "i8"}


def read_safetensors(path: Path) -> dict[str, Array]:
    contents = path.read_bytes()
    start = 8 + int.from_bytes(contents[:8], "little")
    header = json.loads(contents[8:start])
    header.pop("__metadata__", None)
    data = memoryview(contents)[start:]
    return {
        name: np.frombuffer(data[slice(*item["data_offsets"])], DTYPES[item["dtype"]]).reshape(
            item["shape"]
        )
        for name, item in header.items()
        if item["dtype"] in DTYPES
    }


def saved_inputs(folder: Path, data: dict[str, Array], label_flag: bool = False) -> list[str]:
    """Writes the arrays, and returns the flags that name them."""
    flags = []
    for name, value in data.items():
        path = folder / f"{name}.npy"
        np.save(path, value)
        flags.append(
            f"--label={path}" if label_flag and name == LABEL else f"--input={name}={path}"
        )
    return flags


def first_gradients(
    pgc: Path, flags: list[str], route: Route, names: list[str], wide: bool
) -> dict[str, Array]:
    with tempfile.TemporaryDirectory() as scratch:
        inputs = saved_inputs(Path(scratch), batches(route.problem, wide)[0])
        command = [*route.gradients(names, wide), *inputs, f"--output-dir={scratch}", *flags]
        summary = run_command([pgc, "run", *command], "pgc run")
        outputs = re.findall(r'^output \d+(?: "(.*)")?:', summary, re.MULTILINE)
        found = dict(zip(outputs, load_numbered(Path(scratch)), strict=True))
    return route.as_fetched({name: found[name] for name in names if name in found})


def pgc_losses(
    pgc: Path, arguments: list[str], steps: list[dict[str, Array]], label_flag: bool = False
) -> Array:
    """Trains for one step on each batch."""
    data = {name: np.concatenate([batch[name] for batch in steps]) for name in steps[0]}
    rows = len(next(iter(steps[0].values())))
    with tempfile.TemporaryDirectory() as scratch:
        command = [*arguments, *saved_inputs(Path(scratch), data, label_flag)]
        command += [f"--batch={rows}", f"--steps={len(steps)}", "--no-shuffle", "--json"]
        said = run_command([pgc, "train", *command], "pgc train")
    return np.array(json.loads(said)["losses"], "f8")


def pgc_trace(pgc: Path, flags: list[str], route: Route, names: list[str], wide: bool) -> Trace:
    """`names` are those of the gradients."""
    problem = route.problem
    with tempfile.TemporaryDirectory() as scratch:
        checkpoint = Path(scratch) / "state.safetensors"
        arguments = [*route.step(wide), f"--save={checkpoint}", *flags]
        losses = pgc_losses(pgc, arguments, batches(problem, wide), isinstance(route, Exported))
        state = read_safetensors(checkpoint)
    return {
        "gradients": first_gradients(pgc, flags, route, names, wide),
        "losses": {problem.loss: losses},
        "parameters": state,
        "statistics": state,
    }
