"""The benchmark's results, and their Markdown form."""

import math
import operator
import os
import platform
import statistics
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

PGC, PGC_OPEN = "pgc", "pgc, open sizes"


@dataclass
class Timing:
    engine: str
    format: str
    version: str
    error: float  # against the expected results
    round_medians_ms: list[float] = field(default_factory=list)
    first_result_ms: float = 0.0  # loading included
    added_bytes: int = 0  # to the memory of its process

    @property
    def median_ms(self) -> float:
        return statistics.median(self.round_medians_ms)

    @property
    def spread(self) -> float:
        """How quiet the machine was: the middle half of the rounds, over their median."""
        rounds = sorted(self.round_medians_ms)
        return (rounds[-1 - len(rounds) // 4] - rounds[len(rounds) // 4]) / self.median_ms


Measure = Callable[[Timing], float]


def run_ms(timing: Timing) -> float:
    return timing.median_ms


def first_ms(timing: Timing) -> float:
    return timing.first_result_ms


def megabytes(timing: Timing) -> float:
    return timing.added_bytes / 1e6


@dataclass
class Race:
    threads: int
    timings: list[Timing]

    def best(self, engine: str, measure: Measure = run_ms) -> Timing | None:
        """An engine that entered in several ways counts with its best."""
        return min((t for t in self.timings if t.engine == engine), key=measure, default=None)

    def ratio(self, measure: Measure = run_ms) -> float:
        """pgc's figure over the best peer's, or NaN. The peer of open sizes is fixed ones."""
        ours = self.best(PGC_OPEN) or self.best(PGC)
        peers = [measure(timing) for timing in self.timings if timing is not ours]
        return measure(ours) / min(peers) if ours and peers else math.nan

    def spread(self) -> float:
        ours = self.best(PGC)
        assert ours
        return ours.spread


@dataclass
class Result:
    model: str
    inputs: str
    compile_seconds: float
    library_bytes: int
    races: list[Race]


@dataclass(frozen=True)
class Report:
    topic: str  # names its place in the docs
    results: list[Result]
    text: str
    summary: str


def processor() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return names[0] if names else platform.machine()


def machine() -> str:
    cpus = len(os.sched_getaffinity(0))
    return f"{processor()}, {cpus} CPUs, {platform.system()} {platform.release()}"


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def figure(value: float) -> str:
    """To three digits."""
    return "-" if math.isnan(value) else f"{value:.{(value < 100) + (value < 10) + (value < 1)}f}"


def entries(results: list[Result]) -> list[tuple[Result, Race]]:
    return [(result, race) for result in results for race in result.races]


def cells(race: Race, engines: list[str], measure: Measure) -> list[str]:
    bests = (race.best(engine, measure) for engine in engines)
    return [figure(measure(best)) if best else "absent" for best in bests]


def times_table(results: list[Result], engines: list[str]) -> str:
    is_open = PGC_OPEN in engines
    rows = [
        [
            *(result.model, result.inputs, str(race.threads), *cells(race, engines, run_ms)),
            *(f"{race.ratio() if is_open else 1 / race.ratio():.2f}", f"{race.spread():.0%}"),
        ]
        for result, race in entries(results)
    ]
    ratio = "Open / fixed" if is_open else "Speed-up"
    return table(["Model", "Input", "Threads", *engines, ratio, "Spread"], rows)


def costs_table(results: list[Result], engines: list[str]) -> str:
    """With the most threads."""
    rows = []
    for result in results:
        race = max(result.races, key=lambda race: race.threads)
        pairs = zip(cells(race, engines, first_ms), cells(race, engines, megabytes), strict=True)
        costs = [ms if ms == "absent" else f"{ms} ms, {size} MB" for ms, size in pairs]
        building = [f"{result.compile_seconds:.1f} s", f"{result.library_bytes / 1000:.0f} KB"]
        rows.append([result.model, *costs, *building])
    return table(["Model", *engines, "Compiling", "Library without weights"], rows)


def mean_speed_ups(results: list[Result]) -> dict[int, float]:
    """Geometric means, by the number of threads."""
    logarithms: dict[int, list[float]] = {}
    for _, race in entries(results):
        logarithms.setdefault(race.threads, []).append(-math.log(race.ratio()))
    return {threads: math.exp(statistics.fmean(each)) for threads, each in logarithms.items()}


def threads_text(count: int) -> str:
    return f"{count} thread{'s' * (count != 1)}"


def by_case(results: list[Result], value: Callable[[Race], float]) -> dict[str, float]:
    return {f"{r.model}, {threads_text(race.threads)}": value(race) for r, race in entries(results)}


def verdict(what: str, figures: dict[str, float], relation: str, bound: float) -> list[str]:
    """A row with the worst of the figures. NaN, where there was no peer, misses any bound."""
    holds = {"at least": operator.ge, "at most": operator.le, "below": operator.lt}[relation]
    misses = sum(not holds(value, bound) for value in figures.values())
    worst = (min if relation == "at least" else max)(figures, key=figures.__getitem__)
    outcome = f"Missed in {misses} of {len(figures)}" if misses else "Met"
    return [what, f"{relation} {bound:g}", f"{figures[worst]:.2f} ({worst})", outcome]


def speed_verdicts(
    results: list[Result], mean: float, least: float, seconds: float
) -> list[list[str]]:
    means = {threads_text(threads): value for threads, value in mean_speed_ups(results).items()}
    compiling = {result.model: result.compile_seconds for result in results}
    return [
        verdict("Geometric mean of the speed-ups", means, "at least", mean),
        verdict("Each speed-up", by_case(results, lambda r: 1 / r.ratio()), "at least", least),
        verdict("Seconds to compile", compiling, "at most", seconds),
    ]


def setting(results: list[Result]) -> str:
    timings = (timing for _, race in entries(results) for timing in race.timings)
    return f"{machine()}. {', '.join(dict.fromkeys(f'{t.engine} {t.version}' for t in timings))}."


def summary(results: list[Result]) -> str:
    means = (f"{mean:.2f} with {threads_text(n)}" for n, mean in mean_speed_ups(results).items())
    each = by_case(results, lambda race: 1 / race.ratio()).values()
    return (
        f"On {len(results)} models, the geometric mean of pgc's speed-up over the fastest peer on "
        f"each is {' and '.join(means)}. The least is {min(each):.2f}, the most {max(each):.2f}."
    )


def report(
    topic: str, results: list[Result], parts: list[str], verdicts: list[list[str]]
) -> Report:
    aims = table(["Aim", "Bound", "Worst", "Verdict"], verdicts)
    text = "\n\n".join([*parts, summary(results), aims, setting(results)])
    return Report(topic, results, text, summary(results))


def inference_report(results: list[Result], engines: list[str]) -> Report:
    times = ["Median milliseconds a run.", times_table(results, engines)]
    if PGC_OPEN in engines:
        return Report("open", results, "\n\n".join([*times, setting(results)]), "")
    costs = ["The time to load and run once, and the memory added.", costs_table(results, engines)]
    first, memory = (
        by_case(results, partial(Race.ratio, measure=m)) for m in (first_ms, megabytes)
    )
    verdicts = [
        *speed_verdicts(results, mean=1.3, least=1, seconds=5),
        verdict("First result, over the best peer's", first, "at most", 0.5),
        verdict("Added memory, over the best peer's", memory, "below", 1),
    ]
    return report("inference", results, times + costs, verdicts)


def training_report(results: list[Result], engines: list[str]) -> Report:
    times = ["Median milliseconds a step.", times_table(results, engines)]
    return report(
        "training", results, times, speed_verdicts(results, mean=2, least=1.3, seconds=15)
    )
