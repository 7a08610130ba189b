"""The builds and certificates that a plan needs on the hosts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from . import support
from .sources import PINNED
from .variables import catalogue

SERVER_NAME = "quiclab.test"

Cells = Sequence[Mapping[str, Any]]


def _runnable(cells: Cells) -> Cells:
    return [cell for cell in cells if not cell["unsupported"]]


def builds(cells: Cells) -> list[dict[str, str]]:
    """Return the roles to run. Each brings the libraries that it needs."""
    wanted: dict[tuple[str, str, str, str], None] = {}
    for cell in _runnable(cells):
        kind_of_build = cell["axes"]["build"], cell["axes"]["variant"]
        for kind in ("kem", "sig"):
            if release := support.release_of(cell, kind):
                wanted[("liboqs", release, *kind_of_build)] = None
        # Certificates are made by the pinned generic builds, whatever measures with them.
        if release := support.release_of(cell, "sig"):
            wanted["liboqs", release, "generic", PINNED] = None
        wanted.update(dict.fromkeys((cell[side], "", *kind_of_build) for side in ("client", "server")))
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
            "release": support.release_of(cell, "sig") or "",
        }
    return list(found.values())
