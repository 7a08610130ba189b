"""The search for the commit that made a result worse. docs/bisect.md describes it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Optional

from .records import Plan


class SymptomKind(str, Enum):
    """The kinds of symptom, from the clearest to the noisiest."""

    FAILURE = "failure"
    ERRORS = "errors"
    EXACT = "exact"
    INSTRUCTIONS = "instructions"
    TIME = "time"
    TAIL = "tail"

    @property
    def needs_a_result(self) -> bool:
        """Failures and errors are counted also in a cell that they leave without a median."""
        return self not in (SymptomKind.FAILURE, SymptomKind.ERRORS)


class Judgement(str, Enum):
    GOOD = "good"
    BAD = "bad"
    SUSPECT = "suspect"
    """The whole experiment suggests a symptom, which further rounds have yet to confirm."""
    UNCLEAR = "unclear"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Symptom:
    """One way in which one cell is worse at `bad`."""

    kind: SymptomKind
    measure: str
    cells: Sequence[int]
    """The ids of the cell in both variants, as the whole plan of that measure numbers them."""
    label: str
    column: Optional[str] = None
    """This column shows an exact change or a count of instructions."""
    effect: Optional[float] = None
    """A confirmed symptom has the logarithm of its ratio, or the share of trials or requests that fail or stall."""
    usual: float = 0
    """The share of trials or requests that fail or stall at `good`."""
    watch: Optional[str] = None
    """The name of the night's watch for this symptom. None stands for the failed trials or the cell's lead metric."""
    spread: Optional[float] = None
    """For a load's errors, the standard deviation of their rise from round to round."""
    to_rule_out: Optional[float] = None
    """For a suspect time, the logarithm of the ratio that clears it once it is ruled out. By default that is 1%."""


@dataclass(frozen=True)
class Assessment:
    judgement: Judgement
    text: str
    symptoms: Sequence[Symptom] = ()
    """The symptoms that the whole experiment suggests, or the one symptom that has been confirmed."""
    finding: Optional[Mapping[str, object]] = None
    """A bad commit's finding has the form of an entry of `regressions` in a night's verdict.json."""
    fault: Optional[str] = None
    """Why a part of the whole experiment could not be judged, although another part has suspects."""


@dataclass(frozen=True)
class Comparison:
    commit: str
    against: str
    symptom: Optional[Symptom]
    """This is None if the comparison runs the whole experiment."""
    runs: Sequence[str] = ()
    """The names of the runs' directories. Each run has more rounds than the one before."""
    spent_s: float = 0
    outcome: Optional[Assessment] = None
    """This is None while a run is being measured."""


@dataclass(frozen=True)
class Summary:
    """The words with which a search has ended. The analysis adds a table, and writes them into summary.md."""

    headline: str
    lines: Sequence[str]
    evidence: int
    """The position of the comparison that the table is about."""


@dataclass(frozen=True)
class Bisection:
    component: str
    git: str
    good: str
    bad: str
    time_limit_s: float
    plans: Sequence[Plan]
    """The plans of the whole experiment, without their trials."""
    comparisons: Sequence[Comparison]
    summary: Optional[Summary] = None
