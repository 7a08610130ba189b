"""From a capture's file to its handshakes. What tshark misreads as a whole, it reads again in parts."""

import heapq
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

from . import tshark
from .connections import Connection, Connections
from .handshake import Handshake, observe
from .timeline import USUAL, Bursts
from .tshark import Address, Packet

Found = tuple[list[Handshake], tshark.UnreadableError | None]
"""The handshakes, and why the file broke off after them."""


def handshakes(capture: Path, keylog: Path | None, quic_ports: range | None = None, bursts: Bursts = USUAL) -> Found:
    openings: list[Packet] = []
    connections, damage = _read(_noting(tshark.read(capture, keylog, quic_ports), openings))
    if not damage:
        with tempfile.TemporaryDirectory() as scratch:
            if aside := _hindrances(openings, connections if keylog else []):
                capture = tshark.without(capture, [packet.frame for packet in aside], Path(scratch, "rest"))
                connections, damage = _read(tshark.read(capture, keylog, quic_ports), aside)
            for group in _crowded(connections) if keylog else ():
                alone = tshark.only(capture, quic_ports, [each.stream for each in group], Path(scratch, "alone"))
                aside = sorted((p for each in group for p in each.packets if p.set_aside), key=lambda p: p.time_ns)
                again = {each.ends: each for each in _read(tshark.read(alone, keylog, quic_ports), aside)[0]}
                for connection in (each for each in group if each.ends in again):
                    connection.packets = again[connection.ends].packets
    return [observe(connection, bursts) for connection in connections], damage


def _noting(packets: Iterable[Packet], openings: list[Packet]) -> Iterator[Packet]:
    for packet in packets:
        if packet.version is not None and not packet.proves_address:
            openings.append(packet)
        yield packet


def _hindrances(openings: list[Packet], connections: list[Connection]) -> list[Packet]:
    """What a client sent before it had to begin again, and the server's answers to that.

    tshark keeps to the keys of the first version and to the first ClientHello, which some clients replace. It also
    heeds every Retry, where a client heeds the first. Without these packets, it reads such a connection as any other.
    """
    retried = {each.ends for each in connections if not each.finished and any(p.retry for p in each.packets)}
    offered: dict[tuple[Address, Address], int | None] = {}
    refused = set()
    for packet in openings:
        if packet.other_version:
            refused.add((packet.destination, packet.source, offered.get((packet.destination, packet.source))))
        else:
            offered.setdefault((packet.source, packet.destination), packet.version)
    # A client ignores a Version Negotiation that comes too late, or lists its own version.
    refused -= {(p.destination, p.source, p.version) for p in openings}
    clients, refusing = {each.client for each in connections}, {(server, client) for client, server, _ in refused}
    return [
        replace(packet, set_aside=True)
        for packet in openings
        if (packet.other_version and (packet.source, packet.destination) in refusing)
        or (packet.source, packet.destination, packet.version) in refused
        or (
            frozenset((packet.source, packet.destination)) in retried
            and (packet.retry or (packet.tokenless and packet.source in clients))
        )
    ]


def _crowded(connections: list[Connection]) -> Iterator[list[Connection]]:
    """tshark keeps one TLS session for each pair of addresses. Yields unread connections, in groups that share none."""
    sharing: dict[frozenset[Address], list[Connection]] = defaultdict(list)
    for connection in connections:
        if connection.packets[0].is_udp:
            sharing[connection.ends].append(connection)
    unread = ([each for each in some if not each.finished] for some in sharing.values() if len(some) > 1)
    return (list(filter(None, group)) for group in zip_longest(*unread))


def _read(
    packets: Iterable[Packet], aside: Iterable[Packet] = ()
) -> tuple[list[Connection], tshark.UnreadableError | None]:
    connections, damage = Connections(), None
    try:
        connections.take(heapq.merge(aside, packets, key=lambda packet: packet.time_ns))
    except tshark.UnreadableError as error:
        damage = error
    return list(connections), damage
