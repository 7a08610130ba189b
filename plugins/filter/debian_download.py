from __future__ import annotations

DOCUMENTATION = """
name: debian_download
short_description: Work out how apt downloads the source of a recipe
description:
  - Returns the commands C(update_host), C(list_mirrors), C(update_index) and C(download), what is C(wanted), and
    the C(pattern) of the downloaded file's name.
author: The quiclab developers (!UNKNOWN)
positional: directory
options:
  _input:
    description: The recipe's C(source).
    type: dict
    required: true
  directory:
    description: Where apt keeps its state, and finds C(sources.list).
    type: str
    required: true
"""

from collections.abc import Callable, Mapping
from typing import Any

_FORMS = {
    "dsc": (["source", "--only-source", "--download-only"], "*.dsc"),
    "orig": (["source", "--only-source", "--download-only", "--tar-only"], "*.orig.tar.?z"),
    "deb": (["download"], "*.deb"),
}


def debian_download(source: Mapping[str, Any], directory: str) -> dict[str, Any]:
    form = source.get("form", "dsc")
    fetch, pattern = _FORMS[form]
    # A point release replaces a revision, and keeps upstream's tarball.
    wanted = source["debian"] if form == "orig" else f"{source['debian']}={source['version']}"
    host_apt = ["apt-get", f"-oDir::State::Lists={directory}/lists", f"-oDir::Cache={directory}"]
    own_apt = [*host_apt, f"-oDir::Etc::SourceList={directory}/sources.list", "-oDir::Etc::SourceParts=/dev/null"]
    return {
        "update_host": [*host_apt, "update"],
        "list_mirrors": [*host_apt, "indextargets", "--format=$(REPO_URI)", "Label: Debian", "Created-By: Packages"],
        "update_index": [*own_apt, "update"],
        "download": [*own_apt, *fetch, wanted],
        "wanted": wanted,
        "pattern": pattern,
    }


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"debian_download": debian_download}
