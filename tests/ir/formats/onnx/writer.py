"""Writes small ONNX files without the onnx package."""

from dataclasses import dataclass

import numpy as np
from wire import field

ELEMENTS = {
    "float32": 1,
    "uint8": 2,
    "int8": 3,
    "uint16": 4,
    "int16": 5,
    "int32": 6,
    "int64": 7,
    "string": 8,
    "bool": 9,
    "float16": 10,
    "float64": 11,
    "uint32": 12,
    "uint64": 13,
    "bfloat16": 16,
}


@dataclass
class Encoded:
    """An attribute's value, as the fields that hold it."""

    fields: bytes


def names(text):
    """Apart by spaces, with `_` for one that is left out; or a list."""
    if isinstance(text, list):
        return text
    return ["" if name == "_" else name for name in text.split()]


def tensor_header(name, shape, dtype):
    return field(1, list(shape)) + field(2, ELEMENTS[dtype]) + field(8, name)


def tensor(name, array):
    return tensor_header(name, array.shape, array.dtype.name) + field(9, array.tobytes())


def attribute(name, value):
    if isinstance(value, Encoded):
        return field(1, name) + value.fields
    if isinstance(value, np.ndarray | np.generic):
        return field(1, name) + field(5, tensor("", value)) + field(20, 4)
    is_list = isinstance(value, list)
    item = (value or [0])[0] if is_list else value
    kind = 1 if isinstance(item, float) else 3 if isinstance(item, str) else 2
    kind += 5 * is_list
    return field(1, name) + field(kind + 1, value) + field(20, kind)


def reference(name):
    """Stands for the attribute of that name of a function's call."""
    return Encoded(field(21, name))


def node(op, inputs, outputs, overload="", **attrs):
    """`op` is `TYPE` or `DOMAIN:TYPE`."""
    domain, _, op = op.rpartition(":")
    attributes = [attribute(name, value) for name, value in attrs.items()]
    ports = field(1, names(inputs)) + field(2, names(outputs))
    return ports + field(4, op) + field(5, attributes) + field(7, domain) + field(8, overload)


def port(name, shape=None, dtype="float32"):
    """A size is a number, a name, or None if it is open and has no name."""
    sizes = [b"" if s is None else field(1 + isinstance(s, str), s) for s in shape or []]
    declared = b"" if shape is None else field(2, field(1, sizes))
    return field(1, name) + field(2, field(1, field(1, ELEMENTS[dtype]) + declared))


def graph(nodes, inputs, outputs, weights=None):
    """Inputs and outputs are ports, or only names. Weights are arrays by name, or tensors."""

    def ports(given):
        return [field(1, name) for name in names(given)] if isinstance(given, str) else given

    if isinstance(weights, dict):
        weights = [tensor(name, array) for name, array in weights.items()]
    body = field(1, nodes) + field(5, weights or [])
    return body + field(11, ports(inputs)) + field(12, ports(outputs))


def subgraph(nodes, inputs, outputs, weights=None):
    return Encoded(field(6, graph(nodes, inputs, outputs, weights)) + field(20, 5))


def opsets(opset, domains):
    return [field(2, opset), *(field(1, domain) + field(2, 1) for domain in domains)]


def function(op, inputs, outputs, nodes, attrs="", opset=21, overload="", **defaults):
    domain, _, op = op.rpartition(":")
    signature = field(1, op) + field(4, names(inputs)) + field(5, names(outputs))
    body = field(6, names(attrs)) + field(7, nodes) + field(9, opsets(opset, []))
    given = [attribute(name, value) for name, value in defaults.items()]
    return signature + body + field(10, domain) + field(11, given) + field(13, overload)


def model(main, opset=21, functions=(), domains=("com.microsoft",), producer=""):
    head = field(1, 10) + field(2, producer) + field(7, main)
    return head + field(8, opsets(opset, domains)) + field(25, list(functions))
