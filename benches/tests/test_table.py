import tempfile
import unittest
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from benches.table import children, page
from benches.table.cases import read_cyclictest
from benches.table.children import Failed, Skipped
from benches.table.model import Case, Group, Row, Setup, at_most
from benches.table.results import Results
from benches.table.units import figure_text

SETUP = Setup(SimpleNamespace(is_given=lambda _: False, has_zenoh=False), is_smoke=True, foms=None)


def giving(name, *rounds):
    left = list(rounds)

    def measure(_):
        if isinstance(value := left.pop(0), Exception):
            raise value
        return {"time_ns": value}

    return Case(name, measure)["time_ns"]


class Table(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def lines(self, *rows, name="one"):
        results = Results(self.folder / "results.json")
        results.run(Group(name, list(rows)), SETUP, 3)
        return [page.line_of(row, name, results) for row in rows]

    def test_a_target_is_judged_by_the_median_of_each_rounds_ratio(self):
        ours, theirs = giving("ours", 100, 300, 900), giving("theirs", 400, 100, 450)
        met, missed = self.lines(*(Row("", ours, "it", theirs, at_most(it)) for it in [2, 1.99]))
        self.assertEqual((met.pacer, met.ratio, met.range), ("300 ns", "2", "0.25 to 3"))
        self.assertEqual(met.target, "at most 2: met")
        self.assertEqual(missed.target, "at most 1.99: **missed**")

    def test_one_failed_round_fails_its_row_and_no_other(self):
        bad, absent, good = self.lines(
            Row("", giving("bad", 1, Failed("lost"), 1), target=at_most(5)),
            Row("", giving("absent", Skipped("no tool"))),
            Row("", giving("good", 1, 2, 3)),
        )
        self.assertEqual((bad.pacer, bad.target), ("**failed**", "at most 5 ns"))
        self.assertEqual((absent.pacer, good.pacer), ("skipped: no tool", "2 ns"))

    def test_a_stuck_child_is_ended(self):
        stuck = Case("sleep", lambda _: children.json_of(["sleep", "60"]))
        with patch.object(children, "PATIENCE_S", 0.01):
            self.assertEqual(self.lines(Row("", stuck["time_ns"]))[0].pacer, "**failed**")

    def test_a_group_that_is_run_alone_keeps_the_others(self):
        first = giving("first", 1, 2, 3)
        self.lines(Row("", first))
        self.lines(Row("", giving("second", 4, 5, 6)), name="two")
        self.assertEqual(Results(self.folder / "results.json").values("one", first), [1, 2, 3])

    def test_only_blocks_with_figures_are_replaced(self):
        file, block = self.folder / "page.md", "<!-- figures: {} -->\n\n{}\n\n<!-- end -->\ntext\n"
        file.write_text(block.format("one", "old") + block.format("two", "old"))
        page.fill(file, {"two": "new"})
        self.assertEqual(file.read_text(), block.format("one", "old") + block.format("two", "new"))

    def test_cyclictests_overflows_are_samples_too(self):
        text = (
            "000007 000097\n000008 000000\n# Max Latencies: 31000\n# Histogram Overflows: 00003\n"
        )
        figures = read_cyclictest(text)
        self.assertEqual((figures["lateness_p50_ns"], figures["lateness_p99_ns"]), (7000, 31e6))

    def test_a_figure_that_rounds_up_takes_the_next_unit(self):
        self.assertEqual(figure_text("time_ns", 999.7), "1 µs")
        self.assertEqual(figure_text("late_share", 0.00123), "0.123%")
