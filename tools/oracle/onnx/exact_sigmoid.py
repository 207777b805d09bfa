"""Compares pgc with ONNX Runtime on a model in which the latter's sigmoids are spelled out.

ONNX Runtime's own Sigmoid is right to about 1e-7, which is all of a result near 0. A model that
takes the root of such a result, as PicoDet does, shows that error in its outputs.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
from onnx.helper import make_node

from oracle.arrays import BOUND, largest_error
from oracle.conformance import pgc_outputs
from oracle.model import ROOT, parse_arguments
from oracle.onnx.exports import session_of

ONE = "exact_sigmoid.one"


def spelled_out(node: onnx.NodeProto) -> Iterator[onnx.NodeProto]:
    if node.op_type != "Sigmoid":
        yield node
        return
    (y,) = node.output
    yield make_node("Neg", node.input, [f"{y}.negated"])
    yield make_node("Exp", [f"{y}.negated"], [f"{y}.odds"])
    yield make_node("Add", [f"{y}.odds", ONE], [f"{y}.sum"])
    yield make_node("Reciprocal", [f"{y}.sum"], [y])


def write_exact(source: Path, target: Path) -> None:
    model = onnx.load(source)
    nodes = [part for node in model.graph.node for part in spelled_out(node)]
    del model.graph.node[:]
    one = onnx.numpy_helper.from_array(np.array(1, "f4"))
    model.graph.node.extend([make_node("Constant", [], [ONE], value=one), *nodes])
    onnx.save(model, target)


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser("oracle.onnx.exact_sigmoid", description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("inputs", type=Path, help="an .npz file")
    parser.add_argument("--pgc", type=Path, default=ROOT / "build/tools/pgc")
    options = parse_arguments(parser, arguments)
    feeds = dict(np.load(options.inputs))
    with tempfile.TemporaryDirectory() as scratch:
        exact = Path(scratch) / "model.onnx"
        write_exact(options.model, exact)
        expected = session_of(exact).run(None, feeds)
    ours = largest_error(
        pgc_outputs(options.pgc, options.model, feeds, options.pgc_flags), expected
    )
    theirs = largest_error(session_of(options.model).run(None, feeds), expected)
    print(f"Error with exact sigmoids as the measure: pgc {ours:.1e}, ONNX Runtime {theirs:.1e}")
    return int(ours > BOUND)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
