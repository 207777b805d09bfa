"""A bar chart of speed-ups, as SVG."""

import math
from html import escape

from bench.report import Result, entries, threads_text

LEFT, TOP, PLOT_WIDTH, RIGHT, BAR, GAP = 150, 44, 480, 50, 12, 10
COLOURS = ["#8fb8de", "#1f5f9f", "#e0a030", "#707070"]


def label(x: float, y: float, text: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(text)}</text>'


def bar(x: float, y: float, width: float, index: int) -> str:
    size = f'width="{width:.0f}" height="{BAR - 1}"'
    return f'<rect x="{x:.0f}" y="{y:.0f}" {size} fill="{COLOURS[index % len(COLOURS)]}"/>'


def speed_up_plot(results: list[Result]) -> str:
    """A group of bars for each model, with a bar for each number of threads."""
    speed_ups = [1 / race.ratio() for _, race in entries(results)]
    scale = PLOT_WIDTH / max([1.0, *filter(math.isfinite, speed_ups)])
    shapes, y = [], TOP
    for index, race in enumerate(results[0].races):
        x = LEFT + 100 * index
        shapes += [bar(x, 6, BAR, index), label(x + BAR + 4, 16, threads_text(race.threads))]
    for result in results:
        shapes.append(label(LEFT - 8, y + len(result.races) * BAR / 2 + 4, result.model, "end"))
        for index, race in enumerate(result.races):
            if math.isfinite(speed_up := 1 / race.ratio()):
                shapes.append(bar(LEFT, y, speed_up * scale, index))
                shapes.append(label(LEFT + speed_up * scale + 4, y + BAR - 2, f"{speed_up:.2f}"))
            y += BAR
        y += GAP
    shapes.append(f'<path d="M{LEFT + scale:.0f} {TOP - 4}V{y}" stroke="#c03030"/>')
    shapes.append(label(LEFT + scale, TOP - 8, "the fastest peer", "middle"))
    size = f'width="{LEFT + PLOT_WIDTH + RIGHT}" height="{y + GAP}"'
    font = 'font-family="sans-serif" font-size="11"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>'
    return "\n".join([opening, f'<rect {size} fill="white"/>', *shapes, "</svg>\n"])
