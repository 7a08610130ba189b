"""Judges a candidate against the baseline that ran in the same rounds."""

import numpy as np

from ..markup import counted
from . import differences, significance
from .entries import Entry, Key, Measured, Part
from .significance import Shift
from .verdict import Finding, Verdict, change_of, sign

LEAST_PAIRED = {"ttfb_ms": 0.03, "goodput_mbps": 0.05}


def _worsenings(baseline: Measured, candidate: Measured) -> np.ndarray:
    before, after = (each.ok.set_index(["pair", "rep"])[each.measure.metric] for each in (baseline, candidate))
    return np.asarray(np.log((after / before).dropna().to_numpy(dtype=float)) * sign(candidate))


def _paired_shifts(parts: list[Part], level: float) -> dict[Key, tuple[Shift, int, bool]]:
    """For each cell that both builds ran: its shift, its number of pairs, and whether that is significant."""
    both = {
        key: (part.baseline[key], each)
        for part in parts
        for key, each in part.candidate.items()
        if key in part.baseline
    }
    pairs = {key: _worsenings(*sides) for key, sides in both.items() if all(side.works for side in sides)}
    shifts = {key: significance.paired(values) for key, values in pairs.items() if len(values)}
    least = [LEAST_PAIRED[both[key][1].measure.metric] for key in shifts]
    passed = significance.significant(list(shifts.values()), least, level)
    return {key: (shift, len(pairs[key]), each) for (key, shift), each in zip(shifts.items(), passed, strict=True)}


def suspects(entry: Entry) -> list[Key]:
    return [key for key, (*_, passed) in _paired_shifts(entry.parts, significance.SUSPECT_LEVEL).items() if passed]


def judge(verdict: Verdict) -> None:
    entry = verdict.entry
    again = _paired_shifts(entry.repeats, significance.CONFIRM_LEVEL)
    for key, (shift, pairs, suspect) in _paired_shifts(entry.parts, significance.SUSPECT_LEVEL).items():
        row = verdict.rows[key]
        row.change, row.pairs, label = change_of(row.measured, shift.worsening), pairs, row.measured.label
        if pairs < significance.FEWEST_PAIRS:
            verdict.faults.append(
                f"{label}: {counted(pairs, 'pair')} are too few; it takes {significance.FEWEST_PAIRS}."
            )
        elif suspect and key not in again:
            verdict.faults.append(f"{label} is suspect at {row.change:+.1%}, and was not measured again.")
        elif suspect:
            second = change_of(row.measured, again[key][0].worsening)
            text = f"{row.change:+.1%} against the baseline, and {second:+.1%} when measured again"
            if again[key][2]:
                what = "; ".join(differences.software(entry.baseline[key], row.measured)) or "nothing"
                verdict.regressions.append(Finding("paired", label, f"{text}. What differs: {what}."))
            else:
                verdict.notes.append(f"{label} was suspect, and is not confirmed: {text}.")
