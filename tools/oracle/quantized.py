"""A quantised ProgramDesc, cut before each quantiser so that it can be compared with Paddle.

A rounding error moves some value to the next level, and from there on two right runs drift apart.
In the cut program the value before each quantiser is an output, and the quantiser reads Paddle's
value from an input instead. So every op is compared, and the discrete ones on identical inputs.
"""

import re
from pathlib import Path
from typing import Any

import numpy as np

from oracle.arrays import save_numbered
from oracle.jobs import open_program
from oracle.model import Model

# The ops that round to levels by a stored scale.
QUANTISING = (
    "fake_quantize_moving_average_abs_max",
    "fake_quantize_dequantize_moving_average_abs_max",
    "fake_quantize_range_abs_max",
    "quantize_linear",
)


def is_quantized(model: Model) -> bool:
    pattern = rb"(?<![a-z_])(%s)" % "|".join(QUANTISING).encode()
    return not model.is_pir and re.search(pattern, model.program.read_bytes()) is not None


def copy_port(block: Any, model_op: Any, name: str, column: int) -> Any:
    """Another feed or fetch op like `model_op`, for the variable `name`."""
    op = block.ops.add()
    op.CopyFrom(model_op)
    (op.outputs if op.type == "feed" else op.inputs)[0].arguments[0] = name
    next(attr for attr in op.attrs if attr.name == "col").i = column
    return op


def cut_program(desc: Any, before: list[str]) -> bytes:
    cut = type(desc).FromString(desc.SerializeToString())
    old, new = desc.blocks[0], cut.blocks[0]
    feeds, fetches = ([op for op in old.ops if op.type == kind] for kind in ("feed", "fetch"))
    for variable in (item for item in old.vars if item.name in before):
        new.vars.append(variable)
        new.vars[-1].name += ".given"
    del new.ops[:]
    for index, name in enumerate(before):
        copy_port(new, feeds[0], f"{name}.given", len(feeds) + index)
    new.ops.extend(old.ops)
    for slot in (slot for op in new.ops if op.type in QUANTISING for slot in op.inputs):
        if slot.parameter == "X" and slot.arguments[0] in before:
            slot.arguments[0] += ".given"
    for index, name in enumerate(before):
        copy_port(new, fetches[0], name, len(fetches) + index)
    return bytes(cut.SerializeToString())


def cut(folder: Path, model: Model, seed: int) -> None:
    """Writes the cut program, its inputs, and what Paddle computes for its outputs."""
    from oracle.program_desc import ProgramDesc

    program, feeds = open_program(model), model.feeds(seed)
    assert isinstance(program, ProgramDesc)
    known = {**program.loaded_weights(model.params), **feeds}
    read = (op.inputs[0] for op in program.ops if op.kind in QUANTISING)
    before = [name for name in dict.fromkeys(read) if name not in known]
    values = program.evaluate(program.ops, known, program.outputs + before)
    given = zip(before, values[len(program.outputs) :], strict=True)
    inputs: dict[str, Any] = feeds | {f"{name}.given": value for name, value in given}
    np.savez(folder / "inputs.npz", **inputs)
    save_numbered(folder, values)
    (folder / "model.pdmodel").write_bytes(cut_program(program.desc, before))
