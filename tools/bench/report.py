"""The benchmark's results, and their Markdown form."""

import os
import platform
import statistics
from dataclasses import dataclass, field
from pathlib import Path

PGC, PGC_OPEN = "pgc", "pgc, open sizes"


@dataclass
class Timing:
    engine: str
    format: str
    version: str
    error: float  # against Paddle's plain executor
    round_medians_ms: list[float] = field(default_factory=list)

    @property
    def median_ms(self) -> float:
        return statistics.median(self.round_medians_ms)


@dataclass
class Race:
    threads: int
    timings: list[Timing]

    def best(self, engine: str) -> Timing | None:
        """An engine that read several formats counts with its fastest."""
        own = (timing for timing in self.timings if timing.engine == engine)
        return min(own, key=lambda timing: timing.median_ms, default=None)

    def ratio(self) -> float | None:
        """pgc's time over the fastest peer's. The peer of open sizes is fixed ones."""
        ours = self.best(PGC_OPEN) or self.best(PGC)
        peers = [timing.median_ms for timing in self.timings if timing is not ours]
        return ours.median_ms / min(peers) if ours and peers else None

    def spread(self) -> float:
        """The widest range of an engine's rounds, over its median: how quiet the machine was."""
        rounds = [timing.round_medians_ms for timing in self.timings]
        return max(((max(ms) - min(ms)) / statistics.median(ms) for ms in rounds), default=0.0)


@dataclass
class Result:
    model: str
    shapes: str
    compile_seconds: float
    library_bytes: int
    races: list[Race] = field(default_factory=list)


def machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    cpu = names[0] if names else platform.machine()
    return f"{cpu}, {len(os.sched_getaffinity(0))} CPUs, {platform.system()} {platform.release()}"


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def race_cells(race: Race, engines: list[str]) -> list[str]:
    times = [f"{best.median_ms:.3f}" if (best := race.best(name)) else "-" for name in engines]
    ratio = race.ratio()
    return [str(race.threads), *times, f"{ratio:.2f}" if ratio else "-", f"{race.spread():.0%}"]


def setting(races: list[Race]) -> str:
    versions = dict.fromkeys(f"{t.engine} {t.version}" for race in races for t in race.timings)
    return f"{machine()}. {', '.join(versions)}."


def markdown(results: list[Result], engines: list[str]) -> str:
    races = [(result, race) for result in results for race in result.races]
    ratio = "Open / fixed" if PGC_OPEN in engines else "pgc / fastest peer"
    latency = table(
        ["Model", "Input", "Threads", *engines, ratio, "Spread"],
        [[result.model, result.shapes, *race_cells(race, engines)] for result, race in races],
    )
    building = table(
        ["Model", "Compile, empty cache (s)", "Library without weights (KB)"],
        [[r.model, f"{r.compile_seconds:.2f}", f"{r.library_bytes / 1000:.0f}"] for r in results],
    )
    footer = setting([race for _, race in races])
    return "\n\n".join(["Median milliseconds a run, fp32.", latency, building, footer])
