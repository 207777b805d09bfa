"""Ops that plugins define. usage: ops_test.py PGC PGC_H"""

import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests/ir/formats/paddle"))
sys.path.insert(0, str(ROOT / "tests/ir/formats/onnx"))
from programs import legacy, op, pir, pir_op, record, variable  # noqa: E402
from writer import graph, model, node, port  # noqa: E402

PGC, HEADER = (Path(sys.argv.pop(1)).resolve() for _ in range(2))
WAYS = (["--interpret"], [])
X = np.float32([3, -1, 2, 0.5, -4])
W = np.float32([5, 1, 4, 2, 3])
IMAGE = np.random.default_rng(0).standard_normal((2, 3, 5, 7), "float32")
SCRATCH = tempfile.TemporaryDirectory()
os.environ["PGC_CACHE_DIR"] = f"{SCRATCH.name}/cache"
CROSS_CC, QEMU = "aarch64-linux-gnu-gcc", "qemu-aarch64"


def setUpModule():
    gap = ROOT / "docs/examples/plugins/gap.c"
    builds = {
        "ops": [ROOT / "tests/plugins/ops.c"],
        "gap": [gap],
        "gap_in_c": [gap, "-DUSE_KERNEL"],
    }
    for name, words in builds.items():
        command = ["cc", "-shared", "-fPIC", "-I", HEADER.parent, *words, "-o", f"{name}.so"]
        subprocess.run(command, cwd=SCRATCH.name, check=True)
    unittest.addModuleCleanup(SCRATCH.cleanup)


def text(*lines):
    return ("pgir 1\nfunc @run(%x: f32[n]) {\n" + "\n".join(lines) + "\n}\n").encode()


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(dir=SCRATCH.name))

    def pgc(self, *words, plugin="ops"):
        flags = [f"--load-pass-plugin={SCRATCH.name}/{plugin}.so"] if plugin else []
        return subprocess.run(
            [PGC, *words, *flags], cwd=self.folder, capture_output=True, text=True
        )

    def succeed(self, *words, **options):
        done = self.pgc(*words, **options)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def start(self, program, x):
        np.save(self.folder / "x.npy", x)
        if isinstance(program, bytes):
            (self.folder / "m.pdmodel").write_bytes(program)
            program = "m.pdmodel"
        return "run", program, "--input", "x=x.npy", "--output-dir", "out"

    def expect(self, program, wanted, *flags, x=X, **options):
        shutil.rmtree(self.folder / "out", ignore_errors=True)
        self.succeed(*self.start(program, x), *flags, **options)
        found = [np.load(path) for path in sorted((self.folder / "out").glob("*.npy"))]
        self.assertEqual([a.shape for a in found], [np.shape(a) for a in wanted])
        for a, b in zip(found, wanted, strict=True):
            np.testing.assert_allclose(a, b, rtol=1e-6, atol=1e-6)

    def refuse(self, program, words, *flags, x=X, **options):
        done = self.pgc(*self.start(program, x), *flags, **options)
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertIn(words, done.stderr)


class Gap(Case):
    LEGACY = legacy(variable("x", [-1, 3, -1, -1]), op("gap", "x", "y", test_attr1=[1, 2]))

    def test_both_ways_in_both_formats(self):
        modern = pir(pir_op("3.gap", [1], 2)).replace(b"[2]", b"[-1, 3, -1, -1]", 1)
        mean = IMAGE.mean((2, 3), keepdims=True)
        for plugin in "gap", "gap_in_c":
            for program in self.LEGACY, modern:
                for way in WAYS:
                    self.expect(program, [mean], *way, x=IMAGE, plugin=plugin)

    def test_both_ways_have_a_gradient(self):
        wanted = [IMAGE.mean((2, 3), keepdims=True), np.full_like(IMAGE, 1 / 35)]
        for plugin in "gap", "gap_in_c":
            for way in WAYS:
                flags = "--passes=autodiff{inputs=x},default", *way
                self.expect(self.LEGACY, wanted, *flags, x=IMAGE, plugin=plugin)

    def test_without_the_plugin(self):
        self.refuse(self.LEGACY, "gap 'y': unsupported op; a plugin can define it", plugin=None)
        dump = self.succeed("opt", "m.pdmodel", "--passes=dce", plugin="gap").encode()
        self.refuse(dump, "unsupported op 'gap'", plugin=None)
        self.assertIn("--load-pass-plugin", self.pgc("opt", "m.pdmodel", plugin=None).stderr)

    def test_two_plugins_clash(self):
        other = f"--load-pass-plugin={SCRATCH.name}/gap_in_c.so"
        self.refuse(
            self.LEGACY, "'gap': an op of that name is already defined", other, plugin="gap"
        )


class Gradients(Case):
    def test_a_rule_replaces_the_decompositions_gradient(self):
        program = text("%y = straight_through %x", 'return %y as "a"')
        for custom, slope in ("true", 1), ("false", 0):
            passes = f"--passes=autodiff{{inputs=x,custom_vjp={custom}}}"
            self.expect(program, [np.floor(X), np.full_like(X, slope)], passes, "--interpret")

    def test_mistakes(self):
        for line, words in [
            ("%y, %at = ranked %x", "ranked has no gradient rule"),
            ("%y = misshapen %x", "the rule of misshapen gives f32[2] for operand 0"),
        ]:
            program = text(line, "return %y").replace(b"[n]", b"[5]")
            self.refuse(program, words, "--passes=autodiff{inputs=x}")


class Import(Case):
    def test_slots_by_name_or_position(self):
        named = op("gain", {"Level": "r", "Signal": "x"}, "y", times=3)
        times = {"#": "0.a_i32", "D": 3}
        modern = pir(pir_op("1.relu", [1], 2), pir_op("3.gain", [1, 2], 3, times=times))
        for program in legacy(variable("x", [2]), op("relu", "x", "r"), named), modern:
            self.expect(program, [[6, -3]], "--interpret", x=X[:2])

    def test_onnx_nodes(self):
        def program(*nodes):
            (self.folder / "m.onnx").write_bytes(model(graph([*nodes], [port("x", ["n"])], "y")))
            return "m.onnx"

        gain = program(node("Relu", "x", "r"), node("mine:gain", "x r", "y", times=3))
        self.expect(gain, [[6, -3]], "--interpret", x=X[:2])
        self.expect(program(node("mine:halves", "x", "_ y", shift=0.5)), [X + 0.5])
        for faulty, words in [
            (node("mine:gain", "x x", "y", bias=2), "mine:gain 'y': unsupported attribute bias"),
            (node("mine:gain", "x x x", "y"), "unsupported input 2"),
            (node("mine:gain", "_ x", "y"), "its operand Signal, found 0"),
            (node("yours:halves", "x", "a y"), "unsupported op"),
        ]:
            self.refuse(program(faulty), words, "--interpret")

    def test_composite_with_two_results(self):
        halves = op("halves", "x", {"A": "a", "B": "b"}, shift=0.5)
        for way in WAYS:
            program = legacy(variable("x", [-1]), halves, fetches="ab")
            self.expect(program, [X - 0.5, X + 0.5], *way)

    def test_mistakes(self):
        both = {"Signal": "x", "Level": "x"}
        for faulty, words in [
            (op("gain", both, "y", bias=2), "gain 'y': unsupported attribute bias = 2"),
            (op("gain", both | {"Mask": "x"}, "y"), "unsupported input Mask"),
            (op("gain", {"Signal": "x"}, "y"), "expected one tensor as its operand Level, found 0"),
            (op("gain", both, "y", times=1.5), "an integer in the attribute times, found 1.5"),
            (op("gain", both, "y", times="two"), "expected one number in the attribute times"),
            (op("gain", both, {"Other": "y"}), "there is no variable for its result Out"),
            (op("gain", both, {"Out": "a", "B": "y"}), "'y', an unsupported result of gain"),
            (op("halves", "x", "y"), "expected variables for 2 results, found 1"),
            (op("silent", "x", "y"), "its import function sets no result"),
            (op("endless", "x", "y"), "endless: its decomposition does not end"),
            (op("endless_typed", "x", "y"), "the rules do not settle"),
            (op("unset", "x", "y"), "unset: its decomposition leaves a result unset"),
            (op("unset_typed", "x", "y"), "gives no new value for result 0"),
        ]:
            with self.subTest(words):
                self.refuse(legacy(variable("x", [-1]), faulty), words, "--interpret")


class Kernels(Case):
    # One kernel runs on weights alone, and one between fused kernels, with a result left unused.
    PROGRAM = legacy(
        variable("x", [-1]),
        variable("w", [5], weight=True),
        op("ranked", "w", {"A": "bias", "B": "unused"}),
        op("relu", "x", "r"),
        op("ranked", {"X": "r", "Y": "bias"}, {"A": "s", "B": "b"}, scale=2.0),
        op("square", "s", "a"),
        fetches="ab",
    )
    WANTED = ((2 * np.sort(X.clip(0)) + np.sort(W)) ** 2, np.argsort(X.clip(0), kind="stable"))

    def setUp(self):
        super().setUp()
        (self.folder / "m.pdiparams").write_bytes(record(W))
        self.start(self.PROGRAM, X)

    def test_interpreted_and_compiled(self):
        for way in WAYS:
            self.expect(self.PROGRAM, self.WANTED, *way)

    def test_each_pass_alone(self):
        names = "simplify constant_folding cse dce layout pack_weights hoist_invariants"
        for name in [*names.split(), "evaluate_prepare", "fusion_group", "buffer_sharing"]:
            with self.subTest(name):
                passes = f"--passes=prim_decompose,{name}"
                self.expect("m.pdmodel", self.WANTED, passes, "--verify-each")

    def test_on_constants_it_runs_at_compile_time(self):
        self.assertEqual(self.succeed("opt", "m.pdmodel", "--passes=dce").count("= ranked"), 2)
        self.assertEqual(self.succeed("opt", "m.pdmodel", "--passes=default").count("= ranked"), 1)
        folded = "opt", "m.pdmodel", "--passes=constant_folding", "--const", "x=x.npy"
        self.start(Gap.LEGACY, IMAGE)
        self.assertNotIn("= gap_in_c", self.succeed(*folded, plugin="gap_in_c"))

    def test_the_library_stands_alone(self):
        for weights in "embedded", "external":
            shutil.copy(f"{SCRATCH.name}/ops.so", f"{SCRATCH.name}/gone.so")
            self.succeed(
                "compile", "m.pdmodel", "-o", "m.so", f"--weights={weights}", plugin="gone"
            )
            Path(SCRATCH.name, "gone.so").unlink()
            self.expect("m.so", self.WANTED, plugin=None)
            profile = self.succeed("bench", "m.so", "--input", "x=x.npy", "--profile", plugin=None)
            self.assertEqual(profile.count("ranked f32["), 1, profile)

    def test_a_planned_dump_runs_and_is_verified(self):
        self.succeed("opt", "m.pdmodel", "--passes=default", "-o", "planned.pgir")
        self.assertRegex((self.folder / "planned.pgir").read_text(), "ranked .*offsets")
        for way in WAYS:
            self.expect("planned.pgir", self.WANTED, *way)
        for plan, words in ("0, 0", "overlaps"), ("0", "expected 2 offsets, found 1"):
            ranked = f"%a, %b = ranked %x {{offsets = [{plan}]}}"
            self.refuse(text(ranked, "return %x"), words)

    def test_the_report_lists_it(self):
        self.succeed("compile", "m.pdmodel", "-o", "m.so", "--report=m.html")
        self.assertIn("<span>ranked</span>", (self.folder / "m.html").read_text())

    def test_attributes_of_every_kind(self):
        attrs = 'integer = -7, real = 0.1, flag = true, text = "abc", element = i32, list = [1, 9]'
        program = text(f"%y = echo %x {{{attrs}, sizes = [4, 2*n]}}", "return %y")
        for way in WAYS:
            self.expect(program, [[-7, 0.1, 1, 3, 1, 9, 10, 7]], *way)

    def test_failure_and_empty_tensors(self):
        ranked = op("ranked", "x", {"A": "y", "B": "i"})
        program = legacy(variable("x", [-1]), ranked)
        for way in WAYS:
            message = "ranked 'y': cannot rank \"NaN\"; {100%s}"
            self.refuse(program, message, *way, x=np.float32([1, np.nan]))
            self.expect(program, [[]], *way, x=X[:0])

    @unittest.skipUnless(shutil.which(CROSS_CC) and shutil.which(QEMU), "needs `tools/setup cross`")
    def test_cross_compiled(self):
        flags = "--shape=5", "--fetch=a", "--triple=aarch64-linux-gnu", "--emit=obj", "-o", "m.o"
        self.succeed("compile", "m.pdmodel", *flags)
        main = ROOT / "tests/codegen/run_floats.c"
        link = [CROSS_CC, "-static", f"-I{ROOT}", main, "m.o", "-lm", "-pthread"]
        subprocess.run(link, cwd=self.folder, check=True, capture_output=True)
        found = subprocess.check_output([QEMU, "a.out", "1"], cwd=self.folder, input=X.tobytes())
        np.testing.assert_array_equal(np.frombuffer(found, np.float32), self.WANTED[0])

    def test_a_kernel_that_does_not_compile(self):
        program = text("%y = not_alone %x", "return %y")
        self.refuse(program, "failed to compile the kernel of the op 'not_alone'")
        self.refuse(program, "only_in_the_plugin")


if __name__ == "__main__":
    unittest.main()
