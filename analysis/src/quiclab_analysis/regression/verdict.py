"""What judging finds."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..markup import listed
from .entries import Entry, Key, Measured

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


@dataclass
class Verdict:
    entry: Entry
    baseline: Entry
    rows: dict[Key, Row] = field(default_factory=dict)
    regressions: list[Finding] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    series: list[Series] = field(default_factory=list)

    @property
    def exit_code(self) -> int:
        return REGRESSION if self.regressions else NOT_JUDGED if self.faults else NO_REGRESSION

    @property
    def headline(self) -> str:
        if self.regressions:
            return f"Regression: {listed(list(dict.fromkeys(finding.cell for finding in self.regressions)), 3)}."
        return f"Could not judge: {self.faults[0].splitlines()[0][:200]}" if self.faults else "No regression."


def sign(measured: Measured) -> int:
    return -1 if measured.measure.higher_is_better else 1


def change_of(measured: Measured, worsening: float) -> float:
    return float(np.expm1(worsening * sign(measured)))
