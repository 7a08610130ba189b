"""Finds out, once in a slice, where a service really listens and whether it has other clients.

If the server's host can translate addresses, the client contacts the service's port, and the server's agent looks up
where the kernel has sent those packets.
"""

from __future__ import annotations

import contextlib
import ipaddress
import select
import socket
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..host import HostError
from ..model.axis import CLIENT, SERVER
from . import conntrack, sockets
from .channel import family_of
from .order import Order
from .team import Team

_PATIENCE_SECONDS = 30
_CONTACTS = 4
# Both numbers are enough on a link that loses half of its packets.
_DATAGRAMS, _CONNECT_SECONDS = 4, 20
_LONGEST_SECONDS = _CONNECT_SECONDS + _PATIENCE_SECONDS
_FIRST_WATCH_SECONDS, _WATCH_SECONDS = 3, 1
_ETH_P_ALL, _IPV4, _IPV6 = 3, 0x0800, 0x86DD
_SYN, _ACK = 0x02, 0x10


class Listener(NamedTuple):
    """The address and port that a service has bound, which may lie in a container."""

    transport: str
    address: str
    port: int

    def owners(self) -> list[int]:
        network = sockets.network_with(self.address)
        return sockets.owners(sockets.listening(*self, network)) if network else []


def public(order: Order, index: int) -> Listener:
    """Return where the client finds a trial's service."""
    launch = order.launch(index)
    if not launch.service_port:
        raise AssertionError("launch.service_port is missing")
    return Listener(launch.transport, order.server_address, launch.service_port)


def locate(order: Order, team: Team, index: int) -> None:
    """This is the coordinator's part. It runs on the client's host, so the order has the client's address."""
    takes_whole_server, address = order.launch(index).takes_whole_server, order.address
    team.allow(_LONGEST_SECONDS)
    if takes_whole_server:
        team.ask([CLIENT], "refuse_own_clients", _PATIENCE_SECONDS, index=index)
    with contextlib.ExitStack() as stack:
        ports = []
        if team.ask([SERVER], "may_translate", _PATIENCE_SECONDS)[SERVER]:
            ports = stack.enter_context(team.during([CLIENT], "contact_service", _LONGEST_SECONDS, index=index))[CLIENT]
        team.ask([SERVER], "find_service", _PATIENCE_SECONDS, index=index, client_address=address, client_ports=ports)
    if takes_whole_server:
        team.ask([SERVER], "refuse_other_clients", _PATIENCE_SECONDS, index=index, client_address=address)


@contextlib.contextmanager
def contacting(order: Order, index: int) -> Iterator[list[int]]:
    """Yield the client's ports from which packets without any content have gone to the service."""
    transport, address, port = public(order, index)
    kind = socket.SOCK_STREAM if transport == "tcp" else socket.SOCK_DGRAM
    with contextlib.ExitStack() as stack:
        contacts = [stack.enter_context(socket.socket(family_of(address), kind)) for __ in range(_CONTACTS)]
        for contact in contacts:
            contact.bind((order.address, 0))
            contact.setblocking(False)
            if transport == "tcp":
                contact.connect_ex((address, port))
            else:
                for __ in range(_DATAGRAMS):
                    contact.sendto(b"\0", (address, port))
        ports = [contact.getsockname()[1] for contact in contacts]
        # A socket becomes writable when it has connected or has been refused.
        select.select([], contacts, [], _CONNECT_SECONDS if order.is_lossy else 2)
        time.sleep(0.05 + 2 * order.one_way_s)
        yield ports


def find(service: Listener, client_address: str, client_ports: Sequence[int]) -> list[Listener]:
    """Return where the service's port leads, which is several places if the host spreads its connections."""
    places = set()
    for port in client_ports:
        if place := conntrack.destination(service.transport, (client_address, port), (service.address, service.port)):
            places.add(Listener(service.transport, *place))
    return sorted(places) or [service]


def refuse_own_clients(order: Order, index: int) -> None:
    """The client's host checks its own connections, because the server cannot tell them from a trial's."""
    service = public(order, index)
    if any((own.peer, own.peer_port) == (service.address, service.port) for own in sockets.connected()):
        raise _in_use(service.port, order.address)


def refuse_other_clients(order: Order, index: int, listeners: list[Listener], client_address: str) -> None:
    port = public(order, index).port
    seconds = _FIRST_WATCH_SECONDS if order.slice == 0 else _WATCH_SECONDS
    if other := _connected_client(listeners, port, client_address) or _next_caller(port, seconds):
        raise _in_use(port, other)


def _in_use(port: int, other: str) -> HostError:
    return HostError(
        f"service: port {port} has another client, at {other}. A load would take the service away from it, and its "
        "requests would count as the load's cost. Take the server out of use, or load a copy of it."
    )


def _connected_client(listeners: list[Listener], public_port: int, own_client: str) -> str | None:
    """Return the address of another host that has a connection to the service."""
    places = [(sockets.OWN_NETWORK, public_port), *((sockets.network_with(to.address), to.port) for to in listeners)]
    for network, port in places:
        for connection in sockets.connected(network) if network else ():
            if connection.port == port and connection.peer != own_client:
                return connection.peer
    return None


def _next_caller(port: int, seconds: float) -> str | None:
    """A QUIC client has no socket on the server, and a short connection is soon gone, so this watches the packets."""
    until, foreign = time.monotonic() + seconds, set()
    with socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM, socket.htons(_ETH_P_ALL)) as tap:
        while (left := until - time.monotonic()) > 0 and select.select([tap], [], [], left)[0]:
            packet, (__, family, direction, *__) = tap.recvfrom(128)
            call = _call(packet, family, port) if direction == socket.PACKET_HOST else None
            # A router for containers also sees what the containers send to the same port elsewhere.
            if call and call[1] not in foreign:
                if sockets.has_address(call[1]):
                    return call[0]
                foreign.add(call[1])
    return None


def _call(packet: bytes, family: int, port: int) -> tuple[str, str] | None:
    """Return the source and the destination of a datagram or a SYN to the port."""
    if family == _IPV4 and len(packet) >= 20:
        protocol, ends, payload = packet[9], (packet[12:16], packet[16:20]), packet[(packet[0] & 15) * 4 :]
    elif family == _IPV6 and len(packet) >= 40:
        protocol, ends, payload = packet[6], (packet[8:24], packet[24:40]), packet[40:]
    else:
        return None
    opens = protocol == socket.IPPROTO_TCP and len(payload) > 13 and payload[13] & (_SYN | _ACK) == _SYN
    if payload[2:4] != port.to_bytes(2, "big") or not (opens or protocol == socket.IPPROTO_UDP):
        return None
    return str(ipaddress.ip_address(ends[0])), str(ipaddress.ip_address(ends[1]))
