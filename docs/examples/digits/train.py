"""Trains a small digit classifier with Paddle, on digits that it draws itself, and exports it.

usage: python train.py FOLDER

Paddle 2 writes model.pdmodel and Paddle 3 model.json. Beside it go the weights, input.npy (a
drawing of each digit, 0 to 9) and expected.npy (what Paddle makes of it with the exported files).
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import paddle
from numpy.typing import NDArray
from paddle import nn

SIZE, BATCH, STEPS = 16, 64, 600

# Each digit is one stroke through points "xy" of a 10 by 10 grid, y downwards.
STROKES = [
    "40 12 17 49 59 87 82 50 40",
    "32 50 59",
    "12 30 60 82 74 19 89",
    "11 40 71 73 44 75 87 59 18",
    "69 60 16 96",
    "80 20 14 54 86 78 49 18",
    "70 32 16 28 59 87 75 44 16",
    "10 80 49",
    "44 22 40 60 72 44 16 39 69 87 44",
    "83 55 24 12 40 71 83 77 39",
]


def draw(random: np.random.Generator, digit: int) -> NDArray[np.float32]:
    """White on black, with a shaky hand and a random slant, place and pen."""
    grid = np.array([[int(x), int(y)] for x, y in map(tuple, STROKES[digit].split())])
    shaky = grid - 4.5 + random.normal(0, 0.35, grid.shape)
    slant = np.diag([1.0, 1.2]) + random.normal(0, 0.12, (2, 2))
    points = shaky @ slant + (SIZE - 1) / 2 + random.uniform(-1.5, 1.5, 2)

    pixels = np.stack(np.meshgrid(range(SIZE), range(SIZE)), axis=-1)[:, :, None]
    offset, segment = pixels - points[:-1], np.diff(points, axis=0)
    along = np.clip((offset * segment).sum(-1) / (segment**2).sum(-1), 0, 1)
    distance = np.linalg.norm(offset - along[..., None] * segment, axis=-1).min(-1)
    ink = np.clip(random.uniform(0.9, 1.6) - distance, 0, 1)
    return np.asarray(ink + random.normal(0, 0.05, ink.shape), np.float32)[None]


def draw_batch(random: np.random.Generator, count: int) -> tuple[Any, Any]:
    digits = random.integers(0, 10, count)
    images = np.stack([draw(random, digit) for digit in digits])
    return paddle.to_tensor(images), paddle.to_tensor(digits)


def convolution(inputs: int, outputs: int, size: int, groups: int = 1) -> list[Any]:
    conv = nn.Conv2D(inputs, outputs, size, padding=size // 2, groups=groups, bias_attr=False)
    return [conv, nn.BatchNorm2D(outputs), nn.ReLU()]


def train(random: np.random.Generator) -> Any:
    network = nn.Sequential(
        *convolution(1, 16, 3),
        nn.MaxPool2D(2),
        *convolution(16, 16, 3, groups=16),
        *convolution(16, 24, 1),
        nn.AvgPool2D(2),
        nn.Flatten(),
        nn.Linear(24 * (SIZE // 4) ** 2, 10),
    )
    optimizer = paddle.optimizer.Adam(3e-3, parameters=network.parameters())
    for _ in range(STEPS):
        images, digits = draw_batch(random, BATCH)
        # Smoothed labels keep the softmax unsaturated, so its output shows an error in any layer.
        labels = nn.functional.label_smooth(nn.functional.one_hot(digits, 10))
        nn.functional.cross_entropy(network(images), labels, soft_label=True).backward()
        optimizer.step()
        optimizer.clear_grad()
    classifier = nn.Sequential(network, nn.Softmax())
    classifier.eval()
    images, digits = draw_batch(random, 2000)
    accuracy = np.mean(classifier(images).numpy().argmax(1) == digits.numpy())
    print(f"{accuracy:.1%} right on 2000 new drawings")
    return classifier


def strip_call_stacks(path: Path) -> None:
    """They are most of a ProgramDesc's bytes, and name files of the exporting machine."""
    from paddle.base.proto import framework_pb2

    desc = framework_pb2.ProgramDesc.FromString(path.read_bytes())
    for op in desc.blocks[0].ops:
        for attr in [attr for attr in op.attrs if attr.name == "op_callstack"]:
            op.attrs.remove(attr)
    path.write_bytes(desc.SerializeToString())


def main(folder: Path) -> None:
    paddle.seed(1)
    random = np.random.default_rng(1)
    prefix = str(folder / "model")
    image = paddle.static.InputSpec([None, 1, SIZE, SIZE], "float32", "image")
    paddle.jit.save(train(random), prefix, input_spec=[image])
    if (folder / "model.pdmodel").exists():
        strip_call_stacks(folder / "model.pdmodel")
    (folder / "model.pdiparams.info").unlink(missing_ok=True)

    sample = np.stack([draw(random, digit) for digit in range(10)])
    paddle.enable_static()
    executor = paddle.static.Executor(paddle.CPUPlace())
    program, _, outputs = paddle.static.load_inference_model(prefix, executor)
    np.save(folder / "input.npy", sample)
    np.save(folder / "expected.npy", executor.run(program, {"image": sample}, outputs)[0])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
