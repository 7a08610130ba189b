"""Tells which frames of a call stack belong to the components that differ between two builds."""

from collections.abc import Collection, Mapping

from ...model.records import Cell, Plan
from ...model.stacks import Source
from .blame import Scope
from .rules import Rules


def changed(before: Mapping[str, Source], after: Mapping[str, Source]) -> list[str]:
    """Return the components whose source trees differ. A component that has no source is the pinned one."""
    names = dict.fromkeys([*after, *before])
    return [name for name in names if before.get(name, {}).get("sha256") != after.get(name, {}).get("sha256")]


def scopes(rules: Rules, plan: Plan, cell: Cell, side: str, components: Collection[str]) -> list[Scope]:
    """Return where to look for a growth: in the changed components, else in the whole program, else anywhere.

    A component may make other code do more, and the compiler may have inlined its function into the endpoint's.
    """
    stack = plan.stacks_of(cell).get(side)

    def is_of_the_program(frame: str) -> bool:
        return not rules.is_foreign(frame)

    if not stack or stack.recipe:
        return [is_of_the_program, bool]

    def is_changed(frame: str) -> bool:
        possible = rules.components(frame)
        linked = [name for name in possible if name in stack.libraries]
        return any(name in components for name in linked or possible)

    return [is_changed, is_of_the_program, bool]
