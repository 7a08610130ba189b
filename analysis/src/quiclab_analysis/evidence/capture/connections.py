"""Sorts a capture's packets into connections."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from .tshark import Address, Packet

# A peer that never gets to its ClientHello, or is not speaking TLS at all, must not fill the memory.
_MOST_BEFORE_HELLO = 128
MOST_IN_HANDSHAKE = 4096


@dataclass(slots=True)
class Connection:
    stream: str
    client: Address | None = None
    packets: list[Packet] = field(default_factory=list)
    """From the start of the ClientHello to the client's Finished or, if that is not seen, its first protected data."""
    sent: dict[Address, int] = field(default_factory=dict)
    """Each end's packets, over the whole connection."""
    syn_ns: dict[Address, int] = field(default_factory=dict)
    """When each end first sent a SYN."""
    settled: bool = False

    @property
    def ends(self) -> frozenset[Address]:
        return frozenset((self.packets[0].source, self.packets[0].destination))

    @property
    def finished(self) -> bool:
        return self.packets[-1].finished and self.packets[-1].source == self.client

    def add(self, packet: Packet) -> None:
        self.sent[packet.source] = self.sent.get(packet.source, 0) + 1
        if packet.syn:
            self.syn_ns.setdefault(packet.source, packet.time_ns)
        if self.settled or not (self.packets or packet.handshake_data):
            return
        self.packets.append(packet)
        if packet.client_hello and self.client is None:
            self.client = packet.source
            self._forget_preamble()
        ends = packet.source == self.client and (packet.finished or self._is_past_handshake(packet))
        if ends or len(self.packets) >= (MOST_IN_HANDSHAKE if self.client else _MOST_BEFORE_HELLO):
            self.settled = True

    def _forget_preamble(self) -> None:
        """Over TCP, a dialogue such as a proxy's CONNECT may come before the ClientHello."""
        answers = [n for n, p in enumerate(self.packets) if not p.is_udp and p.size and p.source != self.client]
        first = answers[-1] + 1 if answers else 0
        while self.packets[first].source != self.client or not self.packets[first].handshake_data:
            first += 1
        del self.packets[:first]

    def _is_past_handshake(self, packet: Packet) -> bool:
        # Early data is protected too, but comes before the ServerHello. A readable message may still be followed by
        # the Finished, as when a client sends a certificate.
        return packet.protected_data and not packet.opens and any(p.server_hello for p in self.packets)


class Connections:
    """Takes packets in order. What it has taken stays usable when the capture breaks off."""

    def __init__(self) -> None:
        self._all: list[Connection] = []
        self._latest: dict[tuple[bool, frozenset[Address]], Connection] = {}
        self._by_stream: dict[tuple[object, str], Connection] = {}

    def take(self, packets: Iterable[Packet]) -> None:
        for packet in packets:
            self._connection(packet).add(packet)

    def _connection(self, packet: Packet) -> Connection:
        """A stream that is new goes by its addresses, since tshark loses track of QUIC IDs that change unreadably."""
        key = (packet.is_udp, frozenset((packet.source, packet.destination)))
        if not packet.set_aside and (key, packet.stream) in self._by_stream:
            return self._by_stream[key, packet.stream]
        known = self._latest.get(key)
        if known and packet.is_udp and (not known.packets or known.packets[-1].set_aside):
            known.stream = packet.stream
        if known is None or (packet.stream != known.stream and _begins(packet, known)):
            known = self._latest[key] = Connection(packet.stream)
            self._all.append(known)
        if packet.stream and not packet.set_aside:
            self._by_stream[key, packet.stream] = known
        return known

    def __iter__(self) -> Iterator[Connection]:
        """Those with a ClientHello."""
        return (connection for connection in self._all if connection.client)


def _begins(packet: Packet, known: Connection) -> bool:
    """Whether a packet that tshark files elsewhere starts a new connection between the same addresses."""
    if not packet.is_udp:
        return True
    awaits_hello = known.packets[-1].retry or known.packets[-1].other_version
    return packet.opens and packet.source == known.packets[0].source and not packet.acknowledges and not awaits_hello
