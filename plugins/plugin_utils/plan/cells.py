"""Expands sweeps into cells, and gives each its reference."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..errors import UserError
from ..inputs.variables import AXES, MAX_CELLS
from . import references, support

Axes = dict[str, Any]
Cell = dict[str, Any]

CLASSICAL = {"kem": "x25519", "sig": "rsa2048", "liboqs": "default"}


def combinations(sweeps: Sequence[Mapping[str, list[Any]]], exclude: Sequence[Mapping[str, list[Any]]]) -> list[Axes]:
    """Return the value of every axis for each cell. Each sweep has a list of values for every axis."""
    count = sum(math.prod(len(sweep[axis]) for axis in AXES) for sweep in sweeps)
    if count > MAX_CELLS:
        swept = ", ".join(axis for axis in AXES if any(len(sweep[axis]) > 1 for sweep in sweeps))
        raise UserError(f"{swept}: these make {count} cells, and the limit is {MAX_CELLS}. Sweep fewer values at once.")
    kept = [asked for sweep in sweeps for asked in _product(sweep) if not matches(asked, exclude)]
    if not kept:
        raise UserError("exclude: no cell is left to measure.")
    return kept


def _product(sweep: Mapping[str, list[Any]]) -> Iterator[Axes]:
    return (dict(zip(AXES, values)) for values in itertools.product(*(sweep[axis] for axis in AXES)))


def matches(asked: Axes, patterns: Sequence[Mapping[str, list[Any]]]) -> bool:
    return any(all(asked[axis] in values for axis, values in pattern.items()) for pattern in patterns)


class Cells:
    """The distinct cells of a plan, each with the axis values that first asked for it."""

    def __init__(self, measure: str) -> None:
        self.resolve = functools.partial(support.resolve, measure=measure)
        self.cells: list[Cell] = []
        self.asked: list[Axes] = []
        self._ids: dict[str, int] = {}

    def find(self, asked: Axes) -> int | None:
        return self._ids.get(repr(self.resolve(asked)))

    def add(self, asked: Axes, requested: bool = True) -> None:
        cell = self.resolve(asked)
        if self._ids.setdefault(repr(cell), len(self.cells)) == len(self.cells):
            self.cells.append({"id": len(self.cells), **cell, "requested": requested, "reference": None})
            self.asked.append(asked)

    def swept(self, order: Sequence[str]) -> list[str]:
        """Return the axes that differ between cells: first those in `order`, which the user named."""
        axes = dict.fromkeys([*(name for name in order if name in AXES), *AXES])
        asked = [a for a, cell in zip(self.asked, self.cells) if cell["requested"]]
        return [axis for axis in axes if len({a[axis] for a in (asked if axis == "liboqs" else self.asked)}) > 1]

    def refer_to(self, changes: Mapping[str, Any]) -> None:
        """Refer each cell to the one that differs from it by `changes` alone."""
        for asked, cell in zip(self.asked, self.cells):
            cell["reference"] = self.find({**asked, **changes})
        if all(cell["reference"] is None for cell in self.cells):
            named = ",".join(f"{axis}:{value}" for axis, value in changes.items())
            raise UserError(f"reference: no cell has {named}. Add it to the sweep, or give reference=none.")


def expand(asked: Sequence[Axes], reference: Mapping[str, Any] | None, classical: bool, measure: str) -> Cells:
    """`reference` is None for the default and empty for none. `classical` makes the default X25519 with RSA-2048."""
    cells = Cells(measure)
    if classical and reference is None:
        resolved = [cells.resolve(axes) for axes in asked]
        wanted = set(map(repr, resolved))
        for twin in ({**axes, **CLASSICAL} for axes, cell in zip(asked, resolved) if not cell["unsupported"]):
            cells.add(twin, requested=repr(cells.resolve(twin)) in wanted)
    for axes in asked:
        cells.add(axes)
    if reference is None:
        for cell, other in zip(cells.cells, references.by_default(cells.cells)):
            cell["reference"] = other
    elif reference:
        cells.refer_to(reference)
    return cells


def on_each(cells: Sequence[Cell], pairs: Sequence[str]) -> list[Cell]:
    """Return the cells once for each pair of hosts, with their references on the same pair."""
    return [
        {
            **cell,
            "id": cell["id"] + offset,
            "axes": {**cell["axes"], "pair": pair},
            "reference": None if cell["reference"] is None else cell["reference"] + offset,
        }
        for offset, pair in zip(itertools.count(0, len(cells)), pairs)
        for cell in cells
    ]
