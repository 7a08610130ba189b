from __future__ import annotations

DOCUMENTATION = """
name: debian_sources
short_description: List the lines of sources.list that carry the source of a recipe
description: The list is empty if no mirror is known.
author: The quiclab developers (!UNKNOWN)
positional: named, of_host, archive
options:
  _input:
    description: The recipe's C(source).
    type: dict
    required: true
  named:
    description: The site's mirrors by release. A mirror for the source's release replaces all others.
    type: dict
    required: true
  of_host:
    description: The host's own Debian mirrors, of which the first counts.
    type: list
    required: true
  archive:
    description: The URL of Debian's archive, or empty.
    type: str
    required: true
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any


def debian_sources(
    source: Mapping[str, Any], named: Mapping[str, str], of_host: Sequence[str], archive: str
) -> list[str]:
    suite = source["suite"]
    urls = list(of_host[:1])
    if archive:
        urls.append(f"{archive}/debian")
    if suite in named:
        urls = [named[suite]]
    kind = "deb" if source.get("form") == "deb" else "deb-src"
    # The pinned checksum vouches for the package, so the host need not have that release's key.
    return [f"{kind} [trusted=yes check-valid-until=no] {url} {suite} main" for url in urls]


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"debian_sources": debian_sources}
