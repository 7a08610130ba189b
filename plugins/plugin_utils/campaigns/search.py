"""Decides which commit a bisection compares next, how far it has come, and what it concludes."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from ...module_utils.model.bisection import Bisection, Comparison, Judgement, Symptom

Parents = Mapping[str, Sequence[str]]
"""This has the parents of each commit that `bad` has and `good` lacks. A commit comes after its parents."""


class Purpose(Enum):
    """What a comparison is for."""

    SURVEY = auto()
    CONFIRM = auto()
    MERGE_BASE = auto()
    HALVE = auto()
    PARENT = auto()


@dataclass(frozen=True)
class Turn:
    """The comparison that comes next."""

    comparison: Comparison
    purpose: Purpose
    candidates: int
    """The number of commits that may still be the first bad one."""
    steps_left: int
    """The comparisons that follow this one, if none is skipped and the first suspect is confirmed."""


class Ending(Enum):
    """Why a search ends. Several endings share an outcome."""

    CULPRIT = auto()
    BESIDE_SKIPPED = auto()
    NOT_BY_ITSELF = auto()
    NO_PARENT = auto()
    BAD_MERGE_BASE = auto()
    NOT_WORSE = auto()
    NOT_JUDGED = auto()


@dataclass(frozen=True)
class Conclusion:
    ending: Ending
    evidence: Comparison
    """The comparison that shows the worsening, or else why none was found."""
    commits: Sequence[str] = ()
    """The commits among which the first bad one is, oldest first."""
    skipped_bases: Sequence[str] = ()
    """The merge bases that could not be judged, and that may therefore hide an older cause."""

    @property
    def outcome(self) -> str:
        """The outcome as verdict.json spells it."""
        is_range = self.ending in (Ending.BESIDE_SKIPPED, Ending.NOT_BY_ITSELF, Ending.NO_PARENT)
        return "range" if is_range else self.ending.name.lower()


def advance(state: Bisection, parents: Parents, merge_bases: Sequence[str] = ()) -> Turn | Conclusion:
    """Return what follows the comparisons so far, all of which have been judged."""
    bases = [base for base in merge_bases if base != state.good]
    search_steps = len(bases) + _steps(len(parents))
    if not state.comparisons:
        return Turn(Comparison(state.bad, state.good, None), Purpose.SURVEY, len(parents), 1 + search_steps)
    survey, *others = state.comparisons
    # The suspects are tried in turn, until one is confirmed.
    confirming = [other for other in others if other.symptom and other.symptom.effect is None]
    if confirming and _was_judged(confirming[-1], Judgement.BAD):
        return _through_bases(state, parents, bases, confirming[-1], others[len(confirming) :])
    if untried := _symptoms(survey)[len(confirming) :]:
        return Turn(Comparison(state.bad, state.good, untried[0]), Purpose.CONFIRM, len(parents), search_steps)
    if doubts := [comparison for comparison in state.comparisons if _was_judged(comparison, Judgement.SKIPPED)]:
        return Conclusion(Ending.NOT_JUDGED, doubts[0])
    return Conclusion(Ending.NOT_JUDGED if survey.outcome and survey.outcome.fault else Ending.NOT_WORSE, survey)


def _was_judged(comparison: Comparison, judgement: Judgement) -> bool:
    return comparison.outcome is not None and comparison.outcome.judgement is judgement


def _symptoms(comparison: Comparison) -> Sequence[Symptom]:
    return comparison.outcome.symptoms if comparison.outcome else ()


def _steps(candidates: int) -> int:
    """Return the halvings that leave one commit, and one more step for its parent."""
    return math.ceil(math.log2(candidates)) + 1


def _through_bases(
    state: Bisection, parents: Parents, bases: Sequence[str], confirmed: Comparison, judged: Sequence[Comparison]
) -> Turn | Conclusion:
    """Judge the merge bases, then search the range. `good` does not vouch for them, as its branch may have a fix."""
    of_bases = judged[: len(bases)]
    for comparison in of_bases:
        if _was_judged(comparison, Judgement.BAD):
            return Conclusion(Ending.BAD_MERGE_BASE, comparison)
    if untried := bases[len(judged) :]:
        comparison = Comparison(untried[0], state.good, _symptoms(confirmed)[0])
        return Turn(comparison, Purpose.MERGE_BASE, len(parents), len(untried) - 1 + _steps(len(parents)))
    found = _narrow(state, parents, confirmed, judged[len(bases) :])
    # A culprit has been compared with its own parent, which settles it whatever the merge bases are.
    if isinstance(found, Conclusion) and found.ending is not Ending.CULPRIT:
        return replace(found, skipped_bases=[base.commit for base in of_bases if _was_judged(base, Judgement.SKIPPED)])
    return found


def _narrow(
    state: Bisection, parents: Parents, confirmed: Comparison, judged: Sequence[Comparison]
) -> Turn | Conclusion:
    commits, symptom = list(parents), _symptoms(confirmed)[0]
    ancestors = _ancestors(parents)
    left, skipped, earliest_bad = ancestors[state.bad], set(), confirmed
    for comparison in judged:
        if left.bit_count() == 1:
            if _was_judged(comparison, Judgement.BAD):
                return Conclusion(Ending.CULPRIT, comparison, [comparison.commit])
            return Conclusion(Ending.NOT_BY_ITSELF, earliest_bad, _named(ancestors[comparison.commit], commits))
        if _was_judged(comparison, Judgement.BAD):
            left &= ancestors[comparison.commit]
            earliest_bad = comparison
        elif _was_judged(comparison, Judgement.GOOD):
            left &= ~ancestors[comparison.commit]
        else:
            skipped.add(comparison.commit)
    *earlier, bad = _named(left, commits)
    if not earlier:
        if not parents[bad]:
            return Conclusion(Ending.NO_PARENT, earliest_bad, [bad])
        return Turn(Comparison(bad, parents[bad][0], symptom), Purpose.PARENT, 1, 0)
    places = {commit: (ancestors[commit] & left).bit_count() for commit in earlier}
    if chosen := _nearest_the_middle(places, skipped):
        candidates = left.bit_count()
        return Turn(Comparison(chosen, state.good, symptom), Purpose.HALVE, candidates, _steps(candidates) - 1)
    return Conclusion(Ending.BESIDE_SKIPPED, earliest_bad, [*earlier, bad])


def _ancestors(parents: Parents) -> dict[str, int]:
    """Return a set of bits for each commit: its own, and its ancestors'."""
    found: dict[str, int] = {}
    for position, (commit, own) in enumerate(parents.items()):
        found[commit] = 1 << position
        for parent in own:
            found[commit] |= found.get(parent, 0)
    return found


def _named(bits: int, commits: Sequence[str]) -> list[str]:
    return [commit for position, commit in enumerate(commits) if bits >> position & 1]


def _nearest_the_middle(places: Mapping[str, int], skipped: set[str]) -> str | None:
    """Return the untried commit that is nearest to the middle of the range.

    Commits that do not build come in a row, so each skipped commit doubles the distance that is kept from them.
    """
    gaps = [place for commit, place in places.items() if commit in skipped]
    untried = [commit for commit in places if commit not in skipped]
    distant = [commit for commit in untried if all(abs(places[commit] - gap) >= 2 ** len(gaps) / 2 for gap in gaps)]
    return min(distant or untried, key=lambda commit: abs(2 * places[commit] - len(places) - 1), default=None)
