"""Writes trend.html: the verdict, a figure of each quantity that is worse, and then every cell over time."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from datetime import datetime

import numpy as np

from ..model.errors import UserError
from ..model.metrics import COUNTED, Metric
from ..report import figures
from ..report.document import Bullets, Picture, ReportPart, Section
from ..report.write import render
from ..stats.samples import Sample
from . import overview, phrases, wording
from .entries import Entry
from .measured import Key, Measured, pooled_by_build, side_by_side
from .verdict import Finding, FindingKind, Series, Verdict

_SERIES_PER_FIGURE, _MOST_FINDINGS = 12, 6
# A finding's panel needs the tables of every night that it shows, and too many nights would hide the latest.
_NIGHTS_SHOWN = 30
_MARKS = "The line shows the baseline, and the crosses show the candidate."


def page(verdict: Verdict, entries: Sequence[Entry]) -> str:
    """Return the page. `entries` are the history's entries, or only the judged entry if there is no history."""
    keys = {measured.label: key for key, measured in verdict.entry.cells.items()}
    by_title = {
        "What is worse": list(_of_findings("worse", verdict.regressions, keys, entries, verdict.series)),
        "The host": list(_of_findings("host", verdict.host_news, keys, entries, verdict.series)),
        "Trends": _of_cells(verdict, keys),
    }
    with figures.style():
        images = {
            picture.name: figures.save(picture.figure, None) for pictures in by_title.values() for picture in pictures
        }
    parts: list[ReportPart] = [*overview.lists(verdict)]
    if commands := wording.bisections(verdict):
        parts.append(Bullets(overview.BISECT, commands))
    if verdict.rows:
        parts.append(overview.cells_table(verdict))
    sections = [Section(title, list(pictures)) for title, pictures in by_title.items()]
    sections.insert(1, Section("Verdict", parts))
    title = verdict.entry.name
    if verdict.baseline is not verdict.entry:
        title += f" against the baseline {verdict.baseline.name}"
    shown = [section for section in sections if section.parts]
    return render("trend.html.j2", title=title, headline=wording.headline(verdict), sections=shown, images=images)


def _of_cells(verdict: Verdict, keys: dict[str, Key]) -> list[Picture]:
    trends = [_medians(series, keys[series.latest.label]) for series in verdict.series if series.values]
    caption = f"Each run's median. {_MARKS} A dashed line is a change point."
    return [
        Picture(f"trend_{first}", caption, figures.trends(trends[first : first + _SERIES_PER_FIGURE]))
        for first in range(0, len(trends), _SERIES_PER_FIGURE)
    ]


def _medians(series: Series, key: Key) -> figures.Trend:
    candidates = [
        entry.cells[key].median if entry.baseline and key in entry.cells else None for entry in series.entries
    ]
    title = f"{series.latest.label} [{series.latest.measure.metric.unit}]"
    return figures.Trend(title, _times(series.entries), list(series.values), candidates, series.steps)


def _times(entries: Sequence[Entry]) -> list[datetime]:
    return [datetime.fromisoformat(entry.created) for entry in entries]


def _of_findings(
    name: str, findings: Sequence[Finding], keys: dict[str, Key], entries: Sequence[Entry], series: Sequence[Series]
) -> Iterator[Picture]:
    """Yield one figure of the findings over the nights. Without earlier nights, draw each finding's trials instead."""
    # Neither a case nor a service has a series over the nights, and the verdict below says all that is known.
    findings = [finding for finding in findings if not finding.case and not finding.service]
    trends = []
    for number, finding in enumerate(findings[:_MOST_FINDINGS]):
        key = keys[finding.cell]
        if finding.kind is FindingKind.OVER_TIME:
            trends += [_medians(own, key) for own in series if own.latest.label == finding.cell and own.values]
        elif len(entries) == 1 and (picture := _picture_of_trials(f"{name}_{number}", finding, key, entries[0])):
            yield picture
        elif trend := _trend_of_finding(finding, key, entries):
            trends.append(trend)
    if trends:
        cut = f" These are the first {_MOST_FINDINGS} of {len(findings)}." if len(findings) > _MOST_FINDINGS else ""
        caption = f"Each panel shows one finding, run by run. {_MARKS} A dashed line marks where it changed.{cut}"
        yield Picture(name, caption, figures.trends(trends))


def _sample(measured: Measured, metric: Metric) -> Sample:
    return measured.counted(metric) if metric in COUNTED else measured.sample_of(metric)


def _picture_of_trials(name: str, finding: Finding, key: Key, entry: Entry) -> Picture | None:
    metric = finding.metric
    if not metric or not finding.reference or finding.kind is FindingKind.EXACT:
        return None
    looks = [(finding.reference, finding.measured)]
    again = side_by_side(entry.repeats)
    if key in again and finding.reference is entry.baseline.get(key):
        looks.append(again[key])
    before, now = pooled_by_build(looks, lambda measured: _sample(measured, metric))
    if not len(before.finished) or not len(now.finished):
        return None
    values = {"Before": before.values, "Now": now.values}
    caption = f"{phrases.cell_name(finding.measured)}: {phrases.metric_name(metric)}, in all trials."
    return Picture(name, caption, figures.distributions(values, metric.axis_label, metric.higher_is_better))


def _trend_of_finding(finding: Finding, key: Key, entries: Sequence[Entry]) -> figures.Trend | None:
    having = [entry for entry in entries if key in entry.cells]
    # A lost gain's `since` is the last night that had the gain, which may be long ago.
    reach = len(having) - having.index(finding.since) if finding.since in having else 0
    shown = having[-(_NIGHTS_SHOWN + reach) :]
    steps = [shown.index(finding.since) + 1] if finding.since in shown[:-1] else []
    before = [_value(finding, entry.baseline[key]) if key in entry.baseline else None for entry in shown]
    now = [_value(finding, entry.cells[key]) for entry in shown]
    if len(entries) == 1 and finding.reference:
        before = [_value(finding, finding.reference)]
    title = f"{phrases.cell_name(finding.measured)}: {phrases.topic(finding)}"
    is_share = not finding.metric or finding.kind in (FindingKind.TAIL, FindingKind.ERRORS)
    # The last night shows the verdict's own figures, which include its further rounds.
    if finding.kind in (FindingKind.PAIRED, FindingKind.LOST_GAIN):
        # The host's drift moves both builds, and would hide what lies between them.
        now = [new / old if new and old else None for old, new in zip(before, now, strict=True)]
        before = [1.0 for _ in shown]
        if finding.kind is FindingKind.LOST_GAIN:
            now[-1] = finding.after
        else:
            title += ", as a ratio to the baseline"
            if finding.change:
                now[-1] = 1 + finding.change.value
    elif is_share:
        title += " [%]"
        if finding.before is not None and finding.after is not None:
            now[-1] = finding.after * 100
            if before[-1] is not None:
                before[-1] = finding.before * 100
    elif finding.metric and finding.metric.unit:
        title += f" [{finding.metric.unit}]"
    if all(value is None for value in now):
        return None
    return figures.Trend(title, _times(shown), before, now, steps, from_zero=is_share)


def _value(finding: Finding, measured: Measured) -> float | None:
    """Return what a finding is about in one night's cell, or None if that night cannot tell."""
    # A damaged night has a note of its own, and an older one may lack the column.
    with contextlib.suppress(UserError, OSError, KeyError):
        value = _read_value(finding, measured)
        return value if value is not None and math.isfinite(value) else None
    return None


def _read_value(finding: Finding, measured: Measured) -> float | None:
    metric = finding.metric
    if not metric:
        return 100 * (1 - measured.count("ok") / measured.recorded) if measured.recorded else None
    if finding.kind is FindingKind.ERRORS:
        shares = _sample(measured, metric).finished
        return float(shares.mean()) if len(shares) else None
    if finding.kind is FindingKind.TAIL:
        values = _sample(measured, metric).values
        stalled = values * metric.sign > (finding.threshold or 0) * metric.sign
        return float(100 * np.mean(stalled)) if len(values) else None
    return measured.median if metric is measured.measure.metric else _sample(measured, metric).median
