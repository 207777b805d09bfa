"""The parts of the conformance script and the benchmark that judge, which need no Paddle."""

import argparse
import math
import sys
import tempfile
import time
import unittest
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from bench import worker
from bench.engine import Setup
from bench.library import Library
from bench.plot import speed_up_plot
from bench.publish import with_section
from bench.report import Race, Result, Timing, inference_report
from oracle.arrays import largest_error, relative_error
from oracle.conformance import weakness
from oracle.model import Failure, Input, Model, find_params, given_inputs, listed_input, parse_input
from oracle.weights import combined_file


class Sizes(unittest.TestCase):
    def shapes(self, inputs):
        model = Model("m", Path(), tuple(inputs), None)
        return [sized.describe_shapes() for sized in model.at_each_size()]

    def listed(self, declared):
        entry = {"name": "x", "dtype": "float32", "run_shape": [1, 3, 48, 320]}
        return [listed_input("m", entry | {"declared": declared})]

    def test_only_open_axes_vary(self):
        found = self.shapes(self.listed([-1, 3, 48, -1]))
        self.assertEqual(found, ["1x3x48x320", "2x3x48x160", "3x3x48x128"])
        self.assertEqual(self.shapes(self.listed([1, 3, 48, 320])), ["1x3x48x320"])

    def test_an_input_named_again_gets_another_run(self):
        inputs = given_inputs([parse_input(text) for text in ("x=1x2", "y=7", "x=3x4")])
        self.assertEqual(self.shapes(inputs), ["1x2, 7", "3x4, 7"])


class Error(unittest.TestCase):
    def test_is_relative_to_the_expected_norm(self):
        self.assertAlmostEqual(relative_error(np.array([3.0, 4.5]), np.array([3.0, 4.0])), 0.1)

    def test_one_bad_element_is_not_averaged_away(self):
        found = np.ones(1_000_000)
        found[7] = 1.5
        self.assertAlmostEqual(relative_error(found, np.ones(1_000_000)), 0.05)

    def test_any_other_mismatch_is_infinite(self):
        ones = np.ones(2)
        for found in np.ones(3), np.ones(2, "f4"), np.array([1, np.nan]), np.array([1, np.inf]):
            self.assertEqual(relative_error(found, ones), math.inf)
            self.assertEqual(relative_error(ones, found), math.inf)
        self.assertEqual(relative_error(np.array([1 << 60]), np.array([(1 << 60) + 1])), math.inf)
        self.assertEqual(largest_error([ones], [ones, ones]), math.inf)


class Weakness(unittest.TestCase):
    def judge(self, first, second):
        return weakness([[np.array(first)], [np.array(second)]])

    def test_poor_outputs_are_named(self):
        self.assertIsNone(self.judge([0.2, 0.8], [0.6, 0.4]))
        self.assertIn("depends", self.judge([0.2, 0.8], [0.2001, 0.7999]))
        self.assertIn("flat", self.judge([0.49, 0.51], [0.51, 0.49]))
        self.assertIn("saturated", self.judge([0.0, 1.0], [1.0, 0.0]))
        self.assertIn("finite", self.judge([np.nan, 1.0], [1.0, 0.0]))


class Models(unittest.TestCase):
    def test_shapes(self):
        self.assertEqual(parse_input("a=b=2x3:int64"), Input("a=b", (2, 3), "int64"))
        self.assertEqual(parse_input("x="), Input("x", ()))
        for text in "2x3", "x=2xq", "x=-1", "x=2:real":
            self.assertRaises(argparse.ArgumentTypeError, parse_input, text)

    def test_only_a_variables_file_counts_as_weights(self):
        with tempfile.TemporaryDirectory() as scratch:
            program = Path(scratch) / "__model__"
            program.write_bytes(b"\x0a\x04fc.w")
            program.with_name("LICENSE").touch()
            self.assertIsNone(find_params(program))
            program.with_name("fc.w").touch()
            self.assertEqual(find_params(program), program.parent)

    def test_weights_are_written_in_the_order_of_their_names(self):
        written = combined_file({"w2": np.zeros(200, "f4"), "w10": np.array(7, "i8")})
        first = bytes(16) + bytes.fromhex("02000000 0803 0700000000000000")
        second = bytes(16) + bytes.fromhex("05000000 0805 10c801") + bytes(800)
        self.assertEqual(written, first + second)


class Benchmark(unittest.TestCase):
    def test_ratio_is_to_the_fastest_peer_in_its_best_format(self):
        rounds = [("pgc", [3, 3, 90]), ("a", [8, 8, 8]), ("b", [9, 9, 9]), ("b", [1, 4, 4])]
        race = Race(1, [Timing(name, "", "", 0.0, times) for name, times in rounds])
        self.assertEqual(race.best("b").median_ms, 4)
        self.assertEqual(race.ratio(), 0.75)

    def test_verdicts_take_the_mean_and_the_worst_case(self):
        def result(name, peer_ms, peer_first_ms):
            ours = Timing("pgc", "", "", 0.0, [1], first_result_ms=1, added_bytes=5)
            peer = Timing("a", "", "", 0.0, [peer_ms], peer_first_ms, added_bytes=5)
            return Result(name, "1", 2.0, 1000, [Race(1, [ours, peer])])

        report = inference_report([result("m", 8, 4), result("<n>", 0.5, 2)], ["pgc", "a", "b"])
        for row in [
            "| m | 1 | 1 | 1.00 | 8.00 | absent | 8.00 | 0% |",
            "speed-ups | at least 1.3 | 2.00 (1 thread) | Met |",
            "speed-up | at least 1 | 0.50 (<n>, 1 thread) | Missed in 1 of 2 |",
            "at most 0.5 | 0.50 (<n>, 1 thread) | Met |",
            "below 1 | 1.00 (m, 1 thread) | Missed in 2 of 2 |",
        ]:
            self.assertIn(row, report.text)
        plot = ElementTree.fromstring(speed_up_plot(report.results))
        self.assertLessEqual({"m", "<n>", "8.00", "0.50"}, set(plot.itertext()))

    def test_figures_replace_only_their_section(self):
        page = "<!-- a figures -->\n{}\n<!-- end -->\n<!-- b figures -->\n2\n<!-- end -->\n"
        self.assertEqual(with_section(page.format(1), "a", "new"), page.format("new"))
        self.assertRaisesRegex(Failure, "c figures", with_section, page, "c", "new")

    def test_an_engine_that_cannot_start_says_why(self):
        with closing(worker.Worker(Path(sys.executable), worker.choose_cpus(1), {})) as process:
            setup = Setup(Path("/absent/model.so"), {}, 1)
            self.assertRaisesRegex(Failure, "absent/model.so", process.start, Library, setup)

    def test_an_engine_that_hangs_is_ended(self):
        cpus = worker.choose_cpus(1)
        with closing(worker.Worker(Path(sys.executable), cpus, {}, patience=0.1)) as process:
            self.assertRaisesRegex(Failure, "no answer in 0.1 s", process.start, time.sleep, 600)


if __name__ == "__main__":
    unittest.main()
