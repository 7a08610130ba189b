from __future__ import annotations

DOCUMENTATION = """
name: directory
short_description: Find the collection or its cache on the controller
description: The cache is C(quiclab) under E(XDG_CACHE_HOME), or else under C(~/.cache).
author: The quiclab developers
options:
  _terms:
    description: C(collection) or C(cache).
    required: true
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..plugin_utils import paths


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any] | None = None, **kwargs: Any) -> list[str]:
        known = {"collection": paths.COLLECTION, "cache": paths.cache()}
        return [str(known[term]) for term in terms]
