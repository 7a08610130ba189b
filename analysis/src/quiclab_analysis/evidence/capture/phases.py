"""Divides a handshake's time into four parts that add up to it, for a capture that was taken at the client."""

from itertools import pairwise
from typing import Any

from .timeline import PAUSE_NS, LinkTiming, Timeline

PHASES = SERVER, CLIENT, SENDING, WAITING = ("server_compute_ms", "client_compute_ms", "sending_ms", "waiting_ms")
# These sizes cover Ethernet, IPv4, and UDP or TCP with timestamps.
_UDP_HEADERS, _TCP_HEADERS = 42, 66


def phases(timeline: Timeline, waits: set[int], link: LinkTiming) -> dict[str, float]:
    """Return each phase in nanoseconds. `waits` has the packets for which the server had to wait for the client."""
    if link.rtt_ms is not None:
        return _emulated(timeline, waits, link.rtt_ms * 1e6, link)
    spent = dict.fromkeys(PHASES, 0.0)
    for position in range(1, len(timeline.packets)):
        spent[_activity(timeline, waits, position)] += timeline.span_ns(position - 1, position)
    return spent


def _activity(timeline: Timeline, waits: set[int], position: int) -> str:
    """Return the phase that the time before a packet belongs to on a direct link."""
    paused = timeline.span_ns(position - 1, position) >= timeline.pause_ns
    if position in waits or (timeline.restarts and position <= timeline.restarts[-1]):
        return WAITING
    if not timeline.by_client[position]:
        return SERVER if paused or position <= timeline.flight[0] else SENDING
    if position < timeline.flight[0]:
        # This is the rest of a ClientHello, or a ClientHello that is sent again while the server is computing.
        if timeline.restarts and position <= timeline.new_hello(timeline.restarts[-1]):
            return WAITING
        return SERVER if paused else SENDING
    return CLIENT if follows_work(timeline, position) or paused else SENDING


def follows_work(timeline: Timeline, position: int) -> bool:
    """Return whether a packet is the client's first after it has decapsulated the key or verified the server."""
    decapsulated = position > timeline.hello and not any(timeline.by_client[timeline.hello : position])
    return timeline.by_client[position] and (decapsulated or timeline.packets[position].finished)


def _emulated(timeline: Timeline, waits: set[int], rtt_ns: float, link: LinkTiming) -> dict[str, float]:
    """Return the phases on an emulated link. Each gap in the server's flight is first charged to the link."""
    packets, first = timeline.packets, timeline.flight[0]
    start = min(timeline.new_hello(timeline.restarts[-1]), first) if timeline.restarts else 0
    spent = dict.fromkeys(PHASES, 0.0) | {WAITING: float(timeline.span_ns(0, start))}
    headers = _UDP_HEADERS if packets[0].is_udp else _TCP_HEADERS
    for before, after in pairwise([start, *timeline.flight, len(packets) - 1]):
        between = range(before + 1, after + 1)
        client = sum(timeline.span_ns(at - 1, at) for at in between if follows_work(timeline, at))
        downwards = [packets[at] for at in between if not timeline.by_client[at]]
        at_the_rates_ns = sum(packet.size + headers for packet in downwards) * 8e9 / link.rate_bps
        if after == first:
            hello = [packets[at] for at in range(before, after) if timeline.by_client[at] and not packets[at].repeated]
            at_the_rates_ns += sum(packet.size + headers for packet in hello) * 8e9 / link.up_rate_bps
        left: float = timeline.span_ns(before, after) - client
        sending = min(left, at_the_rates_ns)
        left -= sending
        if after == first or after in waits:
            waiting = min(left, rtt_ns)
        elif left < PAUSE_NS:
            sending, waiting, left = sending + left, 0, 0
        else:
            # Once acknowledgements pace the flight, a pause in it is a wait for them.
            driven = after > min(waits, default=after) or timeline.by_client[after] or packets[after].repeated
            waiting = left if driven else 0
        for name, nanoseconds in zip(PHASES, (left - waiting, client, sending, waiting), strict=True):
            spent[name] += nanoseconds
    return spent


def capped(trial: dict[str, Any]) -> dict[str, float]:
    """Return the phases with each side's computing capped at its CPU time. The rest was a wait for a lost packet."""
    if trial.get(WAITING) is None:
        return {}
    spent = {name: trial[name] for name in PHASES}
    for name, side in ((SERVER, "server"), (CLIENT, "client")):
        cpu_ms = trial.get(f"{side}_cpu_ms_per_handshake") or trial.get(f"{side}_cpu_ms")
        if cpu_ms is not None and spent[name] > cpu_ms:
            spent[name], spent[WAITING] = cpu_ms, spent[WAITING] + spent[name] - cpu_ms
    return spent
