"""Judges the steps in the history of each cell's unchanged build."""

from itertools import pairwise

import numpy as np

from ..evidence.text import counted
from ..stats.estimates import Estimate
from . import change_points, differences, significance
from .entries import Entry, History
from .measured import Key, Measured
from .verdict import Finding, FindingKind, Series, Verdict

_LEAST_STEP = np.log1p(0.1)
# No drift is this steep, so such a jump keeps a night from passing even where too few nights confirm it as a step.
_LEAST_JUMP = np.log(1.5)


def _unchanged(entry: Entry, key: Key) -> Measured | None:
    """Return the cell with the baseline's build. That build stays the same, so a step is the host's or a service's."""
    return entry.baseline.get(key) or entry.cells.get(key)


def _lag(accepted: Entry, key: Key) -> int:
    """An accepted night still had the earlier baseline's build, so the new one's series begins a night later."""
    return 1 if accepted.guards_code(key) else 0


def _series(history: History, key: Key, latest: Measured, cells: int) -> Series:
    entries, values = [], []
    for entry in history.entries:
        measured = _unchanged(entry, key)
        if measured and measured.median:
            entries.append(entry)
            values.append(measured.median)
    # Accepting a baseline changes the build, so steps are sought only between two acceptances.
    new_baselines = [position + _lag(entry, key) for position, entry in enumerate(entries) if entry.accepted]
    borders = [0, *new_baselines, len(entries)]
    level = significance.CHANGE_POINT_LEVEL / cells
    steps = [
        start + step
        for start, end in pairwise(sorted(set(borders)))
        for step in change_points.find(np.log(values[start:end]), _LEAST_STEP, level)
    ]
    return Series(latest, entries, values, steps)


def _finding(series: Series, before: float, after: float, text: str, since: Entry) -> Finding:
    metric, change = series.latest.measure.metric, after / before - 1
    text = f"{metric.label} changed by {change:+.1%} {text}"
    return Finding(FindingKind.OVER_TIME, series.latest, text, metric, None, since, Estimate(change), before, after)


def _worsening(finding: Finding) -> float:
    assert finding.change
    return float(np.log1p(finding.change.value) * finding.measured.measure.metric.sign)


def _where(series: Series, key: Key, step: int) -> str:
    before, after = (entry.baseline.get(key) or entry.cells[key] for entry in series.entries[step - 1 : step + 1])
    what = [*differences.circumstances(before, after), *differences.software(before, after)]
    return f"at {series.entries[step].name}, where the manifests differ in {'; '.join(what) or 'nothing'}"


def _stepped(series: Series, key: Key, start: int) -> Finding | None:
    """Return the change over all steps since the baseline, whose first position in the series is `start`."""
    if not (steps := [step for step in series.steps if step > start]):
        return None
    before, after = float(np.median(series.values[start : steps[0]])), float(np.median(series.values[steps[-1] :]))
    text = f"since the baseline. It stepped {', and '.join(_where(series, key, step) for step in steps[-3:])}."
    return _finding(series, before, after, text, series.entries[steps[-1]])


def _is_within_noise(key: Key, earlier: Entry, later: Entry) -> bool:
    """Few trials, or trials with two peaks, can give medians that lie far apart by chance."""
    before, after = (_unchanged(entry.with_trials(), key) for entry in (earlier, later))
    shift = after.against(before, after.measure.metric) if before and after else None
    return bool(shift and shift.worsening.low < _LEAST_STEP)


def _jumped(series: Series, key: Key, start: int) -> Finding | None:
    """Return the first jump since the baseline that no night has undone by half."""
    sign = series.latest.measure.metric.sign
    values = np.log(series.values[start:]) * sign
    best_from_here_on = np.minimum.accumulate(values[::-1])[::-1]
    for position in range(1, len(values)):
        recent = values[max(position - change_points.SHORTEST_STAY, 0) : position]
        if values[position] - recent.min() < _LEAST_JUMP:
            continue
        usual = float(np.median(recent))
        if values[position] - usual < _LEAST_JUMP or best_from_here_on[position] - usual < _LEAST_JUMP / 2:
            continue
        since = series.entries[start + position]
        best_before = series.entries[start + position - len(recent) + int(recent.argmin())]
        if not _is_within_noise(key, best_before, since):
            text = f"since the nights before {since.name}. There are too few nights to confirm a step."
            return _finding(series, float(np.exp(usual * sign)), series.values[-1], text, since)
    return None


def find_regressions(verdict: Verdict, history: History) -> None:
    order = {entry.directory: position for position, entry in enumerate(history.entries)}
    entry, baseline = verdict.entry, verdict.baseline
    longest = 0
    for key, latest in entry.cells.items():
        series = _series(history, key, latest, len(entry.cells))
        verdict.series.append(series)
        first_since_baseline = order[baseline.directory] + _lag(baseline, key)
        start = sum(order[earlier.directory] < first_since_baseline for earlier in series.entries)
        longest = max(longest, len(series.entries) - start)
        step = _stepped(series, key, start)
        if step and _worsening(step) >= _LEAST_STEP:
            findings = verdict.host_news if entry.guards_code(key) else verdict.regressions
            findings.append(step)
            continue
        if step:
            verdict.notes.append(f"{latest.label}: {step.text}")
        if not entry.guards_code(key) and (jump := _jumped(series, key, max([start, *series.steps]))):
            verdict.undecided.append(jump)
    if longest < change_points.FEWEST_RUNS and entry is not baseline and not all(map(entry.guards_code, entry.cells)):
        verdict.notes.append(
            f"The history is too short to show a step: it has {counted(longest, 'run')} since the baseline, "
            f"and needs {change_points.FEWEST_RUNS}."
        )
