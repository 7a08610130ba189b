"""The builds and certificates that a plan needs on the hosts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ..inputs.sources import PINNED
from ..inputs.stacks import Stack
from ..inputs.variables import catalogue
from . import support

SERVER_NAME = "quiclab.test"

Cells = Sequence[Mapping[str, Any]]


def _runnable(cells: Cells) -> Cells:
    return [cell for cell in cells if not cell["unsupported"]]


def _maker(cell: Mapping[str, Any]) -> str:
    """Return the liboqs release that makes the cell's certificate, if any does."""
    return str(cell["certificate"]).partition("@")[2]


def builds(cells: Cells, stacks: Mapping[str, Stack]) -> list[dict[str, str]]:
    """Return the roles to run. Each brings the libraries that it needs. A user's stack is a `release` of its role."""
    wanted: dict[tuple[str, str, str, str], None] = {}
    for cell in _runnable(cells):
        kind_of_build = cell["axes"]["build"], cell["axes"]["variant"]
        for kind in ("kem", "sig"):
            if release := support.release_of(cell, kind):
                wanted[("liboqs", release, *kind_of_build)] = None
        # Certificates are made by the pinned generic builds, whatever measures with them.
        if release := _maker(cell):
            wanted["liboqs", release, "generic", PINNED] = None
        for name in (cell["client"], cell["server"]):
            role = ("stack", name) if "recipe" in stacks[name] else (stacks[name].get("build", name), "")
            wanted[(*role, *kind_of_build)] = None
    wanted["certgen", "", "generic", PINNED] = None
    return [dict(zip(("role", "release", "flavor", "variant"), build)) for build in wanted]


def certificates(cells: Cells) -> list[dict[str, Any]]:
    found = {}
    for cell in _runnable(cells):
        algorithm = catalogue("sig")[cell["axes"]["sig"]]
        found[cell["certificate"]] = {
            "name": cell["certificate"],
            "server_name": SERVER_NAME,
            "signature_id": algorithm["code_point"],
            "key_bits": algorithm.get("key_bits", 0),
            "chain": cell["axes"]["chain"],
            "release": _maker(cell),
        }
    return list(found.values())
