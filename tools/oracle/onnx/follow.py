"""Trains a network with PyTorch, and its ONNX export with pgc, and compares where they go.

Flags after `--` go to pgc. The exit status is 1 if any row fails.
"""

import argparse
import pickle
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from oracle.model import ROOT, Failure, parse_arguments
from oracle.onnx.catalog import EXPORTERS
from oracle.reference import cached_folder, digest_of
from oracle.training.follow import compare
from oracle.training.pgc_trace import pgc_losses, read_safetensors
from oracle.training.tasks import ADAMW, LOSS, NESTEROV, Task
from oracle.training.trace import Trace, batches

RECIPE = [Path(__file__).with_name(name) for name in ("torch_export.py", "torch_training.py")]
RECIPE += [ROOT / "tools/oracle/training/tasks.py", ROOT / "tools/requirements/torch.txt"]


@dataclass(frozen=True)
class Case:
    task: Task
    exported_training: bool
    train_mode: bool = False
    exporters: tuple[str, ...] = EXPORTERS

    def __str__(self) -> str:
        mode = "training" if self.exported_training else "evaluation"
        return f"{self.task.network} | {mode}{', --train-mode' if self.train_mode else ''}"


CONVNET = Task("convnet", (8, 3, 16, 16), replace(NESTEROV, rate=0.02))
TRANSFORMER = Task("transformer", (8, 16), replace(ADAMW, rate=1e-3))
CASES = [
    Case(CONVNET, exported_training=False),
    Case(CONVNET, exported_training=False, train_mode=True),
    # The other exporter writes a batch norm as for inference in either mode.
    Case(CONVNET, exported_training=True, exporters=("torchscript",)),
    Case(CONVNET, exported_training=True, train_mode=True),
    Case(TRANSFORMER, exported_training=False),
    Case(TRANSFORMER, exported_training=True),
]


def exported(case: Case, exporter: str, wide: bool) -> Path:
    details = case.task, exporter, case.exported_training, wide

    def fill(folder: Path) -> None:
        from oracle.onnx.torch_training import export_task

        export_task(folder / "model.onnx", *details)

    return cached_folder(f"{case.task.network}-{digest_of(details, RECIPE)}", fill) / "model.onnx"


def expected_trace(case: Case, wide: bool) -> Trace:
    details = case.task, case.exported_training or case.train_mode, wide

    def fill(folder: Path) -> None:
        from oracle.onnx.torch_training import torch_trace

        (folder / "trace").write_bytes(pickle.dumps(torch_trace(*details)))

    folder = cached_folder(f"torch-steps-{digest_of(details, RECIPE)}", fill)
    trace: Trace = pickle.loads((folder / "trace").read_bytes())
    return trace


def pgc_trace(case: Case, exporter: str, wide: bool, options: argparse.Namespace) -> Trace:
    flags = ["--loss=cross_entropy", case.task.optimizer.pgc_flag(), *options.pgc_flags]
    flags += ["--train-mode"] if case.train_mode else []
    with tempfile.TemporaryDirectory() as scratch:
        checkpoint = Path(scratch) / "state.safetensors"
        arguments = [str(exported(case, exporter, wide)), f"--save={checkpoint}", *flags]
        losses = pgc_losses(options.pgc, arguments, batches(case.task, wide), label_flag=True)
        return {"losses": {LOSS: losses}, "statistics": read_safetensors(checkpoint)}


def report(case: Case, exporter: str, options: argparse.Namespace) -> bool:
    label = f"{case} | {exporter}"
    exact, theirs = (expected_trace(case, wide) for wide in (True, False))
    try:
        ours, wide = (pgc_trace(case, exporter, wide, options) for wide in (False, True))
    except Failure as failure:
        print(f"{case.task.network}: {failure}", file=sys.stderr)
        print(f"| {label} | - | - | - | - | - | FAIL |", flush=True)
        return False
    return compare(label, exact, theirs, ours, wide)


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser("tools/follow onnx", description=__doc__)
    parser.add_argument("network", nargs="?", choices=[CONVNET.network, TRANSFORMER.network])
    parser.add_argument("--exporter", choices=EXPORTERS, help="default: both")
    parser.add_argument("--pgc", type=Path, default=ROOT / "build/tools/pgc")
    options = parse_arguments(parser, arguments)

    print("| Network | Mode | Exporter | Quantity | PyTorch | pgc | Ratio | pgc, fp64 | Result |")
    print("|---|---|---|---|---|---|---|---|---|", flush=True)
    passed = [
        report(case, exporter, options)
        for case in CASES
        for exporter in case.exporters
        if options.network in (None, case.task.network) and options.exporter in (None, exporter)
    ]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
