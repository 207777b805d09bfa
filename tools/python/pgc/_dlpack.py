"""Looking into a DLPack capsule. It is not consumed, so its memory lasts as long as it does."""

import ctypes
from ctypes import POINTER, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p
from typing import Any

CPU, CUDA, CUDA_HOST, CUDA_MANAGED = 1, 2, 3, 13
_LEGACY_DEFAULT_STREAM = 1
_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
_BOOL = 6


class DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )

    def element_name(self) -> str:
        if self.code == _BOOL:
            return "bool"
        lanes = f"x{self.lanes}" if self.lanes != 1 else ""
        return f"{_KINDS.get(self.code, 'unknown')}{self.bits}{lanes}"

    def is_dense(self) -> bool:
        if not self.strides or 0 in self.shape[: self.ndim]:
            return True
        expected = 1
        for axis in reversed(range(self.ndim)):
            if self.shape[axis] != 1 and self.strides[axis] != expected:
                return False
            expected *= self.shape[axis]
        return True


_pointer = ctypes.PYFUNCTYPE(POINTER(DLTensor), ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def is_capsule(value: object) -> bool:
    return type(value).__name__ == "PyCapsule"


def capsule_of(value: Any) -> object:
    """On a GPU, its owner has the stream that models use wait for the data."""
    if is_capsule(value):
        return value
    if hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[0] == CUDA:
        return value.__dlpack__(stream=_LEGACY_DEFAULT_STREAM)
    return value.__dlpack__()


def look_into(capsule: object) -> DLTensor:
    tensor: DLTensor = _pointer(capsule, b"dltensor").contents
    return tensor
