"""Judges the latest comparison of a bisection."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..model.bisection import Assessment, Judgement, Kind, Symptom
from ..model.errors import UserError
from ..model.metrics import COUNTED
from ..model.store import BisectionDirectory
from ..stats.comparison import OTHER_RUN, SAME_ROUNDS, SEQUENTIAL_RATIO, Shift, compare
from ..stats.samples import pooled
from . import exact, instructions, significance
from .measured import Measured, Part, side_by_side

Pair = tuple[Measured, Measured]
"""The earlier commit's cell, and the later one's."""

_MOST_SUSPECTS = 3
_LEAST_WORSENING = np.log1p(0.01)
_FAILURE_LEVEL = 0.01
_COUNTED = {metric.column: metric for metric in COUNTED}


def assess(directory: Path) -> Assessment:
    files = BisectionDirectory(directory)
    comparison = files.state.read().comparisons[-1]
    runs = [[Part(run.path) for run in files.runs(name)] for name in comparison.runs]
    for part in runs[-1]:
        if error := part.run.manifest.error:
            raise UserError(f"The run ended early: {error}")
    if not (symptom := comparison.symptom):
        return _survey(runs[-1])
    pairs = [pair for parts in runs for pair in side_by_side(parts).values()]
    if not (usable := [pair for pair in pairs if not any(each.spoiled for each in pair)]):
        why = pairs[-1][0].spoiled or pairs[-1][1].spoiled
        return Assessment(Judgement.UNCLEAR, f"It was not measured as asked: {why}.")
    for unbuilt in filter(exact.is_excused, usable[-1]):
        return Assessment(Judgement.SKIPPED, _first_line(unbuilt.reason))
    for each in usable[-1] if symptom.kind is not Kind.FAILURE else ():
        if not each.works:
            return Assessment(Judgement.SKIPPED, f"{each.label} does not work: {_first_line(each.reason)}")
    return _JUDGES[symptom.kind](symptom, usable)


def _first_line(text: str) -> str:
    return text.splitlines()[0]


def _survey(parts: list[Part]) -> Assessment:
    """The whole experiment only names suspects, because one of many cells looks worse by chance."""
    pairs = [pair for pair in side_by_side(parts).values() if not any(map(exact.is_excused, pair))]
    found = [each for pair in pairs for each in _suspects(*pair)]
    ranked = [symptom for symptom, _ in sorted(found, key=lambda each: (list(Kind).index(each[0].kind), each[1]))]
    # A false suspect of one kind must not keep the others from being tried.
    firsts = {symptom.kind: symptom for symptom in reversed(ranked)}
    times = [symptom for symptom in ranked if symptom.kind is Kind.TIME][:_MOST_SUSPECTS]
    if suspects := [symptom for symptom in ranked if symptom in times or symptom is firsts[symptom.kind]]:
        return Assessment(
            Judgement.SUSPECT, f"Most of all in {suspects[0].label} ({suspects[0].kind.value}).", suspects
        )
    for fault in (fault for part in parts for fault in part.faults()):
        return Assessment(Judgement.SKIPPED, _first_line(fault))
    if not any(before.works for before, _ in pairs):
        return Assessment(Judgement.SKIPPED, "No cell works with `good`.")
    return Assessment(Judgement.GOOD, "No cell is worse.")


def _suspects(before: Measured, after: Measured) -> Iterator[tuple[Symptom, float]]:
    """Each with a number that is the lower the clearer it is."""
    symptom = Symptom(Kind.FAILURE, after.measure.name, [before.cell.id, after.cell.id], after.label)
    old, new = _failures([before]), _failures([after])
    if before.works and new[0] * old[1] > old[0] * new[1]:
        p_value = significance.more_often(*old, *new)
        if not old[0] or p_value <= significance.SUSPECT_LEVEL:
            yield symptom, p_value
    if not before.works or not after.works:
        return
    for order, column in enumerate(exact.changes(before, after)):
        yield replace(symptom, kind=Kind.EXACT, column=column), order
    for metric in COUNTED:
        shift = compare(after.counted(metric), before.counted(metric), OTHER_RUN)
        if shift and shift.p_value <= instructions.SUSPECT_LEVEL and shift.worsening.value >= _LEAST_WORSENING:
            yield replace(symptom, kind=Kind.INSTRUCTIONS, column=metric.column), -shift.worsening.low
    # Few rounds can hide a worsening, so only one that they rule out is no suspect.
    if (shift := after.against(before, SAME_ROUNDS)) and not shift.worsening.high < _LEAST_WORSENING:
        yield replace(symptom, kind=Kind.TIME), shift.p_value


def _failures(runs: Sequence[Measured]) -> tuple[int, int]:
    """How many trials were not ok, and of how many."""
    failed = sum(each.count("failed", "invalid", "unsupported") for each in runs)
    return failed, failed + sum(each.count("ok") for each in runs)


def _judge_failure(symptom: Symptom, pairs: Sequence[Pair]) -> Assessment:
    old, new = (_failures(side) for side in zip(*pairs, strict=True))
    text = f"{symptom.label}: {new[0]} of {new[1]} trials failed, and {old[0]} of {old[1]} before."
    if symptom.effect is None:
        if significance.more_often(*old, *new) <= _FAILURE_LEVEL:
            # Laplace's estimate is never 0 or 1, which one chance trial would refute.
            usual, effect = ((failed + 1) / (total + 2) for failed, total in (old, new))
            return Assessment(Judgement.BAD, text, [replace(symptom, effect=effect, usual=usual)])
        return Assessment(Judgement.UNCLEAR if new[0] * old[1] > old[0] * new[1] else Judgement.GOOD, text)
    # Wald's sequential test between the two shares.
    weights = np.log([symptom.effect / symptom.usual, (1 - symptom.effect) / (1 - symptom.usual)])
    before, after = (weights @ [failed, total - failed] for failed, total in (old, new))
    bound = -np.log(_FAILURE_LEVEL)
    if before >= bound:
        return Assessment(Judgement.SKIPPED, text)
    return Assessment(
        Judgement.BAD if after >= bound else Judgement.GOOD if after <= -bound else Judgement.UNCLEAR, text
    )


def _judge_exact(symptom: Symptom, pairs: Sequence[Pair]) -> Assessment:
    if change := exact.changes(*pairs[-1]).get(symptom.column or ""):
        return Assessment(Judgement.BAD, f"{symptom.label}: {change}.", [replace(symptom, effect=1)])
    return Assessment(Judgement.GOOD, f"{symptom.label}: {symptom.column} is as before.")


def _judge_instructions(symptom: Symptom, pairs: Sequence[Pair]) -> Assessment:
    metric = _COUNTED[symptom.column or ""]
    before, after = (pooled([each.counted(metric) for each in side]) for side in zip(*pairs, strict=True))
    return _judge_shift(symptom, compare(after, before, OTHER_RUN), f"{symptom.label}, {metric.column}", metric.sign)


def _judge_time(symptom: Symptom, pairs: Sequence[Pair]) -> Assessment:
    before, after = (pooled([each.sample for each in side]) for side in zip(*pairs, strict=True))
    return _judge_shift(symptom, compare(after, before, SEQUENTIAL_RATIO), symptom.label, after.sign)


def _judge_shift(symptom: Symptom, shift: Shift | None, what: str, sign: int) -> Assessment:
    if not shift:
        return Assessment(Judgement.SKIPPED, f"{what} was not measured.")
    ratio = shift.ratio(sign)
    text = f"{what}: {ratio.value - 1:+.1%}"
    text += "." if np.isnan(ratio.low) else f" (95% interval: {ratio.low - 1:+.1%} to {ratio.high - 1:+.1%})."
    value, low, high = shift.worsening
    if symptom.effect is None:
        # Every later comparison is held against this effect, so it must be known to within a third.
        worse, same = value >= _LEAST_WORSENING and low > value * 2 / 3, high < _LEAST_WORSENING
    else:
        worse = value > symptom.effect / 2 and low > symptom.effect / 4
        same = value <= symptom.effect / 2 and high < symptom.effect * 3 / 4
    if worse:
        return Assessment(Judgement.BAD, text, [replace(symptom, effect=value)])
    return Assessment(Judgement.GOOD if same else Judgement.UNCLEAR, text)


_JUDGES: dict[Kind, Callable[[Symptom, Sequence[Pair]], Assessment]] = {
    Kind.FAILURE: _judge_failure,
    Kind.EXACT: _judge_exact,
    Kind.INSTRUCTIONS: _judge_instructions,
    Kind.TIME: _judge_time,
}
