"""How the time of reading, of the passes and of memory planning grows with the number of ops.

Run it as `ninja -C build scaling`; docs/performance.md describes the method.
"""

import argparse
import importlib
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

# The reader's tests have the writers of Paddle's formats.
sys.path.append(str(Path(__file__).parents[2] / "tests/ir/formats/paddle"))
programs: Any = importlib.import_module("programs")

SMALL, LARGE, MOST_RATIO = 10_000, 100_000, 15
SHAPE, FILTER = (1, 4, 2, 2), (4, 4, 1, 1)


@dataclass
class Op:
    kind: str  # a key of PADDLE_NAMES, or "weight" or "filter"
    operands: list[int]


class Graph(list[Op]):
    """Value 0 is the input, op i makes value i + 1, and the last value is the output."""

    def add(self, kind: str, *operands: int) -> int:
        self.append(Op(kind, list(operands)))
        return len(self)


def chain(graph: Graph, count: int) -> None:
    while len(graph) < count:
        graph.add("tanh" if len(graph) % 2 else "relu", len(graph))


def residual(graph: Graph, count: int) -> None:
    while len(graph) < count:
        x = len(graph)
        y = graph.add("relu", graph.add("conv", x, graph.add("filter")))
        graph.add("add", x, graph.add("conv", y, graph.add("filter")))


def fan_in(graph: Graph, count: int) -> None:
    """Every value of a chain stays alive until one op reads them all."""
    chain(graph, count)
    graph.add("concat", *range(1, count + 1))


def readers(graph: Graph, count: int) -> None:
    shared = graph.add("tanh", 0)
    while len(graph) < count:
        graph.add("matmul", len(graph), shared)


def params(graph: Graph, count: int) -> None:
    while len(graph) < count:
        graph.add("add", len(graph), graph.add("tanh", graph.add("weight")))


def joined_params(graph: Graph, count: int) -> None:
    parts = [graph.add("tanh", graph.add("weight")) for _ in range(count // 2)]
    graph.add("concat", *parts, 0)


GRAPHS: list[Callable[[Graph, int], None]] = [
    chain,
    residual,
    fan_in,
    readers,
    params,
    joined_params,
]
WEIGHTS = {"weight": SHAPE, "filter": FILTER}
# In the legacy format and in PIR.
PADDLE_NAMES = {
    "relu": ("relu", "relu"),
    "tanh": ("tanh", "tanh"),
    "add": ("elementwise_add", "add"),
    "matmul": ("matmul_v2", "matmul"),
    "conv": ("conv2d", "conv2d"),
    "concat": ("concat", "concat"),
}
WINDOW = {"strides": [1, 1], "paddings": [0, 0], "dilations": [1, 1]}


def name(value: int) -> str:
    """Weights files are in the order of their names."""
    return f"v{value:07}"


def as_pgir(graph: Graph) -> bytes:
    weights, lines = [], []
    for value, op in enumerate(graph, 1):
        operands = ", ".join(f"%{name(operand)}" for operand in op.operands)
        text = f"{op.kind} {operands}" + (" {axis = 1}" if op.kind == "concat" else "")
        if op.kind in WEIGHTS:
            weights.append(f"param @{name(value)}: f32{list(WEIGHTS[op.kind])} = {value}")
            text = f'param {{name = "{name(value)}"}}'
        lines.append(f"%{name(value)} = {text}")
    head = f"func @run(%{name(0)}: f32{list(SHAPE)}) {{"
    return "\n".join([*weights, head, *lines, f"return %{name(len(graph))}", "}"]).encode()


def as_legacy(graph: Graph) -> bytes:
    parts = [programs.variable(name(0), SHAPE)]
    for value, op in enumerate(graph, 1):
        is_weight = op.kind in WEIGHTS
        parts.append(programs.variable(name(value), WEIGHTS.get(op.kind, SHAPE), weight=is_weight))
        if is_weight:
            continue
        kind, names = PADDLE_NAMES[op.kind][0], [name(operand) for operand in op.operands]
        if op.kind == "conv":
            slots = {"Input": names[0], "Filter": names[1]}
            parts.append(programs.op(kind, slots, {"Output": name(value)}, **WINDOW))
        elif op.kind == "concat":
            parts.append(programs.op(kind, {"X": names}, name(value), axis=1))
        else:
            parts.append(programs.op(kind, dict(zip("XY", names, strict=False)), name(value)))
    return bytes(programs.legacy(*parts, feeds=[name(0)], fetches=[name(len(graph))]))


def as_pir(graph: Graph) -> bytes:
    def ints(items: list[int]) -> Any:
        return {"#": "0.a_array", "D": [{"#": "0.a_i32", "D": item} for item in items]}

    ops = []
    for value, op in enumerate(graph, 2):  # there the input is value 1
        operands = [operand + 1 for operand in op.operands]
        if op.kind in WEIGHTS:
            (result,) = programs.pir_op("p", [], value, WEIGHTS[op.kind])["O"]
            ops.append({"#": "p", "O": result, "A": [0, 1, 1, name(value - 1)]})
            continue
        if op.kind == "concat":
            axis = {"value": {"#": "0.a_f64", "D": 1}, "shape_": {"#": "1.a_intarray", "D": [1]}}
            ops.append(programs.pir_op("0.combine", operands, value + 1))
            ops.append(programs.pir_op("1.full", [], value + 2, [1], **axis))
            ops[-1]["O"][0]["TT"]["D"][0] = {"#": "0.t_i32"}
            operands = [value + 1, value + 2]
        window = {key: ints(items) for key, items in WINDOW.items() if op.kind == "conv"}
        ops.append(
            programs.pir_op("1." + PADDLE_NAMES[op.kind][1], operands, value, SHAPE, **window)
        )
    return bytes(programs.pir(*ops, input_shape=SHAPE))


WRITERS = {"pgir": as_pgir, "pdmodel": as_legacy, "json": as_pir}


def write_files(graph: Graph, prefix: Path) -> None:
    for extension, writer in WRITERS.items():
        prefix.with_suffix("." + extension).write_bytes(writer(graph))
    weights = (
        np.full(WEIGHTS[op.kind], i, "f4") for i, op in enumerate(graph) if op.kind in WEIGHTS
    )
    prefix.with_suffix(".pdiparams").write_bytes(b"".join(map(programs.record, weights)))


def seconds(phases: str, prefix: Path, repeats: int) -> list[float]:
    """Reading each format, then the pipeline and planning: the least time of any run."""

    def run(extension: str, *flags: str) -> list[float]:
        command = [phases, str(prefix.with_suffix(extension)), *flags]
        return [float(word) for word in subprocess.check_output(command).split()]

    def run_all() -> list[float]:
        reading, *passes = run(".pgir")
        return [reading, *run(".pdmodel", "--read-only"), *run(".json", "--read-only"), *passes]

    return [min(times) for times in zip(*(run_all() for _ in range(repeats)), strict=True)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("phases", help="the program built from phases.c")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--graph", choices=[build.__name__ for build in GRAPHS])
    options = parser.parse_args()
    print("| Graph | Read `.pgir` | Read legacy | Read PIR | Default pipeline | Memory plan |")
    print("|---|---|---|---|---|---|")
    worst = 0.0
    for build in GRAPHS:
        if options.graph not in (None, build.__name__):
            continue
        times = []
        for count in (SMALL, LARGE):
            graph = Graph()
            build(graph, count)
            with tempfile.TemporaryDirectory() as folder:
                write_files(graph, Path(folder, "model"))
                times.append(seconds(options.phases, Path(folder, "model"), options.repeats))
        pairs = list(zip(*times, strict=True))
        worst = max(worst, *(large / small for small, large in pairs))
        cells = " | ".join(f"{1e3 * large:.0f} ms, {large / small:.1f}x" for small, large in pairs)
        print(f"| `{build.__name__}` | {cells} |", flush=True)
    return int(worst > MOST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
