"""The sockets of other processes."""

from __future__ import annotations

import contextlib
import ctypes
import ipaddress
import os
import socket
import struct
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from .. import processes

_TCP_LISTEN = "0A"
_PIDFD_GETFD = 438
_WORD = struct.Struct("=I")
_MAPPED = bytes(10) + b"\xff\xff"


class Bound(NamedTuple):
    protocol: str
    port: int
    inode: str
    address: bytes


def bound(*protocols: str) -> Iterator[Bound]:
    """Yield the UDP sockets that have a port, and the TCP sockets that listen."""
    for protocol in protocols:
        for table in (Path("/proc/net", protocol + suffix) for suffix in ("", "6")):
            for row in map(str.split, table.read_text().splitlines()[1:] if table.exists() else []):
                if protocol == "udp" or row[3] == _TCP_LISTEN:
                    address, _, port = row[1].partition(":")
                    words = (int(address[at : at + 8], 16) for at in range(0, len(address), 8))
                    yield Bound(protocol, int(port, 16), row[9], b"".join(map(_WORD.pack, words)))


def listening(protocol: str, address: str, port: int) -> set[str]:
    """Return the inodes of the sockets that a client of this address would reach."""
    packed = ipaddress.ip_address(address).packed
    matching = {packed, bytes(len(packed)), bytes(16), _MAPPED + packed}
    return {each.inode for each in bound(protocol) if each.port == port and each.address in matching}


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
    """Return copies of those of the sockets that a process of the session has."""
    wanted, found = {f"socket:[{inode}]" for inode in inodes}, []
    for pid in processes.of_session(session):
        # The process may end, or close a file, at any moment.
        with contextlib.suppress(FileNotFoundError, ProcessLookupError), contextlib.ExitStack() as stack:
            stack.callback(os.close, handle := os.pidfd_open(pid))
            for entry in Path(f"/proc/{pid}/fd").iterdir():
                if _target(entry) in wanted:
                    copy = ctypes.CDLL(None).syscall(_PIDFD_GETFD, handle, int(entry.name), 0)
                    found += [socket.socket(fileno=copy)] if copy >= 0 else []
    return found
