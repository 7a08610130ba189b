"""The search for the commit that made a result worse. docs/bisect.md describes it."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Optional

from .records import Plan


class Kind(str, Enum):
    """From the clearest to the noisiest."""

    FAILURE = "failure"
    EXACT = "exact"
    INSTRUCTIONS = "instructions"
    TIME = "time"


class Judgement(str, Enum):
    GOOD = "good"
    BAD = "bad"
    SUSPECT = "suspect"
    """In the whole experiment."""
    UNCLEAR = "unclear"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Symptom:
    """One way in which one cell is worse at `bad`."""

    kind: Kind
    measure: str
    cells: Sequence[int]
    """The cell in both variants, in that measure's whole plan."""
    label: str
    column: Optional[str] = None
    effect: Optional[float] = None
    """Once it is confirmed: the logarithm of the ratio, or the share of trials that fail."""
    usual: float = 0
    """The share that fail at `good`."""


@dataclass(frozen=True)
class Assessment:
    judgement: Judgement
    text: str
    symptoms: Sequence[Symptom] = ()
    """Those that the whole experiment suggests, or the one that has been confirmed."""


@dataclass(frozen=True)
class Comparison:
    commit: str
    against: str
    symptom: Optional[Symptom]
    """None for the whole experiment."""
    runs: Sequence[str] = ()
    """Directories. Each has more rounds than the one before."""
    spent_s: float = 0
    outcome: Optional[Assessment] = None
    """None while a run is measured."""


@dataclass(frozen=True)
class Bisection:
    component: str
    git: str
    good: str
    bad: str
    time_limit_s: float
    plans: Sequence[Plan]
    """Of the whole experiment, without their trials."""
    comparisons: Sequence[Comparison]
