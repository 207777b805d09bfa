"""The ranks of one job: workers that mpirun starts, and that are all asked the same at once.

Between questions they sleep in a read, and so take nothing from the next team.
"""

import os
import pickle
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from io import BufferedRWPair
from pathlib import Path
from typing import Any

from bench import worker
from bench.engine import Engine
from bench.worker import Answer, AnySetup
from oracle.model import Failure

SECONDS_TO_START = 60
# Open MPI's settings for each way in which the ranks may talk.
LOOPBACK = {"btl": "self,tcp", "btl_tcp_if_include": "lo"}
SHARED_MEMORY = {"btl": "self,vader"}


def mpirun(transport: dict[str, str], ranks: list[list[str]]) -> list[str]:
    command = ["mpirun", "--quiet", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
    for name, value in {"pml": "ob1", "oob_tcp_if_include": "lo", **transport}.items():
        command += ["--mca", name, value]
    return command + [word for rank in ranks for word in (":", "-n", "1", *rank)][1:]


class Team:
    """A rank for each CPU."""

    def __init__(
        self, python: Path, cpus: list[int], variables: dict[str, str], transport: dict[str, str]
    ) -> None:
        with ExitStack() as stack:
            self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            listeners = [stack.enter_context(self.listen(cpu)) for cpu in cpus]
            program = [str(python), "-m", "bench.team", str(self.folder)]
            command = mpirun(transport, [[*program, str(cpu)] for cpu in cpus])
            self.process = self.launch(command, variables)
            stack.callback(self.process.wait)
            stack.callback(self.process.terminate)  # mpirun then ends the ranks
            self.channels = [self.accept(listener, stack) for listener in listeners]
            self.cleanup = stack.pop_all()

    def listen(self, cpu: int) -> socket.socket:
        listener = socket.create_server(str(self.folder / str(cpu)), family=socket.AF_UNIX)
        listener.settimeout(SECONDS_TO_START)
        return listener

    def launch(self, command: list[str], variables: dict[str, str]) -> subprocess.Popen[bytes]:
        with (self.folder / "log").open("wb") as log:
            environment = {**os.environ, **variables}
            return subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=environment
            )

    def accept(self, listener: socket.socket, stack: ExitStack) -> BufferedRWPair:
        try:
            connection = stack.enter_context(listener.accept()[0])
        except TimeoutError as error:
            raise self.failure() from error
        return connection.makefile("rwb")

    def failure(self) -> Failure:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(5)  # for mpirun to pass on what the ranks said
        said = (self.folder / "log").read_text(errors="replace").strip().splitlines()
        return Failure("\n".join(["a rank failed:", *said[-12:]]))

    def close(self) -> None:
        self.cleanup.close()

    def exchange(self, messages: Sequence[object]) -> list[Any]:
        try:
            for channel, message in zip(self.channels, messages, strict=True):
                pickle.dump(message, channel)
                channel.flush()
            return [pickle.load(channel) for channel in self.channels]
        except (EOFError, ConnectionError) as error:
            raise self.failure() from error

    def start(self, engine: Callable[[AnySetup], Engine], setups: list[AnySetup]) -> None:
        self.exchange([(engine, setup) for setup in setups])

    def ask(self, question: Callable[..., Answer], *arguments: object) -> list[Answer]:
        """Calls `question(engine, *arguments)` on each rank."""
        return self.exchange([(question, arguments)] * len(self.channels))


def serve(folder: str, cpu: str) -> None:
    """mpirun keeps the standard streams for itself, so a socket takes their place."""
    os.sched_setaffinity(0, [int(cpu)])
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(f"{folder}/{cpu}")
        os.dup2(connection.fileno(), 0)
        os.dup2(connection.fileno(), 1)
    worker.serve()


if __name__ == "__main__":
    serve(*sys.argv[1:])
