"""A night's own records. docs/nightly.md describes a history's directory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Optional

from .stacks import Source

BASELINE, CANDIDATE = "baseline", "candidate"
"""The two variants that a night measures side by side."""


@dataclass(frozen=True)
class Night:
    created: str
    finished: bool
    errors: Sequence[str]
    bisect: Optional[str] = None
    """The command that bisects what it measured, without `good` and `bad`."""


@dataclass(frozen=True)
class Acceptance:
    """Of a history's nights, the one that was accepted last is the baseline."""

    accepted: str
    sources: Mapping[str, Source]
