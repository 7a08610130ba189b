"""Which cell a ratio is taken against, unless `reference` says. The planner and the analysis share this file."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

Cells = Sequence[Mapping[str, Any]]

_CONDITIONS = (("link", "rtt", "loss", "rate"), ("size",), ("mtu",), ("offload",))
CONDITIONS = tuple(axis for group in _CONDITIONS for axis in group)
# What a ratio is about, in order of preference. Each other axis follows as a group of its own.
_SUBJECTS = (("variant",), ("kem", "sig", "liboqs"), ("cipher", "hp"))


def by_default(cells: Cells) -> list[int | None]:
    """Return each cell's reference: the first cell of its stack that differs from it in one subject alone."""
    found: dict[int, int] = {}
    for stack in _stacks(cells):
        varied = [axis for axis in stack[0]["axes"] if len({cell["axes"].get(axis) for cell in stack}) > 1]
        grouped = {axis for group in (*_SUBJECTS, *_CONDITIONS) for axis in group}
        subjects = [*_SUBJECTS, *((axis,) for axis in varied if axis not in grouped)]
        alike = _firsts(stack, varied, set(varied) - set(CONDITIONS))
        company = Counter(alike.values())
        by_subject = [*(_firsts(stack, varied, group) for group in subjects), alike]
        by_condition = [_firsts(stack, varied, group) for group in _CONDITIONS]
        for number in (cell["id"] for cell in stack):
            # Where nothing else was swept under a cell's conditions, they are the subject.
            choices = by_subject if company[alike[number]] > 1 else by_condition
            found[number] = next((firsts[number] for firsts in choices if firsts[number] != number), number)
    return [found.get(cell["id"]) for cell in cells]


def of_older_plan(cells: Cells) -> list[int | None]:
    """A plan without the key `reference` referred by default to each stack's first cell, on whatever link."""
    if all(cell["reference"] == stack[0]["id"] for stack in _stacks(cells) for cell in stack):
        return by_default(cells)
    return [cell["reference"] for cell in cells]


def _stacks(cells: Cells) -> list[list[Mapping[str, Any]]]:
    """Return the cells that can run, for each pair of stacks and of hosts."""
    stacks: dict[tuple[str, ...], list[Mapping[str, Any]]] = {}
    for cell in cells:
        if not cell["unsupported"]:
            stacks.setdefault((cell["client"], cell["server"], cell["axes"].get("pair")), []).append(cell)
    return list(stacks.values())


def _firsts(cells: Cells, varied: Sequence[str], free: Collection[str]) -> dict[int, int]:
    """Return for each cell the first one that equals it in all but the `free` axes."""
    firsts: dict[tuple[Any, ...], int] = {}
    fixed = [axis for axis in varied if axis not in free]
    return {cell["id"]: firsts.setdefault(tuple(map(cell["axes"].get, fixed)), cell["id"]) for cell in cells}
