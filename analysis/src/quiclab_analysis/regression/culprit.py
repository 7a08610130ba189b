"""Names the function in which a cell's instructions grew."""

import contextlib
import json
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from ..evidence.profile import components
from ..evidence.profile.blame import Blame
from ..evidence.profile.growth import Growth, Recording
from ..evidence.profile.rules import Rules
from ..evidence.text import Json
from ..model import codec, limits
from ..model.axis import SIDES
from ..model.errors import UserError
from ..model.metrics import COUNTED, Metric
from ..model.store import NightDirectory
from ..stats.comparison import OTHER_RUN, compare
from .measured import Measured
from .verdict import Finding, FindingKind

SIDE_OF = dict(zip(COUNTED, SIDES, strict=True))
_LEVEL = 0.01
# More instructions can explain these kinds of finding. They would only distract from a failure or a changed size.
_KINDS_OF_COST = (FindingKind.INSTRUCTIONS, FindingKind.PAIRED, FindingKind.LOST_GAIN, FindingKind.COMPARED)
_NIGHTS_BACK = 14
_rules = cache(Rules)


@lru_cache(maxsize=256)
def functions(before: Measured, after: Measured, metric: Metric | None = None) -> list[Blame]:
    """Return the functions of the changed components that account for the instructions that `after` adds.

    `metric` is what is known to be worse. Unless it is a side's instructions, the count must have clearly grown.
    The list is empty if nothing was counted, or if retention has removed the call stacks.
    """
    run = after.part.run
    changed = components.changed(before.part.run.replaced_sources(before.cell), run.replaced_sources(after.cell))
    try:
        side = SIDE_OF[metric] if metric in SIDE_OF else _side_that_grew(before, after)
        if side is None:
            return []
        old, new = _recording(before, side), _recording(after, side)
        if not old or not new:
            return []
        return Growth(old, new).culprits(components.scopes(_rules(), run.plan, after.cell, side, changed))
    except (UserError, OSError):
        # The finding stands without a function, so damaged stacks or an earlier night's counts must not take it away.
        return []


def _side_that_grew(before: Measured, after: Measured) -> str | None:
    added = {}
    for metric, side in SIDE_OF.items():
        old, new = before.counted(metric), after.counted(metric)
        shift = compare(new, old, OTHER_RUN)
        if shift and shift.p_value <= _LEVEL and shift.worsening.value >= np.log1p(metric.least_change):
            added[side] = (new.median or 0) - (old.median or 0)
    return max(added, key=added.__getitem__, default=None)


def _recording(measured: Measured, side: str) -> Recording | None:
    run, cell = measured.part.run, measured.cell.id
    # A resumed run has a later slice for a cell that was cut off.
    slices = [stored for stored in run.slices() if cell in stored.planned.counted]
    exchanges = len(measured.counted(COUNTED[0]).values)
    if not slices or not exchanges:
        return None
    files = next(files for host, files in slices[-1].hosts.items() if run.hosts[host].side == side)
    return Recording(files.counted(cell).stacks, exchanges)


def of_finding(finding: Finding) -> list[Blame]:
    """Return the functions behind a finding. If its call stacks are gone, a stored verdict may still name them."""
    if not finding.reference or finding.kind not in _KINDS_OF_COST:
        return []
    found = functions(finding.reference, finding.measured, finding.metric)
    if found or not any(side.part.run.files.pruned.exists() for side in (finding.reference, finding.measured)):
        return found
    night = finding.measured.part.run.directory.parent
    # A lost gain is reported every night, and so each night hands its functions on to the next.
    earlier = sorted(path for path in night.parent.iterdir() if path < night) if finding.since else []
    for path in (night, *reversed(earlier[-_NIGHTS_BACK:])):
        if stored := _stored(path, finding):
            return stored
    return []


def identity(finding: Finding) -> Json:
    """Return the keys by which verdict.json tells a finding from the others."""
    return {
        "kind": finding.kind,
        "cell": finding.cell,
        "metric": finding.metric and finding.metric.column,
        "since": finding.since and finding.since.name,
    }


def _stored(night: Path, finding: Finding) -> list[Blame]:
    with contextlib.suppress(UserError, OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
        for stored in json.loads(limits.RECORD.read(NightDirectory(night).verdict))["regressions"]:
            if identity(finding).items() <= stored.items():
                return [codec.load(Blame, [named[key] for key in Blame._fields]) for named in stored["functions"]]
    return []
