"""The plots under docs/."""

import math
from collections.abc import Callable
from functools import partial
from statistics import median

from .cases import percentile
from .chart import BLUE, GREEN, ORANGE, Series, chart
from .messages import CYCLICTEST, FEDERATES, PACED, SIZES, by_federates, by_size
from .model import Case, Figure
from .results import Results
from .units import figure_text, size_text

POINTS_PER_DECADE = 16
time_text = partial(figure_text, "_ns")


def jitter(results: Results) -> str:
    """All samples of all rounds, up to the largest. `x` is 1 / (1 - percentile)."""

    def samples(case: Case) -> list[tuple[int, int]]:
        rounds = results.values("pacing", case["lateness_histogram"])
        return sorted((ns, count) for histogram in rounds for ns, count in histogram)

    def curve(histogram: list[tuple[int, int]]) -> list[tuple[float, float]]:
        total = sum(count for _, count in histogram)
        steps = math.ceil(POINTS_PER_DECADE * math.log10(total / 2))
        xs = [2 * (total / 2) ** (step / steps) for step in range(steps)]
        points = [(x, percentile(histogram, 1 - 1 / x)) for x in xs] + [(total, histogram[-1][0])]
        return [(x, max(ns, 1)) for x, ns in points]

    ours, theirs = curve(samples(PACED)), curve(samples(CYCLICTEST))
    frames = ours[-1][0]
    names = {2.0: "50%", 1e1: "90%", 1e2: "99%", 1e3: "99.9%", 1e4: "99.99%", 1e5: "99.999%"}
    ticks = {x: name for x, name in names.items() if x < frames / 2} | {frames: "max"}
    series = [
        Series("Pacer's grants", BLUE, ours),
        Series("cyclictest's wake-ups", ORANGE, theirs, is_baseline=True),
    ]
    return chart("Lateness at 1 kHz", f"percentile of {frames:,} grants", ticks, time_text, series)


def medians(
    results: Results, group: str, xs: list[int], at: Callable[[int], dict[str, Figure]], name: str
) -> list[tuple[float, float]]:
    return [(x, max(median(results.values(group, at(x)[name])), 1)) for x in xs]


def sizes(results: Results) -> str:
    points = partial(medians, results, "sizes", SIZES, by_size)
    series = [
        Series("Pacer, copied", GREEN, points("copied")),
        Series("Pacer, loaned", BLUE, points("loaned")),
        Series("iceoryx2, zero-copy", ORANGE, points("iceoryx2"), is_baseline=True),
    ]
    ticks = {float(size): size_text(size) for size in SIZES}
    return chart("One way, with every byte written and read", "value", ticks, time_text, series)


def lockstep(results: Results) -> str:
    points = partial(medians, results, "lockstep", FEDERATES, by_federates)
    series = [
        Series("Pacer, all to all", BLUE, points("Pacer")),
        Series("a bare barrier, with no data", ORANGE, points("floor"), is_baseline=True),
    ]
    ticks = {float(count): str(count) for count in FEDERATES}
    return chart("Steps in lockstep", "federates", ticks, partial(figure_text, "_per_s"), series)


PLOTS = {"jitter.svg": jitter, "sizes.svg": sizes, "lockstep.svg": lockstep}
