"""A task as static programs of Paddle 2: the network alone, and with backward and the update."""

from dataclasses import dataclass
from typing import Any

import paddle
from paddle import nn, static
from paddle.vision import models

from oracle.training.tasks import DATA, LABEL, LOSS, VOCABULARY, Optimizer, Task


class Transformer(nn.Layer):  # type: ignore[misc]
    def __init__(self, tokens: int, classes: int, layers: int, width: int) -> None:
        super().__init__()
        self.words = nn.Embedding(VOCABULARY, width)
        self.positions = self.create_parameter([tokens, width])
        layer = nn.TransformerEncoderLayer(width, 4, 4 * width, dropout=0.0, activation="gelu")
        self.encoder = nn.TransformerEncoder(layer, layers)
        self.classifier = nn.Linear(width, classes)

    def forward(self, tokens: Any) -> Any:
        return self.classifier(self.encoder(self.words(tokens) + self.positions).mean(axis=1))


def network_of(task: Task) -> Any:
    """None has dropout, since pgc and Paddle draw different random numbers."""
    if task.network == "mlp":
        hidden = [nn.Linear(task.shape[1], 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU()]
        return nn.Sequential(*hidden, nn.Linear(256, task.classes))
    if task.network == "transformer":
        return Transformer(task.shape[1], task.classes, **task.sizes)
    if task.network == "mobilenetv2":
        network = models.mobilenet_v2(num_classes=task.classes)
        network.classifier[0].p = 0.0
        return network
    return getattr(models, task.network)(num_classes=task.classes)


def optimizer_of(optimizer: Optimizer) -> Any:
    arguments: dict[str, Any] = optimizer.rounded()
    arguments["learning_rate"] = arguments.pop("lr")
    if optimizer.nesterov:
        arguments["use_nesterov"] = True
    if optimizer.clip_norm:
        arguments["grad_clip"] = nn.ClipGradByGlobalNorm(optimizer.clip_norm)
    classes = {"sgd": "SGD", "momentum": "Momentum", "adam": "Adam", "adamw": "AdamW"}
    return getattr(paddle.optimizer, classes[optimizer.kind])(**arguments)


@dataclass(frozen=True)
class Programs:
    inference: Any
    main: Any
    startup: Any


def programs_of(task: Task) -> Programs:
    """The batch size is open in all of them."""
    paddle.enable_static()
    paddle.seed(0)
    main, startup = static.Program(), static.Program()
    with static.program_guard(main, startup), paddle.utils.unique_name.guard():
        data = static.data(DATA, [-1, *task.shape[1:]], "int64" if task.reads_tokens else "float32")
        logits = network_of(task)(data)
        inference = static.normalize_program(main.clone(for_test=True), [data], [logits])
        mean = nn.functional.cross_entropy(logits, static.data(LABEL, [-1], "int64"))
        loss = main.global_block().create_var(name=LOSS, dtype="float32", shape=[])
        optimizer_of(task.optimizer).minimize(paddle.assign(mean, loss))
    return Programs(inference, main, startup)
