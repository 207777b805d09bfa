"""An exported training program, run by Paddle's executor."""

from pathlib import Path
from typing import Any

import numpy as np
import paddle

from oracle.arrays import Array
from oracle.program_desc import ProgramDesc

READER = ("create_py_reader", "create_double_buffer_reader", "read")


def modernise(program: Any) -> None:
    """Paddle 2.6 cannot train some ops as Paddle 1 wrote them. No change alters a value."""
    block = program.global_block()
    for op in block.ops:
        if op.type == "batch_norm" and not op.desc.outputs().get("ReserveSpace"):
            space = block.create_var(name=f"{op.output('Y')[0]}.reserve", dtype="float32")
            op.desc.set_output("ReserveSpace", [space.name])
        if op.type == "reduce_mean_grad" and op.attr("reduce_all"):
            op._set_attr("dim", [])  # its operand, once of one element, now has no axis 0
        if op.type == "conv2d_transpose_grad" and not op.has_attr("output_padding"):
            op._set_attr("output_padding", [])


class PaddleStep:
    """The state lives in Paddle's global scope, so a process can have only one."""

    def __init__(self, folder: Path) -> None:
        self.source = ProgramDesc(folder / "main.pdmodel")
        self.source.ops = [op for op in self.source.ops if op.kind not in READER]
        self.program = self.source.load(folder / "main.pdiparams")
        modernise(self.program)

    def read_through(self, *slots: str) -> list[str]:
        inputs = (slot for op in self.source.ops for slot in op.source.inputs)
        names = {name for slot in inputs if slot.parameter in slots for name in slot.arguments}
        return sorted(names & self.source.weights.keys())

    def take(self, batch: dict[str, Array], wanted: list[str]) -> list[Array]:
        return list(self.source.executor.run(self.program, batch, wanted))

    def values(self, names: list[str]) -> dict[str, Array]:
        scope = paddle.static.global_scope()
        return {name: np.array(scope.find_var(name).get_tensor()) for name in names}
