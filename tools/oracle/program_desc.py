"""A ProgramDesc, run by the plain executor of Paddle 2."""

from pathlib import Path
from typing import Any

import numpy as np
import paddle
from paddle.base.data_feeder import convert_dtype
from paddle.base.proto import framework_pb2

from oracle.arrays import Array
from oracle.program import Op, Program

FP32, FP64 = framework_pb2.VarType.FP32, framework_pb2.VarType.FP64
SLOT_ORDER = ["Input", "X", "Filter", "Y", "Mean", "Variance", "Scale", "Bias"]


def arguments(slots: Any) -> list[str]:
    def position(slot: Any) -> int:
        return [*SLOT_ORDER, slot.parameter].index(slot.parameter)

    return [name for slot in sorted(slots, key=position) for name in slot.arguments]


def column(op: Op) -> int:
    return int(next(attr.i for attr in op.source.attrs if attr.name == "col"))


def is_weight(variable: Any) -> bool:
    return bool(variable.persistable) and variable.type.type == framework_pb2.VarType.LOD_TENSOR


def widen(desc: Any) -> None:
    for block in desc.blocks:
        for variable in block.vars:
            if variable.type.lod_tensor.tensor.data_type == FP32:
                variable.type.lod_tensor.tensor.data_type = FP64
        for attr in (attr for op in block.ops for attr in op.attrs):
            if attr.name.endswith("dtype") and attr.i == FP32:
                attr.i = FP64
            elif attr.name == "dtypes":
                attr.ints[:] = [FP64 if dtype == FP32 else dtype for dtype in attr.ints]


class ProgramDesc(Program):
    def __init__(self, path: Path) -> None:
        paddle.enable_static()
        self.executor = paddle.static.Executor(paddle.CPUPlace())
        self.desc = framework_pb2.ProgramDesc.FromString(path.read_bytes())
        for attr in (attr for block in self.desc.blocks for op in block.ops for attr in op.attrs):
            if attr.name == "use_mkldnn":
                attr.b = False
        block = self.desc.blocks[0]
        ops = [Op(op.type, arguments(op.inputs), arguments(op.outputs), op) for op in block.ops]
        self.ops = [op for op in ops if op.kind not in ("feed", "fetch")]
        self.inputs = [op.outputs[0] for op in ops if op.kind == "feed"]
        fetches = sorted((op for op in ops if op.kind == "fetch"), key=column)
        self.outputs = [op.inputs[0] for op in fetches]
        self.weights = {}
        for variable in filter(is_weight, block.vars):
            tensor = variable.type.lod_tensor.tensor
            dtype = convert_dtype(paddle.base.core.VarDesc.VarType(tensor.data_type))
            self.weights[variable.name] = (tuple(tensor.dims), dtype)

    def assemble(self, ops: list[Op], names: set[str], wide: bool = False) -> Any:
        """A program of `ops`, declaring the variables they use and those in `names`."""
        names = names | {name for op in ops for name in op.inputs + op.outputs}
        desc = framework_pb2.ProgramDesc()
        block = desc.blocks.add(idx=0, parent_idx=-1)
        block.ops.extend(op.source for op in ops)
        block.vars.extend(item for item in self.desc.blocks[0].vars if item.name in names)
        for variable in block.vars:
            # Exports declare sizes that the network does not depend on.
            variable.need_check_feed = False
        desc.blocks.extend(self.desc.blocks[1:])
        if wide:
            widen(desc)
        return paddle.static.Program.parse_from_string(desc.SerializeToString())

    def load(self, params: Path | None) -> Any:
        program = self.assemble(self.ops, {*self.weights, *self.outputs})
        if params:
            folder, file = (params, None) if params.is_dir() else (params.parent, params.name)
            weights = [program.global_block().var(name) for name in self.weights]
            paddle.static.load_vars(self.executor, str(folder), program, weights, filename=file)
        return program

    def run(self, params: Path | None, feeds: dict[str, Array]) -> list[Array]:
        return self.execute(self.load(params), feeds, self.outputs)

    def execute(self, program: Any, feeds: dict[str, Array], wanted: list[str]) -> list[Array]:
        """As in pgc, the counts of a LoD result follow, unless its op gives them itself."""
        tensors = self.executor.run(program, feeds, wanted, return_numpy=False)
        results = [np.array(tensor) for tensor in tensors]
        if any(op.type in ("multiclass_nms", "multiclass_nms2") for op in program.block(0).ops):
            lods = [tensor.lod()[0] for tensor in tensors if tensor.lod()]
            results += [np.diff(lod).astype("int32") for lod in lods[:1]]
        return results

    def loaded_weights(self, params: Path | None) -> dict[str, Array]:
        self.load(params)
        scope = paddle.static.global_scope()
        return {name: np.array(scope.find_var(name).get_tensor()) for name in self.weights}

    def evaluate(
        self, ops: list[Op], values: dict[str, Array], wanted: list[str], wide: bool = False
    ) -> list[Array]:
        program = self.assemble(ops, {*values, *wanted}, wide)
        with paddle.static.scope_guard(paddle.static.Scope()):
            return self.execute(program, values, wanted)
