"""A PIR program in JSON, run by the plain executor of Paddle 3.

Inputs and weights go by their names, and other values by their numbers in the file, as "%12".
"""

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import paddle

from oracle.arrays import Array
from oracle.program import Op, Program

DTYPES = {"0.t_f32": "float32", "0.t_f64": "float64", "0.t_i32": "int32", "0.t_i64": "int64"}
UNUSED_NUMBER = 1 << 30  # above that of any value in a file


def attribute(op: Any, name: str) -> Any:
    return next(item["AT"]["D"] for item in op["A"] if item["N"] == name)


def attributes(**values: tuple[str, Any]) -> list[Any]:
    return [{"N": name, "AT": {"#": kind, "D": data}} for name, (kind, data) in values.items()]


def shape_and_dtype(result: Any) -> tuple[tuple[int, ...], str]:
    element, sizes, *_ = result["TT"]["D"]
    return tuple(sizes), DTYPES.get(element["#"], "bool")


def outer_block(document: Any) -> Any:
    return document["program"]["regions"][0]["blocks"][0]


def fetched(program: Any) -> list[Any]:
    fetches = [op for op in program.global_block().ops if op.name() == "pd_op.fetch"]
    return [op.operand_source(0) for op in sorted(fetches, key=lambda op: op.attrs()["col"])]


class PirProgram(Program):
    def __init__(self, path: Path) -> None:
        paddle.enable_static()
        self.executor = paddle.static.Executor(paddle.CPUPlace())
        self.path = path
        self.ops, self.inputs, self.weights = [], [], {}
        self.results: dict[str, Any] = {}  # each value's number and type
        names: dict[int, str] = {}
        fetches = {}
        document = json.loads(path.read_text())
        self.header = document["base_code"]
        for op in outer_block(document)["ops"]:
            kind = op["#"].partition(".")[2].rstrip("_")
            results = [op["O"]] if op["#"] == "p" else op["O"]
            inputs = [names[item["%"]] for item in op.get("I", []) if item["%"]]
            outputs = [f"%{result['%']}" for result in results]
            if op["#"] == "p":
                outputs = [op["A"][3]]
                self.weights[outputs[0]] = shape_and_dtype(op["O"])
            elif kind == "data":
                outputs = [attribute(op, "name")]
                self.inputs += outputs
            elif kind == "fetch":
                fetches[attribute(op, "col")] = inputs[0]
            else:
                self.ops.append(Op(kind, inputs, outputs, op))
            for name, result in zip(outputs, results, strict=True):
                names[result["%"]], self.results[name] = name, result
        self.outputs = [fetches[column] for column in sorted(fetches)]

    def load(self, params: Path | None) -> Any:
        program = paddle.static.Program()
        paddle.base.core.deserialize_pir_program(str(self.path), program)
        if params and self.weights:
            paddle.static.load_vars(
                self.executor, str(params.parent), program, filename=params.name
            )
        return program

    def run(self, params: Path | None, feeds: dict[str, Array]) -> list[Array]:
        program = self.load(params)
        return list(self.executor.run(program, feeds, fetched(program)))

    def loaded_weights(self, params: Path | None) -> dict[str, Array]:
        self.load(params)
        scope = paddle.static.global_scope()
        return {name: np.array(scope.find_var(name).get_tensor()) for name in self.weights}

    def data_op(self, name: str) -> Any:
        shape, dtype = shape_and_dtype(self.results[name])
        described = attributes(
            name=("0.a_str", name),
            shape=("1.a_intarray", shape),
            dtype=("1.a_dtype", dtype),
            place=("1.a_place", [1, 0, ""]),
        )
        return {"#": "1.data", "A": described, "I": [], "O": [self.results[name]], "OA": []}

    def fetch_op(self, column: int, name: str) -> Any:
        value = self.results[name]
        described = attributes(name=("0.a_str", f"fetch{column}"), col=("0.a_i32", column))
        copy = {**value, "%": UNUSED_NUMBER + column}
        return {"#": "1.fetch", "A": described, "I": [{"%": value["%"]}], "O": [copy], "OA": []}

    def evaluate(
        self, ops: list[Op], values: dict[str, Array], wanted: list[str], wide: bool = False
    ) -> list[Array]:
        body = [self.data_op(name) for name in values]
        body += [op.source for op in ops]
        body += [self.fetch_op(column, name) for column, name in enumerate(wanted)]
        region = {"#": "region_0", "blocks": [{"#": "block_0", "args": [], "ops": body}]}
        text = json.dumps({"base_code": self.header, "program": {"regions": [region]}})
        if wide:
            text = text.replace('"0.t_f32"', '"0.t_f64"').replace('"float32"', '"float64"')
        program = paddle.static.Program()
        with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
            file.write(text)
            file.flush()
            paddle.base.core.deserialize_pir_program(file.name, program)
        with paddle.static.scope_guard(paddle.static.Scope()):
            return list(self.executor.run(program, values, fetched(program)))
