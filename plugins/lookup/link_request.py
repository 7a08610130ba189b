from __future__ import annotations

DOCUMENTATION = """
name: link_request
short_description: Collect the variables of the link role that change the link
description: Returns the value of C(link_profile) as C(link), and that of each other C(link_AXIS) as C(AXIS).
author: The quiclab developers (!UNKNOWN)
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..module_utils.model.axes import LINK_PARAMETERS


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any] | None = None, **kwargs: Any) -> list[Any]:
        names = {"link": "link_profile", **{axis: f"link_{axis}" for axis in (*LINK_PARAMETERS, "initcwnd")}}
        given = {axis: self._templar.template((variables or {}).get(name, "default")) for axis, name in names.items()}
        return [{axis: value for axis, value in given.items() if value not in ("default", "direct")}]
