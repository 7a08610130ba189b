"""Judges a cell against the trials of another run, which were measured at another time."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..evidence.text import counted
from ..model.metrics import Metric
from ..stats.comparison import Shift
from . import significance, watches
from .measured import Measured
from .verdict import Finding, FindingKind, Verdict, relative_change, worsening_of

# A rise this large in the share of failed trials keeps a run from passing, although it may be chance.
_DOUBTFUL_RISE, _DOUBT_LEVEL = 0.2, 0.05
# A shorter stall comes and goes with the host's other work, which the two runs did not share.
_STALL_FACTOR = max(watches.STALL_FACTORS)


def judge_counts(verdict: Verdict, before: Measured, after: Measured, level: float) -> bool:
    """Add what has become more frequent to the verdict, and return whether that is a regression."""
    doubts = []
    for finding, p_value in _rises(before, after):
        if p_value <= level / len(verdict.rows):
            verdict.regressions.append(finding)
            return True
        is_likely = p_value <= _DOUBT_LEVEL and (finding.size >= _DOUBTFUL_RISE or not finding.before)
        if is_likely or _is_new_in_a_plain_run(verdict, finding):
            doubts.append(replace(finding, text=f"There are too few trials to tell this from chance: {finding.text}"))
    verdict.undecided += doubts[:1]
    return False


def _is_new_in_a_plain_run(verdict: Verdict, finding: Finding) -> bool:
    """Return whether a rare event is new, and has happened at least twice, in a run that is not a night.

    A night would follow it up with further rounds. A plain run has none, so the event keeps it from passing.
    """
    measured = finding.measured
    if verdict.entry.night or finding.before or finding.kind is FindingKind.ERRORS:
        return False
    if finding.kind is FindingKind.COMPLETION:
        return bool(measured.failures(with_timeouts=not measured.is_lossy).values.sum() > 1)
    return not measured.is_lossy and round(finding.size * measured.count("ok")) > 1


def _rises(before: Measured, after: Measured) -> Iterator[tuple[Finding, float]]:
    """Yield each rise with its p-value."""
    if not after.cell.expect_failure:
        yield from _failures(before, after, with_timeouts=False)
        yield from _failures(before, after, with_timeouts=True)
    for share in after.scenario.error_shares:
        yield from _errors(before, after, share)
    for metric in watches.median_metrics(after):
        yield from _stalls(before, after, metric)


def _has_risen(old: np.ndarray, new: np.ndarray) -> bool:
    return bool(len(old) and len(new) and new.mean() > old.mean())


def _share_in_words(events: np.ndarray) -> str:
    return f"{events.sum():,.0f} of {counted(len(events), 'trial')}"


def _failures(before: Measured, after: Measured, with_timeouts: bool) -> Iterator[tuple[Finding, float]]:
    old, new = (measured.failures(with_timeouts).values for measured in (before, after))
    if _has_risen(old, new):
        text = f"{_share_in_words(new)} did not finish, and {_share_in_words(old)} before."
        if len(after.broken):
            text = f"{_share_in_words(new)} failed, and {_share_in_words(old)} before: {after.broken.iloc[0]}"
        finding = Finding(FindingKind.COMPLETION, after, text, None, before, before=old.mean(), after=new.mean())
        yield finding, significance.more_often(old, new)


def _errors(before: Measured, after: Measured, share: Metric) -> Iterator[tuple[Finding, float]]:
    old, new = (measured.values(share.column) for measured in (before, after))
    if not _has_risen(old, new):
        return
    text = f"{new.mean():.3g}% of the requests failed, and {old.mean():.3g}% before."
    finding = Finding(FindingKind.ERRORS, after, text, share, before, before=old.mean() / 100, after=new.mean() / 100)
    # Each trial has many requests, so even a few trials prove a large rise.
    is_obvious = np.median(new) > max(after.scenario.most_error_percent, 2 * np.median(old))
    yield finding, 0 if is_obvious else significance.more_often(old > np.median(old), new > np.median(old))


def _stalls(before: Measured, after: Measured, metric: Metric) -> Iterator[tuple[Finding, float]]:
    samples = [measured.sample_of(metric) for measured in (before, after)]
    medians = [sample.median for sample in samples if sample.median]
    if len(medians) < len(samples):
        return
    # The worse median sets the threshold, so that a run which is slower throughout does not also count as stalling.
    threshold = max(medians, key=lambda median: median * metric.sign) * _STALL_FACTOR**metric.sign
    old, new = (sample.finished * metric.sign > threshold * metric.sign for sample in samples)
    if _has_risen(old, new):
        text = f"{watches.beyond(metric, threshold)} in {_share_in_words(new)}, and in {_share_in_words(old)} before."
        finding = Finding(FindingKind.TAIL, after, text, metric, before, None, None, old.mean(), new.mean(), threshold)
        yield finding, significance.more_often(old, new)


def judge_medians(verdict: Verdict, before: Measured, after: Measured, drift: float) -> None:
    """Judge each median by its interval. `drift` is the largest worsening that the host alone may have caused."""
    doubts = []
    for metric in watches.median_metrics(after):
        shift = after.against(before, metric)
        limit, is_lead = worsening_of(metric, verdict.margin), metric.column == after.measure.metric.column
        if not shift:
            if is_lead:
                verdict.faults.append(f"{after.label} has no ratio to the earlier run, because a trial measured zero.")
            continue
        value, low, high = shift.worsening
        if low > max(limit, drift):
            verdict.regressions.append(_median_finding(before, after, metric, shift))
            return
        if low > limit:
            why = "Both runs have the same builds, hosts and settings, so the host's own speed may have changed."
            doubts.append(_median_finding(before, after, metric, shift, why))
        elif value > limit or (is_lead and not high <= limit):
            why = f"The interval neither shows nor rules out a worsening of {verdict.margin * 100:g}%."
            doubts.append(_median_finding(before, after, metric, shift, why))
    verdict.undecided += doubts[:1]


def _median_finding(before: Measured, after: Measured, metric: Metric, shift: Shift, why: str = "") -> Finding:
    change = relative_change(shift, metric)
    text = f"{metric.label} changed by {watches.in_percent(change)}. {why}".strip()
    old, new = (measured.sample_of(metric).median for measured in (before, after))
    return Finding(FindingKind.COMPARED, after, text, metric, before, None, change, old, new)
