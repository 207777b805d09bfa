"""Node tests whose recorded outputs are not what their models compute.

They do not count as passed. pgc must still agree with ONNX's reference implementation on them,
within the test's own tolerance.
"""

from fnmatch import fnmatch
from pathlib import Path

from onnx.reference import ReferenceEvaluator

from oracle.arrays import Array, load_numbered
from oracle.jobs import widened
from oracle.onnx.node_tests import NodeTest

# The record is of LogSoftmax itself, but its function body takes the log of a sum that rounds to 1.
RECORDED_OTHERWISE = "logsoftmax_small_log_probability_*_expanded*"
# Where the result is 0, the record has the rounding error of an FFT in fp32, twice the tolerance.
RECORDED_WITH_NOISE = "dft_inverse*"


def second_opinion(test: NodeTest, folder: Path) -> list[Array] | None:
    """None unless the test is disputed."""
    inputs = load_numbered(folder / "inputs")
    if fnmatch(test.name, RECORDED_WITH_NOISE):
        inputs = list(map(widened, inputs))
    elif not fnmatch(test.name, RECORDED_OTHERWISE):
        return None
    feeds = dict(zip(test.inputs, inputs, strict=True))
    outputs = ReferenceEvaluator(str(folder / "model.onnx")).run(None, feeds)
    return [y.astype(like.dtype) for y, like in zip(outputs, load_numbered(folder), strict=True)]
