"""Reads the catalogue of algorithms, and names code points by it."""

from collections.abc import Iterable
from importlib import resources
from typing import Any

import yaml

from ..model import codec
from ..model.records import Algorithm
from .text import Json, as_text


def load_data(*path: str) -> Json:
    """Return the content of one of the package's own YAML files."""
    content: Json = yaml.safe_load(resources.files("quiclab_analysis").joinpath(*path).read_text(encoding="utf-8"))
    return content


def algorithms() -> dict[str, list[Algorithm]]:
    """Return the installed catalogue by kind of algorithm. A run's manifest has the catalogue of its own time."""
    listed = load_data("algorithms.yml")
    return {kind: [codec.load(Algorithm, entry) for entry in entries] for kind, entries in listed.items()}


def name_of(entries: Iterable[Algorithm], code_point: Any, key_bits: Any = None) -> str | None:
    """Return the name of the first entry that has this code point, or else the number itself."""
    if code_point is None:
        return None
    for entry in entries:
        if entry.code_point == code_point and entry.key_bits in (None, key_bits):
            return entry.name
    return as_text(code_point)
