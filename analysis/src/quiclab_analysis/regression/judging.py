"""Judges the latest entry of a history three ways, or one run against another."""

import numpy as np

from ..markup import listed
from . import differences, exact, over_time, paired, significance
from .entries import Entry, History
from .verdict import Finding, Row, Verdict, sign

# Unpaired, a shared host's drift of 15% within a minute looks like any other change.
LEAST_UNPAIRED = 0.2
_COMPARE_LEVEL = 0.01


def _begin(entry: Entry, baseline: Entry) -> Verdict:
    verdict = Verdict(entry, baseline, faults=entry.faults())
    for key, measured in entry.cells.items():
        before = entry.baseline.get(key) or (baseline.cells.get(key) if baseline is not entry else None)
        verdict.rows[key] = row = Row(measured, before.median if before else None)
        if row.before and measured.median:
            row.change = measured.median / row.before - 1
    exact.judge(verdict)
    if not verdict.faults and not verdict.regressions and not any(each.works for each in entry.cells.values()):
        verdict.faults.append("No cell was measured.")
    return verdict


def judge_history(history: History) -> Verdict:
    verdict = _begin(history.entries[-1], history.accepted)
    verdict.notes += history.damaged
    paired.judge(verdict)
    over_time.judge(verdict, history)
    if verdict.entry is verdict.baseline and not verdict.entry.faults():
        verdict.notes += [f"Accepted: {finding.cell}: {finding.text}" for finding in verdict.regressions]
        verdict.regressions = []
        if verdict.entry.accepted or not verdict.faults:
            verdict.notes.append(f"{verdict.entry.name} is the baseline.")
    return verdict


def judge_runs(before: Entry, after: Entry, least: float) -> Verdict:
    verdict = _begin(after, before)
    verdict.faults += [f"{before.name}: {fault}" for fault in before.faults()]
    shared = {key: (before.cells[key], each) for key, each in after.cells.items() if key in before.cells}
    for entry in (before, after):
        if alone := [each.label for key, each in entry.cells.items() if key not in shared]:
            verdict.notes.append(f"Warning: only {entry.name} has, with its settings: {listed(alone)}.")
    if not shared:
        verdict.faults.append("The runs have no cell in common: their algorithms, stacks or settings differ.")
    shifts = {}
    for key, (old, new) in shared.items():
        verdict.rows[key].before = old.median
        if old.median and new.median:
            samples = [np.log(each.ok[each.measure.metric].to_numpy(dtype=float)) * sign(each) for each in (old, new)]
            shifts[key], verdict.rows[key].change = significance.unpaired(*samples), new.median / old.median - 1
    passed = significance.significant(list(shifts.values()), [least] * len(shifts), _COMPARE_LEVEL)
    for (key, shift), worse in zip(shifts.items(), passed, strict=True):
        row = verdict.rows[key]
        if worse:
            verdict.regressions.append(Finding("compared", row.measured.label, f"{row.change:+.1%}."))
        elif (
            shift.worsening >= np.log1p(least) and min(len(each.ok) for each in shared[key]) < significance.FEWEST_PAIRS
        ):
            verdict.faults.append(f"{row.measured.label}: {row.change:+.1%}, from too few trials to tell.")
    for what, compare in (
        ("Warning: the hosts or settings differ", differences.circumstances),
        ("The software differs", differences.software),
    ):
        if found := dict.fromkeys(each for sides in shared.values() for each in compare(*sides)):
            verdict.notes.append(f"{what}: {'; '.join(found)}.")
    return verdict
