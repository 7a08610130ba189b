from __future__ import annotations

DOCUMENTATION = """
name: placement
short_description: Choose the CPUs of a host's endpoint by its topology
description:
  - Returns C(cpus), and as C(placement) what the topology says of each. Hosts that are one machine get different cores.
author: The quiclab developers
positional: hosts
options:
  _input:
    description: The host's name.
    type: str
    required: true
  hosts:
    description:
      - By name, each host's C(side), its C(pair), its C(hardware) as M(quiclab.testbed.host_info) returns it, and the
        C(cpus) and C(irq_cpus) that were asked for, or V(default).
      - With a number of C(workers), a server gets so many CPUs, and a client all that its machine has left.
    type: dict
    required: true
"""

from collections.abc import Callable, Mapping
from typing import Any

from ansible.errors import AnsibleFilterError

from ..module_utils import topology
from .cpus import cpus


def _asked(host: Mapping[str, Any], key: str, variable: str) -> list[int]:
    usable = [each["cpu"] for each in host["hardware"]["topology"]]
    return [] if str(host[key]) == "default" else cpus(host[key], variable, usable)


def _taken(chosen: Mapping[str, list[int]]) -> list[int]:
    return [cpu for each in chosen.values() for cpu in each]


def placement(name: str, hosts: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    hardware = hosts[name]["hardware"]
    # The hosts of the embedded lab, or two containers, are one machine.
    together = {other: host for other, host in hosts.items() if host["hardware"]["machine"] == hardware["machine"]}
    chosen = {other: _asked(host, "cpus", "measure_cpus") for other, host in together.items()}
    interrupts = {
        cpu
        for host in together.values()
        for cpu in _asked(host, "irq_cpus", "tuning_irq_cpus") or host["hardware"]["interrupt_cpus"]
    }
    # A pair's two sides choose one after the other, so that with too few CPUs it is the pairs that share them.
    for other, host in sorted(together.items(), key=lambda each: (each[1]["pair"], each[1]["side"] != "server")):
        wanted = int(host.get("workers") or 1) if host["side"] == "server" else 1
        if 0 < len(chosen[other]) < wanted:
            raise AnsibleFilterError(f"workers: {wanted} need as many CPUs, and measure_cpus gives {other} fewer.")
        while len(chosen[other]) < wanted:
            left = [each for each in host["hardware"]["topology"] if each["cpu"] not in chosen[other]]
            chosen[other].append(topology.choose(left, _taken(chosen), interrupts))
    takers = [
        other
        for other, host in sorted(together.items())
        if host["side"] == "client" and int(host.get("workers") or 0) and not _asked(host, "cpus", "measure_cpus")
    ]
    servers = {other: each for other, each in chosen.items() if together[other]["side"] == "server"}
    spare = [
        each["cpu"]
        for each in hardware["topology"]
        if each["cpu"] not in (*_taken(chosen), *interrupts) and set(each["siblings"]).isdisjoint(_taken(servers))
    ]
    for place, other in enumerate(takers):
        chosen[other] += spare[place :: len(takers)]
    busy = interrupts | {cpu for other, each in chosen.items() if other != name for cpu in each}
    return {
        "cpus": chosen[name],
        "placement": [
            {**each, "shared": not busy.isdisjoint([each["cpu"], *each["siblings"]])}
            for each in hardware["topology"]
            if each["cpu"] in chosen[name]
        ],
    }


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"placement": placement}
