from __future__ import annotations

DOCUMENTATION = """
name: unpack_commands
short_description: List the commands that unpack the source of a recipe
description: The commands leave the whole package in C(package), and the source's part of it in C(source).
author: The quiclab developers (!UNKNOWN)
positional: path
options:
  _input:
    description: The recipe's C(source).
    type: dict
    required: true
  path:
    description: The downloaded file.
    type: str
    required: true
"""

from collections.abc import Callable, Mapping
from typing import Any


def unpack_commands(source: Mapping[str, Any], path: str) -> list[list[str]]:
    form = source.get("form", "dsc" if "debian" in source else "tarball")
    if form == "dsc":
        # The .dsc file has the checksums of the rest. dpkg-source checks those, and applies Debian's patches.
        extract = [["dpkg-source", "--extract", "--no-copy", "--require-strong-checksums", path, "package"]]
    elif form == "deb":
        extract = [["dpkg-deb", "--extract", path, "package"]]
    else:
        untar = ["tar", "--extract", "--no-same-owner", "--strip-components=1", "--directory=package", f"--file={path}"]
        extract = [["mkdir", "package"], untar]
    return [*extract, ["cp", "--archive", "--link", f"package/{source.get('directory', '.')}", "source"]]


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"unpack_commands": unpack_commands}
