"""ONNX's node tests, ONNX Runtime and PyTorch as the judges of what pgc makes of ONNX files."""
