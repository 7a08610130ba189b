from __future__ import annotations

DOCUMENTATION = """
name: listening
short_description: Whether a Unix socket on the controller takes connections
description: A socket's file outlives its process, so the file alone proves nothing.
author: The quiclab developers (!UNKNOWN)
options:
  _input:
    description: The socket's path.
    type: path
    required: true
"""

import socket
from collections.abc import Callable


def listening(path: str) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(path) == 0


class TestModule:
    def tests(self) -> dict[str, Callable[..., bool]]:
        return {"listening": listening}
