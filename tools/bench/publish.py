"""Where a report goes: to the terminal, a JSON file, and the docs."""

import argparse
import json
import re
from dataclasses import asdict
from pathlib import Path

from bench.plot import speed_up_plot
from bench.report import Report, machine
from oracle.model import ROOT, Failure


def with_section(page: str, topic: str, text: str) -> str:
    """Replaces what lies between the comments `TOPIC figures` and `end`."""
    opening, closing = f"<!-- {topic} figures -->\n", "<!-- end -->"
    found = re.search(f"{opening}(.*?){closing}", page, re.DOTALL)
    if not found:
        raise Failure(f"expected the lines {opening.strip()} and {closing}")
    return f"{page[: found.start(1)]}{text}\n{page[found.end(1) :]}"


def rewrite(path: Path, topic: str, text: str) -> None:
    path.write_text(with_section(path.read_text(), topic, text))


def write_docs(report: Report) -> None:
    text = report.text
    if report.summary:
        rewrite(ROOT / "README.md", report.topic, report.summary)
        (ROOT / f"docs/{report.topic}-speed.svg").write_text(speed_up_plot(report.results))
        text = f"![Speed-ups over the fastest peer]({report.topic}-speed.svg)\n\n{text}"
    rewrite(ROOT / "docs/performance.md", report.topic, f"\n{text}\n")


def show(report: Report, options: argparse.Namespace) -> None:
    print(report.text, flush=True)
    if options.json:
        document = {"machine": machine(), "models": list(map(asdict, report.results))}
        options.json.write_text(json.dumps(document, indent=1) + "\n")
    if options.docs:
        write_docs(report)
