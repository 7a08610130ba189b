"""Finds out, once in a slice, where a service really listens and whether it has other clients.

The client sends `find` with a trial's index. If the server's host can translate addresses, the client knocks on the
port and says from where, and the server's runner looks up where the kernel has sent that.
"""

from __future__ import annotations

import contextlib
import ipaddress
import select
import socket
import time
from collections.abc import Iterator
from typing import NamedTuple

from ..host import HostError
from . import conntrack, sockets
from .channel import Channel
from .order import Launch, Order

_PATIENCE_SECONDS = 30
_KNOCKERS = 4
# Both are enough on a link that loses half of its packets.
_DATAGRAMS, _CONNECT_SECONDS = 4, 20
LONGEST_SECONDS = _CONNECT_SECONDS + _PATIENCE_SECONDS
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


def introduce(job: Order, index: int, server: Channel) -> None:
    """This is the client's part."""
    launch = job.launches[str(job.trials[index])]
    service = (job.server_address, _port(launch))
    if launch.is_load and any((own.peer, own.peer_port) == service for own in sockets.connected()):
        raise _in_use(launch, job.address)
    server.send(find=index, address=job.address)
    if server.receive(_PATIENCE_SECONDS)["translates"]:
        with _knocking(job, launch) as ports:
            server.send(knocked=ports)
            server.receive(_PATIENCE_SECONDS)
    server.send()
    server.receive(_PATIENCE_SECONDS)


def find(job: Order, launch: Launch, client: Channel, client_address: str) -> list[Listener]:
    """This is the server's part. It finds several where the host spreads the port's connections."""
    public, translates = (job.server_address, _port(launch)), conntrack.is_loaded()
    places = set()
    client.send(translates=translates)
    if translates:
        for port in client.receive(LONGEST_SECONDS)["knocked"]:
            if place := conntrack.destination(launch.transport, (client_address, port), public):
                places.add(place)
        client.send()
    client.receive(_PATIENCE_SECONDS)
    found = [Listener(launch.transport, *place) for place in sorted(places) or [public]]
    seconds = _FIRST_WATCH_SECONDS if job.slice == 0 else _WATCH_SECONDS
    if launch.is_load and (
        other := _connected_client(found, public[1], client_address) or _next_caller(public[1], seconds)
    ):
        raise _in_use(launch, other)
    client.send()
    return found


def _port(launch: Launch) -> int:
    assert launch.service_port
    return launch.service_port


def _in_use(launch: Launch, other: str) -> HostError:
    return HostError(
        f"service: port {launch.service_port} has another client, at {other}. A load would take the service away from "
        "it, and its requests would count as the load's cost. Take the server out of use, or load a copy of it."
    )


@contextlib.contextmanager
def _knocking(job: Order, launch: Launch) -> Iterator[list[int]]:
    """Yield the ports from which packets without any content have gone to the service."""
    family = socket.AF_INET6 if ":" in job.server_address else socket.AF_INET
    kind = socket.SOCK_STREAM if launch.transport == "tcp" else socket.SOCK_DGRAM
    service = (job.server_address, _port(launch))
    with contextlib.ExitStack() as stack:
        knockers = [stack.enter_context(socket.socket(family, kind)) for _ in range(_KNOCKERS)]
        for knocker in knockers:
            knocker.bind((job.address, 0))
            knocker.setblocking(False)
            if launch.transport == "tcp":
                knocker.connect_ex(service)
            else:
                for _ in range(_DATAGRAMS):
                    knocker.sendto(b"\0", service)
        ports = [knocker.getsockname()[1] for knocker in knockers]
        # One that has connected, or has been refused, is writable.
        select.select([], knockers, [], _CONNECT_SECONDS if job.link and job.link.loss else 2)
        time.sleep(0.05 + ((job.link and job.link.rtt_ms) or 0) / 1000)
        yield ports


def _connected_client(listeners: list[Listener], public_port: int, own_client: str) -> str | None:
    """Return the address of one. The client's host checks its own, as only it can tell them from a trial's."""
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
            packet, (_, family, direction, *_) = tap.recvfrom(128)
            call = _call(packet, family, port) if direction == socket.PACKET_HOST else None
            # A router for containers also sees what those send to the same port elsewhere.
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
