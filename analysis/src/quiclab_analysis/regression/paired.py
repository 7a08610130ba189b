"""Judges a candidate against the baseline that ran in the same rounds."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..evidence.text import counted
from ..model.records import USUAL_MARGIN
from . import exact, gains, significance, watches
from .entries import Entry
from .gains import Gain
from .measured import Key, Look, side_by_side
from .verdict import Finding, FindingKind, Verdict, bound_of, change_of, worsening_of
from .watches import MedianWatch, Watch

# A suspect that is still open when the time is up keeps the night from passing if its p-value is at most this.
_DOUBT_LEVEL = 0.05


class PairedCell:
    """This is one cell with all the rounds that it has had so far."""

    def __init__(self, looks: Sequence[Look], cells: int, gain: Gain | None = None) -> None:
        """`cells` is the number of cells that the night judges, since they share its chance of a false alarm."""
        self.looks, self.measured, self._cells = looks, looks[0][1], cells
        self.margin = self.measured.part.run.plan.margin or USUAL_MARGIN
        self.watches = watches.of_cell(looks)
        column = self.measured.measure.metric.column
        medians = (watch for watch in self.watches if isinstance(watch, MedianWatch))
        self.lead = next((watch for watch in medians if watch.name == column), None)
        self._gain = gain
        if gain and self.lead:
            self.watches.append(gains.watch(self.lead, gain))
        self.rounds = max((watch.pairs for watch in self.watches), default=0)

    @cached_property
    def confirmed(self) -> list[Watch]:
        """Return the watches that prove a regression.

        The lead metric has half of the cell's chance of a false alarm, and the other watches share the rest.
        """
        half = significance.PAIRED_LEVEL / self._cells / 2
        return [
            watch
            for watch in self.watches
            if watch.is_confirmed(half if watch is self.lead else half / len(self.watches))
        ]

    @cached_property
    def suspects(self) -> list[Watch]:
        """Return the suspect watches, with the lowest p-value first."""
        return sorted((watch for watch in self.watches if watch.is_suspect), key=lambda watch: watch.p_value)

    @cached_property
    def leaves_margin_open(self) -> bool:
        if not self.lead or not self.lead.shift:
            return False
        return not self.lead.worsening.high < self._limit or self._medians_are_far_apart()

    @property
    def _limit(self) -> float:
        """Return the worsening against the baseline that must be ruled out. After a gain, the margin starts there."""
        return worsening_of(self.measured.measure.metric, self.margin) + (self._gain.usual if self._gain else 0)

    def _medians_are_far_apart(self) -> bool:
        """Return whether the medians are far apart.

        Where trials have two peaks, as under loss, most pairs can be alike although the median has moved to the other
        peak.
        """
        assert self.lead
        before, after = (sample.median for sample in self.lead.samples)
        apart = np.log(after / before) * self.lead.metric.sign if before and after else 0
        return bool(apart > 2 * worsening_of(self.lead.metric, self.margin))

    def narrowing_needed(self) -> float:
        """Return how many times narrower the lead metric's interval must become to rule out the margin."""
        assert self.lead
        value, _, high = self.lead.worsening
        room = self._limit - value
        return (high - value) / room if room > 0 and np.isfinite(high) else np.inf

    def regressions(self) -> list[Finding]:
        """Return one finding of each kind. A tail or a lost gain adds nothing to a finding of a clearer kind."""
        found: dict[FindingKind, Watch] = {}
        for watch in self.confirmed:
            if watch.kind in (FindingKind.TAIL, FindingKind.LOST_GAIN) and set(found) - {watch.kind}:
                continue
            first = found.setdefault(watch.kind, watch)
            # The longest stall that is confirmed describes a tail best.
            if watch.kind is FindingKind.TAIL and watch.metric is first.metric:
                found[watch.kind] = watch
        return [watch.finding() for watch in found.values()]

    def doubt(self) -> Finding | None:
        """Return why a cell without a regression cannot pass."""
        if self.lead and self.leaves_margin_open:
            return replace(self.lead.finding(), text=self._why_open())
        for watch in self.suspects:
            if watch.p_value <= _DOUBT_LEVEL / self._cells and not self._is_within_margin(watch):
                finding = watch.finding()
                return replace(finding, text=f"The rounds were too few to confirm or dismiss this: {finding.text}")
        return None

    def _is_within_margin(self, watch: Watch) -> bool:
        return isinstance(watch, MedianWatch) and watch.worsening.value < worsening_of(watch.metric, self.margin)

    def _why_open(self) -> str:
        assert self.lead
        text = f"A worsening of {self.margin * 100:g}% is not ruled out after {counted(self.lead.pairs, 'round')}"
        if self._medians_are_far_apart():
            return f"{text}, because the two medians are further apart than most pairs of trials are."
        change = self.lead.change
        if not change or not np.isfinite([change.low, change.high]).all():
            return f"{text}, which are too few for an interval."
        text += f". The change is {watches.in_percent(change)}."
        if self._gain:
            text += f" It was {change_of(self.measured, self._gain.usual):+.1%} until the night {self._gain.last.name}."
        return text


def cells_of(entry: Entry, earlier_gains: Mapping[Key, Gain]) -> dict[Key, PairedCell]:
    """Return the cells whose trials can be compared round by round."""
    first, again = side_by_side(entry.parts), side_by_side(entry.repeats)
    found = {}
    for key, look in first.items():
        looks = (look, again[key]) if key in again else (look,)
        if exact.can_be_paired(*look) and all(map(exact.was_measured, looks)):
            found[key] = PairedCell(looks, len(first), earlier_gains.get(key))
    return found


def find_regressions(verdict: Verdict, cells: Mapping[Key, PairedCell]) -> None:
    for key, cell in cells.items():
        row, label = verdict.rows[key], cell.measured.label
        if (lead := cell.lead) and lead.shift:
            row.before, row.now, row.pairs = lead.samples[0].median, lead.samples[1].median, lead.pairs
            row.change = lead.change.value if lead.change else None
            row.bound = bound_of(cell.measured, lead.shift)
        if found := [*cell.regressions(), *exact.invalid_later(cell.looks)]:
            verdict.regressions += found
        elif fault := _fault(cell):
            verdict.faults.append(f"{label} {fault}")
        elif doubt := cell.doubt():
            verdict.undecided.append(doubt)
        elif unconfirmed := [watch for watch in cell.suspects if watch.kind is FindingKind.COMPLETION]:
            verdict.notes.append(f"{label}: Chance may explain that {unconfirmed[0].finding().text}")
    verdict.margin = max((cell.margin for cell in cells.values()), default=verdict.margin)


def _fault(cell: PairedCell) -> str | None:
    """Return why a cell without a regression has no result. The baseline then has the same fault."""
    for baseline, _ in cell.looks:
        if baseline.count("invalid"):
            return f"has an invalid trial with the baseline: {baseline.reason}"
    ok = sum(candidate.count("ok") for _, candidate in cell.looks)
    ended = sum(candidate.count("ok", "failed") for _, candidate in cell.looks)
    if cell.measured.cell.expect_failure:
        return None
    if not cell.measured.cell.meets_min_ok(ok, ended) or ok <= ended / 2:
        return f"has too few trials that finished, {ok:,} of {ended:,}: {cell.measured.reason}"
    metric = cell.measured.measure.metric
    if not cell.measured.scenario.is_error_share(metric) and not (cell.lead and cell.lead.shift):
        return f"has no ratio to the baseline, because its trials have no {metric.column} above zero."
    return None
