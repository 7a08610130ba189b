"""Reads folded stacks."""

from collections.abc import Iterator
from pathlib import Path

from ...model import limits
from ...model.errors import UserError

_MOST_DIGITS = 20


def read_stacks(path: Path) -> Iterator[tuple[list[str], int]]:
    """Yield each call stack with its weight. The frames begin with the outermost."""
    with limits.PROFILE.checked(path).open(encoding="utf-8", errors="replace") as lines:
        for number, line in enumerate(lines, 1):
            text, _, count = line.rstrip().rpartition(" ")
            if not text or not count.isdecimal() or len(count) > _MOST_DIGITS:
                raise UserError(f"{path}: line {number} is not a folded stack")
            yield text.split(";"), int(count)
