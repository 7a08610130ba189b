"""Works out how much more one build's call stacks cost than another's."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from .blame import Blame, CallStack, Scope, blame
from .flame import Box, Tree
from .folded import read_stacks


class Recording(NamedTuple):
    stacks: Path
    exchanges: int


class FunctionCost(NamedTuple):
    function: str
    before: float
    after: float


class Growth:
    """Compares two recordings. All costs are those of one exchange."""

    def __init__(self, before: Recording, after: Recording) -> None:
        self._recordings = before, after
        self._own: list[Counter[str]] = [Counter(), Counter()]
        for recording, own in zip(self._recordings, self._own, strict=True):
            for stack, weight in read_stacks(recording.stacks):
                own[stack[-1]] += weight
        self.before = self._own[0].total() / before.exchanges
        self.after = self._own[1].total() / after.exchanges

    def by_function(self) -> list[FunctionCost]:
        """Return the functions that have grown without their callees, with the largest growth first."""
        (before, after), (old, new) = self._recordings, self._own
        costs = (FunctionCost(name, old[name] / before.exchanges, new[name] / after.exchanges) for name in new)
        grown = (cost for cost in costs if cost.after > cost.before)
        return sorted(grown, key=lambda cost: cost.before - cost.after)

    def culprits(self, scopes: Iterable[Scope]) -> list[Blame]:
        """Return the functions that account for the growth with their callees, from the first scope that has it."""
        before, after = map(_costs, self._recordings)
        return blame(before, after, scopes)

    def flame(self) -> list[tuple[Box, float]]:
        """Return the later build's boxes, each with its growth as a share of the earlier build's total."""
        old, new = trees = Tree(), Tree()
        for recording, tree in zip(self._recordings, trees, strict=True):
            for stack, weight in read_stacks(recording.stacks):
                tree.add(stack, "", weight)
        path: list[Tree] = []
        found = []
        for box in new.boxes():
            # The boxes come depth first, so `path` follows the same stack through the earlier tree.
            path[box.depth :] = [path[box.depth - 1].callees.get(box.frame, Tree()) if box.depth else old]
            earlier_share = path[-1].categories.total() / old.categories.total()
            found.append((box, box.share * self.after / self.before - earlier_share))
        return found


def _costs(recording: Recording) -> dict[CallStack, float]:
    costs: dict[CallStack, float] = defaultdict(float)
    for stack, weight in read_stacks(recording.stacks):
        costs[tuple(stack)] += weight / recording.exchanges
    return costs
