"""Whether a host has the cores, ports, descriptors and memory for a run's many connections."""

from __future__ import annotations

import re
import resource
from dataclasses import dataclass

from . import host
from .model.axis import CLIENT, SERVER

# A process needs this many ports and descriptors besides those of its connections.
_SPARE = 128
_CAP_SYS_RESOURCE = 24


@dataclass(frozen=True)
class Demand:
    """The most that any cell asks for."""

    workers: int
    sockets: int
    """The number of TCP connections at once. QUIC connections share a few sockets."""
    memory_bytes: int


def _most_descriptors() -> int:
    (capabilities,) = re.findall(r"CapEff:\s+(\w+)", (host.PROC / "self/status").read_text())
    # The capability raises the hard limit only in the first user namespace, which maps every id.
    in_first_namespace = "4294967295" in (host.PROC / "self/uid_map").read_text()
    if in_first_namespace and int(capabilities, 16) & (1 << _CAP_SYS_RESOURCE):
        return int((host.PROC / "sys/fs/nr_open").read_text())
    return resource.getrlimit(resource.RLIMIT_NOFILE)[1]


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
