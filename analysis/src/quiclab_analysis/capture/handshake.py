"""What a capture shows of one handshake. docs/captures.md defines each value; None is `cannot be known`."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from .connections import Connection
from .tshark import Packet

AMPLIFICATION_FACTOR = 3
_USUAL_WINDOW = 10
# TCP's window counts segments, however short. QUIC's counts bytes, and at least this many for each packet.
_SMALLEST_DATAGRAM = 1200
# Packets that are closer than this belong to one burst.
_PAUSE_NS = 1_000_000


@dataclass(frozen=True)
class Bursts:
    """What is known of the link and the server."""

    pause_ms: float = 0
    """How far apart the packets of a burst may be on a slow link."""
    window: int = _USUAL_WINDOW
    """The initial congestion window in packets."""


USUAL = Bursts()


@dataclass(slots=True)
class Handshake:
    protocol: str
    client_address: str
    client_port: int
    server_address: str
    server_port: int
    group_id: int | None = None
    offered_group_id: int | None = None
    cipher_id: int | None = None
    ch_to_sh_ms: float | None = None
    sh_to_finished_ms: float | None = None
    ch_to_finished_ms: float | None = None
    client_packets: int | None = None
    server_packets: int | None = None
    client_bytes: int | None = None
    server_bytes: int | None = None
    round_trips: int | None = None
    retransmissions: int | None = None
    retry: bool | None = None
    hello_retry: bool | None = None
    amplification_stall: bool | None = None
    stall_ms: float | None = None
    client_packets_total: int = 0
    server_packets_total: int = 0
    server_flight_packets: int | None = None
    server_flight_bytes: int | None = None
    server_compute_ms: float | None = None
    client_compute_ms: float | None = None
    sending_ms: float | None = None
    waiting_ms: float | None = None
    tcp_handshake_ms: float | None = None
    signature_id: int | None = None
    alpn: str | None = None
    finished_at: float | None = None


def observe(connection: Connection, bursts: Bursts = USUAL) -> Handshake:
    packets = connection.packets
    first, last = packets[0], packets[-1]
    client, server = first.source, first.destination
    seen = Handshake("quic" if first.is_udp else "tls", *client, *server)
    seen.client_packets_total, seen.server_packets_total = (connection.sent.get(end, 0) for end in (client, server))
    if client in connection.syn_ns and server in connection.syn_ns:
        seen.tcp_handshake_ms = _ms(connection.syn_ns[server] - connection.syn_ns[client])
    asked = [packet for packet in packets if packet.source == client]
    answers = [packet for packet in packets if packet.source == server]

    seen.offered_group_id = _first(packet.group_id for packet in asked)
    seen.group_id = _first(packet.group_id for packet in reversed(answers))
    seen.cipher_id = _first(packet.cipher_id for packet in reversed(answers))
    seen.signature_id = _first(packet.signature_id for packet in answers)
    seen.alpn = next((packet.alpn for packet in answers if packet.alpn), None)
    hello = next((packet for packet in answers if packet.server_hello), None)
    # Until the ServerHello, either may still come.
    seen.hello_retry = any(packet.hello_retry for packet in answers) or (False if hello else None)
    if first.is_udp:
        seen.retry = any(packet.retry for packet in answers) or (False if hello else None)
    flight = [packet for packet in answers if packet.handshake_data and not packet.repeated]
    seen.server_flight_packets, seen.server_flight_bytes = len(flight), sum(packet.size for packet in flight)
    if hello:
        seen.ch_to_sh_ms = _ms(hello.time_ns - first.time_ns)
    if hello and last.source == client and last.finished:
        seen.sh_to_finished_ms = _ms(last.time_ns - hello.time_ns)
        seen.ch_to_finished_ms = _ms(last.time_ns - first.time_ns)
        seen.finished_at = last.time_ns / 1e9
        seen.client_packets, seen.client_bytes = len(asked), sum(packet.size for packet in asked)
        seen.server_packets, seen.server_bytes = len(answers), sum(packet.size for packet in answers)
        _explain(seen, _Timeline(packets, bursts))
    return seen


def _first(values: Iterable[int | None]) -> int | None:
    return next((value for value in values if value is not None), None)


def _ms(nanoseconds: int) -> float:
    return nanoseconds / 1e6


class _Timeline:
    """The packets of a finished handshake, by position."""

    def __init__(self, packets: list[Packet], bursts: Bursts) -> None:
        self.packets, self.pause_ns = packets, max(_PAUSE_NS, bursts.pause_ms * 1e6)
        # With a larger window, the peer's flow control may still hold a flight back.
        self.window = min(bursts.window, _USUAL_WINDOW)
        self.by_client = [packet.source == packets[0].source for packet in packets]
        answers = [n for n, own in enumerate(self.by_client) if not own]
        self.hello = next(n for n in answers if packets[n].server_hello)
        self.restarts = [n for n in answers if n < self.hello and (packets[n].retry or packets[n].hello_retry)]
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
        budget = AMPLIFICATION_FACTOR * self.size(True, self.flight[0])
        for before, after in pairwise(self.flight):
            if self.size(False, after + 1) > budget:
                # A server that went on unprompted had validated the address by other means.
                return (before, after) if any(self.by_client[self.flight[0] : after]) else None
        return None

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
        retries = [n for n in self.restarts if self.packets[n].retry]
        repeats = [n for n, packet in enumerate(self.packets) if packet.repeated]
        if not retries:
            return len(repeats)
        fresh = sum(p.handshake_data and not (p.repeated or p.set_aside) for p in self.packets[: retries[0]])
        return len(repeats) - min(fresh, sum(n > retries[0] and self.by_client[n] for n in repeats))


def _explain(seen: Handshake, timeline: _Timeline) -> None:
    waits = timeline.window_pauses()
    if seen.protocol == "quic":
        stall = None if seen.retry else timeline.stall()
        seen.amplification_stall = stall is not None
        if stall:
            seen.stall_ms = _ms(timeline.span_ns(*stall))
            waits.add(stall[1])
    seen.round_trips = 1 + bool(seen.retry) + bool(seen.hello_retry) + len(waits)
    seen.retransmissions = timeline.retransmissions()
    spent = dict.fromkeys(["server_compute_ms", "client_compute_ms", "sending_ms", "waiting_ms"], 0)
    for position in range(1, len(timeline.packets)):
        spent[_activity(timeline, waits, position)] += timeline.span_ns(position - 1, position)
    for name, nanoseconds in spent.items():
        setattr(seen, name, _ms(nanoseconds))


def _activity(timeline: _Timeline, waits: set[int], position: int) -> str:
    """What filled the time before a packet, for a capture that was taken at the client."""
    packet = timeline.packets[position]
    paused = timeline.span_ns(position - 1, position) >= timeline.pause_ns
    if position in waits or (timeline.restarts and position <= timeline.restarts[-1]):
        return "waiting_ms"
    if not timeline.by_client[position]:
        return "server_compute_ms" if paused or position <= timeline.flight[0] else "sending_ms"
    if position < timeline.flight[0]:
        # The rest of a ClientHello, or one that is sent again while the server is at work.
        restarted = bool(timeline.restarts) and position == timeline.restarts[-1] + 1
        return "waiting_ms" if restarted else "server_compute_ms" if paused else "sending_ms"
    decapsulated = position > timeline.hello and not any(timeline.by_client[timeline.hello : position])
    return "client_compute_ms" if packet.finished or decapsulated or paused else "sending_ms"
