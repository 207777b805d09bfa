"""The OCR example marks text, by the commands of its README.

usage: ocr_test.py PGC [PPOCR_V3_DET]

Without the real detector's folder, one that takes anything dark for text stands in.
"""

import re
import shutil
import struct
import sys
import unittest
import zlib
from pathlib import Path

import numpy as np
from command import EXAMPLES, Command

REAL = Path(sys.argv.pop(1)).resolve() if len(sys.argv) > 1 else None
DETECTOR = "ch_PP-OCRv3_det_infer"
DARKNESS = """func @run(%x: f32[n,3,h,w]) {
  %sum = reduce_sum %x {axes = [1]}
  %dark = lt %sum, 0
  %map = cast %dark {to = f32}
  return %map
}"""


def png(pixels):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = struct.pack(">IIBBBBB", pixels.shape[1], pixels.shape[0], 8, 2, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels))
    return (
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")
    )


def corners(text):
    return np.int64(re.findall(r"-?\d+", text)).reshape(-1, 4, 2)


def covers(region, x, y):
    edges, offsets = np.roll(region, -1, 0) - region, np.array([x, y]) - region
    return all(edges[:, 0] * offsets[:, 1] >= edges[:, 1] * offsets[:, 0])


class Ocr(Command):
    def follow_readme(self, pixels):
        """Returns the regions. The picture's format is told by content, so a PNG may be a .jpg."""
        shutil.copytree(EXAMPLES / "ocr", self.folder, dirs_exist_ok=True)
        self.write("page.jpg", png(pixels))
        self.environment = self.install()
        blocks = re.findall(r"```sh\n(.*?)```", (self.folder / "README.md").read_text(), re.DOTALL)
        said = [
            self.call("sh", "-ec", re.sub("^cc ", "$HOST_CC ", block), env=self.environment).stdout
            for block in blocks
        ]
        np.testing.assert_array_equal(*map(corners, said))
        return corners(said[0])

    def find_text(self, *arguments, status=0):
        return self.call("./find_text", *arguments, env=self.environment, status=status)

    def test_bars(self):
        self.write(f"{DETECTOR}/m.pgir", DARKNESS)
        y, x = np.mgrid[:300, :1200]
        level = (abs(x - 300) < 200) & (abs(y - 60) < 10)
        slanted = (abs(x - 800) < 200) & (abs(y - 180 - (x - 800) / 4) < 10)
        pixels = np.full((300, 1200, 3), 255, np.uint8)
        pixels[level | slanted] = pixels[250, 50] = 0
        first, second = self.follow_readme(pixels)
        np.testing.assert_allclose(first, [[88, 38], [513, 38], [513, 83], [88, 83]], atol=3)
        self.assertTrue(covers(second, 605, 131) and covers(second, 995, 229))
        self.assertFalse(covers(second, 995, 131))

        # The red outlines are dark too, and each lies around its bar.
        for marked in "marked.png", "marked.jpg":
            redness = DARKNESS.replace("%sum, 0", "%sum, 4")
            found = corners(self.find_text(self.write("red.pgir", redness), marked, "2.png").stdout)
            self.assertTrue(any(covers(region, 80, 30) for region in found), marked)
        self.assertEqual((self.folder / "marked.jpg").read_bytes()[:2], b"\xff\xd8")

        for words, detector, picture in (
            ("cannot read a picture", "detector.so", "README.md"),
            ("absent: cannot open", "absent", "page.jpg"),
            ("expected a text detector", EXAMPLES / "affine.pgir", "page.jpg"),
        ):
            self.assertIn(words, self.find_text(detector, picture, "2.png", status=1).stderr)

    @unittest.skipUnless(REAL, "needs the real detector")
    def test_a_page(self):
        (self.folder / DETECTOR).symlink_to(REAL)
        case = REAL / "ppocr-v3-det-320x320"
        ((planes,),), (((text,),),) = (
            np.load(case / f).values() for f in ("inputs.npz", "expected.npz")
        )
        pixels = (planes.transpose(1, 2, 0) * [0.229, 0.224, 0.225] + [0.485, 0.456, 0.406]) * 255
        regions = self.follow_readme(pixels[..., ::-1].round().clip(0, 255).astype(np.uint8))
        self.assertGreater(len(regions), 2)
        marked = [any(covers(r, x, y) for r in regions) for y, x in np.argwhere(text > 0.9)[::20]]
        self.assertGreater(np.mean(marked), 0.98)
        self.assertTrue(all(text[tuple(r.mean(0).astype(int)[::-1])] > 0.3 for r in regions))


if __name__ == "__main__":
    unittest.main()
