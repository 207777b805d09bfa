"""A compiled program as a PyTorch module."""

from typing import Any

import torch

from pgc._compiler import Flag
from pgc._differentiable import Differentiable
from pgc._model import PathLike
from pgc._tensors import Allocator, in_order


def _allocator(device: torch.device) -> Allocator:
    return lambda shape, dtype: torch.empty(shape, dtype=getattr(torch, dtype), device=device)


class _RunProgram(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, program: Differentiable, *arguments: torch.Tensor) -> Any:
        context.program, context.allocate = program, _allocator(arguments[0].device)
        outputs, context.saved = program.forward([a.detach() for a in arguments], context.allocate)
        context.saved.outputs = [output.detach() for output in outputs]
        # PyTorch then refuses to go backward if one was changed in place.
        context.save_for_backward(*arguments, *outputs)
        context.set_materialize_grads(False)
        return tuple(outputs)

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor | None) -> Any:
        if torch.is_grad_enabled():
            raise RuntimeError("a compiled program has no second derivative")
        _ = context.saved_tensors  # which is when it checks
        dense = [None if g is None else g.detach().contiguous() for g in gradients]
        return None, *context.program.backward(context.saved, dense, context.allocate)


class Module(torch.nn.Module):  # type: ignore[misc]
    """Takes the keywords of `pgc.compile`. The params that `trainable` names are its parameters."""

    def __init__(self, program: PathLike, *, threads: int = 0, gpu: int = 0, **flags: Flag) -> None:
        super().__init__()
        self._program = Differentiable(program, threads, gpu, flags)
        self.weights = torch.nn.ParameterList(
            torch.from_numpy(array).view(getattr(torch, info.dtype))
            for info, array in self._program.params.items()
        )

    def weights_by_name(self) -> dict[str, torch.Tensor]:
        return {i.name: w for i, w in zip(self._program.params, self.weights, strict=True)}

    def forward(self, /, *inputs: torch.Tensor, **named: torch.Tensor) -> Any:
        arguments = [*in_order(self._program.input_names, inputs, named), *self.weights]
        outputs = _RunProgram.apply(self._program, *(a.contiguous() for a in arguments))
        return outputs[0] if len(outputs) == 1 else outputs
