#!/bin/sh
# Runs a test with a Python that has numpy: the first on PATH may be a private one without it.
tests=$(dirname "$0")
formats=$tests/ir/formats
for python in python3 /usr/bin/python3; do
    if "$python" -c 'import numpy' 2>/dev/null; then
        PYTHONPATH=$tests/../tools:$tests/../tools/python:$tests:$formats:$formats/onnx:$formats/paddle \
            exec "$python" -B "$@"
    fi
done
echo "expected a python3 with numpy; tools/test installs one" >&2
exit 1
