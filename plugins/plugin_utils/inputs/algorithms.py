"""The catalogue of algorithms, from files/algorithms.yml."""

from __future__ import annotations

import functools

from ...module_utils.model import codec
from ...module_utils.model.axes import AXES
from ...module_utils.model.axis import Values
from ...module_utils.model.records import Algorithm
from .. import paths

KINDS = ("kem", "sig")
"""liboqs can provide these kinds of algorithm."""


@functools.cache
def catalogue(kind: str) -> dict[str, Algorithm]:
    """Return the entries for `kem`, `sig` or `cipher` by name."""
    return {entry["name"]: codec.load(Algorithm, entry) for entry in paths.data("algorithms")[kind]}


def chosen(axis: str, axes: Values) -> Algorithm:
    return catalogue(AXES[axis].catalogue or axis)[str(AXES[axis].in_effect(axes))]


def releases() -> list[str]:
    """Return every release of liboqs that the catalogue names."""
    entries = [entry for kind in KINDS for entry in catalogue(kind).values()]
    return list(dict.fromkeys(release for entry in entries for release in entry.releases))
