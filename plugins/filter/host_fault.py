from __future__ import annotations

DOCUMENTATION = """
name: host_fault
short_description: Say why a host stopped measuring
description: The message is empty for a host that only stopped because another one did.
author: The quiclab developers (!UNKNOWN)
positional: results, failed
options:
  _input:
    description: The host's name.
    type: str
    required: true
  results:
    description: The results of the host's tasks, any of which may have found it unreachable.
    type: list
    required: true
  failed:
    description: The result of the task that failed, or V(none).
    type: raw
    required: true
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any


def host_fault(host: str, results: Sequence[Mapping[str, Any]], failed: Mapping[str, Any] | None) -> str:
    for result in results:
        if result.get("unreachable"):
            return f"{host}: the host was unreachable: {result['msg'].strip()}"
    message = "" if failed is None else str(failed.get("msg", "a task failed")).strip()
    return f"{host}: {message}" if message else ""


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"host_fault": host_fault}
