"""A line chart on logarithmic axes, as SVG. Its colours suit a light page and a dark one."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from html import escape

WIDTH, HEIGHT = 640, 300
LEFT, RIGHT, TOP, BOTTOM = 66, 616, 58, 252
INK, BLUE, GREEN, ORANGE = "#7a828c", "#2f81f7", "#2a9d6f", "#d9730d"


@dataclass
class Series:
    name: str
    colour: str
    points: list[tuple[float, float]]
    # Baselines are dashed, so that colour is not all that tells them apart.
    is_baseline: bool = False


def scale(low: float, high: float, start: float, end: float) -> Callable[[float], float]:
    return lambda value: round(start + (end - start) * math.log(value / low, high / low), 1)


def text(x: float, y: float, words: str, anchor: str = "middle", style: str = "") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}"{style}>{escape(words)}</text>'


def chart(
    title: str,
    x_title: str,
    x_ticks: dict[float, str],
    y_text: Callable[[float], str],
    series: list[Series],
) -> str:
    xs, ys = zip(*(point for one in series for point in one.points), strict=True)
    lowest = math.floor(math.log10(min(ys)))
    highest = max(math.ceil(math.log10(max(ys))), lowest + 1)
    across = scale(min(*xs, *x_ticks), max(*xs, *x_ticks), LEFT, RIGHT)
    up = scale(10.0**lowest, 10.0**highest, BOTTOM, TOP)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" '
        f'viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif" font-size="13" fill="{INK}">',
        f"<title>{escape(title)}</title>",
        text(LEFT, 18, title, "start", ' font-size="15" font-weight="bold"'),
        text((LEFT + RIGHT) / 2, HEIGHT - 8, x_title),
    ]
    grid = ""
    for value in (10.0**power for power in range(lowest, highest + 1)):
        grid += f"M{LEFT} {up(value)}H{RIGHT}"
        parts.append(text(LEFT - 8, round(up(value) + 4), y_text(value), "end"))
    for value, label in x_ticks.items():
        grid += f"M{across(value)} {TOP}V{BOTTOM}"
        parts.append(text(across(value), BOTTOM + 19, label))
    parts.append(f'<path d="{grid}" stroke="{INK}" stroke-opacity=".25"/>')
    for number, one in enumerate(series):
        key = LEFT + 180 * number
        line = " ".join(f"{across(x)} {up(y)}" for x, y in one.points)
        dashes = ' stroke-dasharray="7 4"' * one.is_baseline
        parts.append(
            f'<path d="M{key} 38h29M{line}" fill="none" stroke="{one.colour}" stroke-width="2.5" '
            f'stroke-linejoin="round"{dashes}/>'
        )
        parts.append(text(key + 36, 42, one.name, "start", f' fill="{one.colour}"'))
    return "\n".join([*parts, "</svg>\n"])
