"""From a capture's file to its handshakes."""

import heapq
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from . import tshark
from .connections import Connections
from .handshake import USUAL, Bursts, Handshake, observe
from .tshark import Packet

Found = tuple[list[Handshake], tshark.UnreadableError | None]
"""The handshakes, and why the file broke off after them."""


def handshakes(capture: Path, keylog: Path | None, quic_ports: range | None = None, bursts: Bursts = USUAL) -> Found:
    openings: list[Packet] = []
    found, damage = _read(_noting(tshark.read(capture, keylog, quic_ports), openings), bursts)
    unread = {
        ((each.client_address, each.client_port), (each.server_address, each.server_port))
        for each in found
        if each.retry and each.finished_at is None
    }
    if damage or not keylog or not unread:
        return found, damage
    # tshark heeds every Retry, where a client heeds the first. It also keeps to the first ClientHello, which some
    # clients replace. Without what came before, it reads such a connection as any other.
    aside = [
        replace(packet, set_aside=True)
        for packet in openings
        if ((packet.destination, packet.source) if packet.retry else (packet.source, packet.destination)) in unread
    ]
    with tempfile.TemporaryDirectory() as scratch:
        rest = tshark.without(capture, [packet.frame for packet in aside], Path(scratch, "capture"))
        packets = heapq.merge(aside, tshark.read(rest, keylog, quic_ports), key=lambda packet: packet.time_ns)
        return _read(packets, bursts)


def _noting(packets: Iterable[Packet], openings: list[Packet]) -> Iterator[Packet]:
    for packet in packets:
        if packet.retry or packet.tokenless:
            openings.append(packet)
        yield packet


def _read(packets: Iterable[Packet], bursts: Bursts) -> Found:
    connections, damage = Connections(), None
    try:
        connections.take(packets)
    except tshark.UnreadableError as error:
        damage = error
    return [observe(connection, bursts) for connection in connections], damage
