"""Works out the impairments of an emulated link from its profile and from the axes that override the profile."""

from __future__ import annotations

from ...module_utils.model.axes import LINK, LINK_PARAMETERS
from ...module_utils.model.axis import Value, Values
from ...module_utils.model.values import DEFAULT
from .. import paths


def spelled_out(asked: Values) -> dict[str, Value]:
    """Return the value of each impairment: the one that was given, or else the profile's."""
    profile = paths.data("links")[LINK.of(asked)]
    return {name: profile.get(name) if asked[name] == DEFAULT else asked[name] for name in LINK_PARAMETERS}
