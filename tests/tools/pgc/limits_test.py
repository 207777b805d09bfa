"""What is over a limit of docs/limits.md is refused, with little memory and processor time.

usage: limits_test.py PGC
"""

import resource
import struct
import unittest

import numpy as np
from command import PGC, Command
from programs import legacy, op, pir, pir_op, variable
from wire import field
from writer import graph, model, node, port

# AddressSanitizer reserves terabytes, so it cannot start under a cap.
IS_SANITIZED = b"__asan_init" in PGC.read_bytes()


def cap():
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
    if not IS_SANITIZED:
        resource.setrlimit(resource.RLIMIT_DATA, (512 << 20, 512 << 20))


def pgir(body, inputs="%x: f32[2]"):
    return f"func @run({inputs}) {{ {body} return %x }}"


class Limits(Command):
    def refused(self, words, name, content):
        flags = "--passes=default", "--random-params=1"
        self.refuses(words, "opt", self.write(name, content), *flags, preexec_fn=cap)

    def test_bytes(self):
        with self.write("m.pgir", "pgir 1\n").open("r+b") as file:
            file.truncate(2**31 + 1)
        self.refuses("at most 2147483648 bytes", "inspect", "m.pgir", preexec_fn=cap)

    def test_ops(self):
        many = 2**18 + 1
        self.refused("at most 262144 ops", "m.pdmodel", legacy(op("relu", "x", "y") * many))
        self.refused("at most 262144 ops", "m.json", b'{"ops": [' + b'{"O": []},' * many)
        nodes = [node("Relu", "x", "y")] * many
        self.refused("at most 262144 ops", "m.onnx", model(graph(nodes, [port("x", [2])], "y")))
        self.refused("at most 2097152 ops", "m.pgir", pgir("%y = neg %x\n" * (2**21 + 1)))

    def test_functions(self):
        text = "".join(f"func @f{i}() {{ return }}\n" for i in range(1025))
        self.refused("at most 1024 functions", "m.pgir", text)

    def test_parts(self):
        empty = field(1, b"") * 2**25
        self.refused("at most 33554432 protobuf fields", "m.pdmodel", field(1, field(4, empty)))
        self.refused("at most 33554432 protobuf fields", "m.onnx", field(7, empty))
        self.refused("at most 33554432 JSON values", "m.json", b'{"a": [' + b"0," * 2**25)

    def test_rank(self):
        shape = [1] * 13
        self.refused("12", "m.pgir", pgir("", f"%x: f32{shape}"))
        self.refused("12", "m.pdmodel", legacy(variable("x", shape), fetches=["x"]))
        self.refused("12", "m.json", pir(pir_op("1.relu", [1], 2, shape), input_shape=shape))
        self.refused("at most 12 axes", "m.onnx", model(graph([], [port("x", shape)], "x")))

    def test_sizes_whose_product_overflows(self):
        for shape in [2**20] * 3, [2**32] * 2, [2**62, 4]:
            self.refused("large", "m.pgir", pgir("", f"%x: f32{shape}"))
            self.refused("large", "m.pgir", pgir(f"%y = iota {{shape = {shape}, axis = 0}}"))
            self.refused("large", "m.pdmodel", legacy(variable("x", shape), fetches=["x"]))
            self.refused("large", "m.onnx", model(graph([], [port("x", shape)], "x")))

    def test_a_weight_larger_than_the_memory(self):
        self.refused("too large", "m.pgir", f"param @w: f32[{2**39}] = 1 " + pgir(""))

    def test_nesting(self):
        self.refused("depth", "m.json", b'{"a":' + b"[" * 100_000)
        self.refused("200", "m.pgir", pgir("%y = reshape %x {shape = [" + "(" * 100_000))
        self.refused("200", "m.pgir", pgir("%y = fused %x body(%x) { " * 100_000))

    def test_arrays_that_claim_too_much(self):
        program = self.write("m.pgir", pgir("", "%x: f32[n]"))
        np.savez(self.folder / "x.npz", x=np.float32([1, 2]))
        archive = bytearray((self.folder / "x.npz").read_bytes())
        struct.pack_into("<I", archive, archive.index(b"PK\1\2") + 24, 2**32 - 2)
        array = self.write("x.npy", np.float32([1, 2])).read_bytes()
        for words, name, content in (
            ("cannot unpack 4294967294 bytes", "x.npz", bytes(archive)),
            (
                "expected 8000000000 bytes",
                "x.npy",
                array.replace(b"(2,), }         ", b"(2000000000,), }"),
            ),
        ):
            self.refuses(
                words, "run", program, "--input", self.write(name, content), preexec_fn=cap
            )

    @unittest.skipIf(IS_SANITIZED, "needs the cap")
    def test_running_out_of_memory_within_the_limits_is_an_error(self):
        body = "".join(f"%y{i} = neg %x\n" for i in range(2**21))
        self.refused("pgc: error: out of memory", "m.pgir", pgir(body))


if __name__ == "__main__":
    unittest.main()
