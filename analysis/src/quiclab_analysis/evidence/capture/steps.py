"""A handshake packet by packet, with what the time before each was spent on."""

from typing import NamedTuple

from .phases import follows_work
from .timeline import Bursts, Timeline
from .tshark import Packet

_CONTENTS = {
    "other_version": "Version Negotiation",
    "retry": "Retry",
    "hello_retry": "HelloRetryRequest",
    "client_hello": "ClientHello",
    "server_hello": "ServerHello",
    "certificates": "Certificate",
    "finished": "Finished",
}
_LOSS = "a timeout or an acknowledgement after a loss"


class Step(NamedTuple):
    time_ms: float
    """Since the first."""
    by_client: bool
    size: int
    content: str
    cause: str
    """Of the gap before it. Empty if that is not known."""


def _content(packet: Packet) -> str:
    named = [name for field, name in _CONTENTS.items() if getattr(packet, field)]
    plain = "part of a message" if packet.handshake_data else "data" if packet.protected_data else "acknowledgement"
    return (", ".join(named) or plain) + ", sent again" * packet.repeated


def of_unfinished(packets: list[Packet]) -> list[Step]:
    return _steps(packets, [_LOSS * packet.repeated for packet in packets])


def of_finished(timeline: Timeline, waits: set[int], stall: int | None, link: Bursts) -> list[Step]:
    """`waits` has the packets that the server could send only after it had heard from the client."""
    causes = [
        _cause(timeline, position, waits, stall, bool(link.rtt_ms)) for position in range(1, len(timeline.packets))
    ]
    return _steps(timeline.packets, ["", *causes])


def _steps(packets: list[Packet], causes: list[str]) -> list[Step]:
    first = packets[0]
    return [
        Step(
            (packet.time_ns - first.time_ns) / 1e6, packet.source == first.source, packet.size, _content(packet), cause
        )
        for packet, cause in zip(packets, causes, strict=True)
    ]


def _cause(timeline: Timeline, position: int, waits: set[int], stall: int | None, has_delay: bool) -> str:
    packet, by_client = timeline.packets[position], timeline.by_client[position]
    # The wait for a later part of the flight ends with whatever the server sends first.
    upcoming = next((n for n in timeline.flight if n >= position), None) if not by_client else None
    paused = timeline.span_ns(position - 1, position) >= timeline.pause_ns
    if upcoming in waits and (paused or position == upcoming):
        limit = "the amplification limit" if upcoming == stall else "the congestion window"
        return f"a round trip, which {limit} forced" if paused or not has_delay else "sending"
    if packet.repeated:
        return _LOSS
    if position in timeline.restarts:
        return "a round trip, after which the client begins again"
    if by_client:
        if position - 1 in timeline.restarts or follows_work(timeline, position):
            return "the client's computing"
        return "one of the client's timers" if paused else "sending"
    since = max((n for n in timeline.restarts if n < position), default=0)
    if all(timeline.by_client[since + 1 : position]):
        return "the first round trip, with the server's computing" if has_delay else "the server's computing"
    if position <= timeline.flight[0] or (paused and not any(wait < position for wait in waits)):
        return "the server's computing"
    return "the client's acknowledgements" if paused else "sending"
