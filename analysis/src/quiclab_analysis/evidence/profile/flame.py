"""Lays folded stacks out as a flame graph."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

_NARROWEST = 0.004
# These frames are left out: start-up code is the same in every stack, and unknown addresses mean nothing.
_START = re.compile(
    r"unknown`|ld`|\w+`(\(below main\)|__libc_start_|_start$|main$|start_thread|_*clone"
    r"|std::(rt|sys::backtrace)::|core::ops::func|_R)"
)


class Box(NamedTuple):
    frame: str
    depth: int
    left: float
    share: float
    category: str
    """The category that most of the box's samples have."""


@dataclass
class Tree:
    categories: Counter[str] = field(default_factory=Counter)
    callees: dict[str, "Tree"] = field(default_factory=dict)

    def add(self, stack: Sequence[str], category: str, weight: int) -> None:
        node = self
        node.categories[category] += weight
        for frame in stack:
            if not _START.match(frame):
                if frame not in node.callees:
                    node.callees[frame] = Tree()
                node = node.callees[frame]
                node.categories[category] += weight

    def boxes(self) -> list[Box]:
        return list(self._boxes("all", 0, 0, self.categories.total()))

    def _boxes(self, frame: str, depth: int, left: float, total: int) -> Iterator[Box]:
        yield Box(frame, depth, left, self.categories.total() / total, self.categories.most_common(1)[0][0])
        for name, callee in sorted(self.callees.items()):
            share = callee.categories.total() / total
            if share >= _NARROWEST:
                yield from callee._boxes(name, depth + 1, left, total)
            left += share
