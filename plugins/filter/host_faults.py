from __future__ import annotations

DOCUMENTATION = """
name: host_faults
short_description: Say why a host stopped measuring
description: Returns one message, or none for a host that only stopped because another did.
author: The quiclab developers
positional: results, failed
options:
  _input:
    description: The host's name.
    type: str
    required: true
  results:
    description: The results of its tasks, any of which may have found it unreachable.
    type: list
    required: true
  failed:
    description: The result of the task that failed, or V(none).
    type: raw
    required: true
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any


def host_faults(host: str, results: Sequence[Mapping[str, Any]], failed: Mapping[str, Any] | None) -> list[str]:
    outages = [result["msg"] for result in results if result.get("unreachable")]
    if outages:
        fault = f"the host was unreachable: {outages[0]}"
    elif failed is not None:
        fault = str(failed.get("msg", "a task failed"))
    else:
        fault = ""
    return [f"{host}: {fault.strip()}"] if fault.strip() else []


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"host_faults": host_faults}
