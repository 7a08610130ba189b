"""Reads what an endpoint and its host spent between `ready` and its exit."""

from __future__ import annotations

import os
import re
import resource
import time
from collections.abc import Collection
from pathlib import Path

from .. import host, processes, settings
from ..model.trials import Usage

_TICKS = os.sysconf("SC_CLK_TCK")
# Drivers differ in where they count a packet for which the card had no buffer, and some count it twice.
_RING_OVERRUNS = ("rx_missed_errors", "rx_fifo_errors", "rx_over_errors")
# These are columns of /proc/stat.
_IRQ, _SOFTIRQ, _STEAL = 6, 7, 8


def _cpu_times() -> dict[str, list[str]]:
    return {row[0]: row for row in map(str.split, (host.PROC / "stat").read_text().splitlines())}


def _udp_rcvbuf_errors() -> int:
    names, values = (line.split() for line in Path("/proc/net/snmp").read_text().splitlines() if line[:4] == "Udp:")
    ipv6 = Path("/proc/net/snmp6")
    over_ipv6 = re.findall(r"Udp6RcvbufErrors\s+(\d+)", ipv6.read_text()) if ipv6.exists() else []
    return int(values[names.index("RcvbufErrors")]) + sum(map(int, over_ipv6))


def _ip_packets_received() -> int:
    """Add up the counters of ECN marks, since no others see each packet of an offloaded batch."""
    lines = Path("/proc/net/netstat").read_text().splitlines()
    names, values = (line.split() for line in lines if line.startswith("IpExt:"))
    ipv6 = Path("/proc/net/snmp6")
    counters = [*zip(names, values), *map(str.split, ipv6.read_text().splitlines() if ipv6.exists() else [])]
    return sum(int(value) for name, value in counters if re.search("In(NoECT|ECT[01]|CE)Pkts", name))


def _host(interface: str, cpus: set[int]) -> dict[str, float]:
    nic = Path("/sys/class/net", interface, "statistics")
    rows = _cpu_times()
    return {
        "udp_rcvbuf_errors": _udp_rcvbuf_errors(),
        "ip_packets_received": _ip_packets_received(),
        "nic_rx_dropped": sum(int((nic / name).read_text()) for name in ("rx_dropped", "rx_missed_errors")),
        # rx_dropped also counts frames that the host has no use for, such as a switch's LLDP.
        "nic_rx_missed": max(int((nic / name).read_text()) for name in _RING_OVERRUNS),
        "nic_tx_dropped": int((nic / "tx_dropped").read_text()),
        "steal_s": sum(int(rows[f"cpu{cpu}"][_STEAL]) for cpu in cpus if f"cpu{cpu}" in rows) / _TICKS,
    }


class Start:
    """This takes the readings at `ready`. The process must not have been reaped."""

    def __init__(self, pid: int, interface: str) -> None:
        self._interface, self._cpus = interface, os.sched_getaffinity(pid)
        self._host = _host(interface, self._cpus)
        status = "".join(thread.read_text(errors="replace") for thread in Path(f"/proc/{pid}/task").glob("*/status"))
        self._switches = [
            sum(map(int, re.findall(rf"(?m)^{kind}_ctxt_switches:\s+(\d+)", status)))
            for kind in ("voluntary", "nonvoluntary")
        ]
        self._cpu_s = processes.cpu_seconds(pid) or 0
        self._time = time.monotonic()

    def since(self, resources: resource.struct_rusage, waited_s: float | None) -> tuple[Usage, dict[str, float]]:
        """Return what the process used, and how the host's counters rose."""
        wall, total = time.monotonic() - self._time, resources.ru_utime + resources.ru_stime
        share = max(total - self._cpu_s, 0) / total if total else 0
        usage = Usage(
            wall_s=round(wall, 6),
            user_s=round(resources.ru_utime * share, 6),
            system_s=round(resources.ru_stime * share, 6),
            voluntary_switches=resources.ru_nvcsw - self._switches[0],
            involuntary_switches=resources.ru_nivcsw - self._switches[1],
            waited_s=waited_s,
        )
        now = _host(self._interface, self._cpus)
        return usage, {name: round(value - self._host[name], 3) for name, value in now.items()}


class Interrupts:
    """This measures the work of a card's interrupts on other CPUs than the endpoint's, which perf does not sample."""

    def __init__(self, interface: str, own_cpus: Collection[int]) -> None:
        self._numbers, self._own = settings.interrupts(interface), {f"cpu{cpu}" for cpu in own_cpus}
        self._taken, self._times = self._read_taken(), _cpu_times()

    def _read_taken(self) -> dict[str, int]:
        header, *rows = map(str.split, (host.PROC / "interrupts").read_text().splitlines())
        ours = [row for row in rows if row[0].rstrip(":") in self._numbers]
        return {cpu.lower(): sum(int(row[column]) for row in ours) for column, cpu in enumerate(header, 1)}

    def seconds_elsewhere(self) -> float:
        now = _cpu_times()
        cpus = {cpu for cpu, count in self._read_taken().items() if count > self._taken.get(cpu, count)} - self._own
        return (
            sum(int(now[cpu][kind]) - int(self._times[cpu][kind]) for cpu in cpus for kind in (_IRQ, _SOFTIRQ)) / _TICKS
        )
