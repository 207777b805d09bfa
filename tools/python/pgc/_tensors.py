"""Arrays of any library as the model ABI's tensors, without copies."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgc import _abi, _dlpack
from pgc._abi import Error

# In the order of pgc_dtype.
DTYPES = (
    *("float32", "float64", "float16", "bfloat16"),
    *("int8", "int16", "int32", "int64", "uint8", "bool"),
)

Array = NDArray[Any]
Shape = tuple[int, ...]
# Makes an uninitialised array of that shape and element type.
Allocator = Callable[[Shape, str], Any]


@dataclass(frozen=True)
class TensorInfo:
    """An input, an output or a tensor of the state. An open size is -1."""

    name: str
    dtype: str
    shape: Shape


def describe(info: _abi.TensorInfo) -> TensorInfo:
    name = info.name.decode(errors="surrogateescape")
    return TensorInfo(name, DTYPES[info.dtype], tuple(info.shape[: info.rank]))


def numpy_dtype(dtype: str) -> np.dtype[Any]:
    """NumPy has no bfloat16, so its bits travel as uint16."""
    return np.dtype("uint16" if dtype == "bfloat16" else dtype)


def new_array(shape: Shape, dtype: str) -> Array:
    """It starts a cache line, as the kernels like and `numpy.empty` does not."""
    size = math.prod(shape) * numpy_dtype(dtype).itemsize
    room = np.empty(size + 64, np.uint8)
    return np.ndarray(shape, numpy_dtype(dtype), room, -room.ctypes.data % 64)


@dataclass(frozen=True)
class View:
    """A tensor, and what keeps its memory alive."""

    tensor: _abi.Tensor
    owner: object
    is_on_gpu: bool = False

    @property
    def shape(self) -> Shape:
        return tuple(self.tensor.shape[: self.tensor.rank])


def _tensor(info: TensorInfo, shape: Sequence[int], address: int) -> _abi.Tensor:
    if len(shape) > _abi.MAX_RANK:
        raise Error(f"'{info.name}': expected {len(info.shape)} axes, found {len(shape)}")
    size = math.prod(shape) * numpy_dtype(info.dtype).itemsize
    return _abi.Tensor(DTYPES.index(info.dtype), len(shape), tuple(shape), address, size)


def _convert(array: Array, info: TensorInfo) -> Array:
    wanted = numpy_dtype(info.dtype)
    if array.dtype.name in (wanted.name, info.dtype):
        return array
    if array.dtype.kind not in "biuf" or info.dtype == "bfloat16":
        raise Error(f"input '{info.name}': expected {info.dtype}, found {array.dtype.name}")
    with np.errstate(all="ignore"):
        result = array.astype(wanted)
        if array.dtype.kind == wanted.kind == "f":
            changed = np.isfinite(array) != np.isfinite(result)
        else:
            changed = (result != array) | (result.astype(array.dtype) != array)
    if changed.any():
        found = array[changed].flat[0]
        raise Error(f"input '{info.name}': expected values that {wanted} can hold, found {found}")
    warnings.warn(f"input '{info.name}': converted from {array.dtype} to {wanted}", stacklevel=6)
    return result


def _view_of_array(value: object, info: TensorInfo) -> View:
    array = _convert(np.asarray(value), info)
    array = np.require(array, array.dtype.newbyteorder("="), ["C", "A"])
    return View(_tensor(info, array.shape, array.ctypes.data), array)


def view_of(value: Any, info: TensorInfo) -> View:
    """It copies only what has another element type, or is not dense and row-major."""
    is_foreign = hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray)
    if not (is_foreign or _dlpack.is_capsule(value)):
        return _view_of_array(value, info)
    capsule = _dlpack.capsule_of(value)
    found = _dlpack.look_into(capsule)
    is_on_gpu = found.device_type in (_dlpack.CUDA, _dlpack.CUDA_MANAGED)
    if not (is_on_gpu or found.device_type in (_dlpack.CPU, _dlpack.CUDA_HOST)):
        raise Error(f"'{info.name}': expected it on the CPU or an NVIDIA GPU")
    if found.element_name() == info.dtype and found.is_dense():
        address = (found.data or 0) + found.byte_offset
        return View(_tensor(info, found.shape[: found.ndim], address), capsule, is_on_gpu)
    if is_foreign and not is_on_gpu and found.element_name() in set(DTYPES) - {"bfloat16"}:
        return _view_of_array(np.from_dlpack(value), info)
    layout = "" if found.is_dense() else " with strides"
    raise Error(f"'{info.name}': expected dense {info.dtype}, found {found.element_name()}{layout}")


def in_order(names: Sequence[str], given: Sequence[object], named: dict[str, Any]) -> list[Any]:
    """Matches arguments to inputs, as Python does to parameters."""
    if len(given) + len(named) != len(names) or set(named) != set(names[len(given) :]):
        found = [*(["one without a name"] * len(given)), *map(repr, named)]
        raise Error(f"expected the inputs {list(names)}, found {', '.join(found) or 'none'}")
    return [*given, *(named[name] for name in names[len(given) :])]
