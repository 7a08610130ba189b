"""Looks up where the host's address translation has sent a connection, as it does for a container's published port."""

from __future__ import annotations

import errno
import ipaddress
import socket
import struct

from .. import host

Address = tuple[str, int]

# The numbers are from linux/netlink.h and linux/netfilter/nfnetlink_conntrack.h.
_NETLINK_NETFILTER, _GET, _REQUEST, _ERROR, _NESTED = 12, 0x101, 1, 2, 0x8000
_ORIGINAL, _REPLY = 1, 2
_ADDRESSES, _PORTS = 1, 2
_SOURCE_AND_DESTINATION = {4: (1, 2), 6: (3, 4)}
_PROTOCOL, _SOURCE_PORT, _DESTINATION_PORT = 1, 2, 3
_HEADER, _ATTRIBUTE = struct.Struct("=IHHIIBxxx"), struct.Struct("=HH")
_PROTOCOLS = {"tcp": socket.IPPROTO_TCP, "udp": socket.IPPROTO_UDP}


def is_loaded() -> bool:
    """A host without connection tracking translates nothing, and a question about it would load its module."""
    return (host.PROC / "sys/net/netfilter/nf_conntrack_count").exists()


def _attribute(kind: int, content: bytes) -> bytes:
    return _ATTRIBUTE.pack(_ATTRIBUTE.size + len(content), kind) + content + bytes(-len(content) % 4)


def _attributes(data: bytes) -> dict[int, bytes]:
    found = {}
    while data:
        length, kind = _ATTRIBUTE.unpack_from(data)
        found[kind & ~_NESTED] = data[_ATTRIBUTE.size : length]
        data = data[length + -length % 4 :]
    return found


def destination(transport: str, client: Address, server: Address) -> Address | None:
    """Return who answers what the client has sent to the server, or None if the kernel does not track that."""
    version = ipaddress.ip_address(server[0]).version
    kinds = _SOURCE_AND_DESTINATION[version]
    addresses = [_attribute(kind, ipaddress.ip_address(end[0]).packed) for kind, end in zip(kinds, (client, server))]
    ports = [
        _attribute(_PROTOCOL, bytes([_PROTOCOLS[transport]])),
        _attribute(_SOURCE_PORT, client[1].to_bytes(2, "big")),
        _attribute(_DESTINATION_PORT, server[1].to_bytes(2, "big")),
    ]
    ends = _attribute(_ADDRESSES | _NESTED, b"".join(addresses)) + _attribute(_PORTS | _NESTED, b"".join(ports))
    question = _attribute(_ORIGINAL | _NESTED, ends)
    family = socket.AF_INET if version == 4 else socket.AF_INET6
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, _NETLINK_NETFILTER) as kernel:
        kernel.send(_HEADER.pack(_HEADER.size + len(question), _GET, _REQUEST, 0, 0, family) + question)
        answer = kernel.recv(65536)
    length, kind, *__ = _HEADER.unpack_from(answer)
    if kind == _ERROR:
        (code,) = struct.unpack_from("=i", answer, 16)
        # EINVAL is the answer of a kernel that has no netlink interface to its connection tracking.
        if -code in (errno.ENOENT, errno.EINVAL):
            return None
        raise host.HostError(f"Cannot ask where the service's port leads: {errno.errorcode[-code]}.")
    reply = _attributes(_attributes(answer[_HEADER.size : length])[_REPLY])
    address, port = _attributes(reply[_ADDRESSES])[kinds[0]], _attributes(reply[_PORTS])[_SOURCE_PORT]
    return str(ipaddress.ip_address(address)), int.from_bytes(port, "big")
