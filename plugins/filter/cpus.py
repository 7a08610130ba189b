from __future__ import annotations

DOCUMENTATION = """
name: cpus
short_description: Read a list of CPUs, and check that the host has them
description: Takes a number, a list, or the comma list that C(-e) gives.
author: The quiclab developers
positional: name, allowed
options:
  _input:
    description: The CPUs.
    type: raw
    required: true
  name:
    description: The variable to name in an error.
    type: str
    required: true
  allowed:
    description: The host's CPUs.
    type: list
    elements: int
    required: true
"""

from collections.abc import Callable
from typing import Any

from ansible.errors import AnsibleFilterError

from ..module_utils.model import values
from ..module_utils.model.errors import UserError


def cpus(value: Any, name: str, allowed: list[int]) -> list[int]:
    try:
        parsed = values.cpus(str(value))
    except UserError as error:
        raise AnsibleFilterError(f"{name}: {error}") from None
    if not set(parsed) <= set(allowed):
        raise AnsibleFilterError(f"{name}: this host has the CPUs {allowed}, not {parsed}.")
    return parsed


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"cpus": cpus}
