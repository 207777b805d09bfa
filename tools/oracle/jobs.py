"""The work that needs Paddle. Each job fills a folder, which `oracle.reference` caches."""

import shutil
import sys
from pathlib import Path

from oracle.arrays import Array, save_numbered
from oracle.model import Model
from oracle.program import Program
from oracle.weights import combined_file, seeded_weights

CALIBRATION_SEED = 1000


def read_program(model: Model) -> Program:
    # An environment has one Paddle, which can import only one of these.
    if model.is_pir:
        from oracle.program_pir import PirProgram

        return PirProgram(model.program)
    from oracle.program_desc import ProgramDesc

    return ProgramDesc(model.program)


def open_program(model: Model) -> Program:
    program, given = read_program(model), sorted(item.name for item in model.inputs)
    if given != sorted(program.inputs):
        sys.exit(f"expected shapes for the inputs {program.inputs}, found them for {given}")
    return program


def export(folder: Path, model: Model) -> None:
    """The program beside one file of weights: its own, or else seeded ones."""
    program = open_program(model)
    if model.params:
        weights = program.loaded_weights(model.params)
    else:
        weights = seeded_weights(program, model.feeds(CALIBRATION_SEED), CALIBRATION_SEED)
    shutil.copyfile(model.program, folder / ("model.json" if model.is_pir else "model.pdmodel"))
    (folder / "model.pdiparams").write_bytes(combined_file(weights))


def widened(array: Array) -> Array:
    return array.astype("f8") if array.dtype == "f4" else array


def run(folder: Path, model: Model, seed: int, fetch: list[str], wide: bool) -> None:
    """The outputs, or the values named in `fetch`, for the inputs of this seed."""
    program, feeds = open_program(model), model.feeds(seed)
    if not fetch and not wide:
        save_numbered(folder, program.run(model.params, feeds))
        return
    values = {**program.loaded_weights(model.params), **feeds}
    if wide:
        values = {name: widened(value) for name, value in values.items()}
    save_numbered(folder, program.evaluate(program.ops, values, fetch or program.outputs, wide))
