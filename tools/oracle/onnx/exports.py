"""Exports networks with PyTorch, and compares one compiled library of each with ONNX Runtime.

Flags after `--` go to `pgc compile`. The exit status is 1 if any model fails.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import onnxruntime

from oracle.arrays import BOUND, largest_error
from oracle.conformance import SEEDS, least_change, pgc_outputs, weakness
from oracle.model import ROOT, Failure, parse_arguments
from oracle.onnx.catalog import EXPORTERS, NETWORKS, Network
from oracle.reference import cached_folder, digest_of, run_command

RECIPE = [Path(__file__).with_name(name) for name in ("catalog.py", "torch_export.py")]
RECIPE += [ROOT / "tools/requirements/torch.txt"]


def exported(name: str, exporter: str) -> Path:
    def fill(folder: Path) -> None:
        from oracle.onnx.torch_export import export_network

        export_network(folder / "model.onnx", name, exporter)

    return cached_folder(f"{name}-{exporter}-{digest_of(None, RECIPE)}", fill) / "model.onnx"


def session_of(model: Path) -> onnxruntime.InferenceSession:
    """One that runs each node as it is written."""
    settings = onnxruntime.SessionOptions()
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    settings.add_session_config_entry("session.intra_op.allow_spinning", "0")
    settings.log_severity_level = 3
    return onnxruntime.InferenceSession(model, settings, ["CPUExecutionProvider"])


def compare(label: str, network: Network, model: Path, pgc: Path, library: Path) -> bool:
    """Prints a row a size."""
    session, passed = session_of(model), True
    for shape in network.sizes:
        inputs = [network.feeds(shape, seed) for seed in SEEDS]
        expected = [session.run(None, feeds) for feeds in inputs]
        found = [pgc_outputs(pgc, library, feeds, []) for feeds in inputs]
        error = max(map(largest_error, found, expected))
        cells = [label, "x".join(map(str, shape)), f"{least_change(expected):.1e}", f"{error:.1e}"]
        notes = ["pass" if error <= BOUND else "FAIL", weakness(expected)]
        print(f"| {' | '.join(cells)} | {'; '.join(filter(None, notes))} |", flush=True)
        passed &= error <= BOUND
    return passed


def report(name: str, exporter: str, options: argparse.Namespace) -> bool:
    label, model = f"{name} | {exporter}", exported(name, exporter)
    with tempfile.TemporaryDirectory() as scratch:
        library = Path(scratch) / "model.so"
        try:
            run_command([options.pgc, "compile", model, "-o", library, *options.pgc_flags], "pgc")
            return compare(label, NETWORKS[name], model, options.pgc, library)
        except Failure as failure:
            print(f"{name}: {failure}", file=sys.stderr)
            print(f"| {label} | - | - | - | FAIL |", flush=True)
            return False


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser("tools/onnx-exports", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NETWORK", help=f"of {', '.join(NETWORKS)}")
    parser.add_argument("--exporter", choices=EXPORTERS, help="default: both")
    parser.add_argument("--paths", action="store_true", help="only export, and print the paths")
    parser.add_argument("--pgc", type=Path, default=ROOT / "build/tools/pgc")
    options = parse_arguments(parser, arguments)
    if unknown := set(options.names) - set(NETWORKS):
        parser.error(f"expected one of {', '.join(NETWORKS)}, found '{min(unknown)}'")
    exporters = [options.exporter] if options.exporter else EXPORTERS
    cases = [(name, exporter) for name in options.names or NETWORKS for exporter in exporters]
    if options.paths:
        for case in cases:
            print(exported(*case), flush=True)
        return 0

    print("| Model | Exporter | Input | Change between inputs | Error | Result |")
    print("|---|---|---|---|---|---|", flush=True)
    passed = [report(*case, options) for case in cases]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
