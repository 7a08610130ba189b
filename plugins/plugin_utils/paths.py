"""Where the collection's own files and the controller's cache are."""

from __future__ import annotations

import functools
import os
from pathlib import Path
from typing import Any

import yaml

COLLECTION = Path(__file__).resolve().parents[2]
FILES = COLLECTION / "files"


def cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "quiclab"


@functools.cache
def data(name: str) -> Any:
    """Return files/NAME.yml, parsed. Callers share the result and must not change it."""
    return yaml.load((FILES / f"{name}.yml").read_text(), Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))
