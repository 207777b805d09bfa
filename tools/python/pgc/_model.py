"""A compiled model, loaded into this process."""

import contextlib
import ctypes
import os
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from ctypes import POINTER, byref, c_double, c_size_t, c_void_p, sizeof
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from pgc import _abi
from pgc._abi import Error, Library, counted
from pgc._tensors import (
    DTYPES,
    Allocator,
    Array,
    Shape,
    TensorInfo,
    View,
    describe,
    in_order,
    new_array,
    view_of,
)

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Entry:
    """An entry point. The only one of a plain model has no name."""

    name: bytes | None
    inputs: tuple[TensorInfo, ...]
    outputs: tuple[TensorInfo, ...]


def _release(library: Library, model: c_void_p, state: c_void_p, contexts: list[c_void_p]) -> None:
    for context in contexts:
        library.get(None, "context_free", context)
    if state:
        library.get(None, "state_free", state)
    library.get(None, "free", model)


class Loaded:
    """The objects of the C API that make up a model, and their lifetimes."""

    def __init__(
        self, path: Path, name: str, weights: PathLike | None, threads: int, gpu: int
    ) -> None:
        self.library = Library(path, name)
        if weights is None and self._info(None).external_count:
            weights = path.with_suffix(".safetensors")
        file = None if weights is None else os.fsencode(weights)
        options = _abi.LoadOptions(sizeof(_abi.LoadOptions), file, threads, gpu)
        self.model = self.library.create("load", byref(options))
        self.state = c_void_p()
        self._threads = threads
        self._idle: list[c_void_p] = []
        self._entries: dict[bytes | None, Entry] = {}
        release = weakref.finalize(self, _release, self.library, self.model, self.state, self._idle)
        release.atexit = False  # a daemon thread may still be in a call
        has_state = self.library.has("state_create")
        if has_state:
            self.library.call("state_create", self.model, byref(self.state))
        self.turn = threading.Lock() if has_state else contextlib.nullcontext()

    def _info(self, name: bytes | None) -> Any:
        arguments = ("info",) if name is None else ("entry_info", name)
        info = self.library.get(POINTER(_abi.Info), *arguments)
        if not info:
            raise Error(f"the model has no entry point '{os.fsdecode(name or b'')}'")
        return info.contents

    def entry(self, name: bytes | None) -> Entry:
        if name not in self._entries:
            info = self._info(name)
            inputs, outputs = info.inputs[: info.input_count], info.outputs[: info.output_count]
            self._entries[name] = Entry(
                name, tuple(map(describe, inputs)), tuple(map(describe, outputs))
            )
        return self._entries[name]

    @contextlib.contextmanager
    def context(self) -> Iterator[c_void_p]:
        """One that no other thread is using."""
        with self.turn:
            try:
                context = self._idle.pop()
            except IndexError:
                options = _abi.ContextOptions(sizeof(_abi.ContextOptions), self._threads)
                context = self.library.create("context_create", self.model, byref(options))
            try:
                if self.state:
                    self.library.call("context_bind", context, self.state)
                yield context
            finally:
                self._idle.append(context)

    def pack(self, views: Sequence[View | None]) -> ctypes.Array[_abi.Tensor]:
        if any(view and view.is_on_gpu for view in views) and not self.library.has("transfer"):
            raise Error("the model was compiled for the CPU, but a tensor lies on a GPU")
        tensors = [view.tensor if view else _abi.Tensor() for view in views]
        return (_abi.Tensor * len(tensors))(*tensors)

    def output_shapes(self, entry: Entry, inputs: Sequence[View]) -> list[Shape]:
        outputs = self.pack([None] * len(entry.outputs))
        tensors = *counted(self.pack(inputs)), *counted(outputs), byref(c_size_t())
        if entry.name is None:
            self.library.call("query", self.model, *tensors)
        else:
            self.library.call("entry_query", self.model, entry.name, *tensors)
        return [View(tensor, None).shape for tensor in outputs]

    def copy(self, tensor: _abi.Tensor, allocate: Allocator) -> Any:
        info = TensorInfo("", DTYPES[tensor.dtype], View(tensor, None).shape)
        array = allocate(info.shape, info.dtype)
        to = view_of(array, info).tensor
        arguments = c_void_p(to.data), c_void_p(tensor.data), c_size_t(to.capacity)
        if to.capacity and self.library.has("transfer"):
            self.library.call("transfer", self.model, *arguments)
        elif to.capacity:
            ctypes.memmove(to.data, tensor.data, to.capacity)
        return array

    def produce(
        self,
        infos: Sequence[TensorInfo],
        shapes: Sequence[Shape],
        allocate: Allocator,
        write: Callable[[c_void_p, ctypes.Array[_abi.Tensor]], None],
    ) -> list[Any]:
        """New arrays, filled by `write`. Only one whose size depends on the data is a copy."""
        arrays = [
            None if -1 in shape else allocate(shape, info.dtype)
            for info, shape in zip(infos, shapes, strict=True)
        ]
        views = [a if a is None else view_of(a, i) for a, i in zip(arrays, infos, strict=True)]
        tensors = self.pack(views)
        with self.context() as context:
            write(context, tensors)
            return [
                self.copy(tensor, allocate) if array is None else array
                for array, tensor in zip(arrays, tensors, strict=True)
            ]

    def copy_state(self, *kinds: int) -> dict[str, Array]:
        copies: dict[str, Array] = {}
        with self.turn:
            for index in count():
                info = self.library.get(POINTER(_abi.StateInfo), "state_info", c_size_t(index))
                if not info:
                    break
                if info.contents.kind in kinds:
                    tensor, which = _abi.Tensor(), info.contents.tensor
                    self.library.call("state_tensor", self.state, which.name, byref(tensor))
                    copies[describe(which).name] = self.copy(tensor, new_array)
        return copies


class Model:
    """From `compile` or `load`. Threads may share it; calls of one with state take turns."""

    def __init__(self, loaded: Loaded) -> None:
        self._loaded = loaded
        self.inputs = loaded.entry(None).inputs
        self.outputs = loaded.entry(None).outputs

    def __call__(self, /, *inputs: object, **named: object) -> Any:
        """Runs the model, or a training step. Returns an array, or a tuple if there are several."""
        return self._call(None, inputs, named)

    def evaluate(self, /, *inputs: object, **named: object) -> Any:
        """The loss of a model that was compiled for training. It changes nothing."""
        return self._call(b"evaluate", inputs, named)

    def _call(self, name: bytes | None, given: Sequence[object], named: dict[str, object]) -> Any:
        loaded, entry = self._loaded, self._loaded.entry(name)
        values = in_order([info.name for info in entry.inputs], given, named)
        inputs = list(map(view_of, values, entry.inputs))

        def write(context: c_void_p, outputs: ctypes.Array[_abi.Tensor]) -> None:
            tensors = *counted(loaded.pack(inputs)), *counted(outputs)
            if name is None:
                loaded.library.call("run", context, *tensors)
            else:
                loaded.library.call("call", context, name, *tensors)

        arrays = loaded.produce(
            entry.outputs, loaded.output_shapes(entry, inputs), new_array, write
        )
        return arrays[0] if len(arrays) == 1 else tuple(arrays)

    def _on_state(self, function: str, argument: object) -> None:
        with self._loaded.turn:
            self._loaded.library.call(function, self._loaded.state, argument)

    @property
    def learning_rate(self) -> float:
        rate = c_double()
        self._on_state("learning_rate", byref(rate))
        return rate.value

    @learning_rate.setter
    def learning_rate(self, rate: float) -> None:
        self._on_state("set_learning_rate", c_double(rate))

    def parameters(self) -> dict[str, Array]:
        """Copies of the trainable params."""
        return self._loaded.copy_state(_abi.TRAINABLE)

    def save(self, path: PathLike) -> None:
        """Writes a checkpoint."""
        self._on_state("state_save", os.fsencode(path))

    def resume(self, path: PathLike) -> None:
        """Reads one."""
        self._on_state("state_load", os.fsencode(path))


def load(
    path: PathLike,
    *,
    name: str = "model",
    weights: PathLike | None = None,
    threads: int = 0,
    gpu: int = 0,
) -> Model:
    """Loads a library from `pgc compile --name=NAME`. With 0 threads it uses all there are."""
    return Model(Loaded(Path(path), name, weights, threads, gpu))
