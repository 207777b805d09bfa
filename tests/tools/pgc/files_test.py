"""Files as people have them give the same results, or an error that names the cause.

usage: files_test.py PGC
"""

import io
import json
import pickle
import shutil
import unittest
import zipfile

import numpy as np
from command import DIGITS, EXAMPLES, Command

AFFINE = EXAMPLES / "affine.pgir"
X, Y = np.float32([[1, 2, 3], [4, 5, 6]]), [[31.5, 301.5], [64.5, 604.5]]
MARK = b"\xef\xbb\xbf"
LFS_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"


class Arrays(Command):
    def test_every_layout_of_npy(self):
        for array in np.asfortranarray(X), X.astype(">f4"), np.asfortranarray(X.astype(">f8")):
            for version in (1, 0), (2, 0), (3, 0):
                with (self.folder / "x.npy").open("wb") as file:
                    np.lib.format.write_array(file, array, version)
                self.assertEqual(self.result(AFFINE, "--interpret", "--input=x.npy").tolist(), Y)

    def identity(self, dtype, array):
        self.write("x.npy", array)
        return self.write("m.pgir", f"func @run(%x: {dtype}[2]) {{ return %x }}"), "--interpret"

    def test_conversions_that_keep_the_values(self):
        for dtype, array, expected in (
            ("f32", np.float64([0.1, np.inf]), np.float32([0.1, np.inf])),
            ("f32", np.int64([-(2**24), 2**40]), np.float32([-(2**24), 2**40])),
            ("i32", np.int64([-(2**31), 2**31 - 1]), np.int32([-(2**31), 2**31 - 1])),
            ("i64", np.float64([-3, 2**53]), np.int64([-3, 2**53])),
            ("i64", np.uint32([0, 7]), np.int64([0, 7])),
            ("bool", np.int64([0, 1]), np.array([False, True])),
        ):
            for flag in "--input", "--const":
                with self.subTest(dtype=dtype, array=array, flag=flag):
                    run = *self.identity(dtype, array), flag, "x=x.npy"
                    said = self.pgc("run", *run).stderr
                    self.assertRegex(said, f"note: .*input 'x': converted from .* to {dtype}")
                    found = self.result(*run)
                    self.assertEqual((found.dtype, *found), (expected.dtype, *expected))

    def test_conversions_that_would_change_one(self):
        for dtype, array, words in (
            ("f32", np.float64([0, 1e39]), "at position 1"),
            ("f32", np.int64([2**24 + 1, 0]), "f32 can hold, found 16777217 at position 0"),
            ("f64", np.int64([2**63 - 1, 0]), "found 9223372036854775807"),
            ("i32", np.int64([0, 2**31]), "i32 can hold, found 2147483648"),
            ("u8", np.int8([0, -1]), "found -1"),
            ("i64", np.float32([1, 1.5]), "found 1.5"),
            ("i64", np.float64([2**63, 0]), "i64 can hold"),
            ("i64", np.float32([np.nan, 0]), "found nan"),
            ("i64", np.uint64([2**63, 0]), "i64 can hold, found a larger one"),
            ("bool", np.int64([0, 2]), "found 2"),
            ("f32", np.uint16([1, 2]), "numbers or the bits of bf16"),
        ):
            for flag in "--input", "--const":
                with self.subTest(dtype=dtype, array=array, flag=flag):
                    self.refuses(words, "run", *self.identity(dtype, array), flag, "x=x.npy")

    def test_npz(self):
        text = "func @run(%a: f32[2,3], %b: f32[2,3]) { %y = sub %a, %b return %y }"
        program = self.write("m.pgir", text), "--interpret"
        np.savez(self.folder / "one.npz", 3 * X)
        np.savez_compressed(self.folder / "a:b.npz", b=X, a=3 * X, notes=np.array([None]))
        for flags in (
            ["--input=a:b.npz"],
            ["--input=a=a:b.npz", "--const=b=a:b.npz"],
            ["--input=a=one.npz", "--input=b=a:b.npz:b"],
        ):
            np.testing.assert_array_equal(self.result(*program, *flags), 2 * X)
        self.refuses("called 'x', found 'b', 'a', 'notes'", "run", AFFINE, "--input=a:b.npz")
        self.refuses("called 'z', found 'arr_0'", "run", AFFINE, "--input=one.npz:z")
        self.refuses("array 'notes': expected float16", "run", AFFINE, "--input=a:b.npz:notes")

    def test_damaged_npz(self):
        buffer = io.BytesIO()
        np.savez(buffer, x=X)
        whole = buffer.getvalue()
        changed = whole.replace(X.tobytes(), (-X).tobytes())
        with zipfile.ZipFile(other := io.BytesIO(), "w") as archive:
            archive.writestr("archive/data.pkl", "")
        for words, content in (
            ("truncated or damaged", whole[:-30]),
            ("array 'x': its data is damaged", changed),
            ("a zip archive that holds 'archive/data.pkl'", other.getvalue()),
        ):
            self.refuses(words, "run", AFFINE, "--input", self.write("x.npz", content))

    def test_training_data_in_one_archive(self):
        images, labels = np.load(DIGITS / "input.npy"), np.load(DIGITS / "reversed.npy")
        np.savez(self.folder / "d.npz", image=images.astype("f8"), label=labels.astype("u1"))
        train = "train", DIGITS, "--loss=cross_entropy", "--optimizer=sgd", "--interpret", "--json"
        losses = [
            json.loads(self.pgc(*train, "--input", x, "--label", y).stdout)["losses"]
            for x, y in ((DIGITS / "input.npy", DIGITS / "reversed.npy"), ("d.npz", "d.npz"))
        ]
        self.assertEqual(*losses)


class Programs(Command):
    def test_pgir_from_other_editors(self):
        text, x = AFFINE.read_bytes(), self.write("x.npy", X)
        for variant in (
            MARK + text.replace(b"\n", b"\r\n"),
            text.replace(b"  ", b"\t").rstrip(),
            b"\n\n" + text.replace(b"\n", b"  \n   "),
        ):
            found = self.result(self.write("m.pgir", variant), "--interpret", "--input", x)
            self.assertEqual(found.tolist(), Y)

    def test_json_from_other_editors(self):
        shutil.copytree(DIGITS / "pir", self.folder / "m")
        tree = json.loads((DIGITS / "pir/model.json").read_text())
        for mark, indent, sort in (b"", 4, False), (MARK, "\t", True), (MARK, None, False):
            text = json.dumps(tree, indent=indent, sort_keys=sort).replace("\n", "\r\n")
            self.write("m/model.json", mark + text.encode() + b"\r\n")
            found = self.result("m", "--interpret", "--input=m/input.npy")
            np.testing.assert_allclose(found, np.load(DIGITS / "pir/expected.npy"), rtol=1e-4)

    def test_paths_with_spaces_and_chinese(self):
        folder = shutil.copytree(DIGITS, self.folder / "我的 模型")
        library, image = folder / "数字 识别.so", (folder / "input.npy").rename(folder / "图 1.npy")
        self.pgc("compile", folder, "--weights=external", "-o", library)
        self.pgc("run", library, "--input", f"image={image}", "--output-dir", folder / "结 果")
        found = np.load(folder / "结 果/0.npy")
        np.testing.assert_allclose(found, np.load(DIGITS / "expected.npy"), rtol=1e-4)

    def test_what_is_no_program_is_explained(self):
        for name, content, words in (
            ("m.pdparams", pickle.dumps({"w": X}, 4), "export the model with paddle.jit.save"),
            ("m.onnx", LFS_POINTER, "git lfs pull"),
            ("m.pdmodel", LFS_POINTER, "git lfs pull"),
            ("m.pgir", AFFINE.read_text().encode("utf-16"), "save it as UTF-8"),
        ):
            self.refuses(words, "inspect", self.write(name, content))
        for flag in "--params", "--input":
            self.refuses("git lfs pull", "run", DIGITS, flag, "m.onnx")


if __name__ == "__main__":
    unittest.main()
