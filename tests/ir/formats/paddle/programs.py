"""Writes small Paddle files without Paddle."""

import json
import struct

from wire import field

ELEMENTS = {"bool": 0, "int32": 2, "int64": 3, "float32": 5, "float64": 6, "complex64": 23}


def tensor_description(shape, dtype):
    return field(1, ELEMENTS[dtype]) + field(2, list(shape))


def record(array, offsets=()):
    """A tensor as a weights file holds it, with one level of sequence offsets if any are given."""
    description = tensor_description(array.shape, array.dtype.name)
    levels = struct.pack(f"<Q{len(offsets)}Q", 8 * len(offsets), *offsets) if offsets else b""
    header = struct.pack("<IQ", 0, bool(offsets)) + levels + struct.pack("<Ii", 0, len(description))
    return header + description + array.tobytes()


def variable(name, shape, dtype="float32", weight=False, lod_levels=0):
    dense = field(1, 7) + field(
        3, field(1, tensor_description(shape, dtype)) + field(2, lod_levels)
    )
    return field(3, field(1, name) + field(2, dense) + field(3, weight))


def attribute(name, value):
    if name == "sub_block":
        return field(1, name) + field(2, 8) + field(12, value)
    if isinstance(value, tuple):  # names a variable
        return field(1, name) + field(2, 13) + field(17, value[0])
    kind, number = {int: (0, 3), float: (1, 4), str: (2, 5), list: (3, 6), bool: (6, 10)}[
        type(value)
    ]
    return field(1, name) + field(2, kind) + field(number, value)


def op(op_type, inputs, outputs, **attributes):
    """A name in place of the slots stands for X, or for Out."""

    def slots(given, default):
        given = {default: given} if isinstance(given, str) else given
        return [field(1, slot) + field(2, names) for slot, names in given.items()]

    attrs = [attribute(name, value) for name, value in attributes.items()]
    parts = slots(inputs, "X"), slots(outputs, "Out"), op_type, attrs
    return field(4, b"".join(field(number, part) for number, part in enumerate(parts, 1)))


def legacy(*parts, feeds=("x",), fetches=("y",), blocks=()):
    """A ProgramDesc of the given variables and ops. `blocks` has a list of those for each."""
    before = [op("feed", "feed", name, col=col) for col, name in enumerate(feeds)]
    after = [op("fetch", name, "fetch", col=col) for col, name in enumerate(fetches)]
    main = field(1, 0) + field(2, -1) + b"".join([*before, *parts, *after])
    return field(1, [main, *(b"".join(block) for block in blocks)])


def pir_op(name, operands, result, shape=(2,), **attributes):
    """An op with one f32 result. An attribute is a string, or its whole typed object."""
    tensor = {"#": "0.t_dtensor", "D": [{"#": "0.t_f32"}, shape, "NCHW", [], 0]}
    typed = {
        k: {"#": "0.a_str", "D": v} if isinstance(v, str) else v for k, v in attributes.items()
    }
    return {
        "#": name,
        "I": [{"%": operand} for operand in operands],
        "O": [{"%": result, "TT": tensor}],
        "A": [{"N": key.removesuffix("_"), "AT": value} for key, value in typed.items()],
    }


def pir(*ops, version=1, input_shape=(2,)):
    """Value 1 is the input x, and the last op's result is fetched as y."""
    fetch = pir_op("1.fetch", [ops[-1]["O"][0]["%"]], 1 << 30, name_="y")
    block = {"ops": [pir_op("1.data", [], 1, input_shape, name_="x"), *ops, fetch]}
    header = {"magic": "pir", "version": version}
    return json.dumps({"base_code": header, "program": {"regions": [{"blocks": [block]}]}}).encode()
