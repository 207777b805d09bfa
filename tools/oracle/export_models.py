"""Exports Paddle's own networks with open sizes, into a corpus for tools/conformance.

usage: PYTHONPATH=tools $(tools/venv paddle2)/bin/python -m oracle.export_models FOLDER [NAME...]
       and the same with paddle3

The networks are the smallest member of each family in paddle.vision.models, and a BERT-style
encoder. Paddle 2 adds legacy-NAME to FOLDER, and Paddle 3 adds pir-NAME.
"""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import paddle
from paddle import nn
from paddle.vision import models

from oracle.arrays import Shape, seeded_input

IS_LEGACY = paddle.__version__.startswith("2.")


class Encoder(nn.Layer):  # type: ignore[misc]
    """Built as PaddleNLP builds BERT and ERNIE: the token 0 is padding, and is masked out."""

    def __init__(self, width: int = 64) -> None:
        super().__init__()
        self.words = nn.Embedding(100, width, padding_idx=0)
        self.positions = nn.Embedding(128, width)
        self.segments = nn.Embedding(2, width)
        self.norm = nn.LayerNorm(width)
        self.dropout = nn.Dropout(0.1)
        layer = nn.TransformerEncoderLayer(width, 4, 4 * width, activation="gelu")
        self.encoder = nn.TransformerEncoder(layer, 2)
        self.pooler = nn.Linear(width, width)

    def forward(self, input_ids: Any, token_type_ids: Any) -> Any:
        mask = paddle.unsqueeze((input_ids == 0).astype("float32") * -1e4, [1, 2])
        ones = paddle.ones_like(input_ids)
        x = self.words(input_ids) + self.positions(paddle.cumsum(ones, axis=1) - ones)
        x = self.encoder(self.dropout(self.norm(x + self.segments(token_type_ids))), mask)
        return x, paddle.tanh(self.pooler(x[:, 0]))


@dataclass(frozen=True)
class Network:
    build: Callable[[], Any]
    shapes: tuple[Shape, ...] = ((1, 3, 64, 64), (2, 3, 65, 97), (3, 3, 80, 47))
    inputs: tuple[str, ...] = ("x",)
    dtype: str = "float32"

    @property
    def declared(self) -> list[int]:
        """An axis is open if the shapes differ in it."""
        return [s[0] if len(set(s)) == 1 else -1 for s in zip(*self.shapes, strict=True)]


NETWORKS = {
    # The first linear layer of these two admits few image sizes.
    "lenet": Network(models.LeNet, ((1, 1, 28, 28), (2, 1, 29, 31), (5, 1, 30, 28))),
    "alexnet": Network(models.alexnet, ((1, 3, 224, 224), (2, 3, 227, 231), (1, 3, 240, 223))),
    "resnet18": Network(models.resnet18),
    "mobilenet-v1": Network(partial(models.mobilenet_v1, scale=0.25)),
    "mobilenet-v2": Network(partial(models.mobilenet_v2, scale=0.25)),
    "mobilenet-v3": Network(models.mobilenet_v3_small),
    # Paddle cannot export its channel shuffle with an open image size.
    "shufflenet-v2": Network(models.shufflenet_v2_x0_25, tuple((n, 3, 64, 64) for n in (1, 2, 3))),
    "squeezenet": Network(models.squeezenet1_1),
    "googlenet": Network(models.googlenet, ((1, 3, 224, 224), (2, 3, 225, 230), (1, 3, 231, 226))),
    "inception-v3": Network(
        models.inception_v3, ((1, 3, 96, 96), (2, 3, 107, 139), (1, 3, 75, 80))
    ),
    "resnext50": Network(models.resnext50_32x4d),
    "wide-resnet50": Network(models.wide_resnet50_2),
    "densenet121": Network(models.densenet121),
    "vgg11": Network(models.vgg11),
    "encoder": Network(
        Encoder, ((1, 16), (3, 37), (2, 5)), ("input_ids", "token_type_ids"), "int64"
    ),
}


def calibrate(layer: Any, shape: Shape) -> None:
    """Gives batch norms the statistics of some images, without which the signal dies out."""
    norms = [item for item in layer.sublayers() if hasattr(item, "_variance")]
    for norm in norms:
        norm._momentum = 0.0
    if norms:
        with paddle.no_grad():
            images = seeded_input(np.random.default_rng(0), (4, *shape[1:]), "float32")
            layer(paddle.to_tensor(images))


def export(corpus: Path, name: str, network: Network) -> dict[str, Any]:
    """Returns the model's entry for the index."""
    paddle.seed(0)
    layer = network.build()
    calibrate(layer, network.shapes[0])
    layer.eval()
    specs = [paddle.static.InputSpec(network.declared, network.dtype, i) for i in network.inputs]
    paddle.jit.save(layer, str(corpus / name / "model"), specs)
    first, *others = network.shapes
    sizes = {"dtype": network.dtype, "run_shape": first, "other_shapes": others}
    return {
        "name": name,
        "format": "legacy-protobuf" if IS_LEGACY else "pir-json",
        "program": f"{name}/model.{'pdmodel' if IS_LEGACY else 'json'}",
        "inputs": [{"name": item, **sizes} for item in network.inputs],
    }


def add_to_index(index: Path, entry: dict[str, Any]) -> None:
    entries = json.loads(index.read_text()) if index.exists() else []
    kept = [other for other in entries if other["name"] != entry["name"]]
    index.write_text(json.dumps([*kept, entry], indent=1))


def main(arguments: list[str]) -> None:
    if not arguments or not set(arguments[1:]) <= NETWORKS.keys():
        sys.exit(f"expected a folder, then any of: {' '.join(NETWORKS)}")
    corpus = Path(arguments[0])
    for name in arguments[1:] or NETWORKS:
        entry = export(corpus, f"{'legacy' if IS_LEGACY else 'pir'}-{name}", NETWORKS[name])
        add_to_index(corpus / "index.json", entry)
        print(entry["name"], flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
