"""A library that pgc compiled, called through the model ABI as the peers are through theirs."""

import ctypes
import tempfile
import time
from ctypes import POINTER, byref, c_char_p, c_int32, c_int64, c_size_t, c_void_p
from itertools import pairwise
from pathlib import Path

import numpy as np

from bench.engine import Engine, Setup
from oracle.arrays import Array
from oracle.model import Failure
from oracle.reference import run_command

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
        ("stream", c_void_p),
        ("device_outputs", c_int64),
        ("asynchronous", c_int64),
    )


class LoadOptions(ctypes.Structure):
    _fields_ = (("struct_size", c_size_t), ("weights_path", c_char_p))


def compile_library(pgc: Path, arguments: list[str], library: Path) -> float:
    """Returns the seconds that it took, with an empty cache."""
    with tempfile.TemporaryDirectory() as cache:
        command = ["env", f"PGC_CACHE_DIR={cache}", str(pgc), "compile", *arguments]
        start = time.perf_counter()
        run_command([*command, "-o", library, f"--name={PREFIX}"], "pgc")
        return time.perf_counter() - start


def weights_bytes(library: Path) -> int:
    """With the gap that aligns them."""
    listing = run_command(["nm", "--print-size", "--numeric-sort", library], "nm")
    rows = [row for row in map(str.split, listing.splitlines()) if len(row) == 4]
    ends = [(name, int(start, 16) + int(size, 16)) for start, size, _, name in rows]
    return sum(end - last for (_, last), (name, end) in pairwise(ends) if name == "pgc_constants")


def as_tensor(array: Array) -> Tensor:
    dtype = [np.dtype(name) for name in DTYPES].index(array.dtype)
    return Tensor(dtype, array.ndim, array.shape, array.ctypes.data)


def empty_like(tensor: Tensor) -> Array:
    return np.empty(tensor.shape[: tensor.rank], DTYPES[tensor.dtype])


def as_array(tensor: Tensor) -> Array:
    array = empty_like(tensor)
    ctypes.memmove(array.ctypes.data, tensor.data, array.nbytes)
    return array


class Library(Engine):
    def __init__(self, setup: Setup, weights: Path | None = None, **context_options: int) -> None:
        self.library = library = ctypes.CDLL(str(setup.file))
        self.error = ctypes.create_string_buffer(2048)
        self.model, self.context, self.state = c_void_p(), c_void_p(), c_void_p()
        loading = LoadOptions(ctypes.sizeof(LoadOptions), bytes(weights) if weights else None)
        self.call("load", byref(loading), byref(self.model))
        options = ContextOptions(ctypes.sizeof(ContextOptions), setup.threads, **context_options)
        self.call("context_create", self.model, byref(options), byref(self.context))
        if hasattr(library, f"{PREFIX}_state_create"):
            self.call("state_create", self.model, byref(self.state))
            self.call("context_bind", self.context, self.state)

        get_info = library[f"{PREFIX}_info"]
        get_info.restype = POINTER(Info)
        info = get_info().contents
        self.version = f"for {info.isa.decode()}"
        self.feeds = [setup.feeds[item.name.decode()] for item in info.inputs[: info.input_count]]
        self.inputs = (Tensor * info.input_count)(*map(as_tensor, self.feeds))
        self.results = (Tensor * info.output_count)()
        self.function = library[f"{PREFIX}_run"]
        counts = c_size_t(info.input_count), c_size_t(info.output_count)
        self.arguments = (self.context, self.inputs, counts[0], self.results, counts[1], self.error)

    def call(self, name: str, *arguments: object) -> None:
        """Any function of the model that can fail."""
        self.check(self.library[f"{PREFIX}_{name}"](*arguments, self.error))

    def check(self, status: int) -> None:
        if status:
            raise Failure(self.error.value.decode(errors="replace"))

    def run(self) -> None:
        self.check(self.function(*self.arguments))

    def outputs(self) -> list[Array]:
        return [as_array(tensor) for tensor in self.results]
