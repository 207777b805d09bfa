"""A compiled program as a layer of Paddle's dynamic mode."""

from typing import Any

import paddle

from pgc._compiler import Flag
from pgc._differentiable import Differentiable
from pgc._model import PathLike
from pgc._tensors import in_order


def _share(tensor: paddle.Tensor) -> object:
    return paddle.utils.dlpack.to_dlpack(tensor.detach().contiguous())


class _Output:
    """A new tensor. Those of Paddle 2 do not offer DLPack themselves."""

    def __init__(self, shape: tuple[int, ...], dtype: str) -> None:
        self.tensor = paddle.empty(shape, dtype)

    def __dlpack__(self) -> object:
        return _share(self.tensor)


class _RunProgram(paddle.autograd.PyLayer):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, program: Differentiable, *arguments: paddle.Tensor) -> Any:
        made, context.saved = program.forward(list(map(_share, arguments)), _Output)
        outputs = tuple(output.tensor for output in made)
        context.program, context.saved.outputs = program, list(map(_share, outputs))
        context.wanted = [not argument.stop_gradient for argument in arguments]
        context.versions = [(t.detach(), t.inplace_version) for t in (*arguments, *outputs)]
        return outputs

    @staticmethod
    def backward(context: Any, *gradients: paddle.Tensor | None) -> Any:
        if any(tensor.inplace_version != version for tensor, version in context.versions):
            raise RuntimeError("an input, output or param of a compiled layer was changed in place")
        shared = [None if gradient is None else _share(gradient) for gradient in gradients]
        results = context.program.backward(context.saved, shared, _Output)
        return tuple(
            result.tensor if wanted and result else None
            for result, wanted in zip(results, context.wanted, strict=True)
        )


class Layer(paddle.nn.Layer):  # type: ignore[misc]
    """Takes the keywords of `pgc.compile`. The params that `trainable` names are its parameters."""

    def __init__(self, program: PathLike, *, threads: int = 0, gpu: int = 0, **flags: Flag) -> None:
        super().__init__()
        self._program = Differentiable(program, threads, gpu, flags)
        self.weights = paddle.nn.ParameterList()
        for info, array in self._program.params.items():
            weight = self.create_parameter(list(info.shape), dtype=info.dtype)
            weight.set_value(array)
            self.weights.append(weight)

    def weights_by_name(self) -> dict[str, paddle.Tensor]:
        return {i.name: w for i, w in zip(self._program.params, self.weights, strict=True)}

    def forward(self, /, *inputs: paddle.Tensor, **named: paddle.Tensor) -> Any:
        arguments = [*in_order(self._program.input_names, inputs, named), *self.weights]
        outputs = _RunProgram.apply(self._program, *arguments)
        return outputs[0] if len(outputs) == 1 else tuple(outputs)
