"""Whether a host has the cores, ports, descriptors and memory for a run's many connections."""

from __future__ import annotations

import re
import resource
from dataclasses import dataclass

from . import host
from .model.axes import CLIENT, SERVER

# For what is no connection's.
_SPARE = 128
_CAP_SYS_RESOURCE = 24


@dataclass(frozen=True)
class Demand:
    """The most that any cell asks for."""

    workers: int
    sockets: int
    """TCP connections at once. Those of QUIC share a few sockets."""
    memory_bytes: int


def _most_descriptors() -> int:
    (powers,) = re.findall(r"CapEff:\s+(\w+)", (host.PROC / "self/status").read_text())
    may_raise = int(powers, 16) >> _CAP_SYS_RESOURCE & 1 and "4294967295" in (host.PROC / "self/uid_map").read_text()
    return (
        int((host.PROC / "sys/fs/nr_open").read_text()) if may_raise else resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    )


def require(demand: Demand, side: str) -> None:
    if side == SERVER and demand.workers > (cores := len(host.usable_cpus())):
        raise host.HostError(f"workers: {demand.workers} need as many cores, and the server has {cores}.")
    first, last = map(int, (host.PROC / "sys/net/ipv4/ip_local_port_range").read_text().split())
    if side == CLIENT and demand.sockets + _SPARE > (ports := last - first + 1):
        raise host.HostError(
            f"connections: {demand.sockets} over TCP need as many ports and a few more, and the client has {ports}. "
            "Give fewer, or widen net.ipv4.ip_local_port_range."
        )
    if demand.sockets + _SPARE > (most := _most_descriptors()):
        raise host.HostError(
            f"connections: {demand.sockets} over TCP need as many descriptors and a few more, and a process on the "
            f"{side} can have {most}. Give fewer, or raise the limit (fs.nr_open, or a container's nofile)."
        )
    (kibibytes,) = re.findall(r"MemAvailable:\s+(\d+)", (host.PROC / "meminfo").read_text())
    if demand.memory_bytes > (available := int(kibibytes) * 1024):
        raise host.HostError(
            f"connections: these may take {demand.memory_bytes / 2**30:.1f} GiB of memory, and the {side} has "
            f"{available / 2**30:.1f} GiB available. Give fewer connections or streams, or a smaller size."
        )
