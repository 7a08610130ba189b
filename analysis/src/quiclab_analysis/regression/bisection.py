"""Judges the latest comparison of a bisection."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.special import ndtri

from ..model.bisection import Assessment, Bisection, Judgement, Symptom, SymptomKind
from ..model.errors import UserError
from ..model.metrics import METRICS
from ..model.store import BisectionDirectory
from ..stats.estimates import CONFIDENCE, Estimate
from . import bisection_symptoms as symptoms
from . import ci_exports, exact, phrases
from .bisection_suspects import LEAST_WORSENING, LEVEL, leaves_worsening_open, survey
from .measured import Look
from .verdict import Finding
from .watches import MedianWatch, ShareWatch, Watch

_STANDARD_ERRORS = float(ndtri((1 + CONFIDENCE) / 2))


def assess(directory: Path) -> Assessment:
    files = BisectionDirectory(directory)
    state = files.state.read()
    comparison = state.comparisons[-1]
    runs = symptoms.parts_of(files, comparison)
    for part in runs[-1]:
        if error := part.run.manifest.error:
            raise UserError(f"The run ended early: {error}")
    if not comparison.symptom:
        return survey(runs[-1])
    symptom = _symptom(files, state, comparison.symptom)
    every_look = symptoms.looks_of(runs)
    if not (looks := symptoms.usable(every_look)):
        before, after = every_look[-1]
        why = before.testbed_fault or after.testbed_fault
        return Assessment(Judgement.UNCLEAR, f"The commit was not measured as asked: {why}.")
    if obstacle := _obstacle(symptom, looks[-1]):
        return Assessment(Judgement.SKIPPED, symptoms.brief(obstacle))
    if symptom.kind is SymptomKind.EXACT:
        return _judge_exact(symptom, looks[-1])
    if symptom.kind is SymptomKind.INSTRUCTIONS:
        return _judge_instructions(symptom, looks)
    if not (watch := symptoms.watch_of(symptom, looks)):
        return _not_measured(symptom)
    if symptom.effect is None:
        return _confirm(symptom, watch, _in_the_survey(files, state, symptom))
    return _judge_watch(symptom, watch)


def _symptom(files: BisectionDirectory, state: Bisection, stored: Symptom) -> Symptom:
    """Return the symptom. If an older version stored it without its size, take that from the runs that confirmed it."""
    symptom = symptoms.migrated(stored)
    if stored.effect is None or symptom.effect is not None:
        return symptom
    confirming = [earlier for earlier in state.comparisons if earlier.symptom and earlier.symptom.effect is None]
    looks = symptoms.usable(symptoms.looks_of(symptoms.parts_of(files, confirming[-1])))
    watch = symptoms.watch_of(symptom, looks)
    assert isinstance(watch, ShareWatch)
    return _with_rise(symptom, watch, watch.shares[1] - watch.shares[0])


def _in_the_survey(files: BisectionDirectory, state: Bisection, symptom: Symptom) -> list[Look]:
    """Return the suspect's cell as the whole experiment measured it."""
    surveys = [comparison for comparison in state.comparisons if not comparison.symptom]
    runs = [parts for comparison in surveys for parts in symptoms.parts_of(files, comparison)]
    return [
        (before, after)
        for before, after in symptoms.looks_of(runs)
        if (after.measure.name, after.cell.id) == (symptom.measure, symptom.cells[1])
    ]


def _obstacle(symptom: Symptom, look: Look) -> str | None:
    """Return why the look says nothing about the symptom."""
    for measured in look:
        if exact.is_excused(measured):
            return measured.reason
    for measured in look:
        if symptom.kind.needs_a_result and not measured.works:
            return f"{phrases.cell_name(measured)} does not work: {measured.reason}"
    return None


def _not_measured(symptom: Symptom) -> Assessment:
    return Assessment(Judgement.SKIPPED, f"The trials have no value for {symptom.label}.")


def _assessment(judgement: Judgement, finding: Finding, symptom: Symptom) -> Assessment:
    text = symptoms.in_words(finding)
    if judgement is Judgement.BAD:
        return Assessment(judgement, text, [symptom], ci_exports.of_finding(replace(finding, text=text)))
    return Assessment(judgement, text)


def _judge_by_effect(effect: float, measured: Estimate) -> Judgement:
    """Judge a commit by the confirmed worsening, `effect`. A bad commit shows more than half of it."""
    value, low, high = measured
    if value > effect / 2:
        return Judgement.BAD if low > effect / 4 else Judgement.UNCLEAR
    return Judgement.GOOD if high < effect * 3 / 4 else Judgement.UNCLEAR


def _is_known_well(worsening: Estimate) -> bool:
    """Every later comparison is judged by the confirmed worsening, so its size must be known to within a third."""
    return worsening.value >= LEAST_WORSENING and worsening.low > worsening.value * 2 / 3


def _judge_exact(symptom: Symptom, look: Look) -> Assessment:
    if finding := symptoms.exact_change(symptom, look):
        return _assessment(Judgement.BAD, finding, replace(symptom, effect=1))
    what = phrases.metric_name(METRICS[symptom.column or ""])
    return Assessment(Judgement.GOOD, f"{phrases.cell_name(look[1])}, {what}: as before.")


def _judge_instructions(symptom: Symptom, looks: Sequence[Look]) -> Assessment:
    if not (counts := symptoms.counted_for(symptom, looks)):
        return _not_measured(symptom)
    shift, finding = counts
    worsening = shift.worsening
    if symptom.effect is not None:
        return _assessment(_judge_by_effect(symptom.effect, worsening), finding, symptom)
    if _is_known_well(worsening):
        return _assessment(Judgement.BAD, finding, replace(symptom, effect=worsening.value))
    return _assessment(Judgement.GOOD if worsening.high < LEAST_WORSENING else Judgement.UNCLEAR, finding, symptom)


def _confirm(suspect: Symptom, own: Watch, surveyed: Sequence[Look]) -> Assessment:
    """Confirm or clear a suspect.

    The survey's rounds are why it was chosen, so they can help to clear it, but cannot confirm it.
    """
    if confirmed := _sized(suspect, own):
        return _assessment(Judgement.BAD, own.finding(), confirmed)
    # A rare stall or failure may show only in these further rounds.
    others = [watch for watch in symptoms.watches_of(own.looks) if watch.name != own.name]
    proven = [watch for watch in others if watch.is_confirmed(LEVEL / len(others))]
    for watch in proven:
        if confirmed := _sized(symptoms.of_watch(watch, suspect), watch):
            return _assessment(Judgement.BAD, watch.finding(), confirmed)
    with_survey = symptoms.watch_of(suspect, [*surveyed, *own.looks]) or own
    is_open = with_survey.is_suspect or own.is_confirmed(LEVEL) or leaves_worsening_open(own, suspect.to_rule_out)
    looks_worse = [watch for watch in others if watch.is_suspect and watch.p_value <= LEVEL]
    if looks_worse and not is_open:
        return _assessment(Judgement.UNCLEAR, looks_worse[0].finding(), suspect)
    return _assessment(Judgement.UNCLEAR if is_open else Judgement.GOOD, own.finding(), suspect)


def _sized(symptom: Symptom, watch: Watch) -> Symptom | None:
    """Return the symptom with its size, if the watch proves it and knows that size well enough for a search."""
    if isinstance(watch, MedianWatch):
        if np.isfinite(watch.worsening.value) and _is_known_well(watch.worsening):
            return replace(symptom, effect=watch.worsening.value)
        return None
    assert isinstance(watch, ShareWatch)
    rise = _rise(watch)
    # A size that chance has made too large would let bad commits pass, so the search takes the interval's low end.
    return _with_rise(symptom, watch, rise.low) if watch.is_confirmed(LEVEL) and rise.low > rise.value / 4 else None


def _with_rise(symptom: Symptom, watch: ShareWatch, rise: float) -> Symptom:
    usual = watch.shares[0]
    spread = float(np.std(watch.new - watch.old)) if symptom.kind is SymptomKind.ERRORS else None
    return replace(symptom, effect=usual + rise, usual=usual, spread=spread)


def _rise(watch: ShareWatch, least_spread: float = 0) -> Estimate:
    """Return by how much the share has risen, as the mean over the rounds."""
    rises = watch.new - watch.old
    reach = float(_STANDARD_ERRORS * max(float(np.std(rises)), least_spread) / np.sqrt(watch.pairs))
    mean = float(rises.mean())
    return Estimate(mean, mean - reach, mean + reach)


def _judge_watch(symptom: Symptom, watch: Watch) -> Assessment:
    assert symptom.effect is not None
    if isinstance(watch, MedianWatch):
        if not watch.shift:
            return _not_measured(symptom)
        return _assessment(_judge_by_effect(symptom.effect, watch.worsening), watch.finding(), symptom)
    assert isinstance(watch, ShareWatch)
    # Rounds without any stall do not vary. They clear a commit only if they are enough to have shown the symptom.
    spread = symptom.spread
    if spread is None:
        spread = float(np.sqrt(sum(share * (1 - share) for share in (symptom.effect, symptom.usual))))
    rise, finding = symptom.effect - symptom.usual, watch.finding()
    if watch.shares[0] + rise * 3 / 4 > 1:
        why = "The earlier commit already fails or stalls too often to show this rise."
        return Assessment(Judgement.SKIPPED, f"{why} {symptoms.in_words(finding)}")
    judgement = _judge_by_effect(rise, _rise(watch, spread))
    # The interval of the rise does not allow for repeated looks, so the watch's own test must agree.
    if judgement is Judgement.BAD and not watch.is_confirmed(LEVEL):
        judgement = Judgement.UNCLEAR
    return _assessment(judgement, finding, symptom)
