"""A night's own records. docs/nightly.md describes a history's directory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Optional

from .stacks import Source

BASELINE, CANDIDATE = "baseline", "candidate"
"""The two variants that a night measures side by side."""


@dataclass(frozen=True)
class Commit:
    commit: str
    subject: str


@dataclass(frozen=True)
class Commits:
    """The commits of a component that `after` has and `before` lacks."""

    component: str
    before: str
    after: str
    count: Optional[int]
    """The count is None if the repository does not have `before`, as after a forced push."""
    latest: Sequence[Commit]
    """The newest comes first. A long series is cut short."""


@dataclass(frozen=True)
class Night:
    created: str
    finished: bool
    errors: Sequence[str]
    bisect: Optional[str] = None
    """The command that bisects what the night measured, without `good` and `bad`."""
    commits: Optional[Sequence[Commits]] = None
    """The commits that the candidate has beyond the baseline."""
    new_commits: Optional[Sequence[Commits]] = None
    """The commits that the candidate has beyond that of the night before. A lost gain is traced through them."""


@dataclass(frozen=True)
class Acceptance:
    """The record that a night was accepted. The night that was accepted last is its history's baseline."""

    accepted: str
    sources: Mapping[str, Source]
