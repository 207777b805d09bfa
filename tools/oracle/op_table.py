"""Writes the tables of op types in docs/, from the importers' rows and Paddle's recordings.

usage: ninja -C build op-table
       op_table.py SIGNATURES [--check]   SIGNATURES is the program built from signatures.c
"""

import difflib
import re
import subprocess
import sys
from pathlib import Path

import numpy as np

from oracle.model import ROOT

RECORDINGS = ROOT / "tests/ir/formats/paddle/recordings"
START, END = "<!-- Written by `ninja -C build op-table`. -->\n", "<!-- End of the table. -->\n"


def imported_types(signatures: str, form: str) -> set[str]:
    listed = subprocess.run([signatures, form], check=True, capture_output=True, text=True).stdout
    return {name for line in listed.splitlines() for name in re.split("[( ]", line)[0].split("|")}


def unrecorded(types: set[str], form: str) -> set[str]:
    archives = map(np.load, RECORDINGS.rglob(f"*.{form}.npz"))
    programs = b"".join(
        archive[key].tobytes()
        for archive in archives
        for key in archive
        if key.endswith((".pdmodel", ".json"))
    )

    def spelling(name: bytes) -> bytes:
        """In PIR, after its dialect's number; in a ProgramDesc, as field 3 with a length."""
        return b'.%s"' % name if form == "pir" else bytes([26, len(name)]) + name

    return {name for name in types if spelling(name.encode()) not in programs}


def paddle_rows(signatures: str) -> dict[str, set[str]]:
    legacy, pir = (imported_types(signatures, form) for form in ("legacy", "pir"))
    return {
        "Both formats": legacy & pir,
        "Legacy only": legacy - pir,
        "PIR only": pir - legacy,
        "With no legacy recording": unrecorded(legacy, "legacy"),
        "With no PIR recording": unrecorded(pir, "pir"),
    }


def onnx_rows(signatures: str) -> dict[str, set[str]]:
    rows: dict[str, set[str]] = {}
    for qualified in sorted(imported_types(signatures, "onnx")):
        domain, _, name = qualified.rpartition(":")
        rows.setdefault(f"`{domain or 'ai.onnx'}`", set()).add(name)
    return rows


def table(rows: dict[str, set[str]]) -> str:
    lines = [
        f"| {title} | {len(types)} | {', '.join(f'`{name}`' for name in sorted(types))} |\n"
        for title, types in rows.items()
        if types
    ]
    return "".join(["\n| | Count | Op types |\n|---|---|---|\n", *lines, "\n"])


def update(page: Path, expected: str, only_check: bool) -> bool:
    head, rest = page.read_text().split(START)
    found, tail = rest.split(END)
    if not only_check:
        page.write_text(head + START + expected + END + tail)
    elif found != expected:
        changes = [
            word for word in difflib.ndiff(found.split(), expected.split()) if word[0] in "+-"
        ]
        print(f"{page} is out of date; run `ninja -C build op-table`:", *changes)
        return False
    return True


def main(signatures: str, *flags: str) -> int:
    pages = {"paddle.md": paddle_rows(signatures), "onnx.md": onnx_rows(signatures)}
    done = [update(ROOT / "docs" / k, table(rows), "--check" in flags) for k, rows in pages.items()]
    return 0 if all(done) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
