"""Reads folded stacks."""

from collections.abc import Iterator
from pathlib import Path

from ...model.errors import UserError


def read_stacks(path: Path) -> Iterator[tuple[list[str], int]]:
    """Each from its outermost frame on, with its weight."""
    with path.open(encoding="utf-8", errors="replace") as lines:
        for number, line in enumerate(lines, 1):
            text, _, count = line.rstrip().rpartition(" ")
            if not text or not count.isdecimal():
                raise UserError(f"{path}: line {number} is not a folded stack")
            yield text.split(";"), int(count)
