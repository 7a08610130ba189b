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
    """The packets from the ClientHello to the client's Finished or, if that is unreadable, its first protected data."""
    sent: dict[Address, int] = field(default_factory=dict)
    """The number of packets that each end sent over the whole connection."""
    syn_ns: dict[Address, int] = field(default_factory=dict)
    """The time at which each end first sent a SYN."""
    alerts: dict[Address, int] = field(default_factory=dict)
    """The first fatal alert that each end sent."""
    settled: bool = False
    """This is true once the handshake is over, after which packets are only counted."""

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
        if packet.alert is not None:
            self.alerts.setdefault(packet.source, packet.alert)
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
        """Drop what came before the ClientHello, such as a proxy's CONNECT over TCP."""
        first = 0
        for position, packet in enumerate(self.packets):
            if not packet.is_udp and packet.size and packet.source != self.client:
                first = position + 1
        while self.packets[first].source != self.client or not self.packets[first].handshake_data:
            first += 1
        del self.packets[:first]

    def _is_past_handshake(self, packet: Packet) -> bool:
        # Early data is protected too, but comes before the ServerHello. A readable message may still be followed by
        # the Finished, as when a client sends a certificate.
        if not packet.protected_data or packet.opens:
            return False
        # A client may go on with early data that the server has accepted, until it gets round to its Finished.
        if any(earlier.encrypted_extensions and earlier.early_data for earlier in self.packets):
            return False
        return any(earlier.server_hello for earlier in self.packets)


class Connections:
    """Collects packets in order. The connections so far stay usable if the capture breaks off."""

    def __init__(self) -> None:
        self._all: list[Connection] = []
        self._latest: dict[tuple[bool, frozenset[Address]], Connection] = {}
        self._by_stream: dict[tuple[object, str], Connection] = {}

    def take(self, packets: Iterable[Packet]) -> None:
        for packet in packets:
            self._connection(packet).add(packet)

    def _connection(self, packet: Packet) -> Connection:
        """Return the packet's connection. A new stream goes by its addresses, as tshark loses track of QUIC IDs."""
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
        """Iterate over the connections that have a ClientHello."""
        return (connection for connection in self._all if connection.client)


def _begins(packet: Packet, known: Connection) -> bool:
    """Return whether a packet that tshark puts in another stream starts a new connection between the same ends."""
    if not packet.is_udp:
        return True
    awaits_hello = known.packets[-1].retry or known.packets[-1].other_version
    return packet.opens and packet.source == known.packets[0].source and not packet.acknowledges and not awaits_hello
