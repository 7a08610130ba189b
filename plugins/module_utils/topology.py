"""Which CPUs share a core or a NUMA node, and which of them suits an endpoint best."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from . import host, managers, settings

Cpu = Mapping[str, Any]
"""A CPU has its number as `cpu`, its core's `siblings`, its `node`, and the flags that `read` sets."""

# The fastest cores of one kind differ by a few percent.
_EFFICIENCY_CAPACITY = 0.85


def _listed(path: Path) -> set[int]:
    """Read the kernel's form of a list, as in 0-3,8."""
    spans = (span.partition("-") for span in host.read_text(path).split(",") if span)
    return {cpu for first, __, last in spans for cpu in range(int(first), int(last or first) + 1)}


def read(interface: str, usable: Sequence[int]) -> list[Cpu]:
    folders = {cpu: host.SYS / f"devices/system/cpu/cpu{cpu}" for cpu in usable}
    isolated, atoms = _listed(host.SYS / "devices/system/cpu/isolated"), _listed(host.SYS / "devices/cpu_atom/cpus")
    capacities = {cpu: int(host.read_text(folder / "cpu_capacity", "1024")) for cpu, folder in folders.items()}
    card_node = int(host.read_text(settings.device(interface) / "numa_node", "-1"))
    found: list[Cpu] = []
    for cpu, folder in folders.items():
        node = next((int(path.name.removeprefix("node")) for path in folder.glob("node[0-9]*")), 0)
        found.append(
            {
                "cpu": cpu,
                "siblings": sorted(_listed(folder / "topology/thread_siblings_list") - {cpu}),
                "node": node,
                "isolated": cpu in isolated,
                "efficiency": cpu in atoms or capacities[cpu] < max(capacities.values()) * _EFFICIENCY_CAPACITY,
                "near_card": card_node in (-1, node),
            }
        )
    return found


def interrupt_cpus(interface: str) -> list[int]:
    """Return the CPUs that the card's interrupts are confined to. The list is empty if they may go to any CPU."""
    if managers.IRQBALANCE in managers.of(interface):
        return []
    affinities = (
        _listed(host.PROC / "irq" / number / "smp_affinity_list") for number in settings.interrupts(interface)
    )
    allowed = set().union(*affinities)
    free = _listed(host.SYS / "devices/system/cpu/online") - _listed(host.SYS / "devices/system/cpu/isolated")
    return [] if allowed >= free else sorted(allowed)


def choose(cpus: Sequence[Cpu], endpoints: Sequence[int], interrupts: Collection[int]) -> int:
    """Return the best CPU beside those that this machine's other endpoints and its card keep busy."""

    def drawbacks(cpu: Cpu) -> tuple[int, ...]:
        core = {cpu["cpu"], *cpu["siblings"]}
        return (
            endpoints.count(cpu["cpu"]),
            not core.isdisjoint([*endpoints, *interrupts]),
            cpu["efficiency"],
            not cpu["near_card"],
            not cpu["isolated"],
            # The first CPU does the kernel's housekeeping.
            0 in core,
            -cpu["cpu"],
        )

    return int(min(cpus, key=drawbacks)["cpu"])
