"""Between two variants, the functions that grew most, and a differential flame graph."""

from collections.abc import Iterator
from typing import NamedTuple

from ...evidence.profile.growth import Growth, Recording
from ...model.axes import SIDES, VARIANT
from ...model.records import Cell
from ...stats.results import Results
from ..document import Flame, Paragraph, Part, Section, Table, decimal, signed

_MOST_COMPARISONS, _MOST_FUNCTIONS = 6, 10
_LEAST_LISTED = 0.0001
# From the least growth that gets it, as a share of the reference's total: a box's word and colour.
_SHADES = (
    (0.01, "grew by 1% of the total or more", "#e0604a"),
    (0.002, "grew a little", "#f4b9a8"),
    (-0.002, "unchanged", "#e3e6eb"),
    (-0.01, "shrank a little", "#b3cde8"),
    (-float("inf"), "shrank by 1% of the total or more", "#6b9bd1"),
)
_LEGEND = (
    "Each cell against its reference, which is the same cell built from other sources. A flame graph is that of the "
    "cell. A box is red if it grew with its callees, by 1% of the reference's total if dark and by 0.2% if light, and "
    "blue if it shrank as much. Samples of perf are noisy, so trust only a large growth in them."
)


class _Comparison(NamedTuple):
    cell: Cell
    side: str
    unit: str
    growth: Growth


def sections(results: Results) -> Iterator[Section]:
    found = sorted(_comparisons(results), key=lambda each: -each.growth.after / each.growth.before)
    if not found:
        return
    cut = (
        f" These are the {_MOST_COMPARISONS} of {len(found)} that grew most." if len(found) > _MOST_COMPARISONS else ""
    )
    parts = [part for each in found[:_MOST_COMPARISONS] for part in _parts(results, each)]
    yield Section("What grew", [Paragraph(_LEGEND + cut), *parts], list(_gist(results, found[0])))


def _recordings(results: Results, cell: Cell, side: str) -> dict[str, Recording]:
    """By unit."""
    found, counted = {}, results.instructions
    if cell in counted.stacks:
        found["instructions"] = Recording(counted.stacks[cell][side], len(counted.exchanges[cell]))
    if sides := results.profiles.by_cell.get(cell):
        found[sides[side].unit] = Recording(sides[side].stacks, sides[side].trials)
    return found


def _comparisons(results: Results) -> Iterator[_Comparison]:
    for cell in results.run.cells:
        if (reference := results.run.reference(cell)) and reference[VARIANT] != cell[VARIANT]:
            for side in SIDES:
                before, after = (_recordings(results, each, side) for each in (reference, cell))
                for unit in (unit for unit in after if unit in before):
                    yield _Comparison(cell, side, unit, Growth(before[unit], after[unit]))


def _parts(results: Results, comparison: _Comparison) -> Iterator[Part]:
    cell, side, unit, growth = comparison
    what = f"{results.run.title(cell)}, {side}, {unit} ({growth.after / growth.before - 1:+.1%})"
    rows = [
        [
            each.function,
            *(decimal(cost, 0) for cost in (each.before, each.after)),
            signed((each.after - each.before) * 100 / growth.before),
        ]
        for each in growth.by_function()[:_MOST_FUNCTIONS]
        if each.after - each.before >= growth.before * _LEAST_LISTED
    ]
    header = ["Function", f"Reference [{unit}]", f"Cell [{unit}]", "Growth [% of the total]"]
    name = f"{cell.id}_{side}_{unit}"
    if rows:
        yield Table(f"{what}: each function's own cost in one exchange.", header, rows, f"growth_{name}")
    boxes = [
        box._replace(category=next(words for least, words, _ in _SHADES if grown >= least))
        for box, grown in growth.flame()
    ]
    yield Flame(f"flame_growth_{name}", what, boxes, {words: colour for _, words, colour in _SHADES})


def _gist(results: Results, comparison: _Comparison) -> Iterator[str]:
    cell, side, unit, growth = comparison
    for most in growth.by_function()[:1] if growth.after >= growth.before * (1 + _SHADES[0][0]) else ():
        yield (
            f"The {side} of {results.run.name(cell)} takes {growth.after / growth.before - 1:.1%} more {unit}. "
            f"The function that grew most is {most.function}."
        )
