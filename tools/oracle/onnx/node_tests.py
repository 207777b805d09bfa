"""The node tests of the `onnx` package, written out once as files that pgc can read."""

import pickle
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from oracle.arrays import Array, save_numbered
from oracle.reference import cached_folder, digest_of

ELEMENT_TYPES = "float double float16 bfloat16 int8 int16 int32 int64 uint8 bool"

# The operands that give shapes, axes or scales, by position. `--const` may fix nothing else.
SIZING_OPERANDS = {
    "AffineGrid": [1],
    "BlackmanWindow": [0],
    "CenterCropPad": [1],
    "Col2Im": [1, 2],
    "ConstantOfShape": [0],
    "CumProd": [1],
    "CumSum": [1],
    "DFT": [1, 2],
    "Expand": [1],
    "HammingWindow": [0],
    "HannWindow": [0],
    "MaxUnpool": [2],
    "MelWeightMatrix": [0, 1],
    "OneHot": [1],
    "Pad": [1, 3],
    "Range": [0, 1, 2],
    "Reduce": [1],
    "Reshape": [1],
    "Resize": [1, 2, 3],
    "STFT": [1, 3],
    "Slice": [1, 2, 3, 4],
    "Split": [1],
    "Squeeze": [1],
    "Tile": [1],
    "TopK": [1],
    "Unpack": [1],
    "Unsqueeze": [1],
    "Upsample": [1],
}
# These read only so many of their operands' elements; of the rest they read the type.
VALUES_READ = {"Shape": 0, "Size": 0, "EyeLike": 0, "CastLike": 1}

DRAWS = 10_000


@dataclass(frozen=True)
class NodeTest:
    """Its folder holds model.onnx, the outputs 0.npy, 1.npy..., and the same under inputs/."""

    name: str
    ops: frozenset[str]
    # The kinds of its inputs and outputs that pgc lacks. If there are any, it has no arrays.
    foreign: frozenset[str]
    inputs: tuple[str, ...]
    sizing: frozenset[str]
    # Whether its first input is repeated DRAWS times along the first axis.
    random: bool
    rtol: float
    atol: float


def all_nodes(graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from all_nodes(attribute.g)


def kind_of(value: onnx.ValueInfoProto) -> str:
    kind: str = value.type.WhichOneof("value").removesuffix("_type")
    if kind == "tensor":
        kind = onnx.TensorProto.DataType.Name(value.type.tensor_type.elem_type).lower()
    return kind


def sizing_values(graph: onnx.GraphProto) -> set[str]:
    """The values from whose elements a sizing operand is computed."""
    sizing: set[str] = set()
    for node in reversed(list(all_nodes(graph))):
        family = "Reduce" if node.op_type.startswith("Reduce") else node.op_type
        positions = SIZING_OPERANDS.get(family, [])
        sizing.update(name for index, name in enumerate(node.input) if index in positions)
        if sizing.intersection(filter(None, node.output)):
            sizing.update(node.input[: VALUES_READ.get(node.op_type)])
    return sizing


def is_random(node: onnx.NodeProto) -> bool:
    may_train = node.op_type == "Dropout" and len(node.input) == 3
    return may_train or node.op_type.startswith(("Random", "Bernoulli", "Multinomial"))


def as_array(value: Any) -> Array:
    is_proto = isinstance(value, onnx.TensorProto)
    return np.asarray(onnx.numpy_helper.to_array(value) if is_proto else value)


def as_stored(array: Array) -> Array:
    return array.view("u2") if array.dtype.name == "bfloat16" else array


def draw_many(model: onnx.ModelProto, inputs: list[Array]) -> list[Array]:
    """Enlarges the model and its first input, and returns the reference implementation's draws."""
    from onnx.reference import ReferenceEvaluator

    inputs[0] = np.concatenate([inputs[0]] * DRAWS)
    for value in [model.graph.input[0], *model.graph.output]:
        value.type.tensor_type.shape.dim[0].dim_value *= DRAWS
    del model.graph.value_info[:]
    feeds = {value.name: array for value, array in zip(model.graph.input, inputs, strict=True)}
    return list(ReferenceEvaluator(model).run(None, feeds))


def write_test(folder: Path, case: Any) -> NodeTest:
    graph = case.model.graph
    nodes = list(all_nodes(graph))
    names = tuple(value.name for value in graph.input)
    test = NodeTest(
        name=case.name.removeprefix("test_"),
        ops=frozenset(node.op_type for node in nodes),
        foreign=frozenset(map(kind_of, [*graph.input, *graph.output])) - set(ELEMENT_TYPES.split()),
        inputs=names,
        sizing=frozenset(sizing_values(graph).intersection(names)),
        random=any(map(is_random, nodes)),
        rtol=case.rtol,
        atol=case.atol,
    )
    folder /= test.name
    (folder / "inputs").mkdir(parents=True)
    if not test.foreign:
        ((given, expected),) = case.data_sets
        inputs = list(map(as_array, given))
        outputs = draw_many(case.model, inputs) if test.random else map(as_array, expected)
        save_numbered(folder / "inputs", list(map(as_stored, inputs)))
        save_numbered(folder, list(map(as_stored, outputs)))
    onnx.save(case.model, folder / "model.onnx")
    return test


def write_tests(folder: Path) -> None:
    from onnx.backend.test.loader import load_node_model_tests

    # The tests overflow and divide by zero on purpose.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tests = [write_test(folder, case) for case in load_node_model_tests()]
    (folder / "index").write_bytes(pickle.dumps(sorted(tests, key=lambda test: test.name)))


def node_tests() -> tuple[Path, list[NodeTest]]:
    """The tests, and the folder that holds one of each test's name."""
    key = digest_of((onnx.__version__, np.__version__), [Path(__file__)])
    folder = cached_folder(f"node-tests-{key}", write_tests)
    return folder, pickle.loads((folder / "index").read_bytes())
