"""The parameters of an emulated link: from its profile, and the axes that override that."""

from __future__ import annotations

from ...module_utils.model.axes import LINK, LINK_PARAMETERS, Value, Values
from ...module_utils.model.values import DEFAULT
from .. import paths


def spelled_out(asked: Values) -> dict[str, Value]:
    """Return each as it was given, else as the profile has it."""
    profile = paths.data("links")[LINK.of(asked)]
    return {name: profile.get(name) if asked[name] == DEFAULT else asked[name] for name in LINK_PARAMETERS}
