"""Judges the latest entry of a history three ways, or one run against another."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..markup import counted, listed
from . import differences, significance
from .entries import Entry, History, Key, Measured, Part
from .significance import Shift

NO_REGRESSION, REGRESSION, NOT_JUDGED = 0, 1, 2
LEAST_PAIRED = {"ttfb_ms": 0.03, "goodput_mbps": 0.05}
LEAST_OVER_TIME = 0.1
# Unpaired, a shared host's drift of 15% within a minute looks like any other change.
LEAST_UNPAIRED = 0.2
_COMPARE_LEVEL = 0.01
_SIZES = ("key_share_bytes", "ciphertext_bytes", "signature_bytes", "first_flight_bytes")
_SIZES_WITH_CERTIFICATE = ("certificate_bytes", "server_flight_bytes")
# Acknowledgements in a flight vary by a few bytes.
_FLIGHT_TOLERANCE = 32


class Finding(NamedTuple):
    kind: str
    cell: str
    text: str


class Series(NamedTuple):
    latest: Measured
    entries: list[Entry]
    values: list[float]
    steps: list[int]


@dataclass
class Row:
    measured: Measured
    before: float | None
    change: float | None = None
    """Of the value, as a share."""
    pairs: int | None = None


@dataclass
class Verdict:
    entry: Entry
    baseline: Entry
    rows: dict[Key, Row] = field(default_factory=dict)
    regressions: list[Finding] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    series: list[Series] = field(default_factory=list)

    @property
    def exit_code(self) -> int:
        return REGRESSION if self.regressions else NOT_JUDGED if self.faults else NO_REGRESSION

    @property
    def headline(self) -> str:
        if self.regressions:
            return f"Regression: {listed(list(dict.fromkeys(finding.cell for finding in self.regressions)), 3)}."
        return f"Could not judge: {self.faults[0].splitlines()[0][:200]}" if self.faults else "No regression."


def _sign(measured: Measured) -> int:
    return -1 if measured.measure.higher_is_better else 1


def _change(measured: Measured, worsening: float) -> float:
    return float(np.expm1(worsening * _sign(measured)))


def _worsenings(baseline: Measured, candidate: Measured) -> np.ndarray:
    before, after = (each.ok.set_index(["pair", "rep"])[each.measure.metric] for each in (baseline, candidate))
    return np.asarray(np.log((after / before).dropna().to_numpy(dtype=float)) * _sign(candidate))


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


def _judge_paired(verdict: Verdict) -> None:
    entry = verdict.entry
    again = _paired_shifts(entry.repeats, significance.CONFIRM_LEVEL)
    for key, (shift, pairs, suspect) in _paired_shifts(entry.parts, significance.SUSPECT_LEVEL).items():
        row = verdict.rows[key]
        row.change, row.pairs, label = _change(row.measured, shift.worsening), pairs, row.measured.label
        if pairs < significance.FEWEST_PAIRS:
            verdict.faults.append(
                f"{label}: {counted(pairs, 'pair')} are too few; it takes {significance.FEWEST_PAIRS}."
            )
        elif suspect and key not in again:
            verdict.faults.append(f"{label} is suspect at {row.change:+.1%}, and was not measured again.")
        elif suspect:
            second = _change(row.measured, again[key][0].worsening)
            text = f"{row.change:+.1%} against the baseline, and {second:+.1%} when measured again"
            if again[key][2]:
                what = "; ".join(differences.software(entry.baseline[key], row.measured)) or "nothing"
                verdict.regressions.append(Finding("paired", label, f"{text}. What differs: {what}."))
            else:
                verdict.notes.append(f"{label} was suspect, and is not confirmed: {text}.")


def _exact_changes(before: Measured, after: Measured) -> Iterator[str]:
    if after.part.run.plan["measure"] != "handshake":
        return
    old, new = before.ok, after.ok
    if new["round_trips"].median() >= old["round_trips"].median() + 1:
        yield f"takes {new['round_trips'].median():g} round trips, and took {old['round_trips'].median():g}"
    # A new certificate of the same kind may differ in length.
    certificates = {each.part.run.certificate(each.cell).get("sha256") for each in (before, after)}
    for column in (*_SIZES, *(_SIZES_WITH_CERTIFICATE if len(certificates) == 1 else ())):
        # Some signatures vary in length from one handshake to the next.
        spread = max(old[column].max() - old[column].min(), new[column].max() - new[column].min())
        room = _FLIGHT_TOLERANCE if "flight" in column or min(len(old), len(new)) < 6 else 0
        if abs(new[column].median() - old[column].median()) > max(spread, room):
            yield f"{column} is {new[column].median():g}, and was {old[column].median():g}"


def _judge_exactly(verdict: Verdict) -> None:
    entry = verdict.entry
    for key, measured in entry.cells.items():
        references = [cells[key] for cells in (entry.baseline, verdict.baseline.cells) if key in cells]
        working = [each for each in references if each.works and each is not measured]
        beside = entry.baseline.get(key)
        if measured.works:
            changes = dict.fromkeys(change for each in working for change in _exact_changes(each, measured))
            verdict.regressions += [Finding("exact", measured.label, f"{change}.") for change in changes]
            if beside and not beside.works:
                verdict.notes.append(f"{measured.label} works, and does not with the baseline.")
        elif measured.cause.startswith("not started") or not len(measured.trials):
            # Its build is broken or the run ended before it, which the entry's faults say.
            continue
        elif working:
            verdict.regressions.append(Finding("exact", measured.label, f"used to work, and now: {measured.cause}"))
        elif measured.ran and not measured.cell.expect_failure:
            verdict.faults.append(f"{measured.label} does not work, and has no baseline that does: {measured.cause}")


def _series(history: History, key: Key, latest: Measured, count: int) -> Series:
    # The baseline's build stays the same, so a step in it is the kernel's or the hardware's.
    found = [(entry, entry.baseline.get(key) or entry.cells.get(key)) for entry in history.entries]
    entries = [entry for entry, each in found if each and each.median]
    values = [each.median for _, each in found if each and each.median]
    borders = [0, *(at + 1 for at, entry in enumerate(entries) if entry.accepted and entry.baseline), len(entries)]
    borders += [at for at, entry in enumerate(entries) if entry.accepted and not entry.baseline]
    level = significance.CHANGE_POINT_LEVEL / count
    steps = [
        start + step
        for start, end in pairwise(sorted(set(borders)))
        for step in significance.change_points(np.log(values[start:end]), LEAST_OVER_TIME, level)
    ]
    return Series(latest, entries, values, steps)


def _judge_over_time(verdict: Verdict, history: History) -> None:
    order = {entry.directory: position for position, entry in enumerate(history.entries)}
    since = order[verdict.baseline.directory] + bool(verdict.baseline.baseline)
    longest = 0
    for key, latest in verdict.entry.cells.items():
        verdict.series.append(series := _series(history, key, latest, len(verdict.entry.cells)))
        start = sum(order[entry.directory] < since for entry in series.entries)
        longest = max(longest, len(series.entries) - start)
        steps = [step for step in series.steps if step > start]
        if not steps:
            continue
        worsening = np.log(np.median(series.values[steps[-1] :]) / np.median(series.values[start : steps[0]])) * _sign(
            latest
        )
        places = []
        for step in steps[-3:]:
            before, after = (each.baseline.get(key) or each.cells[key] for each in series.entries[step - 1 : step + 1])
            what = [*differences.circumstances(before, after), *differences.software(before, after)]
            places.append(
                f"at {series.entries[step].name}, where the manifests differ in {'; '.join(what) or 'nothing'}"
            )
        text = f"{_change(latest, worsening):+.1%} since the baseline. It changed {', and '.join(places)}."
        if worsening >= np.log1p(LEAST_OVER_TIME):
            verdict.regressions.append(Finding("over time", latest.label, text))
        else:
            verdict.notes.append(f"{latest.label}: {text}")
    if longest < significance.FEWEST_RUNS:
        verdict.notes.append(
            f"Too little history for change points: {counted(longest, 'run')} since the baseline, "
            f"and it takes {significance.FEWEST_RUNS}."
        )


def _begin(entry: Entry, baseline: Entry) -> Verdict:
    verdict = Verdict(entry, baseline, faults=entry.faults())
    for key, measured in entry.cells.items():
        before = entry.baseline.get(key) or (baseline.cells.get(key) if baseline is not entry else None)
        verdict.rows[key] = row = Row(measured, before.median if before else None)
        if row.before and measured.median:
            row.change = measured.median / row.before - 1
    _judge_exactly(verdict)
    if not verdict.faults and not verdict.regressions and not any(each.works for each in entry.cells.values()):
        verdict.faults.append("No cell was measured.")
    return verdict


def judge_history(history: History) -> Verdict:
    verdict = _begin(history.entries[-1], history.accepted)
    verdict.notes += history.damaged
    _judge_paired(verdict)
    _judge_over_time(verdict, history)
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
            samples = [np.log(each.ok[each.measure.metric].to_numpy(dtype=float)) * _sign(each) for each in (old, new)]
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
