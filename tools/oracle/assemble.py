"""Compiles the Paddle programs of a corpus to PTX, and has NVIDIA's ptxas assemble them.

The exit status is 1 if that fails for a program that compiles for the CPU, or if a contraction
kernel spills registers. Flags after `--` go to `pgc compile --target=cuda`.
"""

import argparse
import os
import re
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from oracle.model import Failure, Model, add_arguments, parse_arguments, select
from oracle.reference import both_streams, run_command
from oracle.training.tasks import Detector

ARCHITECTURES = ["sm_80", "sm_90"]
CONTRACTION = re.compile(r"pgc_(conv|matmul)_")
KERNEL_REPORT = re.compile(
    r"Compiling entry function '(\w+)'.*?(\d+) bytes spill stores, (\d+) bytes spill loads"
    r".*?Used (\d+) registers",
    re.DOTALL,
)


@dataclass(frozen=True)
class Kernel:
    name: str
    spills: bool
    registers: int


def kernels_in(report: str) -> list[Kernel]:
    """From what `ptxas -v` says."""
    return [
        Kernel(name, stores != "0" or loads != "0", int(registers))
        for name, stores, loads, registers in KERNEL_REPORT.findall(report)
    ]


def assemble(ptx: Path, architecture: str) -> list[Kernel]:
    command = ["ptxas", "-v", f"-arch={architecture}", str(ptx), "-o", f"{ptx}.cubin"]
    kernels = kernels_in(both_streams(command, "ptxas")[1])
    entries = len(re.findall(r"^(\.\w+ )?\.entry ", ptx.read_text(), re.MULTILINE))
    if len(kernels) != entries:
        raise Failure(f"expected ptxas to report on {entries} kernels, found {len(kernels)}")
    return kernels


def judge(kernels: list[Kernel]) -> str:
    contractions = [kernel for kernel in kernels if CONTRACTION.match(kernel.name)]
    if spilling := [kernel.name for kernel in contractions if kernel.spills]:
        raise Failure(f"registers spill in {', '.join(spilling)}")
    registers = max((kernel.registers for kernel in kernels), default=0)
    text = f"{len(kernels)} kernels, {len(contractions)} contractions, up to {registers} registers"
    others = [kernel.name for kernel in kernels if kernel.spills]
    return f"{text}; spills in {', '.join(others)}" if others else text


def check(options: argparse.Namespace, model: Model, architecture: str) -> str:
    command = [options.pgc, "compile", model.program, "--no-cache"]
    if not model.params:
        command.append("--random-params=1")
    if model.name == Detector.network:
        command.append(f"--fetch={Detector.loss}")
    gpu = ["--target=cuda", f"--gpu-arch={architecture}", "--emit=ptx", *options.pgc_flags]
    with tempfile.TemporaryDirectory() as scratch:
        ptx = Path(scratch) / "model.ptx"
        try:
            run_command([*command, *gpu, "-o", ptx], "pgc")
        except Failure as failure:
            try:
                run_command([*command, "--emit=asm", "-o", ptx], "pgc")
            except Failure:
                return "does not compile for the CPU either"
            raise failure from None
        return judge(assemble(ptx, architecture))


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser("tools/gpu-assemble", description=__doc__)
    add_arguments(parser)
    parser.add_argument("--gpu-arch", action="append", help=f"by default {ARCHITECTURES}")
    options = parse_arguments(parser, arguments)
    models = select(parser, options, lambda _: True)
    jobs = list(product(models, options.gpu_arch or ARCHITECTURES))

    status = 0
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        answers = [pool.submit(check, options, *job) for job in jobs]
        for (model, architecture), answer in zip(jobs, answers, strict=True):
            try:
                print(f"{model.name}, {architecture}: {answer.result()}", flush=True)
            except Failure as failure:
                print(f"FAIL {model.name}, {architecture}: {failure}", flush=True)
                status = 1
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
