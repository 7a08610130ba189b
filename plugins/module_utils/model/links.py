"""An emulated link, in numbers."""

from dataclasses import dataclass
from typing import Optional

from . import axes


@dataclass(frozen=True)
class Link:
    """What is None is left alone."""

    rtt_ms: Optional[float]
    loss: Optional[float]
    """The share of each direction's packets."""
    rate_bps: Optional[int]


def link_of(values: axes.Values) -> Optional[Link]:
    """Return the link of a cell's axes, or None for a direct one."""
    rtt = axes.RTT_MS.number(axes.RTT.of(values) or "0ms")
    loss = axes.LOSS_PERCENT.number(axes.LOSS.of(values) or "0%") / 100
    rate = round(axes.RATE_BPS.number(axes.RATE.of(values) or "0kbit"))
    return Link(rtt or None, loss or None, rate or None) if rtt or loss or rate else None
