"""A test case that runs the pgc of its first argument, in a folder of its own."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
EXAMPLES = ROOT / "docs/examples"
DIGITS = EXAMPLES / "digits"
PGC = Path(sys.argv.pop(1)).resolve()
# One for all of a file's tests, so that the runtime is compiled once.
CACHE = tempfile.TemporaryDirectory()
os.environ["PGC_CACHE_DIR"] = CACHE.name


class Command(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def call(self, *command, status=0, **options):
        if "input" not in options:
            options.update(text=True, errors="replace")
        done = subprocess.run(
            list(map(str, command)), cwd=self.folder, capture_output=True, **options
        )
        self.assertEqual(done.returncode, status, f"{command}\n{done.stderr}")
        return done

    def pgc(self, *arguments, **options):
        return self.call(PGC, *arguments, **options)

    def refuses(self, words, *arguments, status=1, **options):
        self.assertIn(words, self.pgc(*arguments, status=status, **options).stderr)

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, np.ndarray):
            np.save(path, content)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def result(self, program, *flags):
        """The first output of `pgc run`."""
        self.pgc("run", program, *flags, "--output-dir", "out")
        return np.load(self.folder / "out/0.npy")

    def install(self):
        """Installs the build, moves it, and returns the environment of a user who has it."""
        staged = self.folder / "staged"
        install = "install", "-C", os.environ["BUILD_ROOT"], "--no-rebuild", "--destdir", staged
        self.call(os.environ["MESON"], *install)
        prefix = next(staged.glob("**/bin/pgc")).parents[1].rename(self.folder / "prefix")
        libraries = next(prefix.glob("**/libpgc.so")).parent
        return os.environ | {
            "PATH": f"{prefix / 'bin'}:{os.environ['PATH']}",
            "CPATH": str(prefix / "include"),
            "PKG_CONFIG_PATH": str(libraries / "pkgconfig"),
            "LD_LIBRARY_PATH": f"{libraries}:{os.environ['BUILD_ROOT']}/tests/cuda/stand_in",
        }
