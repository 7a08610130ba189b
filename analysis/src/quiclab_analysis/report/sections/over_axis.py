"""These functions place cells on an axis of numbers, and group them into the lines of a figure."""

from collections.abc import Collection, Iterable

from ...evidence.run import Run
from ...model.axes import AXES
from ...model.impairments import IMPAIRMENTS
from ...model.records import Cell

_FEWEST_VALUES = 3
_WHEN_OFF = {impairment.name: impairment.number_when_off for impairment in IMPAIRMENTS}


def place_on(axis: str, cell: Cell) -> float | None:
    """Return the cell's number on the axis. An impairment that a link does not have has no value recorded."""
    value = cell.axes.get(axis)
    if value is None and axis in _WHEN_OFF:
        return _WHEN_OFF[axis]
    return AXES[axis].number(value) if axis in AXES else None


def axis_label(axis: str) -> str:
    unit = "B" if AXES[axis].in_bytes else AXES[axis].unit
    return AXES[axis].label + (f" [{unit.replace('bit', 'bit/s')}]" if unit else "")


def numeric_axes(axes: Iterable[str], cells: Collection[Cell], fewest: int = _FEWEST_VALUES) -> list[str]:
    """Return the axes on which the cells have enough different numbers for a line."""
    return [axis for axis in axes if len({place_on(axis, cell) for cell in cells} - {None}) >= fewest]


def series(run: Run, axes: Collection[str]) -> list[list[Cell]]:
    """Group the cells that differ only in these axes. On a single axis, a cell needs a number or a label."""
    found: dict[tuple[object, ...], list[Cell]] = {}
    for cell in run.cells:
        if len(axes) > 1 or cell.label or place_on(next(iter(axes)), cell) is not None:
            others = (run.names.value(cell, axis) for axis in run.varied if axis not in axes)
            found.setdefault((cell.impl, *others), []).append(cell)
    return list(found.values())
