"""The list of scenarios."""

from ..axis import Values
from .base import Scenario
from .handshake import HANDSHAKE
from .load import LOAD
from .serial import SERIAL
from .transfer import TRANSFER

SCENARIOS = (HANDSHAKE, SERIAL, TRANSFER, LOAD)
"""Scenarios may share a `name`. The first stands for the whole plan, and each cell belongs to the last one whose
`takes` accepts the cell."""

MEASURES: dict[str, Scenario] = {}
"""The scenario of a whole plan, by the value of `measure`."""
for _scenario in SCENARIOS:
    MEASURES.setdefault(_scenario.name, _scenario)


def scenario_of(measure: str, cell: Values) -> Scenario:
    return next(scenario for scenario in reversed(SCENARIOS) if scenario.name == measure and scenario.takes(cell))


def foreign_axes(scenario: Scenario) -> dict[str, Scenario]:
    """Return the axes that belong to other scenarios, each with the scenario that it belongs to."""
    return {axis: owner for owner in SCENARIOS for axis in owner.own_axes if axis not in scenario.own_axes}
