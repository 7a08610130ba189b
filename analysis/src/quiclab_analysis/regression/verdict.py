"""What judging finds."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..evidence.text import listed
from .completion import Rise
from .entries import Entry
from .measured import Key, Measured

NO_REGRESSION, REGRESSION, NOT_JUDGED = 0, 1, 2


class Finding(NamedTuple):
    kind: str
    cell: str
    text: str


class Series(NamedTuple):
    latest: Measured
    entries: list[Entry]
    values: list[float]
    steps: list[int]


@dataclass
class Row:
    measured: Measured
    before: float | None
    change: float | None = None
    """Of the value, as a share."""
    pairs: int | None = None
    bound: float | None = None
    """The largest change for the worse that the trials leave open."""


@dataclass
class Verdict:
    entry: Entry
    baseline: Entry
    rows: dict[Key, Row] = field(default_factory=dict)
    regressions: list[Finding] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    series: list[Series] = field(default_factory=list)

    def add_rise(self, measured: Measured, rise: Rise) -> None:
        if not rise.certain:
            self.faults.append(f"{measured.label} may have become less reliable: {rise.text}")
        elif measured.label not in (finding.cell for finding in self.regressions):
            self.regressions.append(Finding("completion", measured.label, rise.text))

    @property
    def exit_code(self) -> int:
        return REGRESSION if self.regressions else NOT_JUDGED if self.faults else NO_REGRESSION

    @property
    def headline(self) -> str:
        if self.regressions:
            return f"Regression: {listed(list(dict.fromkeys(finding.cell for finding in self.regressions)), 3)}."
        if self.faults:
            return f"Could not judge: {self.faults[0].splitlines()[0][:200]}"
        return "No regression." if self.entry is self.baseline else f"No regression. {self._reach}"

    @property
    def bound(self) -> float | None:
        """The largest of all cells, as a positive share. None if one that was compared has none."""
        compared = [row for row in self.rows.values() if row.change is not None]
        if not compared or any(row.bound is None for row in compared):
            return None
        return max(0, *((row.bound or 0) * sign(row.measured) for row in compared))

    @property
    def _reach(self) -> str:
        if self.bound is None:
            return "There are too few trials to rule out a change of any size."
        return f"A worsening of more than {math.ceil(self.bound * 1000) / 1000:.1%} is ruled out."


def sign(measured: Measured) -> int:
    return -1 if measured.measure.higher_is_better else 1


def change_of(measured: Measured, worsening: float) -> float:
    return float(np.expm1(worsening * sign(measured)))


def worsenings(*sides: Measured) -> list[pd.Series]:
    """Each side's logarithms, signed so that worse is more. A trial that failed counts with the deadline."""
    direction, values = sign(sides[0]), [side.values for side in sides]
    logarithms = [pd.Series(np.log(each.where(np.isfinite(each))) * direction) for each in values]
    seconds = max(side.cell.deadline_s for side in sides)
    limit = sides[0].cell.axes["size"] * 8 / seconds / 1e6 if direction < 0 else seconds * 1000
    worst = np.nanmax([np.log(limit) * direction, *(each.max() for each in logarithms)])
    return [each.fillna(worst) for each in logarithms]
