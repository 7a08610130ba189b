"""Puts the trials in order: passes over blocks, shuffled rounds within them, and slices of those."""

from __future__ import annotations

import math
import random
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ...module_utils import probe_plan
from ...module_utils.model.axes import MTU, VARIANT
from ...module_utils.model.records import Cell, Plan, PlannedTrial, Slice
from . import estimates, launches

SLICE_SECONDS = 20
# On an emulated link, each slice begins with a probe of some seconds.
LINK_SLICE_SECONDS = 60
# Each trial of a slice has a port of its own.
SLICE_TRIALS = 1000
# Each pass changes the host settings once for every block. A ratio across blocks needs ten for its interval.
PASSES = 10
# A protocol has two inquiries, and a night needs three failures to call it lost. Any further round would only
# lengthen the wait for a protocol that a firewall drops.
INQUIRY_ROUNDS = 2

_SLICE_OVERHEAD_SECONDS = 3
_PROFILE_SECONDS = 5
_COUNTING_SLICE_SECONDS = 60

Parallel = Sequence[Mapping[str, Slice]]
"""The slices that run at the same time, by pair."""


@dataclass
class _Draft:
    """A slice while it is being filled."""

    block: int
    first: int
    retunes: bool
    count: int = 0
    profiles: list[int] = field(default_factory=list)
    counted: list[int] = field(default_factory=list)
    seconds: float = 0


def arranged(plan: Plan, rounds: Mapping[int, int] | None = None, counted: Collection[int] | None = None) -> Plan:
    """Return the plan with its trials, each pair's in the order of running, and its slices.

    By default every cell but an inquiry has `reps` rounds, and has its instructions counted if the plan counts any.
    """
    costs = [estimates.seconds(cell, plan) for cell in plan.cells]
    rounds = rounds or {
        cell.id: min(plan.reps, INQUIRY_ROUNDS) if cell.is_inquiry else plan.reps for cell in plan.cells
    }
    empty, chance = replace(plan, trials=[], slices=[]), random.Random(plan.seed)
    return _with_rounds(empty, rounds, costs, _passes(plan), chance, rounds if counted is None else counted)


def extended(plan: Plan, rounds: Mapping[int, int], costs: Sequence[float]) -> Plan:
    """Return the plan with further rounds for some cells. `costs` are by cell, in seconds."""
    # Across blocks, a ratio has one pair a pass, so it needs more passes and not longer ones.
    across = _compares_blocks(plan, rounds)
    passes = math.ceil(max(rounds.values()) / max(plan.reps / PASSES, 1)) if across else _passes(plan)
    return _with_rounds(plan, rounds, costs, passes, random.Random(f"{plan.seed} after {len(plan.trials)}"), ())


def with_overheads(trial_s: float, cells: Sequence[Cell]) -> float:
    """Return about how long trials of these cells take once they are cut into slices."""
    probe_s = max(_probe_seconds(cells).values(), default=0)
    slices = math.ceil(trial_s / (LINK_SLICE_SECONDS if probe_s else SLICE_SECONDS))
    return trial_s + slices * (_SLICE_OVERHEAD_SECONDS + probe_s)


def _probe_seconds(cells: Sequence[Cell]) -> dict[int, float]:
    """Return how long the probe before each slice takes, for each of the cells' blocks that has a link."""
    return {cell.block: probe_plan.seconds(link, cell[MTU]) for cell in cells if (link := cell.link)}


def _compares_blocks(plan: Plan, chosen: Iterable[int]) -> bool:
    cells = (plan.cells[cell] for cell in chosen)
    return any(cell.reference is not None and plan.cells[cell.reference].block != cell.block for cell in cells)


def _passes(plan: Plan) -> int:
    """Return the number of passes over the blocks.

    Changing and probing a link takes longer than its trials, and a link hardly drifts. So a plan with links gets
    several passes only if a ratio compares two blocks.
    """
    emulates = any(block.link for block in plan.blocks)
    return 1 if emulates and not _compares_blocks(plan, range(len(plan.cells))) else PASSES


def _with_rounds(
    plan: Plan,
    rounds: Mapping[int, int],
    costs: Sequence[float],
    passes: int,
    chance: random.Random,
    counted: Collection[int],
) -> Plan:
    """Add the rounds. A cell with a `pair` runs on that pair, and the other cells' rounds are shared among pairs."""
    trials, slices = list(plan.trials), list(plan.slices)
    last_rep = max((trial.rep for trial in trials), default=0)
    last_pass = max((trial.pass_number for trial in trials), default=0)
    cells = [cell for cell in plan.cells if cell.id in rounds]
    probes = _probe_seconds(cells)
    launching = launches.seconds_by_block(cells, plan)
    pairs = [pair for pair in plan.pairs if any(cell.pair in (None, pair) for cell in cells)]
    for position, pair in enumerate(pairs):
        own = [cell for cell in cells if cell.pair == pair]
        cells_here, most = own or cells, max(rounds.values())
        numbers = range(1, most + 1) if own else range(position + 1, most + 1, len(pairs))
        ordered = [
            PlannedTrial(cell, last_rep + rep, last_pass + pass_number)
            for cell, rep, pass_number in _order(cells_here, numbers, passes, chance)
            if rep <= rounds[cell]
        ]
        drafts = _cut(ordered, plan.cells, costs, launching)
        # Each cell is profiled and counted once, in the first batch.
        if not plan.trials and (own or position == 0):
            runnable = [cell for cell in cells_here if not cell.unsupported and not cell.is_inquiry]
            if plan.switches.perf:
                _add_profiles(drafts, runnable, costs)
            if plan.counted_exchanges:
                countable = [cell for cell in runnable if cell.id in counted and not plan.why_uncountable(cell)]
                _add_counts(drafts, countable, plan.counted_exchanges)
        for draft in drafts:
            overhead = _SLICE_OVERHEAD_SECONDS + probes.get(draft.block, 0) + launching.get(draft.block, 0)
            slices.append(
                Slice(
                    id=len(slices),
                    block=draft.block,
                    first=len(trials) + draft.first,
                    count=draft.count,
                    pair=pair,
                    retunes=draft.retunes,
                    profiles=draft.profiles,
                    counted=draft.counted,
                    estimate_s=round(draft.seconds + overhead, 1),
                )
            )
        trials += ordered
    return replace(plan, trials=trials, slices=slices)


def in_parallel(slices: Sequence[Slice]) -> Parallel:
    found: list[dict[str, Slice]] = []
    counts: Counter[str] = Counter()
    for planned in slices:
        if counts[planned.pair] == len(found):
            found.append({})
        found[counts[planned.pair]][planned.pair] = planned
        counts[planned.pair] += 1
    return found


def _order(cells: Sequence[Cell], rounds: range, most_passes: int, chance: random.Random) -> list[PlannedTrial]:
    blocks: dict[int, list[Cell]] = {}
    for cell in cells:
        blocks.setdefault(cell.block, []).append(cell)
    groups = [_variants_together(block) for block in blocks.values()]
    passes = min(len(rounds), most_passes) if len(blocks) > 1 else 1
    trials = []
    for number in range(passes):
        for block in chance.sample(groups, len(groups)):
            for rep in rounds[number * len(rounds) // passes : (number + 1) * len(rounds) // passes]:
                trials += [PlannedTrial(cell, rep, number + 1) for cell in _shuffled(block, chance)]
    return trials


def _variants_together(cells: Sequence[Cell]) -> list[list[int]]:
    """Group the variants of each cell, so that they run back to back. A host's speed changes within seconds."""
    variants = {cell.id: cell[VARIANT] for cell in cells}
    groups: dict[int, list[int]] = {}
    for cell in cells:
        reference = cell.reference if cell.reference in variants else None
        leader = reference if reference is not None and variants[reference] != cell[VARIANT] else cell.id
        groups.setdefault(leader, []).append(cell.id)
    return list(groups.values())


def _shuffled(groups: Sequence[Sequence[int]], chance: random.Random) -> list[int]:
    order: list[int] = []
    for group in chance.sample(groups, len(groups)):
        order += chance.sample(group, len(group)) if len(group) > 1 else group
    return order


def _cut(
    trials: Sequence[PlannedTrial], cells: Sequence[Cell], costs: Sequence[float], launching: Collection[int]
) -> list[_Draft]:
    drafts: list[_Draft] = []
    emulated = {cell.block for cell in cells if cell.link}
    for number, trial in enumerate(trials):
        block = cells[trial.cell].block
        last = drafts[-1] if drafts else None
        longest = LINK_SLICE_SECONDS if block in emulated else SLICE_SECONDS
        if block in launching:
            longest = launches.SLICE_SECONDS
        if not last or last.block != block or last.count == SLICE_TRIALS or last.seconds >= longest:
            last = _begin(drafts, block, number)
        last.count += 1
        last.seconds += costs[trial.cell]
    return drafts


def _add_profiles(drafts: list[_Draft], cells: Sequence[Cell], costs: Sequence[float]) -> None:
    """Append slices that profile the cells. Profiles have no numbered trials, and follow all that is timed."""
    for cell in _by_block(cells, drafts[-1].block):
        last = drafts[-1]
        if not last.profiles or last.block != cell.block or last.seconds >= SLICE_SECONDS:
            last = _begin(drafts, cell.block, last.first + last.count)
        last.profiles.append(cell.id)
        last.seconds += max(costs[cell.id] + 1, _PROFILE_SECONDS)


def _add_counts(drafts: list[_Draft], cells: Sequence[Cell], exchanges: int) -> None:
    """Append slices that count the cells' instructions. A count does not drift, so the cells need not take turns."""
    for cell in _by_block(cells, drafts[-1].block):
        last = drafts[-1]
        if not last.counted or last.block != cell.block or last.seconds >= _COUNTING_SLICE_SECONDS:
            last = _begin(drafts, cell.block, last.first + last.count)
        last.counted.append(cell.id)
        last.seconds += exchanges * estimates.counting_seconds(cell)


def _by_block(cells: Sequence[Cell], current_block: int) -> list[Cell]:
    """Sort the cells by block, beginning with the block that the hosts are tuned for."""
    return sorted(cells, key=lambda cell: (cell.block != current_block, cell.block))


def _begin(drafts: list[_Draft], block: int, first: int) -> _Draft:
    drafts.append(_Draft(block, first, retunes=not drafts or drafts[-1].block != block))
    return drafts[-1]
