"""An emulated link, in numbers."""

from dataclasses import dataclass
from typing import Optional


@dataclass(frozen=True)
class Link:
    """What is None is left alone."""

    rtt_ms: Optional[float]
    loss: Optional[float]
    """The share of each direction's packets."""
    rate_bps: Optional[int]
