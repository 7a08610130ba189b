"""The record of a check of a change, whose directory is otherwise laid out as a night's is."""

from dataclasses import dataclass
from pathlib import Path

from .files import RecordFile


@dataclass(frozen=True)
class Change:
    """The two commits that a check compares, as full hashes."""

    component: str
    base: str
    head: str
    measured_base: str
    """The commit that `head` is compared with: `base`, or where `head` forked from it."""
    commits: int
    """How many commits `head` has that `measured_base` lacks."""

    @property
    def in_words(self) -> str:
        return f"{self.component} at {self.head[:12]} against {self.measured_base[:12]}"

    @property
    def remarks(self) -> list[str]:
        """The remarks on what a reader would not expect. The summary of a regression repeats any warning."""
        if self.base == self.head:
            return ["Warning: base and head are the same commit, so its build is compared with itself."]
        if self.measured_base != self.base:
            return [
                f"base has moved on to {self.base[:12]} since head forked from it at {self.measured_base[:12]}, "
                "so head is compared with the latter."
            ]
        if not self.commits:
            return ["Warning: head is an ancestor of base, so this judges the undoing of the commits between them."]
        return []


def record_in(directory: Path) -> RecordFile[Change]:
    return RecordFile(directory / "change.json", Change)
