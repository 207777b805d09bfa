"""The networks that PyTorch exports, and their inputs, as plain data that needs no PyTorch."""

from dataclasses import dataclass

import numpy as np

from oracle.arrays import Array, Shape, seeded_input

# torch.onnx.export's default, which is built on torch.export, and the older one.
EXPORTERS = ("dynamo", "torchscript")
LEAST_VOCABULARY = 30522


@dataclass(frozen=True)
class Network:
    # The repository on the Hugging Face hub that has its weights. Without one they are seeded.
    weights: str | None
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    open_axes: dict[int, str]
    # The first is also the exporter's example, in which an open size must not be 1.
    sizes: tuple[Shape, ...]

    def feeds(self, shape: Shape, seed: int) -> dict[str, Array]:
        """Each sentence but the first is padded."""
        random = np.random.default_rng(seed)
        if self.inputs == ("image",):
            return {"image": seeded_input(random, shape, "float32")}
        rows, width = shape
        lengths = np.array([width, *random.integers(1, width, rows - 1)])[:, None]
        mask = (np.arange(width) < lengths).astype("i8")
        sentences = {
            "input_ids": random.integers(0, LEAST_VOCABULARY, shape) * mask,
            "attention_mask": mask,
            "token_type_ids": (np.arange(width) > lengths // 2) * mask,
        }
        return {name: sentences[name] for name in self.inputs}


def classifier(weights: str | None, any_image: bool = True) -> Network:
    axes = {0: "batch", 2: "height", 3: "width"} if any_image else {0: "batch"}
    others = [(1, 3, 160, 160), (3, 3, 97, 131)] if any_image else [(1, 3, 224, 224)]
    return Network(weights, ("image",), ("logits",), axes, ((2, 3, 224, 224), *others))


def text_model(weights: str, inputs: tuple[str, ...], outputs: tuple[str, ...]) -> Network:
    return Network(
        weights, inputs, outputs, {0: "batch", 1: "sequence"}, ((2, 64), (1, 7), (3, 21))
    )


TOKENS = ("input_ids", "attention_mask")
ENCODER = (*TOKENS, "token_type_ids"), ("last_hidden_state", "pooler_output")

NETWORKS = {
    "all-MiniLM-L6-v2": text_model("sentence-transformers/all-MiniLM-L6-v2", *ENCODER),
    "distilgpt2": text_model("distilbert/distilgpt2", TOKENS, ("logits",)),
    "bert-base-uncased": text_model("google-bert/bert-base-uncased", *ENCODER),
    "resnet50": classifier("timm/resnet50.a1_in1k"),
    "mobilenet_v3_large": classifier(None),
    "shufflenet_v2_x1_0": classifier(None),
    "vit_b_16": classifier("google/vit-base-patch16-224", any_image=False),
}
