"""Holds the result of judging as data. wording.py puts it into words."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from ..model.metrics import Metric
from ..model.records import USUAL_MARGIN
from ..stats.comparison import Shift
from ..stats.estimates import Estimate
from .entries import Entry
from .measured import Key, Measured

NO_REGRESSION, REGRESSION, NOT_JUDGED = 0, 1, 2


class FindingKind(StrEnum):
    """A kind is the way in which a cell has become worse. The values appear in verdict.json."""

    HANG = "hang"
    """A case no longer finishes. `before` and `after` are the shares of its trials that did not."""
    ABORT = "abort"
    """This is the same as a hang, except that the handshake ends with an error."""
    TIMEOUT = "timeout"
    """A case takes a further timeout. `before` and `after` are the counts."""
    EXACT = "exact"
    """The cell has stopped working, takes another round trip, or a size has changed. Or a service offers less."""
    COMPLETION = "completion"
    """More trials fail. `before` and `after` are their shares."""
    ERRORS = "errors"
    """More of a load's requests fail. `before` and `after` are their shares."""
    INSTRUCTIONS = "instructions"
    TAIL = "tail"
    """More trials stall, which means that they are worse than `threshold`. `before` and `after` are their shares."""
    PAIRED = "paired"
    """A median is worse than the baseline's in the same rounds."""
    LOST_GAIN = "lost gain"
    """A median is worse than that of an earlier candidate. `before` and `after` are their ratios to the baseline."""
    COMPARED = "compared"
    """A median is worse than in another run."""
    OVER_TIME = "over time"
    """The medians of the nights have stepped."""


class CaseName(NamedTuple):
    handshake: str
    event: str
    """This says what happens to which packet, in a clause that can follow "if"."""

    @property
    def label(self) -> str:
        return f"{self.handshake}, if {self.event}"


class CaseState(StrEnum):
    """A state is what a verdict says of one case. The values appear in verdict.json."""

    OK = "ok"
    STILL_FAILS = "still fails"
    REGRESSION = "regression"
    NOT_JUDGED = "not judged"
    NOT_COMPARED = "not compared"
    NOT_REACHED = "not reached"


class CaseRow(NamedTuple):
    name: CaseName
    state: CaseState
    text: str


@dataclass(frozen=True)
class Finding:
    kind: FindingKind
    measured: Measured
    text: str
    """The text gives the evidence in whole sentences, without the cell's name."""
    metric: Metric | None = None
    """The metric that is worse need not be the cell's lead metric. It is None if the finding is about failed trials."""
    reference: Measured | None = None
    """The measured cell is worse than this one."""
    since: Entry | None = None
    """This is the last night that had a lost gain, or the first night after a step."""
    change: Estimate | None = None
    """This is the relative change of a median, with its 95% interval if it has one."""
    before: float | None = None
    after: float | None = None
    """`before` and `after` are medians in the metric's unit, unless the kind says otherwise."""
    threshold: float | None = None
    case: CaseName | None = field(default=None, kw_only=True)
    """If the finding is about a case, `measured` is a cell whose fault has hit the case's packet."""
    service: str | None = field(default=None, kw_only=True)
    """If the finding is about what a service speaks or prefers, this is its URL, and `measured` is one of its cells."""

    @property
    def cell(self) -> str:
        return self.case.label if self.case else self.service or self.measured.label

    @property
    def size(self) -> float:
        """Return the size by which the findings of one kind are sorted."""
        return abs(self.change.value if self.change else (self.after or 0) - (self.before or 0))


class Series(NamedTuple):
    """A series holds the medians of a cell's unchanged build, night by night."""

    latest: Measured
    entries: list[Entry]
    values: list[float]
    steps: list[int]


@dataclass
class VerdictRow:
    """A row of the verdict's table shows how one cell's lead metric has changed."""

    measured: Measured
    before: float | None
    now: float | None = None
    """`before` and `now` are medians over all rounds."""
    change: float | None = None
    """The change is relative, so 0.05 means 5% more."""
    pairs: int | None = None
    bound: float | None = None
    """The bound is the largest change for the worse that the trials do not rule out."""
    instructions: dict[str, float] = field(default_factory=dict)
    """This maps each side to the relative change of its instruction count."""


@dataclass
class Verdict:
    entry: Entry
    baseline: Entry
    """In the check of a change, the baseline is `entry` itself."""
    margin: float = USUAL_MARGIN
    """This is the largest margin that any cell had to rule out."""
    is_baseline: bool = False
    """This is true if the entry is its history's baseline, as a first night is. Nothing then counts against it."""
    rows: dict[Key, VerdictRow] = field(default_factory=dict)
    cases: list[CaseRow] = field(default_factory=list)
    """The cells that have a fault or a narrow path are not among the `rows`, but make up these cases."""
    regressions: list[Finding] = field(default_factory=list)
    """The clearest kind comes first, and within a kind the largest."""
    undecided: list[Finding] = field(default_factory=list)
    """These cells had not ruled out the margin, or were still suspect, when the time was up."""
    host_news: list[Finding] = field(default_factory=list)
    """A step for the worse in an unchanged baseline comes from the host, and so it does not fail the night."""
    faults: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    series: list[Series] = field(default_factory=list)

    @property
    def compared_cases(self) -> list[CaseRow]:
        return [row for row in self.cases if row.state not in (CaseState.NOT_COMPARED, CaseState.NOT_REACHED)]

    def put_in_order(self) -> None:
        kinds = list(FindingKind)
        for findings in (self.regressions, self.host_news):
            findings.sort(key=lambda finding: (kinds.index(finding.kind), -finding.size))
        self.undecided.sort(key=lambda finding: -finding.size)

    @property
    def exit_code(self) -> int:
        if self.regressions:
            return REGRESSION
        return NOT_JUDGED if self.faults or self.undecided else NO_REGRESSION


def relative_change(shift: Shift, metric: Metric) -> Estimate:
    """Return the change of the metric's value with its interval, where 0.05 means 5% more."""
    return Estimate(*(ratio - 1 for ratio in shift.ratio(metric.sign)))


def change_of(measured: Measured, worsening: float) -> float:
    """Return the relative change of the cell's lead metric that a worsening stands for."""
    return float(np.expm1(worsening * measured.measure.metric.sign))


def worsening_of(metric: Metric, share: float) -> float:
    """Return the logarithm of the ratio by which a value has changed for the worse by this share."""
    ratio = 1 + share * metric.sign
    return float(np.log(ratio) * metric.sign) if ratio > 0 else np.inf


def bound_of(measured: Measured, shift: Shift) -> float | None:
    """Return the largest change for the worse that is not ruled out, or None if the trials are too few to say."""
    return change_of(measured, shift.worsening.high) if shift.worsening.high < np.inf else None
