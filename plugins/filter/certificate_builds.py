from __future__ import annotations

DOCUMENTATION = """
name: certificate_builds
short_description: List the builds that certificates need and a host lacks
description: Each build has a C(role), and for liboqs a C(release).
author: The quiclab developers (!UNKNOWN)
positional: installed
options:
  _input:
    description: The certificates, as C(certs_wanted) has them.
    type: list
    required: true
  installed:
    description: The host's builds, as C(build_installed) has them.
    type: dict
    required: true
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..plugin_utils.plan.certificates import libraries


def certificate_builds(wanted: Sequence[Mapping[str, Any]], installed: Mapping[str, Any]) -> list[dict[str, str]]:
    needed = {"certgen": {"role": "certgen", "release": ""}}
    for certificate in wanted:
        for role, release in libraries(certificate).values():
            needed["-".join(filter(None, (role, release)))] = {"role": role, "release": release}
    return [build for name, build in needed.items() if name not in installed]


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"certificate_builds": certificate_builds}
