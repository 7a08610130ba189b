"""Divides a handshake's time into four parts that add up to it, for a capture that was taken at the client."""

from itertools import pairwise
from typing import Any

from .timeline import PAUSE_NS, Bursts, Timeline

PHASES = SERVER, CLIENT, SENDING, WAITING = ("server_compute_ms", "client_compute_ms", "sending_ms", "waiting_ms")
# Ethernet, IPv4, and UDP or TCP with timestamps.
_UDP_HEADERS, _TCP_HEADERS = 42, 66


def phases(timeline: Timeline, waits: set[int], link: Bursts) -> dict[str, float]:
    """In nanoseconds. `waits` has the packets that the server could send only after it had heard from the client."""
    if link.rtt_ms is not None:
        return _emulated(timeline, waits, link.rtt_ms * 1e6, link.rate_bps)
    spent = dict.fromkeys(PHASES, 0.0)
    for position in range(1, len(timeline.packets)):
        spent[_activity(timeline, waits, position)] += timeline.span_ns(position - 1, position)
    return spent


def _activity(timeline: Timeline, waits: set[int], position: int) -> str:
    """What filled the time before a packet on a direct link."""
    paused = timeline.span_ns(position - 1, position) >= timeline.pause_ns
    if position in waits or (timeline.restarts and position <= timeline.restarts[-1]):
        return WAITING
    if not timeline.by_client[position]:
        return SERVER if paused or position <= timeline.flight[0] else SENDING
    if position < timeline.flight[0]:
        # The rest of a ClientHello, or one that is sent again while the server is at work.
        restarted = bool(timeline.restarts) and position == timeline.restarts[-1] + 1
        return WAITING if restarted else SERVER if paused else SENDING
    return CLIENT if follows_work(timeline, position) or paused else SENDING


def follows_work(timeline: Timeline, position: int) -> bool:
    """Whether a packet is the client's first after it has decapsulated, or after it has verified."""
    decapsulated = position > timeline.hello and not any(timeline.by_client[timeline.hello : position])
    return timeline.by_client[position] and (decapsulated or timeline.packets[position].finished)


def _emulated(timeline: Timeline, waits: set[int], rtt_ns: float, rate_bps: float) -> dict[str, float]:
    """From one packet of the server's flight to the next, the link's share comes off first."""
    packets, first = timeline.packets, timeline.flight[0]
    start = min(timeline.restarts[-1] + 1, first) if timeline.restarts else 0
    spent = dict.fromkeys(PHASES, 0.0) | {WAITING: float(timeline.span_ns(0, start))}
    headers = _UDP_HEADERS if packets[0].is_udp else _TCP_HEADERS
    for before, after in pairwise([start, *timeline.flight, len(packets) - 1]):
        between = range(before + 1, after + 1)
        client = sum(timeline.span_ns(n - 1, n) for n in between if follows_work(timeline, n))
        carried = [n for n in between if not timeline.by_client[n]]
        if after == first:
            carried += [n for n in range(before, after) if timeline.by_client[n] and not packets[n].repeated]
        left: float = timeline.span_ns(before, after) - client
        sending = min(left, sum(packets[n].size + headers for n in carried) * 8e9 / rate_bps)
        left -= sending
        if after == first or after in waits:
            waiting = min(left, rtt_ns)
        elif left < PAUSE_NS:
            sending, waiting, left = sending + left, 0, 0
        else:
            # Once acknowledgements drive the flight, a pause in it is theirs.
            driven = after > min(waits, default=after) or timeline.by_client[after] or packets[after].repeated
            waiting = left if driven else 0
        for name, nanoseconds in zip(PHASES, (left - waiting, client, sending, waiting), strict=True):
            spent[name] += nanoseconds
    return spent


def capped(trial: dict[str, Any]) -> dict[str, float]:
    """A wait for a lost packet can look like computing, but a side cannot compute for longer than its CPU time."""
    if trial.get(WAITING) is None:
        return {}
    spent = {name: trial[name] for name in PHASES}
    for name, side in ((SERVER, "server"), (CLIENT, "client")):
        cpu_ms = trial.get(f"{side}_cpu_ms_per_handshake") or trial.get(f"{side}_cpu_ms")
        if cpu_ms is not None and spent[name] > cpu_ms:
            spent[name], spent[WAITING] = cpu_ms, spent[WAITING] + spent[name] - cpu_ms
    return spent
