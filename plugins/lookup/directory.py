from __future__ import annotations

DOCUMENTATION = """
name: directory
short_description: Find the collection or its cache on the controller
description:
  - The cache is C(quiclab) under E(XDG_CACHE_HOME), or else under C(~/.cache).
  - The analysis's virtual environment is in the cache. It is empty text if Ansible's own Python has the libraries.
author: The quiclab developers (!UNKNOWN)
options:
  _terms:
    description: C(collection), C(cache) or C(analysis_venv).
    required: true
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..plugin_utils import analysis, paths


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any] | None = None, **kwargs: Any) -> list[str]:
        finders = {"collection": lambda: paths.COLLECTION, "cache": paths.cache, "analysis_venv": analysis.venv}
        return [str(finders[term]() or "") for term in terms]
