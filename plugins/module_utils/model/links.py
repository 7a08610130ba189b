"""An emulated link, in numbers."""

from dataclasses import dataclass
from typing import Optional

LEAST_WINDOW_BYTES = 4 << 20
USUAL_RATE_BPS = 10**9
"""What a link without a rate is taken to carry."""


@dataclass(frozen=True)
class Link:
    """What is None is left alone."""

    rtt_ms: Optional[float]
    loss: Optional[float]
    """The share of each direction's packets."""
    rate_bps: Optional[int]

    @property
    def window_bytes(self) -> int:
        """The window that quiclab's endpoints get: twice what the link holds, as a power of two, up to 256 MiB."""
        held = (self.rate_bps or USUAL_RATE_BPS) / 8 * (self.rtt_ms or 0) / 1000
        return min(max(1 << int(2 * held).bit_length(), LEAST_WINDOW_BYTES), 256 << 20)
