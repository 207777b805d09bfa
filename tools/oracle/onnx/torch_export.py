"""Builds the catalog's networks in PyTorch, and exports a module by either exporter."""

import contextlib
import sys
from pathlib import Path
from typing import Any

import torch

from oracle.arrays import Array
from oracle.jobs import CALIBRATION_SEED
from oracle.onnx.catalog import NETWORKS, Network

VIT_LAYERS = 12
# torchvision's name for a layer of ViT, and Hugging Face's.
VIT_OUTER_NAMES = {
    "conv_proj": "vit.embeddings.patch_embeddings.projection",
    "encoder.ln": "vit.layernorm",
    "heads.head": "classifier",
}
VIT_INNER_NAMES = {
    "ln_1": "layernorm_before",
    "self_attention.out_proj": "attention.output.dense",
    "ln_2": "layernorm_after",
    "mlp.0": "intermediate.dense",
    "mlp.3": "output.dense",
}


def renamed_for_vit(theirs: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    ours = {
        "class_token": theirs["vit.embeddings.cls_token"],
        "encoder.pos_embedding": theirs["vit.embeddings.position_embeddings"],
    }
    for part in ("weight", "bias"):
        ours |= {f"{new}.{part}": theirs[f"{old}.{part}"] for new, old in VIT_OUTER_NAMES.items()}
        for layer in range(VIT_LAYERS):
            to, source = f"encoder.layers.encoder_layer_{layer}", f"vit.encoder.layer.{layer}"
            for new, old in VIT_INNER_NAMES.items():
                ours[f"{to}.{new}.{part}"] = theirs[f"{source}.{old}.{part}"]
            roles = [f"{source}.attention.attention.{role}" for role in ("query", "key", "value")]
            joined = torch.cat([theirs[f"{role}.{part}"] for role in roles])
            ours[f"{to}.self_attention.in_proj_{part}"] = joined
    return ours


def calibrate(module: torch.nn.Module, network: Network) -> None:
    """With the statistics that a batch norm starts with, the signal dies out in a few layers."""
    for layer in module.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
            layer.weight.uniform_(0.5, 1.0)
            layer.bias.normal_(0.5, 0.3)
        elif isinstance(layer, torch.nn.Linear):
            layer.reset_parameters()
    images = network.feeds((8, 3, 128, 128), CALIBRATION_SEED)["image"]
    module.train()(torch.from_numpy(images))


def classifier(name: str, network: Network) -> torch.nn.Module:
    import huggingface_hub
    import safetensors.torch
    import torchvision

    torch.manual_seed(CALIBRATION_SEED)
    module = torchvision.models.get_model(name)
    if network.weights:
        file = huggingface_hub.hf_hub_download(network.weights, "model.safetensors")
        weights = safetensors.torch.load_file(file)
        module.load_state_dict(renamed_for_vit(weights) if name == "vit_b_16" else weights)
    else:
        with torch.no_grad():
            calibrate(module, network)
    return module


class TextModel(torch.nn.Module):  # type: ignore[misc]
    """Takes and returns plain tensors, as the older exporter needs."""

    def __init__(self, network: Network) -> None:
        from transformers import AutoModel, AutoModelForCausalLM

        super().__init__()
        kind = AutoModelForCausalLM if "logits" in network.outputs else AutoModel
        self.model = kind.from_pretrained(network.weights)
        self.outputs = network.outputs

    def forward(
        self, ids: torch.Tensor, mask: torch.Tensor, types: torch.Tensor | None = None
    ) -> tuple[torch.Tensor, ...]:
        result = self.model(ids, attention_mask=mask, token_type_ids=types, use_cache=False)
        return tuple(result[name] for name in self.outputs)


def export(
    path: Path,
    module: torch.nn.Module,
    exporter: str,
    example: dict[str, Array],
    open_axes: dict[int, str],
    **options: Any,
) -> None:
    if exporter == "dynamo":
        options["dynamic_shapes"] = (open_axes,) * len(example)
    else:
        options |= {"dynamo": False, "dynamic_axes": dict.fromkeys(example, open_axes)}
    inputs = tuple(map(torch.from_numpy, example.values()))
    with contextlib.redirect_stdout(sys.stderr):
        torch.onnx.export(module, inputs, path, input_names=list(example), **options)


def export_network(path: Path, name: str, exporter: str) -> None:
    network = NETWORKS[name]
    module = classifier(name, network) if "image" in network.inputs else TextModel(network)
    example = network.feeds(network.sizes[0], seed=0)
    names = list(network.outputs)
    export(path, module.eval(), exporter, example, network.open_axes, output_names=names)
