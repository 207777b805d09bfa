"""The commands of docs/data-parallel.md work, and leave all ranks with the same bits.

usage: ranks_manual_test.py PGC
"""

import os
import re
import shlex
import subprocess
import unittest

import numpy as np
from harness import ENVIRONMENT, PGC, ROOT, Case, mpirun, read_checkpoint

from oracle.arrays import relative_error

ADAPTERS = PGC.parent.parent / "runtime/adapters"


class Manual(Case):
    def shell(self, commands):
        folders = {
            "PATH": f"{PGC.parent}:{os.environ['PATH']}",
            "CPATH": str(ROOT / "runtime/adapters"),
            "LIBRARY_PATH": str(ADAPTERS),
            "LD_LIBRARY_PATH": str(ADAPTERS),
        }
        commands = re.sub(r"mpirun -n (\d)", lambda n: shlex.join(mpirun(n[1])), commands)
        commands = re.sub(r"(?m)^cc ", "$HOST_CC ", commands)
        environment = {**ENVIRONMENT, **folders}
        subprocess.run(["sh", "-ec", commands], cwd=self.folder, env=environment, check=True)

    def test_its_commands(self):
        (self.folder / "docs").symlink_to(ROOT / "docs")
        page = (ROOT / "docs/data-parallel.md").read_text()
        self.shell("".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL)))
        self.assertTrue((self.folder / "tuned.safetensors").exists())

        self.shell("mkdir alone && LSAN_OPTIONS=detect_leaks=0 ./ranks alone")
        alone = read_checkpoint(self.folder / "alone/rank0.safetensors")
        for ranks in (2, 3, 4):
            self.shell(f"mkdir {ranks} && mpirun -n {ranks} ./ranks {ranks}")
            paths = sorted((self.folder / str(ranks)).iterdir())
            self.assertEqual(len(paths), ranks)
            self.assertEqual(len({path.read_bytes() for path in paths}), 1)
            states = read_checkpoint(paths[0]), alone
            flat = (np.concatenate([s[name].ravel() for name in alone]) for s in states)
            self.assertLess(relative_error(*flat), 1e-4)


if __name__ == "__main__":
    unittest.main()
