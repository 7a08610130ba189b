"""From a capture's file to its handshakes."""

import heapq
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from . import tshark
from .connections import Connections
from .handshake import Handshake, observe
from .tshark import Packet

Found = tuple[list[Handshake], tshark.UnreadableError | None]
"""The handshakes, and why the file broke off after them."""


def handshakes(capture: Path, keylog: Path | None, quic_ports: range | None = None, pause_ms: float = 0) -> Found:
    surplus: list[Packet] = []
    found, damage = _read(_noting_surplus(tshark.read(capture, keylog, quic_ports), surplus), pause_ms)
    if damage or not keylog or not any(each.retry and each.ch_to_finished_ms is None for each in found):
        return found, damage
    with tempfile.TemporaryDirectory() as scratch:
        # A server answers each packet of a ClientHello with a Retry. The client heeds the first, and tshark all.
        if surplus:
            capture = tshark.without(capture, [packet.frame for packet in surplus], Path(scratch, "capture"))
        keylog = _under_every_random(capture, keylog, quic_ports, Path(scratch, "keys"))
        packets = heapq.merge(tshark.read(capture, keylog, quic_ports), surplus, key=lambda packet: packet.time_ns)
        return _read(packets, pause_ms)


def _noting_surplus(packets: Iterable[Packet], surplus: list[Packet]) -> Iterator[Packet]:
    retried = set()
    for packet in packets:
        if packet.retry:
            if (packet.source, packet.destination) in retried:
                surplus.append(packet)
            retried.add((packet.source, packet.destination))
        yield packet


def _under_every_random(capture: Path, keylog: Path, quic_ports: range | None, copy: Path) -> Path:
    """Some clients answer a Retry with a new ClientHello. tshark looks for the secrets under the first one's random."""
    others = {random: each - {random} for each in tshark.hello_randoms(capture, quic_ports) for random in each}
    lines = [words for line in keylog.read_text(errors="replace").splitlines() if len(words := line.split()) == 3]
    with copy.open("w") as both:
        for label, random, secret in lines:
            both.writelines(f"{label} {each} {secret}\n" for each in (random, *others.get(random.lower(), ())))
    return copy


def _read(packets: Iterable[Packet], pause_ms: float) -> Found:
    connections, damage = Connections(), None
    try:
        connections.take(packets)
    except tshark.UnreadableError as error:
        damage = error
    return [observe(connection, pause_ms) for connection in connections], damage
