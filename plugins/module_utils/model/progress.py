"""What runs still lack: the analysis's answers to a resumed run, to a campaign with a `precision`, and to a night."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Optional

USUAL_TIME_LIMIT_SECONDS = 600
"""The default `time_limit` of a run with a `precision`, and of a bisection."""
FURTHER_ROUNDS_SECONDS = 1800
"""The default `time_limit` of a night or a check. Only a noisy host or a suspect takes much of it."""


@dataclass(frozen=True)
class Pending:
    trials: Sequence[int]
    profiles: Sequence[int]
    """`profiles` and `counted` have the ids of cells."""
    counted: Sequence[int] = ()


@dataclass(frozen=True)
class Shortfall:
    """A cell whose interval is still too wide."""

    cell: int
    name: str
    reach: Optional[float]
    """How far the interval reaches from the estimate, as a share of the estimate. None means no interval yet."""
    rounds: int
    """The rounds that the cell has had."""
    more_rounds: int
    """The further rounds that the cell is likely to need."""


@dataclass(frozen=True)
class RunProgress:
    shortfalls: Sequence[Shortfall]
    trial_s: Sequence[float]
    """The seconds that a trial of each cell has taken."""


@dataclass(frozen=True)
class Progress:
    spent_s: float
    runs: Mapping[str, RunProgress]
    """The progress of each run, by its directory."""


@dataclass(frozen=True)
class CellRounds:
    """The further rounds of one build of a night's cell."""

    cell: int
    rounds: int
    trial_s: float
    """How long one of its trials has taken."""
    counted: bool
    """Whether its instructions are counted again."""


@dataclass(frozen=True)
class FurtherRounds:
    by_measure: Mapping[str, Sequence[CellRounds]]
    """The cells are numbered as in the measure's run of further rounds, or as in its first run until that exists."""
    announcement: str
