"""Records what real Paddle computes for each line of the files in op_cases/.

usage: PYTHONPATH=tools $(tools/venv paddle2)/bin/python -m oracle.record_ops [FAMILY...]
       and the same with paddle3

From op_cases/FAMILY.txt, Paddle 2 writes tests/ir/formats/paddle/recordings/FAMILY.legacy.npz and
Paddle 3 writes FAMILY.pir.npz. Each group of cases becomes one exported program, stored with its
weights, its inputs and Paddle's results. The lines of a file are:

    group NAME
    input|weight NAME DTYPE[SIZES] [FORMULA]   a size after ? is declared open; the default is noise
    both|legacy|pir EXPRESSION                 one output or a list, in these formats

P is paddle, F is paddle.nn.functional, C is paddle._C_ops, and op() appends a raw legacy op.
V is paddle.vision.ops, and results_of(op(...)) lists all of that op's results.
grad(FUNCTION, ARGUMENT...) appends Paddle's backward ops, and lists each argument's gradient.
"""

import re
import sys
import tempfile
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import paddle
from numpy.typing import NDArray

Array = NDArray[Any]

HERE = Path(__file__).resolve().parent
FORMAT = "legacy" if paddle.__version__.startswith("2.") else "pir"
CASES = HERE / "op_cases"
RECORDINGS = HERE.parents[1] / "tests/ir/formats/paddle/recordings"


@dataclass
class Group:
    name: str
    tensors: list[str] = field(default_factory=list)
    cases: list[str] = field(default_factory=list)


def read_groups(family: str) -> list[Group]:
    groups: list[Group] = []
    for line in (CASES / f"{family}.txt").read_text().replace("\\\n", " ").splitlines():
        kind, _, rest = line.partition(" ")
        if kind == "group":
            groups.append(Group(rest))
        elif kind in ("input", "weight"):
            groups[-1].tensors.append(line)
        elif kind in ("both", FORMAT):
            groups[-1].cases.append(" ".join(rest.split()))
    return [group for group in groups if group.cases]


def legacy_op(op_type: str, **arguments: Any) -> Any:
    """Appends an op that the Python API does not reach, and returns its first result."""
    block = paddle.static.default_main_program().global_block()
    proto = paddle.base.framework.OpProtoHolder.instance().get_op_proto(op_type)
    slots = {slot.name: arguments.pop(slot.name) for slot in proto.inputs if slot.name in arguments}
    results = {slot.name: block.create_var(dtype="float32") for slot in proto.outputs}
    if op_type == "batch_norm":
        results |= {"MeanOut": slots["Mean"], "VarianceOut": slots["Variance"]}
    block.append_op(type=op_type, inputs=slots, outputs=results, attrs=arguments)
    return results[proto.outputs[0].name]


def results_of(result: Any) -> list[Any]:
    """All the results of the legacy op that gave `result`, by the names of their slots."""
    return [result.block.var(name) for name in result.op.output_arg_names]


def uneven_sum(result: Any) -> Any:
    """Each element has a weight of its own, so that a misplaced gradient shows."""
    weights = paddle.sin(paddle.arange(1, paddle.numel(result) + 1).astype(result.dtype))
    weights = weights.reshape(paddle.shape(result) if result.shape else [])
    weights.stop_gradient = True
    return (result * weights).sum()


def grad(function: Any, *arguments: Any) -> list[Any]:
    copies = [paddle.assign(argument) for argument in arguments]
    for copy in copies:
        copy.stop_gradient = False
    results = function(*copies)
    results = results if isinstance(results, list | tuple) else [results]
    return list(paddle.static.gradients(sum(map(uneven_sum, results)), copies))


def declare(line: str, inputs: dict[str, Array]) -> tuple[str, Any]:
    match = re.fullmatch(r"(\w+) +(\w+) +(\w+)\[(.*?)\] *(.*)", line)
    assert match, line
    kind, name, dtype, listed, formula = match.groups()
    sizes = listed.split(",") if listed else []
    shape = [int(size.lstrip("?")) for size in sizes]
    # Sixteenths are exact in every float type, and keep the recording small.
    noise = np.round(np.random.default_rng(zlib.crc32(line.encode())).normal(size=shape) * 16) / 16
    scope = {"np": np, "noise": noise, "nan": np.nan, "inf": np.inf}
    value = np.array(eval(formula or "noise", scope)).astype(dtype).reshape(shape)
    if kind == "weight":
        initial = paddle.nn.initializer.Assign(value)
        return name, paddle.static.create_parameter(shape, dtype, name, default_initializer=initial)
    inputs[name] = value
    declared = [-1 if size.startswith("?") else int(size) for size in sizes]
    return name, paddle.static.data(name, declared, dtype)


def without_call_stacks(program: bytes) -> bytes:
    """They are most of the file, and name the folders of the machine that made it."""
    message = paddle.base.proto.framework_pb2.ProgramDesc.FromString(program)
    for op in [op for block in message.blocks for op in block.ops]:
        for attr in [attr for attr in op.attrs if attr.name == "op_callstack"]:
            op.attrs.remove(attr)
    return bytes(message.SerializeToString())


def export(group: Group, prefix: Path, executor: Any) -> tuple[dict[str, Array], list[str]]:
    """Saves the group's program, and returns its inputs and a label for each output."""
    inputs: dict[str, Array] = {}
    outputs: list[Any] = []
    labels: list[str] = []
    main, startup = paddle.static.Program(), paddle.static.Program()
    with paddle.static.program_guard(main, startup), paddle.utils.unique_name.guard():
        words = set(re.findall(r"\w+", " ".join(group.cases)))
        scope = dict(declare(line, inputs) for line in group.tensors if line.split()[1] in words)
        feeds = [scope[name] for name in inputs]
        scope |= {"P": paddle, "F": paddle.nn.functional, "C": paddle._C_ops, "op": legacy_op}
        scope["np"] = np
        scope |= {"V": paddle.vision.ops, "results_of": results_of, "grad": grad}
        for case in group.cases:
            result = eval(case, scope)
            results = list(result) if isinstance(result, list | tuple) else [result]
            outputs += results
            labels += [f"{case} #{index}" for index in range(len(results))]
        executor.run(startup)
        paddle.static.save_inference_model(str(prefix), feeds, outputs, executor, program=main)
    return inputs, labels


def packed(
    group: str, files: dict[str, bytes], inputs: dict[str, Array], results: list[tuple[str, Array]]
) -> dict[str, Array]:
    """One array holds all results, since an archive spends more on an entry than most take."""
    index = [f"{r.dtype} {','.join(map(str, r.shape))} {label}" for label, r in results]
    data = b"".join(result.tobytes() for _, result in results)
    files = files | {"index": "\n".join(index).encode(), "results": data}
    entries = {f"file/{name}": np.frombuffer(data, np.uint8) for name, data in files.items()}
    entries |= {f"input/{name}": value for name, value in inputs.items()}
    return {f"{group}/{key}": value for key, value in entries.items()}


def record(group: Group) -> dict[str, Array]:
    executor = paddle.static.Executor(paddle.CPUPlace())
    with tempfile.TemporaryDirectory() as folder, paddle.static.scope_guard(paddle.static.Scope()):
        prefix = Path(folder) / "model"
        inputs, labels = export(group, prefix, executor)
        program, fed, fetched = paddle.static.load_inference_model(str(prefix), executor)
        inputs = {name: inputs[name] for name in fed}
        tensors = executor.run(program, feed=inputs, fetch_list=fetched, return_numpy=False)
        results = [np.array(tensor) for tensor in tensors]  # without their LoD
        files = {path.name: path.read_bytes() for path in sorted(Path(folder).iterdir())}
    if FORMAT == "legacy":
        files["model.pdmodel"] = without_call_stacks(files["model.pdmodel"])
    return packed(group.name, files, inputs, list(zip(labels, results, strict=True)))


def explain_failure(group: Group) -> None:
    for case in group.cases:
        try:
            record(Group(group.name, group.tensors, [case]))
        except Exception as error:
            reason = " ".join(str(error).split())[-300:]
            print(f"{group.name}: Paddle fails on {case}: {reason}", file=sys.stderr)


def record_family(family: str) -> bool:
    """Writes the groups that Paddle can run, and says whether that was all of them."""
    entries: dict[str, Any] = {}
    complete = True
    for group in read_groups(family):
        try:
            entries |= record(group)
        except Exception as error:
            print(f"{group.name}: not recorded: {str(error)[-300:]}", file=sys.stderr)
            explain_failure(group)
            complete = False
    if entries:
        np.savez_compressed(RECORDINGS / f"{family}.{FORMAT}.npz", **entries)
    return complete


def main(chosen: list[str]) -> int:
    paddle.enable_static()
    families = chosen or sorted(path.stem for path in CASES.glob("*.txt"))
    incomplete = [family for family in families if not record_family(family)]
    return 1 if incomplete else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
