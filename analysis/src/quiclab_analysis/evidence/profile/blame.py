"""Finds the functions that make one build cost more than another. docs/profiles.md explains the method."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

CallStack = tuple[str, ...]
"""The frames of a call stack begin with the outermost."""
Costs = Mapping[CallStack, float]
Scope = Callable[[str], bool]
"""Such a function says whether a frame belongs to the code that is searched."""

# A function with the first share of all growth is named alone, and one with the second is named among others.
_SOLE_SHARE, _PARTIAL_SHARE = 2 / 3, 1 / 4
# Costs that differ by no more than this share count as the same.
_TOLERANCE = 0.1
# A function must run at least this much more often before that can be told from ordinary variation.
_LEAST_MORE_CALLS = 0.2
_CALLERS_TO_MATCH = (4, 2, 1)
# A compiler gives these endings to the copies and pieces that it makes of a function.
_PIECE = re.compile(r"(\.(part|isra|constprop|cold|lto_priv|localalias)(\.\d+)?| \[clone [^]]*\]|::\{\{closure\}\})+$")


class Blame(NamedTuple):
    frame: str
    cost: float
    """The cost that the function and its callees add to one exchange."""
    entered_by: str | None = None
    """If only the later build has the function, this is the outermost new function through which it is reached."""

    @property
    def function(self) -> str:
        return without_library(self.frame)


def without_library(frame: str) -> str:
    return frame.partition("`")[2] or frame


def in_words(culprits: Sequence[Blame]) -> str:
    """Return the names of the functions as a phrase that can follow "in"."""
    names = [
        f"{found.function} (called through {without_library(found.entered_by)})" if found.entered_by else found.function
        for found in culprits
    ]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def blame(before: Costs, after: Costs, scopes: Iterable[Scope]) -> list[Blame]:
    """Return the one to three functions that account for the growth, or none if it is spread too thin.

    The functions come from the first scope that, with its callees, has grown by at least half as much as the whole.
    """
    growth = sum(after.values()) - sum(before.values())
    if growth <= 0:
        return []
    for belongs in scopes:
        old, new = _projected(before, belongs), _projected(after, belongs)
        if sum(new.values()) - sum(old.values()) >= growth / 2:
            return _Search(old, new).culprits()
    return []


def _projected(costs: Costs, belongs: Scope) -> dict[CallStack, float]:
    """Keep only the scope's frames, so that each has the cost of the foreign code that it calls as its own."""

    @cache
    def kept(frame: str) -> str | None:
        return _PIECE.sub("", frame) if belongs(frame) and not frame.endswith("[unknown]") else None

    projected: dict[CallStack, float] = defaultdict(float)
    for stack, cost in costs.items():
        # A recursive function is kept only once, at the place where it was first entered.
        frames: list[str] = []
        for frame in filter(None, map(kept, stack)):
            if frame in frames:
                del frames[frames.index(frame) :]
            frames.append(frame)
        if frames:
            projected[tuple(frames)] += cost
    return dict(projected)


class _Totals:
    """Holds what each function and each call costs in one build."""

    def __init__(self, costs: Costs) -> None:
        self.own: dict[str, float] = defaultdict(float)
        self.with_callees: dict[str, float] = defaultdict(float)
        self.by_caller: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        for stack, cost in costs.items():
            self.own[stack[-1]] += cost
            for caller, function in pairwise(("", *stack)):
                self.with_callees[function] += cost
                self.by_caller[function][caller] += cost
        self.functions = set(self.with_callees)


class _Search:
    def __init__(self, before: Costs, after: Costs) -> None:
        self._before, self._after = before, after
        self._old, self._new = _Totals(before), _Totals(after)
        self._in_both = self._old.functions & self._new.functions

    def culprits(self) -> list[Blame]:
        added: dict[CallStack, float] = defaultdict(float)
        for stack, cost in self._added().items():
            added[self._up_to_its_cause(stack)] += cost
        total = sum(added.values())
        whole = _deepest(added, total * _SOLE_SHARE)
        if whole and self._is_a_cause(whole, added):
            return [self._blame(whole, added)]
        # A caller that merely contains the growth says less than the few functions in which it lies.
        parts, rest = [], dict(added)
        while (part := _deepest(rest, total * _PARTIAL_SHARE)) and self._is_a_cause(part, rest):
            parts.append(self._blame(part, rest))
            rest = {stack: cost for stack, cost in rest.items() if part not in stack}
        if sum(part.cost for part in parts) <= total / 2:
            return []
        return sorted(parts, key=lambda part: -part.cost)[:3]

    def _added(self) -> dict[CallStack, float]:
        """Return each stack's growth, less the cost that has only moved there by a renaming or by inlining."""
        stacks = sorted({*self._before, *self._after})
        changes = {stack: self._after.get(stack, 0) - self._before.get(stack, 0) for stack in stacks}
        shared = {stack: tuple(frame for frame in stack if frame in self._in_both) for stack in stacks}
        _cancel(changes, shared)
        for depth in _CALLERS_TO_MATCH:
            _cancel(changes, {stack: frames[-depth:] for stack, frames in shared.items()})
        # A function that is inlined in only some places moves its cost between itself and its caller.
        stays = self._before.keys() & self._after.keys()
        _cancel(changes, {stack: stack if stack in stays else stack[:-1] for stack in stacks})
        return {stack: change for stack, change in changes.items() if change > 0}

    def _up_to_its_cause(self, stack: CallStack) -> CallStack:
        """Cut a stack off above the first function that has not changed itself, and only runs more often."""
        for depth, (caller, function) in enumerate(pairwise(stack), 1):
            if function in self._in_both and (self._has_gained(function, caller) or self._is_repeated(function)):
                return stack[:depth]
        return stack

    def _has_gained(self, function: str, caller: str) -> bool:
        """Return whether this caller is new, while the function costs its earlier callers as much as before."""
        old, new = self._old.by_caller[function], self._new.by_caller[function]
        if caller in old:
            return False
        earlier, still = sum(old.values()), sum(new.get(known, 0) for known in old)
        gained = sum(new.values()) - still
        # Half of the earlier cost is enough, because the counts leave out the callers of very cheap functions.
        return still >= earlier / 2 and still - earlier <= gained * _TOLERANCE

    def _is_repeated(self, function: str) -> bool:
        """Return whether a function and its callees have grown by the same factor, as they do with more calls."""
        own = self._old.own[function]
        callees = self._old.with_callees[function] - own
        if own <= 0 or callees <= own * _TOLERANCE:
            return False
        own_growth = self._new.own[function] / own - 1
        callees_growth = (self._new.with_callees[function] - self._new.own[function]) / callees - 1
        return own_growth >= _LEAST_MORE_CALLS and abs(callees_growth / own_growth - 1) <= _TOLERANCE

    def _is_a_cause(self, function: str, added: Costs) -> bool:
        own = sum(cost for stack, cost in added.items() if stack[-1] == function)
        return function not in self._old.functions or own >= _within(added, function) / 2

    def _blame(self, function: str, added: Costs) -> Blame:
        heaviest = max((stack for stack in added if function in stack), key=added.__getitem__)
        depth = outermost = heaviest.index(function)
        if function not in self._old.functions:
            while outermost and heaviest[outermost - 1] not in self._old.functions:
                outermost -= 1
        return Blame(function, _within(added, function), heaviest[outermost] if outermost < depth else None)


def _cancel(changes: dict[CallStack, float], groups: Mapping[CallStack, Hashable]) -> None:
    """Within each group, offset each decrease against the increases that are nearest to it in size."""
    members: dict[Hashable, list[CallStack]] = defaultdict(list)
    for stack, change in changes.items():
        if change:
            members[groups[stack]].append(stack)
    for stacks in members.values():
        gains = [stack for stack in stacks if changes[stack] > 0]
        for loser in sorted((stack for stack in stacks if changes[stack] < 0), key=changes.__getitem__):
            while gains and changes[loser] < 0:
                winner = _nearest(gains, changes, -changes[loser])
                moved = min(changes[winner], -changes[loser])
                changes[winner] -= moved
                changes[loser] += moved
                if changes[winner] <= 0:
                    gains.remove(winner)


def _nearest(stacks: Sequence[CallStack], changes: Costs, size: float) -> CallStack:
    return min(stacks, key=lambda stack: abs(changes[stack] - size))


def _within(added: Costs, function: str) -> float:
    return sum(cost for stack, cost in added.items() if function in stack)


def _deepest(added: Costs, least: float) -> str | None:
    """Return the innermost of the functions that, with their callees, have grown by at least `least`."""
    growth: dict[str, float] = defaultdict(float)
    heights: dict[str, float] = defaultdict(float)
    for stack, cost in added.items():
        for height, function in enumerate(reversed(stack)):
            growth[function] += cost
            heights[function] += cost * height
    enough = [function for function, cost in growth.items() if cost >= least]
    return min(enough, key=lambda function: (heights[function] / growth[function], -growth[function]), default=None)
