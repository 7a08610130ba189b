"""The sockets of other processes."""

from __future__ import annotations

import contextlib
import ctypes
import os
import socket
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from .. import processes

_TCP_LISTEN = "0A"
_PIDFD_GETFD = 438


class Bound(NamedTuple):
    protocol: str
    port: int
    inode: str


def bound(*protocols: str) -> Iterator[Bound]:
    """Yield the UDP sockets that have a port, and the TCP sockets that listen."""
    for protocol in protocols:
        for table in (Path("/proc/net", protocol + suffix) for suffix in ("", "6")):
            for row in map(str.split, table.read_text().splitlines()[1:] if table.exists() else []):
                if protocol == "udp" or row[3] == _TCP_LISTEN:
                    yield Bound(protocol, int(row[1].rpartition(":")[2], 16), row[9])


def borrow(session: int, inodes: Collection[str]) -> list[socket.socket]:
    """Return copies of those of the sockets that a process of the session has."""
    wanted, found = {f"socket:[{inode}]" for inode in inodes}, []
    for pid in processes.of_session(session):
        # The process may end, or close a file, at any moment.
        with contextlib.suppress(FileNotFoundError, ProcessLookupError), contextlib.ExitStack() as stack:
            stack.callback(os.close, handle := os.pidfd_open(pid))
            for entry in Path(f"/proc/{pid}/fd").iterdir():
                with contextlib.suppress(FileNotFoundError):
                    if str(entry.readlink()) in wanted:
                        copy = ctypes.CDLL(None).syscall(_PIDFD_GETFD, handle, int(entry.name), 0)
                        found += [socket.socket(fileno=copy)] if copy >= 0 else []
    return found
