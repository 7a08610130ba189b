"""Names for code points."""

from collections.abc import Iterable
from importlib import resources
from typing import Any

import yaml

from ..model import codec
from ..model.records import Algorithm
from .text import Json, as_text


def load_data(*path: str) -> Json:
    """One of the package's own YAML files."""
    content: Json = yaml.safe_load(resources.files("quiclab_analysis").joinpath(*path).read_text(encoding="utf-8"))
    return content


def algorithms() -> dict[str, list[Algorithm]]:
    """Today's catalogue by kind. A run's manifest has its own."""
    return {kind: [codec.load(Algorithm, each) for each in some] for kind, some in load_data("algorithms.yml").items()}


def name_of(entries: Iterable[Algorithm], code_point: Any, key_bits: Any = None) -> str | None:
    """The first entry's name that fits, else the number."""
    if code_point is None:
        return None
    for entry in entries:
        if entry.code_point == code_point and entry.key_bits in (None, key_bits):
            return entry.name
    return as_text(code_point)
