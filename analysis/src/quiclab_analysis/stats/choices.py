"""Applies another reference or metric to a run that has already been measured."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..evidence import providers
from ..evidence.names import LINK_AXES, SET_WHEN_EMPTY, axis_text, is_for_one_library, recorded
from ..evidence.run import Run
from ..model import metric_names, values
from ..model.axes import AXES, IMPL, LIBOQS, LINK, PAIR, PROTOCOL
from ..model.errors import UserError, suggestion
from ..model.protocols import Protocol
from ..model.records import BUILTIN, Cell

ReferenceValues = Mapping[str, str]
"""The value that the user typed for each axis of the reference. An empty mapping asks for no reference."""


def metric(text: str) -> str:
    try:
        return metric_names.parse(text)
    except UserError as error:
        raise UserError(f"--metric: {error}") from None


def reference(text: str, also: Sequence[str] = ()) -> ReferenceValues:
    """Parse the value of --reference. `also` has further names that are accepted beside those of the axes."""
    if values.letters(text) == "none":
        return {}
    found, known = {}, [*AXES, PAIR, *also]
    for item in values.split(text):
        name, _, value = (part.strip() for part in item.partition(":"))
        if not value or name.lower() not in known:
            hint = suggestion(name, known)
            raise UserError(f"--reference: {item!r} is neither AXIS:VALUE, as in cipher:aes128, nor none.{hint}")
        found[name.lower()] = value
    return found


def has(run: Run, cell: Cell, axis: str, text: str) -> bool:
    """Return whether `text` is one of the ways to spell the cell's value on this axis."""
    if axis == IMPL.name:
        typed = dict.fromkeys(map(values.letters, text.split(":")))
        return list(typed) == [values.letters(stack) for stack in cell.impl.split(":")]
    known, value = AXES.get(axis), cell.columns.get(axis)
    if axis == PROTOCOL.name:
        value = run.plan.protocol(cell).name
    if known and known.parse:
        try:
            wanted = known.parse(text)
        except UserError as error:
            raise UserError(f"--reference: {axis}: {error}") from None
        # No value is recorded for the delay or loss of a link that has none.
        if value is None and known.number(wanted) == 0:
            return True
        return wanted in (value, cell.axes.get(axis, known.when_absent))
    spellings = [axis_text(axis, value), run.names.text(cell, axis), str(value or "")]
    if axis == LIBOQS.name and value is None and providers.could_be_liboqs(run.manifest, cell):
        spellings.append(BUILTIN)
    if known and (entry := run.manifest.algorithms.get(known.catalogue or "", {}).get(str(value))):
        spellings += [entry.label, *entry.aliases]
    return values.letters(text) in map(values.letters, spellings)


def protocols_of(runs: Sequence[Run]) -> dict[Cell, Protocol]:
    return {cell: run.plan.protocol(cell) for run in runs for cell in run.cells}


def counterpart(
    cell: Cell, candidates: Sequence[Cell], free: ReferenceValues, spoken: Mapping[Cell, Protocol]
) -> Cell | None:
    """Return the candidate that differs from the cell only in the `free` axes and in what follows from them."""

    def may_be_on_its_stack(other: Cell) -> bool:
        # Another protocol may take another stack.
        return other.impl == cell.impl or IMPL.name in free or (PROTOCOL.name in free and spoken[other] != spoken[cell])

    def differs(other: Cell, axis: str) -> bool:
        ours, theirs = recorded(cell, axis), recorded(other, axis)
        if axis in free or ours == theirs:
            return False
        if axis == PROTOCOL.name:
            # A stack of the other transport cannot have the same protocol.
            follows_stack = other.impl != cell.impl and spoken[other].transport != spoken[cell].transport
            return spoken[other] != spoken[cell] and not follows_stack
        # Another stack may have no use for an axis.
        may_have_no_use = IMPL.name in free or other.impl != cell.impl or is_for_one_library(axis)
        if may_have_no_use and None in (ours, theirs) and axis not in SET_WHEN_EMPTY:
            return False
        # A link's profile and its parameters follow from each other.
        if axis == LINK.name:
            return set(LINK_AXES).isdisjoint(free)
        return not (axis in LINK_AXES and LINK.name in free)

    ranks = {}
    for other in candidates:
        if not may_be_on_its_stack(other):
            continue
        differing = [axis for axis in {*cell.axes, *other.axes} if differs(other, axis)]
        same_code = providers.have_same_code(cell, other)
        # The release of liboqs follows from the algorithm, and another stack may have other code for an algorithm.
        # Any other difference in the code must be asked for.
        if differing in ([], [LIBOQS.name]) and (same_code or LIBOQS.name in free or other.impl != cell.impl):
            nearness = bool(other.unsupported), other.impl != cell.impl, other.client != cell.client
            is_other_protocol = spoken[other] != spoken[cell], other[PROTOCOL] != cell[PROTOCOL]
            ranks[other] = *nearness, *is_other_protocol, not same_code, len(differing)
    return min(ranks, key=ranks.__getitem__, default=None)


def matching(run: Run, wanted: ReferenceValues) -> list[Cell]:
    return [cell for cell in run.cells if all(has(run, cell, axis, text) for axis, text in wanted.items())]


def with_choices(run: Run, wanted: ReferenceValues | None, name: str | None) -> Run:
    """Return the run with this reference and the metric of this name. None leaves either as the run has it."""
    cells = run.cells
    if wanted is not None:
        candidates = matching(run, wanted) if wanted else []
        spoken = protocols_of([run])
        references = [counterpart(cell, candidates, wanted, spoken) for cell in cells]
        ids = [other.id if other else None for other in references]
        cells = [replace(cell, reference=number) for cell, number in zip(cells, ids, strict=True)]
    try:
        plan = replace(run.plan, cells=cells, metric=run.measure.about(name).metric.name if name else run.plan.metric)
    except UserError as error:
        raise UserError(f"--metric: {error}") from None
    chosen = Run(run.files, replace(run.manifest, plan=plan))
    chosen.planned_metric = run.planned_metric
    return chosen


def require_match(runs: Sequence[Run], wanted: ReferenceValues | None) -> None:
    if wanted and not any(matching(run, wanted) for run in runs):
        named = ",".join(f"{axis}:{text}" for axis, text in wanted.items())
        raise UserError(f"--reference: no cell has {named}. Name values that were measured, or give none.")
