"""This section shows the functions that grew most between two variants, with a differential flame graph."""

from collections.abc import Iterator
from typing import NamedTuple

from ...evidence.profile import components
from ...evidence.profile.blame import Blame, in_words
from ...evidence.profile.growth import Growth, Recording
from ...model.axes import VARIANT
from ...model.axis import SIDES
from ...model.records import Cell
from ...stats.results import Results
from ..document import Flame, InStudy, Paragraph, ReportPart, Section, Table, decimal, signed

IN_STUDY = InStudy.NOTHING

_MOST_COMPARISONS, _MOST_FUNCTIONS = 6, 10
_LEAST_LISTED = 0.0001
# A box gets the words and the colour of the first entry whose growth it reaches, as a share of the reference's total.
_SHADES = (
    (0.01, "grew by 1% of the total or more", "#e0604a"),
    (0.002, "grew a little", "#f4b9a8"),
    (-0.002, "unchanged", "#e3e6eb"),
    (-0.01, "shrank a little", "#b3cde8"),
    (-float("inf"), "shrank by 1% of the total or more", "#6b9bd1"),
)
_LEGEND = (
    "Each cell is compared with its reference, which is the same cell built from other sources. The flame graphs show "
    "the cell. A box is dark red if the function and its callees grew by 1% of the reference's total, and light red if "
    "they grew by 0.2%. Blue boxes shrank by as much. perf's samples are noisy, so trust only a large growth in them."
)
_COUNTED = "instructions"


class _RecordingPair(NamedTuple):
    cell: Cell
    reference: Cell
    side: str
    unit: str
    growth: Growth


def sections(results: Results) -> Iterator[Section]:
    found = sorted(_comparisons(results), key=lambda compared: -compared.growth.after / compared.growth.before)
    if not found:
        return
    cut = (
        f" These are the {_MOST_COMPARISONS} of {len(found)} that grew most." if len(found) > _MOST_COMPARISONS else ""
    )
    parts = [part for compared in found[:_MOST_COMPARISONS] for part in _parts(results, compared)]
    # Samples are noisy, so the summary is about counted instructions wherever there are any.
    clearest = next((compared for compared in found if compared.unit == _COUNTED), found[0])
    yield Section("What grew", [Paragraph(_LEGEND + cut), *parts], list(_summary(results, clearest)))


def _recordings(results: Results, cell: Cell, side: str) -> dict[str, Recording]:
    """Return what was recorded of one side of the cell, by unit."""
    found, counted = {}, results.instructions
    if cell in counted.stacks:
        found[_COUNTED] = Recording(counted.stacks[cell][side], len(counted.exchanges[cell]))
    if sides := results.profiles.by_cell.get(cell):
        found[sides[side].unit] = Recording(sides[side].stacks, sides[side].trials)
    return found


def _comparisons(results: Results) -> Iterator[_RecordingPair]:
    for cell in results.run.cells:
        reference = results.run.reference(cell)
        if reference and reference[VARIANT] != cell[VARIANT]:
            for side in SIDES:
                before, after = (_recordings(results, variant, side) for variant in (reference, cell))
                for unit in (unit for unit in after if unit in before):
                    yield _RecordingPair(cell, reference, side, unit, Growth(before[unit], after[unit]))


def _parts(results: Results, comparison: _RecordingPair) -> Iterator[ReportPart]:
    cell, _, side, unit, growth = comparison
    what = f"{results.run.title(cell)}, {side}, {unit} ({growth.after / growth.before - 1:+.1%})"
    name = f"{cell.id}_{side}_{unit}"
    if culprits := _culprits(results, comparison):
        yield Table(
            f"{what}: the deepest functions of the changed code that account for the growth, with their callees.",
            ["Function", "Reached through", f"Growth [{unit}]", "Growth [% of the total]"],
            [
                [found.frame, found.entered_by or "", decimal(found.cost, 0), signed(found.cost * 100 / growth.before)]
                for found in culprits
            ],
            f"cause_{name}",
            text_columns=2,
        )
    rows = [
        [
            change.function,
            *(decimal(cost, 0) for cost in (change.before, change.after)),
            signed((change.after - change.before) * 100 / growth.before),
        ]
        for change in growth.by_function()[:_MOST_FUNCTIONS]
        if change.after - change.before >= growth.before * _LEAST_LISTED
    ]
    header = ["Function", f"Reference [{unit}]", f"Cell [{unit}]", "Growth [% of the total]"]
    if rows:
        yield Table(f"{what}: each function's own cost in one exchange.", header, rows, f"growth_{name}")
    boxes = [
        box._replace(category=next(words for least, words, _ in _SHADES if grown >= least))
        for box, grown in growth.flame()
    ]
    yield Flame(f"flame_growth_{name}", what, boxes, {words: colour for _, words, colour in _SHADES})


def _has_grown(growth: Growth) -> bool:
    return growth.after >= growth.before * (1 + _SHADES[0][0])


def _culprits(results: Results, comparison: _RecordingPair) -> list[Blame]:
    cell, reference, side, _, growth = comparison
    if not _has_grown(growth):
        return []
    run = results.run
    changed = components.changed(run.replaced_sources(reference), run.replaced_sources(cell))
    return growth.culprits(components.scopes(results.profiles.rules, run.plan, cell, side, changed))


def _summary(results: Results, comparison: _RecordingPair) -> Iterator[str]:
    cell, _, side, unit, growth = comparison
    if _has_grown(growth):
        culprits = _culprits(results, comparison)
        where = f", in {in_words(culprits)}" if culprits else ", spread over many functions"
        grown = growth.after / growth.before - 1
        yield f"The {side} of {results.run.title(cell)} takes {grown:.1%} more {unit}{where}."
