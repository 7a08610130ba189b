"""Estimates the time to start the processes that last for a whole slice, as a browser does."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from ...module_utils.model.axes import EARLY_DATA, NONE, RESUMPTION, SERVICE_CA
from ...module_utils.model.records import Cell, Plan

# Starting these processes then takes a small share of a slice.
SLICE_SECONDS = 120


def seconds_by_block(cells: Sequence[Cell], plan: Plan) -> dict[int, float]:
    """Return how long the launches and their warm-ups take in one slice, for each block that has any."""
    by_block: dict[int, dict[Hashable, float]] = {}
    for cell in cells:
        client = plan.stacks[cell.client]
        if cell.unsupported or not client.launch_seconds:
            continue
        steps = by_block.setdefault(cell.block, {})
        # Cells share a process if it has the same protocol, roots and setting for early data for all of them.
        roots = cell.certificate, cell[SERVICE_CA]
        may_withhold_early_data = cell[RESUMPTION] not in (NONE, EARLY_DATA)
        steps[cell.client, plan.protocol(cell), roots, may_withhold_early_data] = client.launch_seconds
        steps[cell.id] = client.trial_seconds
    return {block: sum(steps.values()) for block, steps in by_block.items()}
