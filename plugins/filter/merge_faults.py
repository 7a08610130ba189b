from __future__ import annotations

DOCUMENTATION = """
name: merge_faults
short_description: Merge the faults of all hosts into the errors of a run
description: Each message is kept once. A run that stopped without any had a host that was unreachable, and is back.
author: The quiclab developers
positional: hosts, stopped
options:
  _input:
    description: Each host's list of messages.
    type: list
    required: true
  hosts:
    description: The hosts' names.
    type: list
    required: true
  stopped:
    description: Whether the run stopped early.
    type: bool
    required: true
"""

from collections.abc import Callable, Sequence
from typing import Any


def merge_faults(by_host: Sequence[Sequence[str]], hosts: Sequence[str], stopped: bool) -> list[str]:
    faults = list(dict.fromkeys(fault for faults in by_host for fault in faults))
    if stopped and not faults:
        return [f"{' or '.join(hosts)} was unreachable for a while."]
    return faults


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"merge_faults": merge_faults}
