"""Turns results into Markdown, and puts it between a page's markers."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from .cases import ONE_WAY, RATE
from .messages import CYCLICTEST, FLAG, PACED, PEER_PINGPONG, PEER_THROUGHPUT, PINGPONG, THROUGHPUT
from .model import Figure, Group, Row
from .results import Absent, Results
from .units import figure_text, number_text

MISSED, FAILED = "**missed**", "**failed**"


@dataclass
class Line:
    """A row's cells."""

    case: str
    pacer: str = ""
    baseline: str = ""
    ratio: str = ""
    range: str = ""
    target: str = ""


def line_of(row: Row, group: str, results: Results) -> Line:
    line, key = Line(row.label), row.figure.key

    def text(value: float) -> str:
        return number_text(value) if row.baseline else figure_text(key, value)

    if row.target:
        line.target = f"{row.target.relation} {text(row.target.limit)}"
    try:
        judged = results.values(group, row.figure)
    except Absent as absent:
        line.pacer = str(absent)
        return line
    line.pacer = figure_text(key, median(judged))
    if row.baseline:
        try:
            theirs = results.values(group, row.baseline)
        except Absent as absent:
            line.baseline = f"{row.baseline_label}, {absent}"
            return line
        line.baseline = f"{row.baseline_label}, {figure_text(row.baseline.key, median(theirs))}"
        judged = [one / it if it else math.inf for one, it in zip(judged, theirs, strict=True)]
        line.ratio = text(median(judged))
    if len(judged) > 1:
        line.range = f"{text(min(judged))} to {text(max(judged))}"
    if row.target:
        line.target += ": met" if row.target.is_met_by(median(judged)) else f": {MISSED}"
    return line


def markdown(heads: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [heads, ["---"] * len(heads), *rows])


def table(group: Group, results: Results) -> str:
    lines = [vars(line_of(row, group.name, results)) for row in group.rows]
    used = [column for column in lines[0] if any(line[column] for line in lines)]
    rows = [[line[column] for column in used] for line in lines]
    return markdown([column.capitalize() for column in used], rows)


def summary(groups: list[Group], results: Results) -> str:
    """For each set of conditions, its tables and their targets."""
    tables: dict[str, list[Group]] = {}
    for group in groups:
        tables.setdefault(results.groups[group.name]["conditions"], []).append(group)
    rows = []
    for conditions, alike in tables.items():
        lines = [line_of(row, group.name, results) for group in alike for row in group.rows]
        targets = [line.target for line in lines if line.target]
        met, missed = (sum(it.endswith(end) for it in targets) for end in ["met", MISSED])
        names = ", ".join(group.name for group in alike)
        rows.append([conditions, names, *map(str, [met, missed, len(targets) - met - missed])])
    return markdown(["Conditions", "Groups", "Targets met", "Missed", "Not measured"], rows)


def headline(results: Results) -> str:
    def text(group: str, *figures: Figure) -> str:
        return " and ".join(
            figure_text(it.key, median(results.values(group, it))) for it in figures
        )

    late = ["lateness_p50_ns", "lateness_p99_ns"]
    rows = [
        [
            "one way, p50",
            text("latency", PINGPONG[ONE_WAY]),
            f"iceoryx2: {text('latency', PEER_PINGPONG[ONE_WAY])}; "
            f"two bare cache lines: {text('latency', FLAG[ONE_WAY])}",
        ],
        [
            "updates",
            text("throughput", THROUGHPUT[RATE]),
            f"iceoryx2: {text('throughput', PEER_THROUGHPUT[RATE])}",
        ],
        [
            "lateness at 1 kHz, p50 and p99",
            text("pacing", *(PACED[key] for key in late)),
            f"`cyclictest`: {text('pacing', *(CYCLICTEST[key] for key in late))}",
        ],
    ]
    return markdown(["", "Pacer", "Beside it, in the same run"], rows)


def fill(page: Path, blocks: dict[str, str]) -> None:
    """Replaces what is between `<!-- figures: NAME -->` and `<!-- end -->`, for each block."""
    marked = re.compile(r"(<!-- figures: (\w+) -->\n)(.*?)(<!-- end -->)", re.DOTALL)

    def filled(found: re.Match[str]) -> str:
        return f"{found[1]}\n{blocks[found[2]]}\n\n{found[4]}" if found[2] in blocks else found[0]

    page.write_text(marked.sub(filled, page.read_text(encoding="utf-8")), encoding="utf-8")
