"""The kit's results, as JSON and as Markdown."""

import json
import statistics
from dataclasses import asdict, dataclass, field

from bench.report import PGC, table

EAGER, COMPILED, COPY = "PyTorch eager", "torch.compile", "copy"


@dataclass
class Result:
    name: str
    precision: str
    engine: str
    version: str = ""
    error: float | None = None  # of the outputs, against pgc on the CPU
    change_error: float | None = None  # of what steps did to the weights
    failure: str = ""
    round_ms: list[float] = field(default_factory=list)

    @property
    def ms(self) -> float | None:
        return statistics.median(self.round_ms) if self.round_ms else None

    def spread(self) -> float:
        return (max(self.round_ms) - min(self.round_ms)) / self.ms if self.ms else 0.0


@dataclass
class Race:
    """The results of one workload at one precision."""

    shape: str
    flops: int
    bytes: int
    results: list[Result]

    def of(self, engine: str) -> Result | None:
        return next((result for result in self.results if result.engine == engine), None)

    def counted_ms(self, engine: str) -> float | None:
        """A wrong answer wins nothing."""
        result = self.of(engine)
        return result.ms if result and not result.failure else None

    def time(self, engine: str) -> str:
        result = self.of(engine)
        if not result or not result.ms:
            return "failed" if result and result.failure else "-"
        return f"{result.ms:.3f}{' (failed)' if result.failure else ''}"

    def ratio(self, peer: str) -> str:
        ours, theirs = self.counted_ms(PGC), self.counted_ms(peer)
        return f"{ours / theirs:.2f}" if ours and theirs else "-"

    def rate(self, engine: str) -> str:
        ms = self.counted_ms(engine)
        if not ms:
            return "-"
        if self.flops:
            return f"{self.flops / ms / 1e9:.4g} TFLOP/s"
        return f"{self.bytes / ms / 1e6:.4g} GB/s"

    def label(self) -> list[str]:
        return [self.results[0].name, self.shape, self.results[0].precision]

    def times_row(self) -> list[str]:
        spread = max(result.spread() for result in self.results)
        times = map(self.time, (PGC, EAGER, COMPILED))
        return [*self.label(), *times, self.ratio(EAGER), self.ratio(COMPILED), f"{spread:.0%}"]

    def ceiling_row(self) -> list[str]:
        engine, name = (EAGER, "cuBLAS") if self.flops else (COPY, "copy")
        ours, best = self.counted_ms(PGC), self.counted_ms(engine)
        share = f"{best / ours:.0%}" if ours and best else "-"
        return [*self.label(), self.rate(PGC), name, self.rate(engine), share]

    def errors_row(self) -> list[str]:
        def cell(result: Result | None) -> str:
            errors = [result.error, result.change_error] if result else []
            return " / ".join(f"{error:.1e}" for error in errors if error is not None) or "-"

        return [*self.label(), *(cell(self.of(engine)) for engine in (PGC, EAGER, COMPILED))]


@dataclass
class Report:
    machine: str
    cases: list[Result] = field(default_factory=list)
    races: list[Race] = field(default_factory=list)

    def results(self) -> list[Result]:
        return [*self.cases, *(result for race in self.races for result in race.results)]

    def json(self) -> str:
        """JSON has no infinity, so an error without measure becomes null, beside its failure."""
        return json.dumps(json.loads(json.dumps(asdict(self)), parse_constant=lambda _: None))

    def tables(self) -> list[str]:
        label, engines = ["Workload", "Input", "Precision"], [PGC, EAGER, COMPILED]
        timed = [race for race in self.races if any(result.ms for result in race.results)]
        parts = [
            (
                "Distance from the CPU's outputs / from its change in the weights.",
                [*label, *engines],
                [race.errors_row() for race in self.races],
            ),
            (
                "Median milliseconds a call.",
                [*label, *engines, "pgc / eager", "pgc / compiled", "Spread"],
                [race.times_row() for race in timed],
            ),
            (
                "Against the ceilings that were measured in the same turns.",
                [*label, PGC, "Ceiling", "Its rate", "Share"],
                [race.ceiling_row() for race in timed if race.flops or race.bytes],
            ),
        ]
        return [f"{caption}\n\n{table(header, rows)}" for caption, header, rows in parts if rows]

    def markdown(self) -> str:
        results = self.results()
        ours = [result for result in results if result.engine == PGC]
        passed = sum(not result.failure for result in ours)
        failures = [
            f"- {r.name}, {r.precision}, {r.engine}: {r.failure}" for r in results if r.failure
        ]
        versions = dict.fromkeys(f"{r.engine} {r.version}" for r in results if r.version)
        setting = ", ".join([self.machine, *versions]) + "."
        verdict = f"pgc passed {passed} of {len(ours)} checks against the CPU."
        return "\n\n".join(filter(None, ["\n".join(failures), *self.tables(), setting, verdict]))
