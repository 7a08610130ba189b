"""Adds up the CPU time of a service's processes, even of those that start or end meanwhile. See docs/services.md."""

from __future__ import annotations

import contextlib
import math
import os
import re
import signal
import time
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from .. import host, processes

_TICK_SECONDS = 1 / os.sysconf("SC_CLK_TCK")
_LARGEST_ERROR = 0.1
_READINGS = 5
# These programs hold a port, and pass its bytes on to the real server.
_FORWARDERS = {
    *("docker-proxy", "rootlessport", "rootlesskit", "slirp4netns", "pasta", "pasta.avx2", "systemd-socket-"),
    *("rinetd", "sslh", "sslh-select", "sniproxy"),
}


class Process(NamedTuple):
    name: str
    parent: int
    started_s: float
    threads: int
    user_ticks: int
    system_ticks: int
    reaped_s: float
    """The kernel gives the CPU time of the children that the process has waited for only in ticks."""
    reaped_faults: int
    """The page faults of those children show even a child that took less than a tick."""

    @classmethod
    def read(cls, pid: int) -> Process | None:
        try:
            head, __, rest = Path(f"/proc/{pid}/stat").read_text(errors="replace").rpartition(")")
        except (FileNotFoundError, ProcessLookupError):
            return None
        # The fields are numbered as in proc(5).
        field = dict(enumerate(rest.split(), 3))
        return cls(
            name=head.partition("(")[2],
            parent=int(field[4]),
            started_s=int(field[22]) * _TICK_SECONDS,
            threads=int(field[20]),
            user_ticks=int(field[14]),
            system_ticks=int(field[15]),
            reaped_s=(int(field[16]) + int(field[17])) * _TICK_SECONDS,
            reaped_faults=int(field[11]),
        )


Table = Mapping[int, Process]


def _all_processes() -> Table:
    found = {int(path.name): Process.read(int(path.name)) for path in Path("/proc").glob("[0-9]*")}
    return {pid: process for pid, process in found.items() if process}


def _ancestors(pid: int, table: Table) -> list[int]:
    found = []
    while pid in table and (pid := table[pid].parent) and pid not in found:
        found.append(pid)
    return found


def _members(owners: Collection[int], table: Table) -> list[int]:
    """Return the owners of the socket, their master and all of their descendants, parents before children."""
    # systemd keeps a copy of a socket that it has opened for a service.
    outside = {1, os.getpid(), *_ancestors(os.getpid(), table)}
    roots = set()
    for pid in owners:
        if pid in table and pid not in outside and table[pid].name != "systemd":
            # HAProxy's master, for one, holds no socket.
            while (parent := table[pid].parent) in table.keys() - outside and table[parent].name == table[pid].name:
                pid = parent
            roots.add(pid)
    lines = {pid: [pid, *_ancestors(pid, table)] for pid in table}
    return sorted((pid for pid, line in lines.items() if not roots.isdisjoint(line)), key=lambda pid: len(lines[pid]))


def _own_cgroup(members: Collection[int], table: Table) -> Path | None:
    """Return a cgroup that has these processes, and no others but those that started them."""
    directory = _common_cgroup(members)
    if not directory:
        return None
    lists = (host.read_text(listed) for listed in directory.rglob("cgroup.procs"))
    inside = {int(pid) for listed in lists for pid in listed.split()}
    starters = {pid for member in members for pid in _ancestors(member, table)} - {os.getpid()}
    # A process that the table lacks has only just been forked.
    return directory if inside and inside & table.keys() <= {*members, *starters} else None


def _common_cgroup(pids: Collection[int]) -> Path | None:
    """Return the smallest cgroup that has all of the processes, unless that is the root or the host has no cgroup2."""
    mount = re.search(r"(?m)^\S+ (\S+) cgroup2 ", host.read_text(Path("/proc/self/mounts")))
    paths = []
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            paths += re.findall(r"(?m)^0::(/.*)", host.read_text(Path(f"/proc/{pid}/cgroup")))
    common = os.path.commonpath(paths) if paths else "/"
    return Path(mount[1] + common) if mount and common != "/" else None


def _quota(pids: Collection[int]) -> float:
    """Return how many CPUs the cgroups allow the processes, as with `docker --cpus` or systemd's CPUQuota."""
    quota = math.inf
    if directory := _common_cgroup(pids):
        for cgroup in (directory, *directory.parents):
            allowed, __, period = host.read_text(cgroup / "cpu.max", "max").partition(" ")
            if allowed != "max":
                quota = min(quota, int(allowed) / int(period))
    return quota


def _cgroup_seconds(directory: Path) -> float | None:
    used = re.search(r"(?m)^usage_usec (\d+)", host.read_text(directory / "cpu.stat"))
    return int(used[1]) / 1e6 if used else None


def _discards_children(pid: int) -> bool:
    """The time of a process whose parent ignores SIGCHLD is added to nobody's."""
    with contextlib.suppress(ProcessLookupError):
        ignored = re.search(r"(?m)^SigIgn:\s+(\w+)", host.read_text(Path(f"/proc/{pid}/status")))
        return bool(ignored and int(ignored[1], 16) >> (signal.SIGCHLD - 1) & 1)
    return False


class Reading:
    """A reading has a service's processes and their CPU time at one moment."""

    def __init__(self, find_owners: Callable[[], Collection[int]], earlier: Reading | None = None) -> None:
        self.since_boot_s = time.clock_gettime(time.CLOCK_BOOTTIME)
        self.last_pid = Path("/proc/loadavg").read_text().split()[-1]
        owners, table = find_owners(), _all_processes()
        # After a reload, an old worker has given up the socket and goes on with its connections.
        survivors = [pid for pid in earlier.processes if earlier.has(pid, table.get(pid))] if earlier else []
        members = _members([*owners, *survivors], table)
        self.owners = [pid for pid in owners if pid in members]
        self.is_held = bool(owners)
        """Whether anything has the socket, be it only systemd."""
        self.cgroup: Path | None = earlier.cgroup if earlier else _own_cgroup(members, table)
        self.processes: dict[int, Process] = {}
        self.cpu_s = 0.0
        for __ in range(_READINGS):
            # A child that ends just after its parent has been read would be in neither's account.
            self._read(members)
            if len(self.processes) == len(members):
                break
            members = list(self.processes)
        self.cgroup_s = _cgroup_seconds(self.cgroup) if self.cgroup else None
        self.moment = time.monotonic()

    def _read(self, members: Collection[int]) -> None:
        self.processes, self.cpu_s = {}, 0.0
        for pid in members:
            process, own_s = Process.read(pid), processes.cpu_seconds(pid)
            if process and own_s is not None:
                self.processes[pid] = process
                self.cpu_s += own_s + process.reaped_s

    def has(self, pid: int, process: Process | None) -> bool:
        """Ids are used again, so a process is the same only if it started at the same time."""
        return bool(process and pid in self.processes and self.processes[pid].started_s == process.started_s)

    @property
    def user_share(self) -> float:
        """The kernel tells user from system time only by its ticks, so this is the share over the processes' lives."""
        user = sum(process.user_ticks for process in self.processes.values())
        system = sum(process.system_ticks for process in self.processes.values())
        return user / (user + system) if user + system else 1


class Account(NamedTuple):
    cpu_s: float
    gap: str | None
    """If `cpu_s` is not all of the service's time, this says why."""
    cores: float
    """The service's workers can keep this many CPUs busy."""


def between(start: Reading, end: Reading) -> Account:
    reapers = [
        pid
        for pid, process in end.processes.items()
        if process.reaped_faults != (start.processes[pid].reaped_faults if start.has(pid, process) else 0)
    ]
    cores = _cores(end, forks=bool(reapers))
    if gap := _why_not_the_server(end):
        return Account(0, gap, cores)
    # A cgroup that was made anew has lost all of its processes.
    has_lasted = any(start.has(pid, process) for pid, process in end.processes.items())
    if has_lasted and start.cgroup_s is not None and end.cgroup_s is not None:
        return Account(end.cgroup_s - start.cgroup_s, None, cores)
    cpu_s = max(end.cpu_s - start.cpu_s, 0)
    gap = _why_incomplete(start, end)
    # Each parent has one count of user ticks and one of system ticks, and both are rounded down.
    if not gap and len(reapers) * 2 * _TICK_SECONDS > cpu_s * _LARGEST_ERROR:
        gap = "a process of the service ended, and the kernel keeps the time of those too coarsely for so short a trial"
    return Account(cpu_s, gap, cores)


def _why_not_the_server(end: Reading) -> str | None:
    names = {end.processes[pid].name for pid in end.owners if pid in end.processes}
    if not names:
        return "no process of the service was found on the server's host"
    if names <= _FORWARDERS:
        return f"the port belongs to {min(names)}, which only passes the connections on"
    return None


def _why_incomplete(start: Reading, end: Reading) -> str | None:
    for pid, process in start.processes.items():
        has_ended = not start.has(pid, end.processes.get(pid))
        if has_ended and not start.has(process.parent, end.processes.get(process.parent)):
            return "a process of the service ended without a parent that keeps its time, as in a restart"
    for pid, process in end.processes.items():
        if not start.has(pid, process) and process.started_s < start.since_boot_s - 2 * _TICK_SECONDS:
            return "another process took the port over during the trial"
    has_changed = start.last_pid != end.last_pid or start.processes.keys() != end.processes.keys()
    if has_changed and any(map(_discards_children, end.processes)):
        return "the service ignores SIGCHLD, so the kernel discards the time of its processes that end"
    return None


def _cores(reading: Reading, forks: bool) -> float:
    """A worker is a thread of a process that has the socket and is not the master of another such process."""
    owners = {pid: reading.processes[pid] for pid in reading.owners if pid in reading.processes}
    masters = {process.parent for process in owners.values()}
    workers = sum(process.threads for pid, process in owners.items() if pid not in masters)
    cpus: set[int] = set()
    for thread in (path for pid in owners.keys() - masters or owners for path in Path(f"/proc/{pid}/task").glob("*")):
        with contextlib.suppress(ProcessLookupError):
            cpus |= os.sched_getaffinity(int(thread.name))
    return min(max(len(cpus) if forks else min(len(cpus), workers), 1), _quota(owners))
