"""A workload's seeded weights and inputs, made once and read by every engine."""

import json
import math
from pathlib import Path

import numpy as np

from kit.pgir import Weight
from kit.workloads import Workload
from oracle.arrays import Array

SEED = 1
WEIGHTS, FEEDS = "weights.safetensors", "feeds.npz"


def write_tensors(path: Path, tensors: dict[str, Array]) -> None:
    """As a checkpoint, from which a library takes only the tensors that it needs."""
    header: dict[str, object] = {"__metadata__": {"pgc_checkpoint": "1"}}
    offset = 0
    for name, tensor in tensors.items():
        span = [offset, offset := offset + tensor.nbytes]
        header[name] = {"dtype": "F32", "shape": tensor.shape, "data_offsets": span}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    with path.open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for tensor in tensors.values():
            tensor.tofile(file)


def read_tensors(path: Path) -> dict[str, Array]:
    """Those of type f32, as views of the file."""
    data = np.memmap(path, "u1", "r")
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    return {
        name: data[start:][slice(*entry["data_offsets"])].view("f4").reshape(entry["shape"])
        for name, entry in json.loads(data[8:start].tobytes()).items()
        if name != "__metadata__" and entry["dtype"] == "F32"
    }


def draw(random: np.random.Generator, weight: Weight) -> Array:
    """Uniform, so that a variance near 1 is never negative."""
    noise = random.random(weight.shape, np.float32) - 0.5
    return (weight.mean + noise * (weight.deviation * math.sqrt(12))).astype("f4")


def make(workload: Workload, folder: Path) -> None:
    random = np.random.default_rng(SEED)
    _, weights = workload.program()
    write_tensors(folder / WEIGHTS, {weight.name: draw(random, weight) for weight in weights})
    np.savez(folder / FEEDS, **{item.name: item.value(random) for item in workload.inputs})
