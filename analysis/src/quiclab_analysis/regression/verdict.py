"""What judging finds."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..evidence import providers
from ..evidence.text import listed
from ..model.axes import LIBOQS
from ..model.nights import BASELINE
from ..model.stacks import ALWAYS
from ..stats.comparison import Shift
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
    instructions: dict[str, float] = field(default_factory=dict)
    """By side, their change as a share."""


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
            worse = list(dict.fromkeys(finding.cell for finding in self.regressions))
            return f"Regression: {listed(worse, 3)}.{self._credit}"
        if self.faults:
            return f"Could not judge: {self.faults[0].splitlines()[0][:200]}"
        return "No regression." if self.entry is self.baseline else f"No regression. {self._reach}"

    @property
    def _worse(self) -> list[Measured]:
        labels = {finding.cell for finding in self.regressions}
        return [row.measured for row in self.rows.values() if row.measured.label in labels]

    @property
    def _credit(self) -> str:
        uses = dict.fromkeys(providers.in_words(worse.part.run.manifest, worse.cell) for worse in self._worse)
        return f" Measured with {listed(named, 3)}." if (named := list(filter(None, uses))) else ""

    @property
    def bisections(self) -> list[str]:
        """A command for each git component that has moved, if the candidate is worse than the baseline beside it."""
        command, after = self.entry.night and self.entry.night.bisect, self.entry.sources
        if not command or all(finding.kind == "over time" for finding in self.regressions):
            return []
        # A bisection has no history to tell it which code the cells ran.
        if any(providers.keeps_liboqs(worse.part.run.manifest, worse.cell) for worse in self._worse):
            command += f" -e {LIBOQS.name}={ALWAYS}"
        before = next((part.run.plan.sources.get(BASELINE, {}) for part in self.entry.parts), {})
        from_git = [name for name in after if "commit" in after[name]]
        return [
            f"{command} -e good={good} -e bad={after[name]['commit']}" + f" -e component={name}" * (len(from_git) > 1)
            for name in from_git
            if (good := before.get(name, {}).get("commit")) and good != after[name]["commit"]
        ]

    @property
    def bound(self) -> float | None:
        """The largest of all cells, as a positive share. None if one that was compared has none."""
        compared = [row for row in self.rows.values() if row.change is not None]
        if not compared or any(row.bound is None for row in compared):
            return None
        return max(0, *((row.bound or 0) * row.measured.measure.metric.sign for row in compared))

    @property
    def _reach(self) -> str:
        if self.bound is None:
            return "There are too few trials to rule out a change of any size."
        return f"A worsening of more than {math.ceil(self.bound * 1000) / 1000:.1%} is ruled out."


def change_of(measured: Measured, worsening: float) -> float:
    return float(np.expm1(worsening * measured.measure.metric.sign))


def bound_of(measured: Measured, shift: Shift) -> float | None:
    """None from too few trials."""
    return None if np.isnan(shift.worsening.high) else change_of(measured, shift.worsening.high)
