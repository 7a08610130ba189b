from __future__ import annotations

DOCUMENTATION = """
name: importable
short_description: Whether Ansible's own Python has a package
description: The package is looked for, and not loaded.
author: The quiclab developers
options:
  _input:
    description: The name by which it is imported.
    type: str
    required: true
"""

import importlib.util
from collections.abc import Callable


def importable(name: str) -> bool:
    return importlib.util.find_spec(name) is not None


class TestModule:
    def tests(self) -> dict[str, Callable[..., bool]]:
        return {"importable": importable}
