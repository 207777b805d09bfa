"""Version 1 of the model ABI (runtime/model.h), for ctypes, which releases the GIL in each call."""

import ctypes
import tempfile
from ctypes import POINTER, c_char_p, c_int32, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

VERSION = 1
MAX_RANK = 12
TRAINABLE, STATE, FROZEN = range(3)


class Error(Exception):
    """A model, a flag or an input that pgc refuses."""


class Tensor(ctypes.Structure):
    _fields_ = (
        ("dtype", c_int32),
        ("rank", c_int32),
        ("shape", c_int64 * MAX_RANK),
        ("data", c_void_p),
        ("capacity", c_size_t),
        ("borrowed", c_int32),
    )


class TensorInfo(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("dtype", c_int32),
        ("rank", c_int32),
        ("shape", c_int64 * MAX_RANK),
        ("type", c_char_p),
    )


class Info(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("isa", c_char_p),
        ("input_count", c_size_t),
        ("output_count", c_size_t),
        ("inputs", POINTER(TensorInfo)),
        ("outputs", POINTER(TensorInfo)),
        ("launch_count", c_size_t),
        ("external_count", c_size_t),
    )


class StateInfo(ctypes.Structure):
    _fields_ = (("tensor", TensorInfo), ("kind", c_int32))


class LoadOptions(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("weights_path", c_char_p),
        ("threads", c_int64),
        ("device", c_int64),
    )


class ContextOptions(ctypes.Structure):
    _fields_ = (("struct_size", c_size_t), ("threads", c_int32), ("profile", c_int32))


def counted(tensors: ctypes.Array[Tensor]) -> tuple[ctypes.Array[Tensor], c_size_t]:
    """A list of tensors as the two arguments that stand for it."""
    return tensors, c_size_t(len(tensors))


class Library:
    """A compiled model's exports, by their names without the prefix."""

    def __init__(self, path: Path, prefix: str) -> None:
        self._prefix = prefix
        # Given a name that it has seen, dlopen returns that library, though the file be new.
        with tempfile.TemporaryDirectory(prefix="pgc-") as folder:
            alias = Path(folder, path.name)
            alias.symlink_to(path.resolve())
            try:
                self._handle = ctypes.CDLL(str(alias))
            except OSError as error:
                raise Error(str(error).replace(str(alias), str(path))) from None
        if not self.has("abi_version"):
            raise Error(f"{path}: expected a model compiled with --name={prefix}")
        if (found := self.get(c_int32, "abi_version")) != VERSION:
            raise Error(f"{path}: expected version {VERSION} of the model ABI, found {found}")

    def has(self, name: str) -> bool:
        return hasattr(self._handle, f"{self._prefix}_{name}")

    def get(self, result: Any, name: str, *arguments: object) -> Any:
        """Calls a function that cannot fail, and returns the ctypes type `result`."""
        if not self.has(name):
            raise Error(f"the model has no state and one entry point, and so no '{name}'")
        function = getattr(self._handle, f"{self._prefix}_{name}")
        function.restype = result
        return function(*arguments)

    def call(self, name: str, *arguments: object) -> None:
        """Calls a function whose last argument is a pgc_error."""
        message = ctypes.create_string_buffer(2048)
        if self.get(c_int32, name, *arguments, message):
            raise Error(message.value.decode(errors="backslashreplace"))

    def create(self, name: str, *arguments: object) -> c_void_p:
        """The same, for one that makes an object."""
        made = c_void_p()
        self.call(name, *arguments, ctypes.byref(made))
        return made
