"""Judges the instructions of a candidate's exchanges against the baseline's."""

from collections.abc import Sequence

import numpy as np

from ..model.axis import SIDES
from ..model.metrics import COUNTED
from ..stats.estimates import Estimate
from . import significance
from .entries import Entry
from .measured import Key, Look, pooled_by_build, side_by_side
from .verdict import Finding, FindingKind, Verdict

# Only a cell whose counts vary by themselves can reach these levels by chance, as with rejection sampling in ML-DSA.
_SUSPECT_LEVEL, _DOUBT_LEVEL, _CONFIRM_LEVEL = 0.05, 0.002, 0.0001
_METRICS = dict(zip(SIDES, COUNTED, strict=True))


def _change(look: Look, side: str) -> float | None:
    before, after = (measured.median_count(_METRICS[side]) for measured in look)
    return after / before - 1 if before and after else None


def _p_value(looks: Sequence[Look], side: str) -> float:
    """Return the p-value of a median test, which a retransmission hardly moves, or 1 unless every count grew."""
    metric = _METRICS[side]
    if any((_change(look, side) or 0) < metric.least_change for look in looks):
        return 1
    old, new = (sample.values for sample in pooled_by_build(looks, lambda measured: measured.counted(metric)))
    middle = (np.median(old) + np.median(new)) / 2
    return significance.more_often(old > middle, new > middle)


def is_suspect(look: Look, side: str) -> bool:
    return _p_value([look], side) <= _SUSPECT_LEVEL


def _suspects(entry: Entry) -> dict[tuple[Key, str], list[Look]]:
    """Return each suspect cell and side, with the looks that have counted its instructions."""
    again, found = side_by_side(entry.repeats), {}
    for key, look in side_by_side(entry.parts).items():
        for side in SIDES:
            if is_suspect(look, side):
                is_recounted = key in again and _change(again[key], side) is not None
                found[key, side] = [look, again[key]] if is_recounted else [look]
    return found


def to_count_again(entry: Entry) -> list[Key]:
    return list(dict.fromkeys(key for key, _ in _suspects(entry)))


def _is_confirmed(looks: Sequence[Look], side: str) -> bool:
    return len(looks) > 1 and _p_value(looks, side) <= _CONFIRM_LEVEL


def confirmed(entry: Entry) -> list[Key]:
    return [key for (key, side), looks in _suspects(entry).items() if _is_confirmed(looks, side)]


def find_regressions(verdict: Verdict) -> None:
    entry = verdict.entry
    uncounted = (measured for part in entry.parts for measured in part.uncounted())
    verdict.faults += dict.fromkeys(f"{measured.label} has no count of its instructions." for measured in uncounted)
    for key, look in side_by_side(entry.parts).items():
        changes = {side: _change(look, side) for side in SIDES}
        verdict.rows[key].instructions = {side: change for side, change in changes.items() if change is not None}
    for (_, side), looks in _suspects(entry).items():
        if _is_confirmed(looks, side):
            verdict.regressions.append(_finding(looks, side))
        elif len(looks) == 1 or _p_value(looks, side) <= _DOUBT_LEVEL:
            verdict.undecided.append(_finding(looks, side))


def _finding(looks: Sequence[Look], side: str) -> Finding:
    metric, (before, after) = _METRICS[side], looks[0]
    first, *again = (_change(look, side) or 0 for look in looks)
    second = f"{again[0]:.1%} more when counted again" if again else "was not counted again"
    text = f"The {side} executes {first:.1%} more instructions, and {second}."
    medians = (measured.median_count(metric) for measured in (before, after))
    return Finding(FindingKind.INSTRUCTIONS, after, text, metric, before, None, Estimate(first), *medians)
