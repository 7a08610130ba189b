"""The list of scenarios."""

from ..axis import Values
from .base import Scenario
from .handshake import HANDSHAKE
from .load import LOAD
from .serial import SERIAL
from .transfer import TRANSFER

SCENARIOS = (HANDSHAKE, SERIAL, TRANSFER, LOAD)
"""Where several have one `name`, the first is the plan's, and a cell belongs to the last that takes it."""

MEASURES: dict[str, Scenario] = {}
"""The scenario of a whole plan, by the value of `measure`."""
for _scenario in SCENARIOS:
    MEASURES.setdefault(_scenario.name, _scenario)


def scenario_of(measure: str, cell: Values) -> Scenario:
    return next(scenario for scenario in reversed(SCENARIOS) if scenario.name == measure and scenario.takes(cell))


def foreign_axes(scenario: Scenario) -> dict[str, Scenario]:
    """Return the axes that belong to other scenarios, each with the scenario that it belongs to."""
    return {axis: owner for owner in SCENARIOS for axis in owner.own_axes if axis not in scenario.own_axes}
