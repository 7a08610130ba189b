"""Finds where the server of a finished handshake had to wait for the client."""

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
class LinkTiming:
    """These properties of the link and the server decide how packets group into bursts."""

    pause_ms: float = 0
    """The packets of one burst may be this far apart on a slow link."""
    window: int = _USUAL_WINDOW
    """The initial congestion window in packets."""
    rtt_ms: float | None = None
    """The round-trip time that the probe measured, or None if the link is not emulated."""
    rate_bps: float = math.inf
    """The rate towards the client."""
    up_rate_bps: float = math.inf


DIRECT_LINK = LinkTiming()


class Timeline:
    """A timeline holds the packets of one handshake, and refers to them by their positions."""

    def __init__(self, packets: list[Packet], link_timing: LinkTiming) -> None:
        self.packets, self.pause_ns = packets, max(PAUSE_NS, link_timing.pause_ms * 1e6)
        # With a larger window, the peer's flow control may still hold a flight back.
        self.window = min(link_timing.window, _USUAL_WINDOW)
        self.by_client = [packet.source == packets[0].source for packet in packets]
        answers = [at for at, by_client in enumerate(self.by_client) if not by_client]
        self.hello = next(at for at in answers if packets[at].server_hello)
        self.restarts = [at for at in answers if at < self.hello and packets[at].restarts_handshake]
        """With these packets, the server made the client send its ClientHello again."""
        since = self.restarts[-1] if self.restarts else 0
        self.flight = [at for at in answers if at > since and (packets[at].handshake_data or at == self.hello)]
        """These packets carry the server's ServerHello, its certificate and the rest of its flight."""

    def size(self, by_client: bool, end: int) -> int:
        """Return how many bytes one side sent before a position."""
        return sum(packet.size for at, packet in enumerate(self.packets[:end]) if self.by_client[at] == by_client)

    def span_ns(self, start: int, end: int) -> int:
        return self.packets[end].time_ns - self.packets[start].time_ns

    def new_hello(self, restart: int) -> int:
        """Return where the ClientHello that answers a restart begins. An acknowledgement may come before it."""
        later = range(restart + 1, self.hello)
        return next((at for at in later if self.by_client[at] and self.packets[at].handshake_data), restart + 1)

    def stall(self) -> tuple[int, int] | None:
        """Return the two packets of the flight between which the amplification limit made the server wait, if any."""
        # A server may acknowledge the first part of a ClientHello, and quiche does not count that datagram's padding.
        before_flight = (at for at in range(self.flight[0]) if not self.by_client[at])
        padding = sum(self.packets[at].beyond_long_headers for at in before_flight)
        return self._stall(0) or self._stall(padding)

    def _stall(self, uncounted: int) -> tuple[int, int] | None:
        """Return the stall of a server that leaves this many of its bytes out of its count."""

        def sent_through(position: int) -> int:
            return self.size(False, position + 1) - uncounted

        heard = self.flight[0]
        pauses: list[tuple[int, int]] = []
        for before, after in pairwise(self.flight):
            if sent_through(after) > self._budget(heard):
                # If the server paused earlier while it could still send, the client's packets had arrived by then.
                longer = [end for end, length in pauses if length >= 4 * self.span_ns(before, after)]
                heard = max([heard, *longer])
                if any(self.by_client[at] and self.packets[at].proves_address for at in range(heard)):
                    return None
            if sent_through(after) > self._budget(heard):
                # A server that went on unprompted had validated the address by other means.
                return (before, after) if any(self.by_client[heard:after]) else None
            has_room = sent_through(before) + _SMALLEST_DATAGRAM <= self._budget(heard)
            if has_room and self.span_ns(before, after) >= self.pause_ns:
                pauses.append((after, self.span_ns(before, after)))
        return None

    def amplification_limit(self) -> int:
        """Return how many bytes of its flight the server may send without hearing from the client again."""
        return self._budget(self.flight[0]) - self.size(False, self.flight[0])

    def _budget(self, heard: int) -> int:
        return AMPLIFICATION_FACTOR * self.size(True, heard)

    def window_pauses(self) -> set[int]:
        """Return the packets with which a flight that had filled a congestion window went on after an answer."""
        resumed, burst = set(), self.flight[0]
        # A probe that repeats old data may come in the middle of the wait.
        fresh = [at for at in self.flight if not self.packets[at].repeated]
        for sent, (before, after) in enumerate(pairwise(fresh), 1):
            if self.span_ns(before, after) >= self.pause_ns:
                prompted = any(self.by_client[burst:after])
                if prompted and (sent >= self.window or self.size(False, after) >= self.window * _SMALLEST_DATAGRAM):
                    resumed.add(after)
                burst = after
        return resumed

    def retransmissions(self) -> int:
        # tshark takes the ClientHello that answers a Retry for a retransmission of the first.
        retries = [at for at in self.restarts if not self.packets[at].hello_retry]
        repeats = [at for at, packet in enumerate(self.packets) if packet.repeated]
        if not retries:
            return len(repeats)
        before_retry = [packet for packet in self.packets[: retries[0]] if packet.handshake_data]
        first_hello = [packet for packet in before_retry if not (packet.repeated or packet.set_aside)]
        second_hello = [at for at in repeats if at > retries[0] and self.by_client[at]]
        return len(repeats) - min(len(first_hello), len(second_hello))
