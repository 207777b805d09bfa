"""--emit=dot and --report show what is there, and keep names as text.  usage: views_test.py PGC"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

DIGITS = Path(__file__).resolve().parents[3] / "docs/examples/digits"
PGC = Path(sys.argv.pop(1)).resolve()
CACHE = tempfile.TemporaryDirectory()

# Each name, and how it is shown.
PLAIN_NAMES = [
    "</script></title></pre></style><script>f()</script>",
    '<img src=x onerror="f()">',
    "\"] x -> y [label='",
    "\\N\\G\\l\\\\ ends in \\",
    "{a|<b> c}]]><!--",
    "&amp; &lt &#60; &",
    "*/ #error /* ??/ %s%n",
    "输入层😀",
]
NAMES = {name.encode(): name for name in PLAIN_NAMES} | {
    b"two\nlines\r\x1b": r"two\x0alines\x0d\x1b",
    b"\xff\xc0\xbc\xe8\xbe": r"\xff\xc0\xbc\xe8\xbe",  # stray, overlong, cut short
    b"\xed\xa0\x80\xef\xbf\xbf": r"\xed\xa0\x80\xef\xbf\xbf",  # a surrogate, and U+FFFF
}

# Kernels 0 to 3. %a lives through all four, and %b and %c are alive together only in kernel 2.
CHAIN = """
param @w: f32[16,16] = 0.5
func @run(%x: f32[16,16]) {
  %a = matmul %x, @w
  %b = matmul %a, @w
  %c = matmul %b, @w
  %d = matmul %c, %a
  %unused = neg %x
  %y = add %d, 2
  return %y as "y"
}
"""


def program_named(name):
    """A program with `name` wherever a name can stand."""
    name = '"' + "".join(f"\\x{byte:02x}" for byte in name) + '"'
    return f"""
    param @{name}: f32[4,4] = 1
    func @run(%{name}: f32[n,4]) {{
      %a = matmul %{name}, @{name} from({name}, {name})
      %b = softmax %a {{axis = 1}} from({name}, {name})
      return %b as {name}
    }}"""


class Page(HTMLParser):
    """HTML as an element tree. It insists that every element is closed in order."""

    def __init__(self, text):
        super().__init__()
        self.builder, self.open = ElementTree.TreeBuilder(), []
        self.feed(text)
        assert not self.open, self.open
        self.root = self.builder.close()

    def handle_starttag(self, tag, attrs):
        self.builder.start(tag, dict(attrs))
        self.open.append(tag)
        if tag == "meta":
            self.handle_endtag(tag)

    def handle_endtag(self, tag):
        assert self.open.pop() == tag, tag
        self.builder.end(tag)

    def handle_data(self, data):
        self.builder.data(data)


def texts(elements):
    return ["".join(element.itertext()) for element in elements]


def section(page, name):
    return page.find(f".//section[@id='{name}']")


def figures(page, name):
    return texts(section(page, name).findall("div[@class='figures']/div/b"))


def skeleton(page):
    return [(element.tag, sorted(element.attrib)) for element in page.iter()]


class Views(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.scratch = Path(scratch.name)

    def call(self, *command, status=0, stdin=None):
        environment = {**os.environ, "PGC_CACHE_DIR": CACHE.name}
        done = subprocess.run(
            command, env=environment, cwd=self.scratch, capture_output=True, input=stdin
        )
        self.assertEqual(done.returncode, status, done.stderr)
        self.messages = done.stderr.decode()
        return done.stdout.decode()

    def pgc(self, command, program, *flags, status=0):
        (self.scratch / "p.pgir").write_text(program)
        return self.call(PGC, command, "p.pgir", *flags, status=status)

    def report(self, command, program, *flags):
        return Page(self.pgc(command, program, "--emit=html", *flags)).root

    def graph(self, command, program, *flags):
        """The lines of each node and each edge, as Graphviz draws them."""
        if not shutil.which("dot"):
            self.skipTest("needs Graphviz")
        dot = self.pgc(command, program, "--emit=dot", *flags)
        svg = ElementTree.fromstring(self.call("dot", "-Tsvg", stdin=dot.encode()))
        self.assertEqual(self.messages, "")
        return [
            [
                [line.strip() for line in texts(group.findall("{*}text"))]
                for group in svg.findall(f".//{{*}}g[@class='{kind}']")
            ]
            for kind in ("node", "edge")
        ]

    def test_graph_has_ops_as_nodes_and_data_as_lines(self):
        nodes, edges = self.graph("opt", CHAIN, "--passes=dce")
        dense = ["matmul", "@w: f32[16,16]"]
        rest = [["input 0", "x"], ["matmul"], ["add", "constant 2"], ["output 0", "y"]]
        self.assertCountEqual(nodes, [dense, dense, dense, *rest])
        self.assertEqual(edges, [["f32[16,16]"]] * 7)

    def test_graph_of_compile_has_kernels(self):
        nodes, _ = self.graph("compile", CHAIN)
        titles = ["input 0", *(f"#{i} matmul" for i in range(4)), "output 0"]
        self.assertCountEqual([node[0] for node in nodes], titles)
        self.assertIn(["#3 matmul", "matmul, add"], [node[:2] for node in nodes])

    def test_graph_of_two_functions(self):
        nodes, _ = self.graph("compile", CHAIN, "--weights=external")
        self.assertEqual([node[0] for node in nodes].count("output 0"), 2)

    def test_passes_have_counts_and_diffs(self):
        page = self.report("opt", CHAIN, "--passes=dce,dce")
        _, first, second = section(page, "passes").find("div[@class='rows']")
        self.assertEqual((first.tag, first.attrib), ("details", {}))
        self.assertEqual(texts(first.find("summary"))[3:5], ["10 → 9", "+0 \N{MINUS SIGN}1"])
        self.assertEqual(texts(first.iter("del")), ["-  %unused = neg %x : f32[16,16]"])
        self.assertEqual(texts(second)[3:5], ["9", "unchanged"])

    def test_passes_have_remarks(self):
        passes = section(self.report("compile", CHAIN), "passes").iter("details")
        fusion = next(row for row in passes if "fusion_group" in row.findtext(".//code"))
        remarks = texts(fusion.iter("pre"))[0].splitlines()
        self.assertEqual(texts(fusion.find("summary"))[-1], str(len(remarks)))
        self.assertTrue(any(line.startswith("missed matmul: ") for line in remarks), remarks)

    def test_long_lists_are_cut_between_elements(self):
        program = "param @w: f32[64] = 0.125 func @run(%x: f32[1]) { return %x }"
        removed = texts(self.report("opt", program, "--passes=dce").iter("del"))
        self.assertIn(f"-param @w: f32[64] = [{'0.125, ' * 5}...]", removed)

    def test_kernels_have_work_and_bodies(self):
        kernels = list(section(self.report("compile", CHAIN), "kernels").iter("details"))
        work = [texts(kernel.find("summary"))[-2:] for kernel in kernels]
        self.assertEqual(work, [["8.19 k", "3 KiB"]] * 3 + [["8.45 k", "3 KiB"]])
        self.assertRegex(texts(kernels[3].iter("pre"))[0], r"(?s)= fused .*= matmul .*= add ")

    def test_workspace_has_lifetimes_and_offsets(self):
        page = self.report("compile", CHAIN)
        self.assertEqual(figures(page, "workspace"), ["3 KiB"] * 3)
        boxes = []
        for rect in page.iter("rect"):
            tip = re.search(r"1 KiB at offset (\d+), kernels (\d) to (\d)", texts([rect])[0])
            boxes.append([*map(int, tip.groups()), *map(float, map(rect.get, ("x", "y")))])
            self.assertEqual(float(rect.get("width")), 275 * (boxes[-1][2] - boxes[-1][1] + 1))
        self.assertEqual([box[:3] for box in boxes], [[0, 0, 3], [1024, 1, 2], [2048, 2, 3]])
        self.assertTrue(boxes[0][3] < boxes[1][3] < boxes[2][3])
        self.assertTrue(boxes[0][4] > boxes[1][4] > boxes[2][4])

    def test_peak_is_below_a_plan_that_shares_nothing(self):
        page = self.report(
            "compile", CHAIN.replace("%c, %a", "%c, @w"), "--opt-disable=buffer_sharing"
        )
        self.assertEqual(figures(page, "workspace"), ["3 KiB", "2 KiB", "3 KiB"])

    def test_report_agrees_with_the_library_even_if_it_is_cached(self):
        bench = [PGC, "bench", DIGITS, "--shape=1x1x16x16", "--runs=1", "--json"]
        facts = json.loads(self.call(*bench))
        self.call(*bench, "--report=r.html")
        text = (self.scratch / "r.html").read_text(encoding="utf-8")
        page = Page(text).root
        self.assertEqual(figures(page, "kernels")[0], str(facts["kernels"]))
        planned = f"{facts['workspace_bytes'] / 1024:.3g} KiB"
        self.assertEqual(figures(page, "workspace")[0], planned)
        self.assertNotRegex(text, r"<script|<link|src=|url\(|@import")
        ids = {f"#{element.get('id')}" for element in page.iter()}
        self.assertLessEqual({link.get("href") for link in page.iter("a")}, ids)

    def test_a_failure_writes_nothing(self):
        self.pgc("compile", CHAIN, "-o", "m.so", "--report=absent/r.html", status=1)
        self.pgc("compile", CHAIN, "-o", "absent/m.so", "--report=r.html", status=1)
        self.pgc("opt", CHAIN, "-o", "r.html", "--report=r.html", status=2)
        self.pgc("opt", CHAIN, "--report=p.pgir", status=1)
        self.pgc("opt", CHAIN, "--emit=dot", "-o", "p.pgir", status=1)
        self.assertEqual((self.scratch / "p.pgir").read_text(), CHAIN)
        self.assertEqual({path.name for path in self.scratch.iterdir()} - {"cache"}, {"p.pgir"})

    def test_names_stay_text_in_the_report(self):
        expected = skeleton(self.report("compile", program_named(b"x")))
        for name, shown in NAMES.items():
            with self.subTest(shown):
                page = self.report("compile", program_named(name))
                self.assertEqual(skeleton(page), expected)
                self.assertEqual(texts(page.iter("dd"))[0], f"{shown}: f32[n,4]")
                self.assertIn(f"{shown} '{shown}'", texts(page.iter("rect"))[0])

    def test_names_stay_text_in_the_graph(self):
        for name, shown in NAMES.items():
            with self.subTest(shown):
                nodes, edges = self.graph("opt", program_named(name))
                self.assertEqual((len(nodes), len(edges)), (4, 3))
                self.assertEqual(nodes[0], ["input 0", shown])
                self.assertEqual(nodes[1], ["matmul", f"@{shown}: f32[4,4]", f"{shown} '{shown}'"])
                self.assertEqual(nodes[3], ["output 0", shown])

    def test_names_stay_text_in_the_header(self):
        code = []
        for name in (b"x", b" ".join(NAMES)):
            self.pgc("compile", program_named(name), "-o", "model.so")
            flags = ["-std=c11", "-Wall", "-Werror", "-xc"]
            self.call("cc", *flags, "-fsyntax-only", "model.h")
            code.append(self.call("cc", *flags, "-E", "-P", "-dD", "model.h"))
        self.assertEqual(code[0], code[1])


if __name__ == "__main__":
    unittest.main()
