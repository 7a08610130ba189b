"""Finds the gains that earlier candidates had over the baseline, since losing one is a regression too."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..evidence.text import counted
from ..stats.estimates import Estimate
from ..stats.samples import pair
from . import watches
from .entries import Entry, History
from .measured import Key, Look, Measured, side_by_side
from .verdict import Finding, FindingKind
from .watches import MedianWatch

# The best nights of a long history were also its luckiest, so a loss must be larger here than against the baseline.
_LEAST_LOSS = 0.05
_WEEK = 7


class Gain(NamedTuple):
    worsening: float
    """This is the smallest gain that the trials allow, as a negative worsening."""
    usual: float
    """This is the gain that the trials measured."""
    last: Entry
    """This is the last night that had the gain."""
    reference: Measured
    """The reference is the candidate of that last night."""


class _NightlyChange(NamedTuple):
    entry: Entry
    worsening: float
    """This compares the candidate's median with the baseline's, as the night's summary gives them."""


@dataclass(frozen=True)
class GainWatch(MedianWatch):
    """This watch compares the candidate with the baseline's trials, after applying the earlier gain to them."""

    gain: Gain
    against_baseline: MedianWatch

    def finding(self) -> Finding:
        sign = self.metric.sign
        before = float(np.exp(sign * self.gain.usual))
        after = float(np.exp(sign * self.against_baseline.worsening.value))
        text = (
            f"{self.metric.label} was {before:.2f} times the baseline's until the night {self.gain.last.name}, "
            f"and is {after:.2f} times that in {counted(self.pairs, 'round')}."
        )
        change = Estimate(after / before - 1)
        return Finding(
            self.kind, self.measured, text, self.metric, self.gain.reference, self.gain.last, change, before, after
        )


def watch(lead: MedianWatch, gain: Gain) -> GainWatch:
    baseline, candidate = lead.samples
    expected = replace(baseline, values=baseline.values * np.exp(gain.worsening * baseline.sign))
    old, new = (values * baseline.sign for values in pair(expected, candidate))
    least = max(lead.least, _LEAST_LOSS)
    return GainWatch(
        "lost gain", FindingKind.LOST_GAIN, lead.metric, lead.looks, old, new, (expected, candidate), least, gain, lead
    )


def before(tonight: Entry, history: History) -> dict[Key, Gain]:
    """Return the best gain of each cell that earlier nights have had over tonight's baseline."""
    if not tonight.baseline or not history.entries:
        return {}
    since = history.entries[history.entries.index(history.accepted) + 1 :]
    earlier = [entry for entry in since if entry.created <= tonight.created and entry.name != tonight.name]
    comparable = [entry for entry in earlier if entry.baseline and _baseline_code(entry) == _baseline_code(tonight)]
    found = {key: _best(key, comparable) for key in tonight.baseline if key in tonight.cells}
    return {key: gain for key, gain in found.items() if gain}


def _baseline_code(entry: Entry) -> dict[str, object]:
    return {name: source.get("commit") or source.get("sha256") for name, source in entry.baseline_sources.items()}


def _best(key: Key, entries: list[Entry]) -> Gain | None:
    """Two nights in a row show a large gain early, and a week of nights measures a small gain closely enough."""
    changes = {entry: _worsening(key, entry) for entry in entries}
    nights = [_NightlyChange(entry, worsening) for entry, worsening in changes.items() if worsening is not None]
    if len(nights) < 2:
        return None
    found = (_held_for(length, key, nights) for length in {2, min(len(nights), _WEEK)})
    return min((gain for gain in found if gain), key=lambda gain: gain.worsening, default=None)


def _held_for(length: int, key: Key, nights: list[_NightlyChange]) -> Gain | None:
    """Return the best gain that more than half of `length` nights in a row have had."""
    windows = np.lib.stride_tricks.sliding_window_view([night.worsening for night in nights], length)
    levels = np.sort(windows)[:, length // 2]
    first = int(levels.argmin())
    held = float(levels[first])
    measured = nights[-1].entry.cells[key]
    least = np.log1p(watches.least_change(measured, measured.measure.metric))
    if held > -least:
        return None
    # A night from before the gain is nearer to the baseline than to the gain.
    having = [night for night in nights[first : first + length] if night.worsening <= held / 2]
    looks = [look for night in having for look in _looks(key, night.entry)]
    pooled = watches.median_watch(looks, measured.measure.metric) if looks else None
    if not pooled or not pooled.worsening.high <= -least or not np.isfinite(pooled.worsening.value):
        return None
    worsening = max(pooled.worsening.high, held)
    last = [night.entry for night in nights if night.worsening <= worsening + np.log1p(_LEAST_LOSS) / 2][-1]
    return Gain(worsening, max(pooled.worsening.value, held), last, last.cells[key])


def _worsening(key: Key, entry: Entry) -> float | None:
    if key not in entry.baseline or key not in entry.cells:
        return None
    # The summary's own figures are enough to choose the nights, so the trials of a long history stay unread.
    old, new = entry.baseline[key].summary["median"], entry.cells[key].summary["median"]
    return float(np.log(new / old) * entry.cells[key].measure.metric.sign) if old and new else None


def _looks(key: Key, entry: Entry) -> list[Look]:
    whole = entry.with_trials()
    return [looks[key] for looks in (side_by_side(whole.parts), side_by_side(whole.repeats)) if key in looks]
