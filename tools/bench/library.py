"""A library that pgc compiled, called through the model ABI as the peers are through theirs."""

import ctypes
from ctypes import POINTER, byref, c_char_p, c_int32, c_int64, c_size_t, c_void_p

import numpy as np

from bench.engine import Engine, Setup
from oracle.arrays import Array
from oracle.model import Failure

PREFIX = "model"
DTYPES = ["f4", "f8", "f2", "V2", "i1", "i2", "i4", "i8", "u1", "?"]
SHAPE_FIELDS = (("dtype", c_int32), ("rank", c_int32), ("shape", c_int64 * 12))


class Tensor(ctypes.Structure):
    _fields_ = (*SHAPE_FIELDS, ("data", c_void_p), ("capacity", c_size_t), ("borrowed", c_int32))


class TensorInfo(ctypes.Structure):
    _fields_ = (("name", c_char_p), *SHAPE_FIELDS, ("type", c_char_p))


class Info(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("isa", c_char_p),
        ("input_count", c_size_t),
        ("output_count", c_size_t),
        ("inputs", POINTER(TensorInfo)),
    )


class ContextOptions(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("threads", c_int32),
        ("profile", c_int32),
        ("parallel_for", c_void_p),
        ("pool", c_void_p),
        ("workspace", c_void_p),
        ("workspace_bytes", c_size_t),
    )


def as_tensor(array: Array) -> Tensor:
    dtype = [np.dtype(name) for name in DTYPES].index(array.dtype)
    return Tensor(dtype, array.ndim, array.shape, array.ctypes.data)


def as_array(tensor: Tensor) -> Array:
    array = np.empty(tensor.shape[: tensor.rank], DTYPES[tensor.dtype])
    ctypes.memmove(array.ctypes.data, tensor.data, array.nbytes)
    return array


class Library(Engine):
    def __init__(self, setup: Setup) -> None:
        library = ctypes.CDLL(str(setup.file))
        self.error = ctypes.create_string_buffer(2048)
        model, context = c_void_p(), c_void_p()
        options = ContextOptions(ctypes.sizeof(ContextOptions), setup.threads)
        self.check(library[f"{PREFIX}_load"](None, byref(model), self.error))
        create_context = library[f"{PREFIX}_context_create"]
        self.check(create_context(model, byref(options), byref(context), self.error))
        if hasattr(library, f"{PREFIX}_state_create"):
            state = c_void_p()
            self.check(library[f"{PREFIX}_state_create"](model, byref(state), self.error))
            self.check(library[f"{PREFIX}_context_bind"](context, state, self.error))

        get_info = library[f"{PREFIX}_info"]
        get_info.restype = POINTER(Info)
        info = get_info().contents
        self.version = f"for {info.isa.decode()}"
        self.feeds = [setup.feeds[item.name.decode()] for item in info.inputs[: info.input_count]]
        inputs = (Tensor * info.input_count)(*map(as_tensor, self.feeds))
        self.results = (Tensor * info.output_count)()
        self.function = library[f"{PREFIX}_run"]
        counts = c_size_t(info.input_count), c_size_t(info.output_count)
        self.arguments = (context, inputs, counts[0], self.results, counts[1], self.error)

    def check(self, status: int) -> None:
        if status:
            raise Failure(self.error.value.decode(errors="replace"))

    def run(self) -> None:
        self.check(self.function(*self.arguments))

    def outputs(self) -> list[Array]:
        return [as_array(tensor) for tensor in self.results]
