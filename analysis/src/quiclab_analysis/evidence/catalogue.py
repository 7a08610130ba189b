"""Names for code points."""

from collections.abc import Iterable
from importlib import resources
from typing import Any

import yaml

from .run import Json
from .text import as_text


def load_data(*path: str) -> Json:
    """One of the package's own YAML files."""
    content: Json = yaml.safe_load(resources.files("quiclab_analysis").joinpath(*path).read_text(encoding="utf-8"))
    return content


def name_of(entries: Iterable[Json], code_point: Any, key_bits: Any = None) -> str | None:
    """The first entry's name that fits, else the number."""
    if code_point is None:
        return None
    for entry in entries:
        if entry["code_point"] == code_point and entry.get("key_bits", key_bits) == key_bits:
            return str(entry["name"])
    return as_text(code_point)
