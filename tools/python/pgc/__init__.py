"""Compiles PaddlePaddle and ONNX models, and runs or trains them.

model = pgc.compile("inference.pdmodel")
y = model(x=array)
"""

from pgc._abi import Error
from pgc._compiler import compile
from pgc._model import Model, load
from pgc._tensors import TensorInfo

__all__ = ["Error", "Model", "TensorInfo", "compile", "load"]
