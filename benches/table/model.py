"""What a table is made of: cases that give figures, and rows that compare them."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from .children import Skipped
from .programs import Programs

# A key's ending gives its unit: _ns, _per_s, _bytes or _share. Any other is a count.
Figures = dict[str, Any]


@dataclass
class Setup:
    programs: Programs
    is_smoke: bool
    foms: Path | None
    # How many operations each counted case does, by its name.
    counts: dict[str, int] = field(default_factory=dict)

    def size(self, usual: int, smoke: int) -> int:
        return smoke if self.is_smoke else usual

    def rpr_fom(self) -> Path:
        if self.foms is None:
            raise Skipped("no --foms folder")
        return self.foms / "rpr2-merged/RPR_FOM_v2.0_1516-2010.xml"


@dataclass(frozen=True)
class Case:
    """One run of something. The first word of its name is the program that it needs."""

    name: str
    measure: Callable[[Setup], Figures] = field(compare=False)

    def __getitem__(self, key: str) -> "Figure":
        return Figure(self, key)


@dataclass(frozen=True)
class Figure:
    case: Case
    key: str


@dataclass(frozen=True)
class Target:
    relation: Literal["at most", "at least", "under"]
    limit: float

    def is_met_by(self, value: float) -> bool:
        holds = {"at most": operator.le, "at least": operator.ge, "under": operator.lt}
        return bool(holds[self.relation](value, self.limit))


def at_most(limit: float) -> Target:
    return Target("at most", limit)


def at_least(limit: float) -> Target:
    return Target("at least", limit)


def under(limit: float) -> Target:
    return Target("under", limit)


@dataclass(frozen=True)
class Row:
    """The target is for the ratio to the baseline or, if there is none, for the figure."""

    label: str
    figure: Figure
    baseline_label: str = ""
    baseline: Figure | None = None
    target: Target | None = None


@dataclass(frozen=True)
class Group:
    """One table. Its cases take turns, so that a ratio is always of one round."""

    name: str
    rows: list[Row]

    def cases(self) -> list[Case]:
        figures = (figure for row in self.rows for figure in [row.baseline, row.figure] if figure)
        return list(dict.fromkeys(figure.case for figure in figures))
