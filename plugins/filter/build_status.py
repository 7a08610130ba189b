from __future__ import annotations

DOCUMENTATION = """
name: build_status
short_description: Decide which host compiles a build
description: Returns C(lacking), whether any host lacks its build, and C(compiler), the host that compiles this one.
author: The quiclab developers
positional: batch
options:
  _input:
    description: This host's result of M(quiclab.testbed.build_key).
    type: dict
    required: true
  batch:
    description: The results of all hosts of the play's batch, in their order.
    type: list
    required: true
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any


def build_status(build: Mapping[str, Any], batch: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    # A host that skipped the role has a result without a key.
    building = [each for each in batch if "key" in each]
    return {
        "lacking": not all(each["on_host"] for each in building),
        "compiler": next(each["host"] for each in building if each["key"] == build["key"]),
    }


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"build_status": build_status}
