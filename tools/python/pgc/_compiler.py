"""The compiler's C API (tools/library/api.h)."""

import ctypes
import functools
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from ctypes import c_bool, c_char_p, c_void_p
from pathlib import Path

from pgc._abi import Error
from pgc._model import Loaded, Model, PathLike

Scalar = PathLike | float | None
Flag = Scalar | Sequence[Scalar] | Mapping[str, PathLike | Sequence[int]]


@functools.cache
def _libpgc() -> ctypes.CDLL:
    """The wheel's own, or else the one that is installed."""
    own = Path(__file__).with_name("libpgc.so.1")
    library = ctypes.CDLL(str(own) if own.exists() else own.name)
    for name, result, arguments in (
        ("create", c_void_p, [c_void_p]),
        ("destroy", None, [c_void_p]),
        ("error", c_char_p, [c_void_p]),
        ("load", c_void_p, [c_void_p, c_char_p]),
        ("compile", c_bool, [c_void_p, c_void_p, c_char_p]),
    ):
        function = getattr(library, f"pgc_compiler_{name}")
        function.restype, function.argtypes = result, arguments
    return library


def _spell(value: object) -> str:
    return str([int(size) for size in value]) if isinstance(value, list | tuple) else str(value)


def _arguments(keyword: str, value: Flag) -> Iterator[str]:
    flag = "--" + keyword.replace("_", "-")
    if isinstance(value, Mapping):
        yield from (f"{flag}={name}={_spell(item)}" for name, item in value.items())
    elif isinstance(value, list | tuple) and keyword != "shape":
        yield from (f"{flag}={item}" for item in value)
    elif value is True:
        yield flag
    elif value is not None and value is not False:
        yield f"{flag}={_spell(value)}"


def _write_library(program: PathLike, output: Path, flags: Mapping[str, Flag]) -> None:
    words = [os.fsencode(word) for flag in flags.items() for word in _arguments(*flag)]
    api = _libpgc()
    compiler = api.pgc_compiler_create((c_char_p * (len(words) + 1))(*words))
    try:
        source = api.pgc_compiler_load(compiler, os.fsencode(program))
        if not api.pgc_compiler_compile(compiler, source, os.fsencode(output)):
            raise Error(api.pgc_compiler_error(compiler).decode(errors="backslashreplace").strip())
    finally:
        api.pgc_compiler_destroy(compiler)


def compile_and_load(
    program: PathLike, output: PathLike | None, threads: int, gpu: int, flags: Mapping[str, Flag]
) -> Loaded:
    with tempfile.TemporaryDirectory(prefix="pgc-") as folder:
        path = Path(folder, "model.so") if output is None else Path(output)
        _write_library(program, path, flags)
        return Loaded(path, str(flags.get("name") or "model"), None, threads, gpu)


def compile(
    program: PathLike,
    *,
    output: PathLike | None = None,
    threads: int = 0,
    gpu: int = 0,
    **flags: Flag,
) -> Model:
    """Compiles and loads a program. `output` keeps the library, for `load`.

    The other keywords are the flags of `pgc compile`, with `_` for `-`: `target="cuda"`,
    `train_mode=True`, `fetch=["a", "b"]`, `shape={"x": (1, 3, -1, -1)}`.
    """
    return Model(compile_and_load(program, output, threads, gpu, flags))
