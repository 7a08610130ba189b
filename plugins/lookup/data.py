from __future__ import annotations

DOCUMENTATION = """
name: data
short_description: Read one of the collection's data files
description: Returns C(files/NAME.yml) of the collection, parsed.
author: The quiclab developers (!UNKNOWN)
options:
  _terms:
    description: The file's name without its ending, such as C(algorithms).
    required: true
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..plugin_utils import paths


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any] | None = None, **kwargs: Any) -> list[Any]:
        return [paths.data(term) for term in terms]
