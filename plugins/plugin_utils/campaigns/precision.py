"""Adds rounds to the runs of an experiment until each interval is narrow enough, or the time is up."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from ansible.utils.display import Display

from ...module_utils.model.progress import Progress, RunProgress
from ...module_utils.model.records import Plan
from ...module_utils.model.store import RunDirectory
from ...module_utils.model.values import spelled_seconds
from ..inputs.call import Testbed
from ..inputs.variables import MAX_TRIALS
from ..plan import describe, schedule
from . import steps
from .steps import StagedRun

# The need is an estimate. Asking for a little more often saves a batch, and a bound on the growth undoes a bad guess.
_MARGIN, _LEAST_GROWTH, _MOST_GROWTH = 1.1, 0.25, 15
# A batch that the limit cuts down to less than this share of the trials so far would narrow nothing.
_LEAST_WORTHWHILE = 0.05


def ask(output: Path) -> list[str]:
    """Return the arguments with which the analysis reports which intervals are still too wide."""
    return ["progress", "--", str(output)]


def question(output: Path, plans: Sequence[Plan]) -> list[str]:
    """Return the question that follows a campaign's first step. There is none unless a plan has a precision."""
    return ask(output) if any(plan.precision for plan in plans) else []


def next_batch(testbed: Testbed, progress: Progress) -> list[StagedRun]:
    """Return the runs that get more rounds, or none if the measuring is over."""
    manifests = {path: RunDirectory(Path(path)).manifest.read() for path in progress.runs}
    if any(manifest.error for manifest in manifests.values()):
        return []
    plans = {path: manifest.plan for path, manifest in manifests.items() if progress.runs[path].shortfalls}
    if not plans:
        return []
    left_s = max(plan.time_limit_s or 0 for plan in plans.values()) - progress.spent_s
    if not (grown := fitted(plans, progress.runs, left_s)):
        return []
    Display().display(_announcement(plans, grown, progress, left_s))
    return [steps.batch(testbed, manifests[path], plan, Path(path)) for path, plan in grown.items()]


def fitted(plans: Mapping[str, Plan], runs: Mapping[str, RunProgress], left_s: float) -> dict[str, Plan]:
    """Return the plans with the rounds that they need, all scaled down alike until they fit the time that is left."""
    scale = 1.0
    while left_s > 0:
        rounds = {path: _rounds(plan, runs[path], scale) for path, plan in plans.items()}
        if scale < 1 and not any(_is_worthwhile(rounds[path], runs[path]) for path in plans):
            break
        if any(len(plan.trials) + sum(rounds[path].values()) > MAX_TRIALS for path, plan in plans.items()):
            scale /= 2
            continue
        grown = {path: schedule.extended(plan, rounds[path], runs[path].trial_s) for path, plan in plans.items()}
        if (seconds := _seconds(plans, grown)) <= left_s:
            return {path: plan for path, plan in grown.items() if rounds[path]}
        scale *= min(left_s / seconds, 0.9)
    return {}


def _rounds(plan: Plan, run: RunProgress, scale: float) -> dict[int, int]:
    """Return the further rounds of each cell. A reference runs in every round of the cells compared with it."""
    rounds: dict[int, int] = {}
    for shortfall in run.shortfalls:
        least, most = shortfall.rounds * _LEAST_GROWTH, shortfall.rounds * _MOST_GROWTH
        wanted = min(max(shortfall.more_rounds * _MARGIN, least), most)
        count = int(math.ceil(wanted) * scale)
        for cell in (shortfall.cell, plan.cells[shortfall.cell].reference):
            if count and cell is not None:
                rounds[cell] = max(rounds.get(cell, 0), count)
    return rounds


def _is_worthwhile(rounds: Mapping[int, int], run: RunProgress) -> bool:
    return any(rounds.get(shortfall.cell, 0) >= shortfall.rounds * _LEAST_WORTHWHILE for shortfall in run.shortfalls)


def _seconds(plans: Mapping[str, Plan], grown: Mapping[str, Plan]) -> float:
    added = (plan.slices[len(plans[path].slices) :] for path, plan in grown.items())
    return sum(describe.seconds(schedule.in_parallel(slices)) for slices in added)


def _announcement(plans: Mapping[str, Plan], grown: Mapping[str, Plan], progress: Progress, left_s: float) -> str:
    shortfalls = [shortfall for path in plans for shortfall in progress.runs[path].shortfalls]
    widest = max(shortfalls, key=lambda shortfall: shortfall.reach or math.inf)
    state = f"reaches {widest.reach:.1%}" if widest.reach else "has no interval yet"
    trials = sum(len(plan.trials) - len(plans[path].trials) for path, plan in grown.items())
    return (
        f"Not yet exact enough: {describe.counted(len(shortfalls), 'cell')}. The widest, {widest.name}, {state}. "
        f"Adding {describe.counted(trials, 'trial')}, which take about {spelled_seconds(_seconds(plans, grown))} "
        f"of the {spelled_seconds(left_s)} that time_limit leaves."
    )
