"""An emulated link, in numbers."""

from typing import Optional

from .axis import Values
from .impairments import IMPAIRMENTS, LOSS, RATE, RTT, Impairment

LEAST_WINDOW_BYTES = 4 << 20
_LARGEST_WINDOW_BYTES = 256 << 20
USUAL_RATE_BPS = 10**9
"""A link without a rate is taken to carry this much."""


class Link(dict[str, Optional[float]]):
    """The amount of each impairment by its key, with None for an impairment that the link does not have."""

    def amount(self, impairment: Impairment) -> float:
        return self.get(impairment.key) or 0

    @property
    def rtt_ms(self) -> Optional[float]:
        return self.get(RTT.key)

    @property
    def loss(self) -> Optional[float]:
        return self.get(LOSS.key)

    @property
    def rate_bps(self) -> Optional[float]:
        return self.get(RATE.key)

    @property
    def window_bytes(self) -> int:
        """The window that quiclab's endpoints get: twice what the link holds, as a power of two."""
        held = (self.rate_bps or USUAL_RATE_BPS) / 8 * self.amount(RTT) / 1000
        return min(max(1 << int(2 * held).bit_length(), LEAST_WINDOW_BYTES), _LARGEST_WINDOW_BYTES)


def link_of(cell: Values) -> Optional[Link]:
    """Return the link of a cell's axes, or None for a direct link."""
    link = Link({impairment.key: impairment.amount(cell) or None for impairment in IMPAIRMENTS})
    return link if any(link.values()) else None
