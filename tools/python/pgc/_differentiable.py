"""A program as one differentiable op, for a framework that has its own loss and optimizer."""

import ctypes
import weakref
from collections.abc import Mapping, Sequence
from ctypes import c_void_p
from typing import Any

from pgc import _abi
from pgc._abi import Error, counted
from pgc._compiler import Flag, compile_and_load
from pgc._model import Loaded, PathLike
from pgc._tensors import Allocator, View, view_of


def _free_saved(loaded: Loaded, handle: c_void_p) -> None:
    loaded.library.get(None, "saved_free", handle)


class Saved:
    """What one forward leaves for its backward. It refers to that forward's inputs and outputs."""

    def __init__(self, loaded: Loaded, inputs: list[View]) -> None:
        self.inputs = inputs
        # For the caller to fill, in a form that does not refer back to this object.
        self.outputs: list[object] = []
        self.handle = loaded.library.create("saved_create", loaded.model)
        weakref.finalize(self, _free_saved, loaded, self.handle).atexit = False


class Differentiable:
    """Its arguments are the program's inputs, and then its params."""

    def __init__(
        self, program: PathLike, threads: int, gpu: int, flags: Mapping[str, Flag]
    ) -> None:
        passes = f"forward_backward,{flags.get('passes') or 'default'}"
        flags = {"trainable": "*", **flags, "passes": passes}
        self._loaded = compile_and_load(program, None, threads, gpu, flags)
        if state := self._loaded.copy_state(_abi.STATE):
            raise Error(
                f"a layer keeps no state but its params, and this program has '{min(state)}'; "
                "export it for inference, and leave out train_mode"
            )
        self._forward = self._loaded.entry(b"forward")
        self._outputs = [o for o in self._forward.outputs if not o.name.startswith("@saved")]
        self._gradients = self._loaded.entry(b"backward").outputs
        names = [info.name for info in self._forward.inputs]
        self._owners = [names.index(g.name.removesuffix("@GRAD")) for g in self._gradients]
        initial = self._loaded.copy_state(_abi.TRAINABLE)
        first_param = len(names) - len(initial)
        self.input_names = names[:first_param]
        self.params = {info: initial[info.name] for info in self._forward.inputs[first_param:]}

    def forward(self, arguments: Sequence[object], allocate: Allocator) -> tuple[list[Any], Saved]:
        loaded = self._loaded
        saved = Saved(loaded, list(map(view_of, arguments, self._forward.inputs)))

        def write(context: c_void_p, outputs: ctypes.Array[_abi.Tensor]) -> None:
            inputs = loaded.pack(saved.inputs)
            loaded.library.call(
                "forward", context, *counted(inputs), *counted(outputs), saved.handle
            )

        shapes = loaded.output_shapes(self._forward, saved.inputs)[: len(self._outputs)]
        return loaded.produce(self._outputs, shapes, allocate, write), saved

    def backward(self, saved: Saved, gradients: Sequence[object], allocate: Allocator) -> list[Any]:
        """From a gradient for each output to one for each argument. None stands for none."""
        loaded = self._loaded
        views = [
            view_of(gradient, info) if gradient is not None and "float" in info.dtype else None
            for gradient, info in zip(gradients, self._outputs, strict=True)
        ]

        def write(context: c_void_p, results: ctypes.Array[_abi.Tensor]) -> None:
            given = loaded.pack(views)
            loaded.library.call(
                "backward", context, saved.handle, *counted(given), *counted(results)
            )

        shapes = [saved.inputs[owner].shape for owner in self._owners]
        results = loaded.produce(self._gradients, shapes, allocate, write)
        by_owner = dict(zip(self._owners, results, strict=True))
        return [by_owner.get(position) for position in range(len(saved.inputs))]
