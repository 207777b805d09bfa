"""A full disk, a kill or a rival process leaves no broken output or cache entry.

usage: interrupted_test.py PGC
"""

import os
import resource
import signal
import subprocess
import unittest

import numpy as np
from command import PGC, Command

WIDTH = 100_000
OUTPUTS = "m.h", "m.safetensors", "m.so"


def disk_with_room_for(size):
    """No file can grow beyond that: a write fails, as on a full disk."""

    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    return {"preexec_fn": limit, "restore_signals": False}


class Interrupted(Command):
    def setUp(self):
        super().setUp()
        self.x = "--input", self.write("x.npy", np.ones(WIDTH, np.float32))
        self.scratch = self.folder / "scratch"
        self.scratch.mkdir()
        self.environment = os.environ | {"TMPDIR": str(self.scratch)}

    def program(self, number):
        """Both its code and its weights tell it from the others; it gives 101 * number."""
        body = f"%a = mul %x, {100 * number} %y = add %a, @w return %y"
        text = f"param @w: f32[{WIDTH}] = {number} func @run(%x: f32[{WIDTH}]) {{ {body} }}"
        return self.write(f"{number}.pgir", text)

    def gives(self, program):
        (value,) = set(self.result(program, *self.x))
        return value

    def outputs(self):
        return [(self.folder / name).read_bytes() for name in OUTPUTS]

    def test_a_full_disk(self):
        flags = "--weights=external", "-o", "m.so"
        self.pgc("compile", self.program(1), *flags)
        before, second = self.outputs(), self.program(2)
        for size in 0, 1000, 50_000, 4 * WIDTH - 1:
            full = {"env": self.environment, **disk_with_room_for(size)}
            self.refuses("error", "compile", second, *flags, **full)
            self.refuses("error", "run", second, *self.x, **full)
            self.assertEqual(self.outputs(), before)
            self.assertEqual([*self.folder.glob(".pgc-*"), *self.scratch.iterdir()], [])
        self.assertEqual(self.gives(second), 202)

    def test_a_kill_in_each_step_of_the_c_compiler(self):
        script = '#!/bin/sh\ncc "$@"\ncase "$*" in *$FATAL*) kill -KILL $PPID ;; esac\n'
        self.write("cc", script).chmod(0o755)
        flags = "--weights=external", "--cc=./cc"
        self.pgc("compile", self.program(1), "--weights=external", "-o", "m.so")
        before, second = self.outputs(), self.program(2)
        for fatal in "--version", "tables.c", "-shared":
            killed = {"env": self.environment | {"FATAL": fatal}, "status": -signal.SIGKILL}
            self.pgc("compile", second, *flags, "-o", "m.so", **killed)
            self.pgc("run", second, *flags, *self.x, **killed)
            self.assertEqual(self.outputs(), before)
        spared = self.environment | {"FATAL": "never"}
        self.assertIn(
            "min 202, max 202", self.pgc("run", second, *flags, *self.x, env=spared).stdout
        )

    def test_rivals_leave_the_files_of_one(self):
        command = PGC, "compile", "--weights=external", "-o", self.folder / "m.so"
        for _ in range(3):
            rivals = [subprocess.Popen([*command, self.program(n)]) for n in (1, 2, 3)]
            self.assertEqual([rival.wait() for rival in rivals], [0, 0, 0])
            self.assertIn(self.gives("m.so"), (101, 202, 303))


if __name__ == "__main__":
    unittest.main()
