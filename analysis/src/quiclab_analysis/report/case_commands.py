"""Writes the commands that measure one case again."""

import shlex

from ..evidence.run import Run
from ..model import peers
from ..model.axes import (
    AXES,
    CERT_DIR,
    CIPHER,
    FAULT,
    IMPL,
    LIBOQS,
    LINK_PARAMETERS,
    NONE,
    PROTOCOL,
    SERVICE,
    SERVICE_CA,
    VARIANT,
)
from ..model.impairments import PATH_MTU, TRACE
from ..model.options import as_option
from ..model.protocols import PROTOCOLS
from ..model.records import BUILTIN, Cell
from ..model.stacks import ALWAYS
from ..model.values import DEFAULT
from ..stats.cases import Case
from .sections import provenance

_PLACES = (CERT_DIR.name, SERVICE.name, SERVICE_CA.name)


def repeating_command(run: Run, case: Case) -> str:
    """Return the command that measures the case beside its clean cell, with the run's stacks, sources and settings."""
    cell = case.cell
    values = choosing_values(run, cell)
    if run.plan.sources:
        values[VARIANT.name] = cell[VARIANT]
    # The run's own reference is a cell that the command leaves out, or one that a playbook would add.
    if run.plan.reference or (run.plan.inputs and run.plan.inputs.classical):
        values["reference"] = NONE
    # A fault brings its clean cell by itself, and a narrow path has one only as its reference.
    if case.clean and not cell.fault:
        wide, narrow = (_typed(side, PATH_MTU.name) for side in (case.clean, cell))
        values |= {PATH_MTU.name: f"{wide},{narrow}", "reference": f"{PATH_MTU.name}:{wide}"}
    return f"{provenance.repeating_command(run)} {as_options(values)}"


def choosing_values(run: Run, cell: Cell) -> dict[str, str | list[str]]:
    """Return the variables that leave only this cell of the run's experiment, in every variant of its sources."""
    values: dict[str, str | list[str]] = {IMPL.name: cell.impl}
    left_out = [IMPL.name, VARIANT.name]
    if PROTOCOL.name in run.plan.swept and run.plan.protocol(cell).name in PROTOCOLS:
        values[PROTOCOL.name] = run.plan.protocol(cell).name
        left_out.append(PROTOCOL.name)
    if not set(run.plan.swept).isdisjoint(peers.own_axes(cell.axes)):
        # The sweeps of quiclab's own servers cannot take a service, so their cells run too.
        left_out += [SERVICE.name, SERVICE_CA.name]
    for axis in (*run.plan.swept, FAULT.name):
        if axis in AXES and axis not in left_out and (text := _typed(cell, axis)):
            # A path or a URL may have a comma, which only a list keeps.
            values[axis] = [text] if axis in (*_PLACES, TRACE.name) and "," in text else text
    return values


def as_options(values: dict[str, str | list[str]]) -> str:
    return shlex.join(word for name, value in values.items() for word in as_option(name, value))


def _typed(cell: Cell, axis: str) -> str:
    """Return the text that asks for the cell's value, or nothing if the cell has no use for the axis."""
    value = cell.axes.get(axis, AXES[axis].when_absent)
    if axis == LIBOQS.name:
        # A plan records the releases that were loaded, and not the value that asked for them.
        return ALWAYS if "+" in str(value) else str(value or BUILTIN)
    if axis == CIPHER.name and value == DEFAULT:
        # A service chooses its cipher unless one is given.
        return ""
    if value is not None:
        return AXES[axis].spelled(value)
    if axis in _PLACES:
        return NONE
    if axis in LINK_PARAMETERS:
        return DEFAULT
    # A user's certificate refuses any other value on the axes that it decides.
    return AXES[axis].spelled(AXES[axis].default) if cell[CERT_DIR] else ""
