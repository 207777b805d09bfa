"""The little that the kit asks of NVIDIA's driver itself, as any caller of a model might."""

import ctypes
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p

from oracle.model import Failure

CAPABILITY_MAJOR, CAPABILITY_MINOR = 75, 76
NON_BLOCKING = 1


class Driver:
    """On the first GPU."""

    def __init__(self) -> None:
        try:
            self.library = ctypes.CDLL("libcuda.so.1")
        except OSError as error:
            raise Failure(f"expected NVIDIA's driver: {error}") from error
        self.device = c_int()
        self.call("cuInit", 0)
        self.call("cuDeviceGet", byref(self.device), 0)

    def call(self, name: str, *arguments: object) -> None:
        if result := self.library[name](*arguments):
            text = c_char_p()
            self.library.cuGetErrorName(result, byref(text))
            raise Failure(f"{name}: {text.value.decode() if text.value else result}")

    def describe(self) -> str:
        name, major, minor, version = ctypes.create_string_buffer(256), c_int(), c_int(), c_int()
        self.call("cuDeviceGetName", name, len(name), self.device)
        self.call("cuDeviceGetAttribute", byref(major), CAPABILITY_MAJOR, self.device)
        self.call("cuDeviceGetAttribute", byref(minor), CAPABILITY_MINOR, self.device)
        self.call("cuDriverGetVersion", byref(version))
        cuda = f"CUDA {version.value // 1000}.{version.value % 1000 // 10}"
        return f"{name.value.decode()} (sm_{major.value}{minor.value}), {cuda}"

    def enter(self) -> None:
        """Makes current the context that pgc uses too."""
        context = c_void_p()
        self.call("cuDevicePrimaryCtxRetain", byref(context), self.device)
        self.call("cuCtxPushCurrent_v2", context)

    def new_stream(self) -> int:
        stream = c_void_p()
        self.call("cuStreamCreate", byref(stream), NON_BLOCKING)
        return stream.value or 0

    def allocate(self, size: int) -> int:
        address = c_void_p()
        self.call("cuMemAlloc_v2", byref(address), c_size_t(size))
        return address.value or 0
