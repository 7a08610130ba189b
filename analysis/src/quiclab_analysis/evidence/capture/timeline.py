"""The packets of a finished handshake, and where its server had to wait for the client."""

import math
from dataclasses import dataclass
from itertools import pairwise

from .tshark import Packet

AMPLIFICATION_FACTOR = 3
_USUAL_WINDOW = 10
# TCP's window counts segments, however short. QUIC's counts bytes, and at least this many for each packet.
_SMALLEST_DATAGRAM = 1200
# Packets that are closer than this belong to one burst.
PAUSE_NS = 1_000_000


@dataclass(frozen=True)
class Bursts:
    """What is known of the link and the server."""

    pause_ms: float = 0
    """How far apart the packets of a burst may be on a slow link."""
    window: int = _USUAL_WINDOW
    """The initial congestion window in packets."""
    rtt_ms: float | None = None
    """As probed. None for a link that is not emulated."""
    rate_bps: float = math.inf


USUAL = Bursts()


class Timeline:
    """Packets are named by their position."""

    def __init__(self, packets: list[Packet], bursts: Bursts) -> None:
        self.packets, self.pause_ns = packets, max(PAUSE_NS, bursts.pause_ms * 1e6)
        # With a larger window, the peer's flow control may still hold a flight back.
        self.window = min(bursts.window, _USUAL_WINDOW)
        self.by_client = [packet.source == packets[0].source for packet in packets]
        answers = [n for n, own in enumerate(self.by_client) if not own]
        self.hello = next(n for n in answers if packets[n].server_hello)
        self.restarts = [n for n in answers if n < self.hello and packets[n].sends_back]
        """Where the server sent the client back to its ClientHello."""
        since = self.restarts[-1] if self.restarts else 0
        self.flight = [n for n in answers if n > since and (packets[n].handshake_data or n == self.hello)]
        """The server's packets with its ServerHello, its certificate and the rest."""

    def size(self, by_client: bool, end: int) -> int:
        """What one side sent before a position."""
        return sum(p.size for p, own in zip(self.packets[:end], self.by_client, strict=False) if own == by_client)

    def span_ns(self, start: int, end: int) -> int:
        return self.packets[end].time_ns - self.packets[start].time_ns

    def stall(self) -> tuple[int, int] | None:
        """The two packets of the flight between which the server needed to hear from the client again."""
        heard = self.flight[0]
        pauses: list[tuple[int, int]] = []
        for before, after in pairwise(self.flight):
            if self.size(False, after + 1) > self._budget(heard):
                # What the client sent while the server paused with room to spare had arrived by the end of that.
                longer = [end for end, length in pauses if length >= 4 * self.span_ns(before, after)]
                heard = max([heard, *longer])
                if any(self.by_client[n] and self.packets[n].proves_address for n in range(heard)):
                    return None
            if self.size(False, after + 1) > self._budget(heard):
                # A server that went on unprompted had validated the address by other means.
                return (before, after) if any(self.by_client[heard:after]) else None
            has_room = self.size(False, before + 1) + _SMALLEST_DATAGRAM <= self._budget(heard)
            if has_room and self.span_ns(before, after) >= self.pause_ns:
                pauses.append((after, self.span_ns(before, after)))
        return None

    def amplification_limit(self) -> int:
        """What the server may send of its flight without hearing from the client again."""
        return self._budget(self.flight[0]) - self.size(False, self.flight[0])

    def _budget(self, heard: int) -> int:
        return AMPLIFICATION_FACTOR * self.size(True, heard)

    def window_pauses(self) -> set[int]:
        """Where a flight that was long enough to fill a congestion window went on after the client had answered."""
        resumed, burst = set(), self.flight[0]
        # A probe that repeats old data may come in the middle of the wait.
        fresh = [n for n in self.flight if not self.packets[n].repeated]
        for sent, (before, after) in enumerate(pairwise(fresh), 1):
            if self.span_ns(before, after) >= self.pause_ns:
                prompted = any(self.by_client[burst:after])
                if prompted and (sent >= self.window or self.size(False, after) >= self.window * _SMALLEST_DATAGRAM):
                    resumed.add(after)
                burst = after
        return resumed

    def retransmissions(self) -> int:
        # tshark takes the ClientHello that answers a Retry for a retransmission of the first.
        retries = [n for n in self.restarts if not self.packets[n].hello_retry]
        repeats = [n for n, packet in enumerate(self.packets) if packet.repeated]
        if not retries:
            return len(repeats)
        fresh = sum(p.handshake_data and not (p.repeated or p.set_aside) for p in self.packets[: retries[0]])
        return len(repeats) - min(fresh, sum(n > retries[0] and self.by_client[n] for n in repeats))
