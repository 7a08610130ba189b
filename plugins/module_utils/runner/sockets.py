"""Finds the sockets of other processes, and those that have outlived theirs."""

from __future__ import annotations

import contextlib
import ctypes
import ipaddress
import os
import re
import socket
import struct
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from .. import host, processes

OWN_NETWORK = Path("/proc/net")
_ESTABLISHED, _TIME_WAIT, _TCP_LISTEN = "01", "06", "0A"
# In these states, a closed connection still repeats what its peer has not acknowledged. The values are ss's names.
_CLOSING = {"04": "fin-wait-1", "09": "last-ack", "0B": "closing"}
_PIDFD_GETFD = 438
_WORD = struct.Struct("=I")
_MAPPED = bytes(10) + b"\xff\xff"


class Bound(NamedTuple):
    protocol: str
    port: int
    inode: str
    address: bytes


class Connected(NamedTuple):
    port: int
    peer: str
    peer_port: int


def _rows(protocol: str, network: Path) -> Iterator[list[str]]:
    for suffix in ("", "6"):
        yield from map(str.split, host.read_text(network / f"{protocol}{suffix}").splitlines()[1:])


def _end(field: str) -> tuple[bytes, int]:
    address, __, port = field.partition(":")
    words = (int(address[at : at + 8], 16) for at in range(0, len(address), 8))
    return b"".join(map(_WORD.pack, words)), int(port, 16)


def bound(*protocols: str, network: Path = OWN_NETWORK) -> Iterator[Bound]:
    """Yield the UDP sockets that have a port, and the TCP sockets that listen."""
    for protocol in protocols:
        for row in _rows(protocol, network):
            if protocol == "udp" or row[3] == _TCP_LISTEN:
                address, port = _end(row[1])
                yield Bound(protocol, port, row[9], address)


def abort_closing(address: str, ports: range) -> None:
    """Abort the closed TCP connections of this address that still have data to send from or to one of the ports."""
    own = ipaddress.ip_address(address).packed
    for row in _rows("tcp", OWN_NETWORK):
        (local, port), (__, peer_port) = _end(row[1]), _end(row[2])
        if row[3] in _CLOSING and local in (own, _MAPPED + own) and (port in ports or peer_port in ports):
            host.run("ss", "--tcp", "--kill", "state", _CLOSING[row[3]], f"sport = :{port} and dport = :{peer_port}")


def connected(network: Path = OWN_NETWORK) -> Iterator[Connected]:
    """Yield the TCP connections that are established, and the UDP sockets that have a peer."""
    for row in (*_rows("tcp", network), *_rows("udp", network)):
        if row[3] == _ESTABLISHED:
            peer, peer_port = _end(row[2])
            if len(peer) == 16:
                peer = peer.removeprefix(_MAPPED)
            yield Connected(_end(row[1])[1], str(ipaddress.ip_address(peer)), peer_port)


def is_open(protocol: str, port: int) -> bool:
    """Return whether a socket of this host has the port, and may still send from it."""
    return any(_end(row[1])[1] == port and row[3] != _TIME_WAIT for row in _rows(protocol, OWN_NETWORK))


def listening(protocol: str, address: str, port: int, network: Path = OWN_NETWORK) -> set[str]:
    """Return the inodes of the sockets that a client of this address would reach."""
    packed = ipaddress.ip_address(address).packed
    on_port = [found for found in bound(protocol, network=network) if found.port == port]
    # The kernel prefers a socket that names the address to one that takes any.
    exact = {found.inode for found in on_port if found.address in (packed, _MAPPED + packed)}
    return exact or {found.inode for found in on_port if found.address in (bytes(len(packed)), bytes(16))}


def has_address(address: str, network: Path = OWN_NETWORK) -> bool:
    """Return whether the address is one of the network namespace's own."""
    parsed = ipaddress.ip_address(address)
    if parsed.version == 6:
        return parsed.packed.hex() in host.read_text(network / "if_inet6").split()
    local = re.findall(r"-- (\S+)\s+(?:/\d+ \w+ \w+\s+)*?/32 host LOCAL", host.read_text(network / "fib_trie"))
    return parsed.is_loopback or address in local


def network_with(address: str) -> Path | None:
    """Return the tables of the network namespace that has the address: the host's own, or else a container's."""
    if has_address(address):
        return OWN_NETWORK
    seen = set()
    # The oldest process comes first, because a container's first process lives as long as the container.
    for pid in sorted(int(path.name) for path in Path("/proc").glob("[0-9]*")):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError, PermissionError):
            if (namespace := Path(f"/proc/{pid}/ns/net").readlink()) not in seen:
                seen.add(namespace)
                if has_address(address, Path(f"/proc/{pid}/net")):
                    return Path(f"/proc/{pid}/net")
    return None


def owners(inodes: Collection[str]) -> list[int]:
    """Return the processes that have one of the sockets."""
    wanted, found = {f"socket:[{inode}]" for inode in inodes}, []
    for process in Path("/proc").glob("[0-9]*"):
        # The process may end, or close a file, at any moment.
        with contextlib.suppress(FileNotFoundError, ProcessLookupError, PermissionError):
            if any(_target(entry) in wanted for entry in (process / "fd").iterdir()):
                found.append(int(process.name))
    return found


def _target(entry: Path) -> str | None:
    with contextlib.suppress(FileNotFoundError):
        return str(entry.readlink())
    return None


def borrow(session: int, inodes: Collection[str]) -> list[socket.socket]:
    """Return a copy of each of these sockets that a process of the session has."""
    wanted, found = {f"socket:[{inode}]" for inode in inodes}, []
    for pid in processes.of_session(session):
        # The process may end, or close a file, at any moment.
        with contextlib.suppress(FileNotFoundError, ProcessLookupError), contextlib.ExitStack() as stack:
            stack.callback(os.close, handle := os.pidfd_open(pid))
            for entry in Path(f"/proc/{pid}/fd").iterdir():
                if _target(entry) in wanted:
                    copy = ctypes.CDLL(None).syscall(_PIDFD_GETFD, handle, int(entry.name), 0)
                    if copy >= 0:
                        found.append(socket.socket(fileno=copy))
    return found
