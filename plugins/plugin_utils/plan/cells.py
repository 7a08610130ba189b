"""Expands sweeps into distinct combinations, and gives each its reference."""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...module_utils.model import references
from ...module_utils.model.axes import (
    AXES,
    CERT_DIR,
    IMPL,
    ISSUER_SIG,
    KEM,
    KEY_SHARE,
    LIBOQS,
    PAIR,
    ROOT_SIG,
    SIG,
    Value,
    Values,
)
from ...module_utils.model.errors import UserError
from ...module_utils.model.records import Cell, Combination
from ..inputs.variables import MAX_CELLS
from . import support
from .request import Request, Sweep

CLASSICAL = {axis.name: axis.default for axis in (KEM, SIG, KEY_SHARE, ISSUER_SIG, ROOT_SIG, CERT_DIR)}


def asked_for(request: Request) -> list[Values]:
    """Return the value of every axis for each cell."""
    count = sum(math.prod(map(len, sweep.values())) for sweep in request.sweeps)
    if count > MAX_CELLS:
        swept = ", ".join(axis for axis in AXES if any(len(sweep[axis]) > 1 for sweep in request.sweeps))
        raise UserError(f"{swept}: these make {count} cells, and the limit is {MAX_CELLS}. Sweep fewer values at once.")
    every = [asked for sweep in request.sweeps for asked in _product(sweep)]
    kept = [asked for asked, is_excluded in zip(every, matching(every, request.exclude)) if not is_excluded]
    if not kept:
        raise UserError("exclude: no cell is left to measure.")
    return kept


def _product(sweep: Sweep) -> Iterator[Values]:
    return (dict(zip(sweep, values)) for values in itertools.product(*sweep.values()))


def matching(cells: Sequence[Values], patterns: Sequence[Sweep]) -> list[bool]:
    """Return for each cell whether a pattern has its value on every axis that the pattern names.

    A set of cells is a number with one bit for each, so a pattern takes a step for each value and none for each cell.
    """
    having: dict[tuple[str, Value], int] = defaultdict(int)
    for axis in {axis for pattern in patterns for axis in pattern}:
        for position, cell in enumerate(cells):
            having[axis, cell[axis]] |= 1 << position
    matched = 0
    for pattern in patterns:
        left = (1 << len(cells)) - 1
        for axis, values in pattern.items():
            left &= functools.reduce(operator.or_, (having.get((axis, value), 0) for value in values), 0)
        matched |= left
    return [bool(matched >> position & 1) for position in range(len(cells))]


def _labels(request: Request) -> dict[tuple[Value, ...], str]:
    """Return by a cell's values the label of the first sweep that has both the cell and a label."""
    found: dict[tuple[Value, ...], str] = {}
    for sweep, label in zip(request.sweeps, request.labels):
        if label:
            for asked in _product(sweep):
                found.setdefault(tuple(map(asked.get, AXES)), label)
    return found


class Expansion:
    """The distinct combinations of a request. The lists are by the id of the cell that each becomes."""

    def __init__(self, request: Request, asked: Sequence[Values]) -> None:
        self._request = request
        self._ids: dict[str, int] = {}
        self.combinations: list[Combination] = []
        self.asked: list[Values] = []
        """The axis values that first asked for it."""
        self.requested: list[bool] = []
        """False for one that was added as a reference."""

        resolved = [self._resolve(axes) for axes in asked]
        if request.classical and request.settings.reference is None:
            wanted = set(map(repr, resolved))
            for axes in ({**axes, **CLASSICAL} for axes, each in zip(asked, resolved) if not each.unsupported):
                twin = self._resolve(axes)
                self._add(axes, twin, requested=repr(twin) in wanted)
        for each in zip(asked, resolved):
            self._add(*each, requested=True)
        self.expected_to_fail = matching(self.asked, request.expect_failure)
        self._labels = _labels(request)

    def _resolve(self, asked: Values) -> Combination:
        return support.resolve(asked, self._request.scenario)

    def _add(self, asked: Values, combination: Combination, requested: bool) -> None:
        if self._ids.setdefault(repr(combination), len(self.asked)) == len(self.asked):
            self.combinations.append(combination)
            self.asked.append(asked)
            self.requested.append(requested)

    def swept(self) -> list[str]:
        """Return the axes that differ between cells, first those that the user named."""
        axes = dict.fromkeys([*(name for name in self._request.named if name in AXES), *AXES])
        requested = list(itertools.compress(self.asked, self.requested))
        return [axis for axis in axes if len({a[axis] for a in (requested if axis == LIBOQS.name else self.asked)}) > 1]

    def label(self, number: int) -> str | None:
        """Return that of the first sweep which has the cell."""
        return self._labels.get(tuple(map(self.asked[number].get, AXES)))

    def references(self) -> list[int | None]:
        changes = self._request.settings.reference
        if changes is None:
            return self._to_the_first_stack() or references.by_default(self.combinations)
        if not changes:
            return [None] * len(self.asked)
        found = [self._ids.get(repr(self._resolve({**asked, **changes}))) for asked in self.asked]
        if all(each is None for each in found):
            named = ",".join(f"{axis}:{value}" for axis, value in changes.items())
            raise UserError(f"reference: no cell has {named}. Add it to the sweep, or give reference=none.")
        return found

    def _to_the_first_stack(self) -> list[int | None]:
        """Return nothing unless the stacks are all that is swept."""
        runnable = [number for number, combination in enumerate(self.combinations) if not combination.unsupported]
        if not runnable or self.swept() != [IMPL.name]:
            return []
        return [None if combination.unsupported else runnable[0] for combination in self.combinations]


def on_each(cells: Sequence[Cell], pairs: Sequence[str]) -> list[Cell]:
    """Return the cells once for each pair of hosts, with their references on the same pair."""
    return [
        replace(
            cell,
            id=cell.id + offset,
            axes={**cell.axes, PAIR: pair},
            reference=None if cell.reference is None else cell.reference + offset,
        )
        for offset, pair in zip(itertools.count(0, len(cells)), pairs)
        for cell in cells
    ]
