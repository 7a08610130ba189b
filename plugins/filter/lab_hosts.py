from __future__ import annotations

DOCUMENTATION = """
name: lab_hosts
short_description: List the hosts of the embedded lab
description: Each host has a C(name), C(group), C(pair), C(management) address and test C(address).
author: The quiclab developers (!UNKNOWN)
options:
  _input:
    description: The number of pairs, or V(none) for the most that a lab can have.
    type: raw
    required: true
"""

from collections.abc import Callable
from typing import Any

from ..plugin_utils.inputs import hosts


def lab_hosts(count: object) -> list[dict[str, str]]:
    # Both address ranges are reserved for benchmarks (RFC 2544), and exist only inside the lab's namespaces.
    pairs = hosts.lab_pairs(hosts.MOST_LAB_PAIRS if count is None else count)
    return [
        {
            "name": name,
            "group": group,
            "pair": pair,
            "management": f"198.18.0.{10 * number + end}",
            "address": f"198.19.0.{end}/24",
        }
        for number, (pair, names) in enumerate(pairs.items(), 1)
        for end, (name, group) in enumerate(zip(names, ("clients", "servers")), 1)
    ]


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"lab_hosts": lab_hosts}
