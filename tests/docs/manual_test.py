"""The commands of the manual work, with an installed pgc.  usage: manual_test.py PGC

Small files stand in for the user's own. Left out are lines that run the project's scripts, and
those with a placeholder. The pages that are not listed here have tests of their own.
"""

import re
import shutil
import unittest

import numpy as np
from command import EXAMPLES, ROOT, Command
from programs import legacy, op, record, variable

PAGES = "autodiff", "c-api", "debugging", "gpu", "passes", "plugins", "training"
NOT_RUN = re.compile(r"^(tools|kit)/|\.\.\.|\bMODEL\b|FileCheck|main\.c")

CLASSIFIER = (
    variable("x", [-1, 3, -1, -1]),
    variable("linear_0.w_0", [3, 2], weight=True),
    op("reduce_mean", "x", "pooled", dim=[2, 3], keep_dim=False),
    op("matmul_v2", {"X": "pooled", "Y": "linear_0.w_0"}, "y"),
    op("mean", "y", "loss"),
)


def commands(path):
    blocks = re.findall(r"```sh\n(.*?)```", path.read_text(), re.DOTALL)
    lines = "".join(blocks).replace("\\\n", "").splitlines()
    return [line for line in lines if not NOT_RUN.search(line)]


class Manual(Command):
    def setUp(self):
        super().setUp()
        self.environment = self.install()
        (self.folder / "docs").symlink_to(ROOT / "docs")
        shutil.copytree(EXAMPLES / "plugins", self.folder, dirs_exist_ok=True)
        self.shell(["cc -shared -fPIC fuse_silu.c -o my_pass.so"])
        fixed = variable("x", [4, 3, 8, 8]), *CLASSIFIER[1:]
        for name, parts in ("inference", CLASSIFIER), ("model", CLASSIFIER), ("main", fixed):
            self.write(f"{name}.pdmodel", legacy(*parts))
            self.write(f"{name}.pdiparams", record(np.float32([[1, 2], [3, 4], [5, 6]])))
        images = np.random.default_rng(1).random((4, 3, 8, 8), np.float32)
        for name in "image", "images", "x":
            self.write(f"{name}.npy", images)
        for name in "labels", "y":
            self.write(f"{name}.npy", np.int64([0, 1, 1, 0]))

    def shell(self, lines):
        self.assertTrue(lines)
        self.call("bash", "-exo", "pipefail", "-c", "\n".join(lines), env=self.environment)

    def test_the_readme(self):
        self.shell([line for line in commands(ROOT / "README.md") if line.startswith("pgc")])

    def test_the_pages(self):
        images = np.load(self.folder / "x.npy")
        for page in PAGES:
            with self.subTest(page):
                self.write("x.npy", images[:, :, 0, 0] if page == "autodiff" else images)
                self.shell(commands(ROOT / f"docs/{page}.md"))


if __name__ == "__main__":
    unittest.main()
