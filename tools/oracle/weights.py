"""Seeded weights for a program that has none, calibrated so that outputs depend on inputs.

Random weights alone make a deep network's signal vanish or explode, and then a wrong result can
look right. So Paddle runs the program a layer at a time on a sample, and each layer is adjusted
before the next is measured: filters to give unit variance, biases and batch-norm statistics to
centre each channel.
"""

import struct
from collections import Counter

import numpy as np

from oracle.arrays import Array
from oracle.program import Op, Program

CONVOLUTIONS = {"conv2d", "depthwise_conv2d", "conv2d_transpose", "depthwise_conv2d_transpose"}
FILTERING = CONVOLUTIONS | {"mul", "matmul", "matmul_v2"}
ADDING = {"elementwise_add", "add"}
SCALING = {"elementwise_mul", "multiply"}
NORMALISING = {"batch_norm", "layer_norm", "instance_norm", "group_norm"}

# Channels are centred here, not on zero. A rectifier then cuts off a fifth of the values, not half,
# which would amplify every difference, rounding included, by 1.2 a layer.
CENTRE = 0.8
# With fewer values than this in a channel, as after global pooling, its statistics are noise.
ENOUGH_SAMPLES = 32
DTYPE_CODES = {"bool": 0, "int32": 2, "int64": 3, "float32": 5, "float64": 6}


def by_channel(value: Array, channels_first: bool) -> Array:
    """A matrix with a row for each channel."""
    moved = np.moveaxis(np.atleast_1d(value), 1 if channels_first else -1, 0)
    return moved.reshape(len(moved), -1).astype("f8")


class Calibration:
    def __init__(self, program: Program, sample: dict[str, Array], seed: int) -> None:
        self.program = program
        self.random = np.random.default_rng(seed)
        self.weights = {name: self.normal(name, 0.0, 0.1) for name in sorted(program.weights)}
        self.known = {**sample, **self.weights}
        self.adjusted: set[str] = set()
        self.writes = Counter(name for op in program.ops for name in op.outputs)
        # PIR reshapes a bias before it adds it.
        self.source = {op.outputs[0]: op.inputs[0] for op in program.ops if op.kind == "reshape"}
        self.dequantised = {
            op.inputs[0]: op.outputs[0] for op in program.ops if op.kind.startswith("fake_dequant")
        }

    def normal(self, name: str, mean: float, deviation: float) -> Array:
        shape, dtype = self.program.weights[name]
        return np.asarray(self.random.normal(mean, deviation, shape)).astype(dtype)

    def assign(self, name: str, value: Array) -> None:
        self.weights[name][...] = value.reshape(self.weights[name].shape)
        self.adjusted.add(name)

    def measure(self, name: str, keep: bool = True) -> Array:
        """A value under the present weights. What is kept is not computed again."""
        if name in self.known:
            return self.known[name]
        ops, read = self.program.needed_for([name], self.known)
        layers = [op.outputs[0] for op in ops if op.kind in FILTERING | ADDING]
        final = [item for item in layers if item != name and self.writes[item] == 1]
        inputs = {item: self.known[item] for item in read}
        value, *others = self.program.evaluate(ops, inputs, [name, *final])
        self.known.update(zip(final, others, strict=True))
        if keep and self.writes[name] == 1:
            self.known[name] = value
        return value

    def adjust_filter(self, op: Op, name: str) -> None:
        result = self.dequantised.get(op.outputs[0], op.outputs[0])
        rows = by_channel(self.measure(result, keep=False), op.kind in CONVOLUTIONS)
        self.known.pop(op.outputs[0], None)
        if rows.shape[1] >= ENOUGH_SAMPLES:
            rows -= rows.mean(axis=1, keepdims=True)
        self.assign(name, self.weights[name] / (np.sqrt(np.mean(rows**2)) or 1.0))

    def channels(self, data: str, weight: str) -> Array:
        value = self.measure(data)
        return by_channel(value, value.ndim == 4 and value.shape[1] == self.weights[weight].size)

    def adjust_bias(self, data: str, name: str) -> None:
        if self.weights[name].size == 1:
            return
        rows = self.channels(data, name)
        if len(rows) == self.weights[name].size and rows.shape[1] >= ENOUGH_SAMPLES:
            self.assign(name, self.normal(name, CENTRE, 0.3).ravel() - rows.mean(axis=1))

    def adjust_batch_norm(self, op: Op) -> None:
        data, mean, variance, scale, bias = op.inputs[:5]
        rows = self.channels(data, mean)
        if rows.shape[1] >= ENOUGH_SAMPLES:
            self.assign(mean, rows.mean(axis=1))
            # The floor keeps a channel that the sample left almost constant from exploding.
            self.assign(variance, rows.var(axis=1) + 0.05 * rows.var(axis=1).mean())
        else:
            self.assign(variance, self.normal(variance, 1.0, 0.1))
        self.assign(scale, self.normal(scale, 1.0, 0.1))
        self.assign(bias, self.normal(bias, CENTRE, 0.3))

    def adjust(self, op: Op) -> None:
        operands = [self.source.get(name, name) for name in op.inputs]
        fresh = [name for name in operands if name in self.weights and name not in self.adjusted]
        if not fresh:
            return
        name = fresh[0]
        if op.kind in FILTERING:
            self.adjust_filter(op, name)
        elif op.kind == "batch_norm":
            self.adjust_batch_norm(op)
        elif op.kind.startswith("fake_quantize") and name != operands[0]:
            self.assign(
                name, np.full(self.weights[name].shape, np.abs(self.measure(op.inputs[0])).max())
            )
        elif op.kind in ADDING:
            self.adjust_bias(op.inputs[1 - operands.index(name)], name)
        elif op.kind in SCALING | NORMALISING:
            self.assign(name, self.normal(name, 1.0, 0.1))


def seeded_weights(program: Program, sample: dict[str, Array], seed: int) -> dict[str, Array]:
    calibration = Calibration(program, sample, seed)
    for op in program.ops:
        calibration.adjust(op)
    return calibration.weights


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def combined_file(weights: dict[str, Array]) -> bytes:
    """The contents of a .pdiparams file: a record for each weight, in the order of the names."""
    records = []
    for _, value in sorted(weights.items()):
        desc = b"\x08" + varint(DTYPE_CODES[value.dtype.name])
        desc += b"".join(b"\x10" + varint(size) for size in value.shape)
        records += [struct.pack("<IQIi", 0, 0, 0, len(desc)), desc, value.tobytes()]
    return b"".join(records)
