"""Judges the latest entry of a history, the check of a change, or one run against another."""

from collections.abc import Callable, Iterable

import numpy as np

from ..evidence.text import listed
from . import cases, differences, exact, gains, instructions, over_time, paired, service, significance, unpaired
from .entries import Entry, History
from .gains import Gain
from .measured import Key, Look, Measured, middle_hosts
from .verdict import CaseState, Verdict, VerdictRow, bound_of

# A shared host drifts by 15% within a minute, and without paired rounds that looks like any other change.
LEAST_UNPAIRED = 0.2
_COMPARE_LEVEL = 0.01
# A virtual machine whose neighbours are busy can take up to twice as long for the same work.
_HOSTS_OWN_DRIFT = np.log(2)


def _judge_own_trials(
    entry: Entry, baseline: Entry, earlier_gains: dict[Key, Gain], of_two_runs: bool = False
) -> Verdict:
    """Judge what the entry shows by itself, and the exact changes and the cases since the baseline."""
    verdict = Verdict(entry, baseline, faults=entry.faults())
    for key, measured in entry.cells.items():
        before = entry.baseline.get(key)
        if not before and baseline is not entry:
            before = baseline.cells.get(key)
        verdict.rows[key] = row = VerdictRow(measured, before.median if before else None, measured.median)
        if row.before and measured.median:
            row.change = measured.median / row.before - 1
    cells = paired.cells_of(entry, earlier_gains)
    exact.find_regressions(verdict, cells)
    paired.find_regressions(verdict, cells)
    instructions.find_regressions(verdict)
    service.find_regressions(verdict)
    cases.find_regressions(verdict, prefers_earlier=of_two_runs)
    has_results = cells or verdict.cases or any(measured.works for measured in entry.cells.values())
    if verdict.exit_code == 0 and not has_results:
        verdict.faults.append("No cell was measured.")
    return verdict


def _finish(verdict: Verdict) -> Verdict:
    worse = {finding.cell for finding in verdict.regressions}
    verdict.undecided = [finding for finding in verdict.undecided if finding.cell not in worse]
    verdict.put_in_order()
    return verdict


def _note_differences(
    verdict: Verdict, heading: str, compare: Callable[[Measured, Measured], list[str]], looks: Iterable[Look]
) -> None:
    if changes := dict.fromkeys(change for before, after in looks for change in compare(before, after)):
        verdict.notes.append(f"{heading}: {'; '.join(changes)}.")


def _note_software(verdict: Verdict) -> None:
    worse = [(finding.reference, finding.measured) for finding in verdict.regressions if finding.reference]
    _note_differences(verdict, "What differs from the baseline", differences.software, worse)


def _fill_row(row: VerdictRow, before: Measured) -> None:
    after = row.measured
    row.before, row.change, row.bound = before.median, None, None
    if before.median and after.median and (shift := after.against(before, after.measure.metric)):
        row.change, row.bound = after.median / before.median - 1, bound_of(after, shift)


def _add_faults_of_baseline(verdict: Verdict) -> None:
    verdict.faults += [f"{verdict.baseline.name}: {fault}" for fault in verdict.baseline.faults()]


def _have_other_middles(before: Entry, after: Entry) -> bool:
    old, new = ({tuple(middle_hosts(part.run)) for part in entry.parts if part.run.hosts} for entry in (before, after))
    return bool(old and new and old != new)


def _judge_against_baseline_run(verdict: Verdict) -> None:
    """Where no build with the baseline's code ran beside a cell, only the baseline's own trials show new failures."""
    entry, earlier = verdict.entry, verdict.baseline.cells
    if _have_other_middles(verdict.baseline, entry):
        text = (
            f"A middle host has come, gone or changed its forwarding since {verdict.baseline.name}, so no cell is "
            "compared with that night. Accept a night with today's hosts as the baseline."
        )
        # A build of the baseline's code that ran beside each cell still gives a verdict.
        if all(map(entry.guards_code, entry.cells)):
            verdict.notes.append(text)
        else:
            verdict.faults.append(text)
    if verdict.baseline.damage or not entry.baseline:
        _add_faults_of_baseline(verdict)
    worse = {finding.cell for finding in verdict.regressions}
    for key, row in verdict.rows.items():
        if key in earlier and key not in entry.baseline:
            _fill_row(row, earlier[key])
        is_judged = entry.guards_code(key) or row.measured.label in worse
        if key in earlier and not is_judged and not exact.is_excused(row.measured):
            unpaired.judge_counts(verdict, earlier[key], row.measured, significance.UNPAIRED_LEVEL)


def find_regressions(history: History) -> Verdict:
    for position in {len(history.entries) - 1, history.entries.index(history.accepted)}:
        history.entries[position] = history.entries[position].with_trials()
    entry, baseline = history.entries[-1], history.accepted
    verdict = _judge_own_trials(entry, baseline, gains.before(entry, history))
    others = (other for other in history.entries if other not in (entry, baseline))
    verdict.notes += [f"Skipped {other.name}: {other.damage}" for other in others if other.damage]
    if entry is not baseline:
        _judge_against_baseline_run(verdict)
    _note_software(verdict)
    over_time.find_regressions(verdict, history)
    if entry is baseline and not entry.faults():
        verdict.notes += [f"Accepted: {finding.cell}: {finding.text}" for finding in verdict.regressions]
        verdict.regressions, verdict.undecided = [], []
        worse = (CaseState.REGRESSION, CaseState.NOT_JUDGED)
        verdict.cases = [row._replace(state=CaseState.OK) if row.state in worse else row for row in verdict.cases]
        verdict.is_baseline = bool(entry.accepted) or not verdict.faults
    return _finish(verdict)


def judge_change(entry: Entry) -> Verdict:
    """Judge the two builds of one directory, which has no history."""
    entry = entry.with_trials()
    verdict = _judge_own_trials(entry, entry, {})
    _note_software(verdict)
    return _finish(verdict)


def compare_runs(before: Entry, after: Entry, least: float) -> Verdict:
    verdict = _judge_own_trials(after, before, {}, of_two_runs=True)
    verdict.margin = least
    _add_faults_of_baseline(verdict)
    shared = {key: (before.cells[key], measured) for key, measured in after.cells.items() if key in before.cells}
    for entry in (before, after):
        if alone := [measured.label for key, measured in entry.cells.items() if key not in shared]:
            verdict.notes.append(f"Warning: only {entry.name} has these cells with these settings: {listed(alone)}.")
    if _have_other_middles(before, after):
        verdict.faults.append("The runs cannot be compared, because their test links differ in a middle host.")
    elif not shared and not verdict.compared_cases:
        verdict.faults.append(
            "The runs have no cell in common: their algorithms, stacks, protocols or settings differ. "
            "For the ratios of different cells, use `combine` with --reference."
        )
    for key, (old, new) in shared.items():
        _fill_row(verdict.rows[key], old)
        if exact.is_excused(new) or unpaired.judge_counts(verdict, old, new, _COMPARE_LEVEL):
            continue
        if old.works and new.works:
            unpaired.judge_medians(verdict, old, new, _HOSTS_OWN_DRIFT if _are_identical(old, new) else 0)
    _note_differences(verdict, "Warning: the hosts or settings differ", differences.circumstances, shared.values())
    _note_differences(verdict, "The software differs", differences.software, shared.values())
    return _finish(verdict)


def _are_identical(before: Measured, after: Measured) -> bool:
    """Return whether the manifests show the same programs on the same hosts. They cannot show that of a service."""
    if after.server.why_no_baseline or not after.part.run.builds:
        return False
    return not differences.circumstances(before, after) and not differences.software(before, after)
