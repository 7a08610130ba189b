"""What runs still lack: the analysis's answers to a resumed run, and to a campaign with a `precision`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Optional


@dataclass(frozen=True)
class Pending:
    trials: Sequence[int]
    profiles: Sequence[int]
    """Cells, like `counted`."""
    counted: Sequence[int] = ()


@dataclass(frozen=True)
class Shortfall:
    """A cell whose interval is still too wide."""

    cell: int
    name: str
    reach: Optional[float]
    """How far its interval reaches from the estimate, as a share of that. None if it has no interval yet."""
    rounds: int
    """Those that it has had."""
    more_rounds: int
    """Those that it is likely to need beyond them."""


@dataclass(frozen=True)
class RunProgress:
    shortfalls: Sequence[Shortfall]
    trial_s: Sequence[float]
    """By cell, how long a trial has taken."""


@dataclass(frozen=True)
class Progress:
    spent_s: float
    runs: Mapping[str, RunProgress]
    """By directory."""
