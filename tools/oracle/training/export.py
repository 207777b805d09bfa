"""Exports networks with seeded weights, for inference and as training programs.

usage: PYTHONPATH=tools $(tools/venv paddle2)/bin/python -m oracle.training.export FOLDER [NAME...]

FOLDER/NAME gets the files in fp32, and FOLDER/NAME/f64 the same in fp64:

    model.pdmodel, model.pdiparams    the network for inference
    main.pdmodel, startup.pdmodel     the training step, and the program that initialises its state
    main.pdiparams                    that state, with the weights of model.pdiparams
"""

import shlex
import sys
from pathlib import Path
from typing import Any

import numpy as np
import paddle
from paddle.base.proto import framework_pb2

from oracle.arrays import Array
from oracle.jobs import widened
from oracle.program_desc import is_weight, widen
from oracle.training.networks import programs_of
from oracle.training.tasks import DATA, LABEL, LOSS, TASKS, WIDE, Detector, Problem, Task
from oracle.weights import combined_file

# The mean and deviation of seeded state, by the slot that an op reads it through.
ROLES = {
    "Filter": (0.0, 1.0),
    "Scale": (1.0, 0.1),
    "Variance": (1.0, 0.1),
    "Moment1": (0.0, 0.0),
    "Moment2": (0.0, 0.0),
    "Beta1Pow": (0.9, 0.0),
    "Beta2Pow": (0.999, 0.0),
}
# The detector's learning rate warms up until step 1000, so 20 steps from here take both branches.
FIRST_STEP = 990


def read_desc(serialized: bytes) -> Any:
    return framework_pb2.ProgramDesc.FromString(serialized)


def state_names(desc: Any) -> list[str]:
    return sorted(variable.name for variable in filter(is_weight, desc.blocks[0].vars))


def write(folder: Path, name: str, serialized: bytes, state: dict[str, Array] | None) -> None:
    """Writes NAME.pdmodel and, given a state, NAME.pdiparams; in fp32 and in fp64."""
    desc = read_desc(serialized)
    values = {key: state[key] for key in state_names(desc)} if state else {}
    for place in (folder, folder / WIDE):
        place.mkdir(parents=True, exist_ok=True)
        (place / f"{name}.pdmodel").write_bytes(desc.SerializeToString())
        if values:
            (place / f"{name}.pdiparams").write_bytes(combined_file(values))
        widen(desc)
        values = {key: widened(value) for key, value in values.items()}


def export_task(folder: Path, task: Task) -> None:
    programs = programs_of(task)
    main = programs.main.desc.serialize_to_string()
    scope = paddle.static.Scope()
    paddle.static.Executor(paddle.CPUPlace()).run(programs.startup, scope=scope)
    state = {
        key: np.array(scope.find_var(key).get_tensor()) for key in state_names(read_desc(main))
    }
    write(folder, "model", programs.inference.desc.serialize_to_string(), state)
    write(folder, "main", main, state)
    write(folder, "startup", programs.startup.desc.serialize_to_string(), None)


def seeded_state(desc: Any) -> dict[str, Array]:
    """For a program of convolutions, batch norms and Adam that has lost its start-up program."""
    random = np.random.default_rng(0)
    block = desc.blocks[0]
    slots = [slot for op in block.ops for slot in op.inputs if slot.parameter in ROLES]
    roles = {name: slot.parameter for slot in slots for name in slot.arguments}
    state = {}
    for variable in sorted(filter(is_weight, block.vars), key=lambda variable: variable.name):
        tensor = variable.type.lod_tensor.tensor
        shape, role = tuple(tensor.dims), roles.get(variable.name)
        mean, deviation = ROLES[role] if role else (0.0, 0.1)
        if role == "Filter":
            deviation /= np.sqrt(np.prod(shape[1:]))
        if tensor.data_type == framework_pb2.VarType.INT64:
            state[variable.name] = np.full(shape, FIRST_STEP, "int64")
        else:
            state[variable.name] = random.normal(mean, deviation, shape).astype("float32")
    return state


def export(folder: Path, problem: Problem) -> None:
    if isinstance(problem, Detector):
        serialized = problem.program.read_bytes()
        write(folder, "main", serialized, seeded_state(read_desc(serialized)))
    else:
        export_task(folder, problem)


def commands(folder: Path, task: Task) -> str:
    """How to time the step, by each route."""
    data = f"--shape={DATA}={'x'.join(map(str, task.shape))}"
    labels = f"--shape={LABEL}={task.shape[0]}"
    exported = [f"{folder}/model.pdmodel", data, *task.pgc_flags()]
    serialized = [f"{folder}/main.pdmodel", data, labels, f"--fetch={LOSS}"]
    return "".join(f"pgc bench {shlex.join(flags)}\n" for flags in (exported, serialized))


def main(arguments: list[str]) -> None:
    if not arguments or not set(arguments[1:]) <= TASKS.keys():
        sys.exit(f"expected a folder, then any of: {' '.join(TASKS)}")
    for name in arguments[1:] or TASKS:
        folder = Path(arguments[0]) / name
        export(folder, TASKS[name])
        (folder / "README").write_text(commands(folder, TASKS[name]))
        print(folder, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
