"""One engine in a process of its own, which is stopped whenever it is not being asked something.

Thread pools spin for a while after a run. A stopped process takes nothing from the next engine.
"""

import contextlib
import ctypes
import os
import pickle
import select
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from bench.engine import Engine, Setup
from oracle.arrays import Array
from oracle.model import Failure

Answer = TypeVar("Answer")
AnySetup = TypeVar("AnySetup", bound=Setup)
PR_SET_PDEATHSIG = 1


def version(engine: Engine) -> str:
    return engine.version


def results(engine: Engine) -> list[Array]:
    engine.run()
    return engine.outputs()


def timings(engine: Engine, seconds: float, least: int = 3) -> list[float]:
    """The milliseconds that each run took, for about this long and `least` runs at least."""
    samples: list[float] = []
    deadline = time.perf_counter() + seconds
    while (start := time.perf_counter()) < deadline or len(samples) < least:
        engine.run()
        samples.append((time.perf_counter() - start) * 1e3)
    return samples


def choose_cpus(count: int) -> list[int]:
    """Some of this process's CPUs, on different cores as far as possible."""

    def is_second_thread(cpu: int) -> bool:
        path = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        return path.exists() and path.read_text().replace("-", ",").split(",")[0].strip() != str(
            cpu
        )

    return sorted(sorted(os.sched_getaffinity(0)), key=is_second_thread)[:count]


class Worker:
    def __init__(
        self,
        python: Path,
        cpus: list[int],
        variables: dict[str, str],
        patience: float | None = None,  # the seconds that an answer may take
    ) -> None:
        def confine() -> None:
            os.sched_setaffinity(0, cpus)
            # A stopped process would not notice that its parent had gone.
            ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)

        self.patience = patience
        self.cleanup = contextlib.ExitStack()
        self.log = Path(self.cleanup.enter_context(tempfile.TemporaryDirectory())) / "log"
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                [python, "-m", "bench.worker"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env={**os.environ, **variables},
                preexec_fn=confine,
            )
        self.cleanup.callback(self.process.wait)
        self.cleanup.callback(self.process.kill)

    def close(self) -> None:
        self.cleanup.close()

    def exchange(self, message: object) -> Any:
        assert self.process.stdin and self.process.stdout
        self.process.send_signal(signal.SIGCONT)
        try:
            pickle.dump(message, self.process.stdin)
            self.process.stdin.flush()
            if not select.select([self.process.stdout], [], [], self.patience)[0]:
                self.process.kill()
                raise Failure(f"gave no answer in {self.patience:g} s")
            answer = pickle.load(self.process.stdout)
        except (EOFError, BrokenPipeError) as error:
            status = self.process.wait()
            said = " ".join(self.log.read_text(errors="replace").strip().splitlines()[-3:])
            raise Failure(f"ended with status {status}: {said}") from error
        self.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        return answer

    def start(self, engine: Callable[[AnySetup], Engine], setup: AnySetup) -> None:
        self.exchange((engine, setup))

    def ask(self, question: Callable[..., Answer], *arguments: object) -> Answer:
        """Calls `question(engine, *arguments)` in the worker."""
        answer: Answer = self.exchange((question, arguments))
        return answer


def serve() -> None:
    # Engines print to the standard output, so answers go by a copy of it.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    engine_class, setup = pickle.load(sys.stdin.buffer)
    engine, answer = engine_class(setup), None
    while True:
        pickle.dump(answer, answers)
        answers.flush()
        question, arguments = pickle.load(sys.stdin.buffer)
        answer = question(engine, *arguments)


if __name__ == "__main__":
    try:
        serve()
    except Failure as failure:
        sys.exit(str(failure))
    except Exception as error:  # on one line, since only the last few are shown
        place = traceback.extract_tb(error.__traceback__)[-1]
        text = " ".join(str(error).split())
        sys.exit(f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}: {text}")
