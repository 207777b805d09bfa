"""What is trained: networks, optimizers and batches, as plain data that needs no Paddle."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from oracle.arrays import Array, Shape, seeded_input

DATA, LABEL, LOSS = "x", "label", "loss"
WIDE = "f64"  # the subfolder of an export that holds it in fp64
VOCABULARY = 1000


@dataclass(frozen=True)
class Optimizer:
    kind: str  # sgd, momentum, adam or adamw
    rate: float
    # Paddle's ops hold their constants in fp32 even when they compute in fp64. So do both sides.
    constants: dict[str, float] = field(default_factory=dict)
    nesterov: bool = False
    clip_norm: float | None = None

    def rounded(self) -> dict[str, float]:
        constants = {"lr": self.rate, **self.constants}
        return {name: float(np.float32(value)) for name, value in constants.items()}

    def pgc_flag(self) -> str:
        options = [f"{name}={value!r}" for name, value in self.rounded().items()]
        options += ["nesterov=true"] if self.nesterov else []
        options += [f"clip_norm={self.clip_norm}"] if self.clip_norm else []
        return f"--optimizer={self.kind}{{{','.join(options)}}}"

    def __str__(self) -> str:
        decays = "weight_decay" in self.constants and self.kind != "adamw"
        extras = {"Nesterov": self.nesterov, "L2": decays, "clipping": self.clip_norm}
        return ", ".join([self.kind, *(name for name, used in extras.items() if used)])


MOMENTS = {"beta1": 0.9, "beta2": 0.999, "epsilon": 1e-8}
SGD = Optimizer("sgd", 0.05)
MOMENTUM = Optimizer("momentum", 1e-5, {"momentum": 0.9})
NESTEROV = Optimizer("momentum", 1e-3, {"momentum": 0.9, "weight_decay": 0.01}, nesterov=True)
ADAM = Optimizer("adam", 1e-3, MOMENTS)
ADAMW = Optimizer("adamw", 1e-4, {**MOMENTS, "weight_decay": 0.1})


@dataclass(frozen=True)
class Task:
    """A classifier that learns by the mean cross-entropy of its logits."""

    network: str
    shape: Shape  # of a batch
    optimizer: Optimizer
    classes: int = 10
    sizes: dict[str, int] = field(default_factory=dict)  # for the network's constructor
    loss = LOSS

    @property
    def reads_tokens(self) -> bool:
        return self.network == "transformer"

    def batch(self, seed: int) -> dict[str, Array]:
        random = np.random.default_rng(seed)
        labels = random.integers(0, self.classes, self.shape[0])
        if self.reads_tokens:
            return {DATA: random.integers(0, VOCABULARY, self.shape), LABEL: labels}
        return {DATA: seeded_input(random, self.shape, "float32"), LABEL: labels}

    def pgc_flags(self) -> list[str]:
        """What makes a training step of the exported network."""
        return ["--loss=cross_entropy", self.optimizer.pgc_flag(), "--train-mode"]


@dataclass(frozen=True)
class Detector:
    """The training program of PP-OCR's text detector, which has its own loss and optimizer."""

    corpus: Path
    shape: Shape
    network = "train-ocr-det-adam"
    optimizer = "its own adam"
    loss = "tmp_43"

    @property
    def program(self) -> Path:
        return self.corpus / self.network / "best_accuracy.pdmodel"

    def batch(self, seed: int) -> dict[str, Array]:
        """The loss takes three negative pixels for each positive one, so text must be rare."""
        random = np.random.default_rng(seed)
        image = seeded_input(random, self.shape, "float32")
        maps = image[:, 0].shape
        batch = {
            "image": image,
            "shrink_map": image[:, 0] > np.quantile(image[:, 0], 0.9),
            "shrink_mask": random.random(maps) < 0.95,
            "threshold_map": random.uniform(0.3, 0.7, maps),
            "threshold_mask": image[:, 1] > 0.5,
        }
        return {name: value.astype("float32") for name, value in batch.items()}


Problem = Task | Detector


def describe(problem: Problem) -> list[str]:
    """Cells for a table: the network, the batch and the optimizer."""
    return [problem.network, "x".join(map(str, problem.shape)), str(problem.optimizer)]


TASKS = {
    "mlp": Task("mlp", (64, 784), ADAM),
    "resnet18": Task("resnet18", (16, 3, 64, 64), MOMENTUM),
    "mobilenetv2": Task("mobilenetv2", (16, 3, 64, 64), MOMENTUM),
    "transformer": Task("transformer", (8, 64), ADAMW, sizes={"layers": 4, "width": 256}),
    "resnet50": Task("resnet50", (8, 3, 224, 224), ADAM, classes=1000),
}
