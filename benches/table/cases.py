"""The kinds of case that several groups have."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager

from .children import Child, Command, json_of, output_of
from .model import Case, Figures, Setup
from .programs import ROOT

ONE_WAY, RATE, STEPS = "one_way_p50_ns", "updates_per_s", "steps_per_s"
PERCENTILES = {"p50": 0.5, "p99": 0.99, "p999": 0.999, "max": 1.0}

# How long an unpaced case works, and the share of that after which a trial run tells its speed.
UNPACED_S = 0.3
TRIAL_SHARE = 0.1
OUTSIDE_FLOOR_PROCESSES = 64
# The least count for values that are not touched: mapping their pool would fill a trial run.
IN_PLACE = 20_000


def command(setup: Setup, template: str, **values: object) -> Command:
    """The first word of `template` names a program. `{root}` is the checkout."""
    program, *words = template.split()
    return [setup.programs.find(program), *(word.format(root=ROOT, **values) for word in words)]


def fixed(template: str, count: int, smoke: int, planned_s: float = 5) -> Case:
    """A program that prints its figures, and takes a known time for `{count}`."""

    def measure(setup: Setup) -> Figures:
        figures: Figures = json_of(
            command(setup, template, count=setup.size(count, smoke)), planned_s
        )
        return figures

    return Case(template, measure)


def seconds_each(figures: Figures) -> float:
    if ONE_WAY in figures:
        return 2e-9 * max(float(figures.get("one_way_mean_ns") or figures[ONE_WAY]), 1)
    return 1 / max(float(figures[RATE] if RATE in figures else figures[STEPS]), 0.5)


def counted(template: str, least: int = 20) -> Case:
    """A program that does `{count}` operations. Trial runs find how many fill its time."""

    def run(setup: Setup, count: int) -> Figures:
        figures: Figures = json_of(command(setup, template, count=count))
        if ONE_WAY in figures:
            figures["one_way_per_s"] = 1e9 / figures[ONE_WAY]
        return figures | {"count": count}

    def calibrate(setup: Setup) -> int:
        count = least
        while (spent := count * seconds_each(run(setup, count))) < TRIAL_SHARE * UNPACED_S:
            count = int(count * min(2 * TRIAL_SHARE * UNPACED_S / spent, 300))
        return max(least, int(count * UNPACED_S / spent))

    def measure(setup: Setup) -> Figures:
        if template not in setup.counts:
            setup.counts[template] = min(least, 20) if setup.is_smoke else calibrate(setup)
        return run(setup, setup.counts[template])

    return Case(template, measure)


def timed(template: str, seconds: float) -> Case:
    """A program that prints its figures after `{seconds}`."""

    def measure(setup: Setup) -> Figures:
        words = command(setup, template, seconds=0.2 if setup.is_smoke else seconds)
        return dict(json_of(words, seconds))

    return Case(template, measure)


def bench(arguments: str, seconds: float = UNPACED_S) -> Case:
    def measure(setup: Setup) -> Figures:
        size = "--count 3" if setup.is_smoke else f"--for {seconds}s"
        return dict(json_of(command(setup, f"pacer --json bench {arguments} {size}"), seconds))

    return Case(f"pacer bench {arguments}".strip(), measure)


def iceoryx2(scenario: str, size: int = 64, extent: str = "ends") -> Case:
    least = IN_PLACE if extent == "ends" else 20
    return counted(f"iceoryx2 {scenario} {{count}} {size} {extent}", least)


def floor(arguments: str, processes: int = 2) -> Case:
    ours, outside = (counted(f"{it} {arguments} {{count}}") for it in ["floor", "outside-floor"])

    def measure(setup: Setup) -> Figures:
        is_outside = setup.programs.is_given("outside-floor")
        is_outside &= processes <= OUTSIDE_FLOOR_PROCESSES
        return (outside if is_outside else ours).measure(setup)

    return Case(ours.name, measure)


def with_shares(figures: Figures, frames: int) -> Figures:
    counts = {key: figures[key] for key in ["overruns", "late_frames"] if key in figures}
    return figures | {f"{key}_share": count / frames for key, count in counts.items()}


def paced(template: str, frames: int) -> Case:
    def measure(setup: Setup) -> Figures:
        return with_shares(fixed(template, frames, 10).measure(setup), setup.size(frames, 10))

    return Case(template, measure)


def percentile(histogram: list[tuple[int, int]], share: float) -> int:
    """From pairs of a value and its count, in the order of the values."""
    left = share * sum(count for _, count in histogram)
    for value, count in histogram:
        left -= count
        if left <= 0:
            return value
    raise ValueError("the histogram is empty")


def read_cyclictest(text: str) -> Figures:
    """Its samples are whole microseconds. Those beyond its histogram count as the maximum."""
    pairs = re.findall(r"^(\d+)\s+(\d+)$", text, re.MULTILINE)
    notes = dict(re.findall(r"^# ([\w ]+): (\d+)", text, re.MULTILINE))
    pairs.append((notes["Max Latencies"], notes["Histogram Overflows"]))
    histogram = [(1000 * int(us), int(count)) for us, count in pairs if int(count)]
    figures = {f"lateness_{key}_ns": percentile(histogram, at) for key, at in PERCENTILES.items()}
    return {**figures, "lateness_histogram": histogram}


def cyclictest(interval_us: int, frames: int) -> Case:
    template = f"cyclictest -m -q -p 90 -i {interval_us} -l {{count}} -h 20000"

    def measure(setup: Setup) -> Figures:
        line = command(setup, template, count=setup.size(frames, 10))
        return read_cyclictest(output_of(line, frames * interval_us / 1e6))

    return Case(template, measure)


@contextmanager
def stress(setup: Setup, limit_s: int = 120) -> Iterator[None]:
    """Keeps every core busy, and the memory too."""
    cores = len(os.sched_getaffinity(0))
    template = f"stress-ng --quiet --cpu {cores} --vm 1 --vm-bytes 128M --timeout {limit_s}"
    with Child(command(setup, template)) as load:
        time.sleep(0.1)
        yield
        load.interrupt()


def loaded(case: Case) -> Case:
    def measure(setup: Setup) -> Figures:
        with stress(setup):
            return case.measure(setup)

    return Case(f"{case.name}, loaded", measure)
