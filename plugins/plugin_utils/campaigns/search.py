"""Which commit a bisection compares next, and what it concludes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ...module_utils.model.bisection import Assessment, Bisection, Comparison, Judgement, Symptom

Parents = Mapping[str, Sequence[str]]
"""Of the commits that `bad` has and `good` lacks. A commit comes after its parents."""


@dataclass(frozen=True)
class Conclusion:
    outcome: str
    headline: str
    commits: Sequence[str] = ()
    """Those among which the first bad one is."""


class _Judged(NamedTuple):
    comparison: Comparison
    outcome: Assessment


def advance(state: Bisection, parents: Parents, merge_bases: Sequence[str] = ()) -> Comparison | Conclusion:
    """All comparisons so far have been judged."""
    survey, *others = (_Judged(each, each.outcome) for each in state.comparisons if each.outcome)
    # The suspects are tried in turn, until one is confirmed.
    confirming = [each for each in others if each.comparison.symptom and each.comparison.symptom.effect is None]
    if confirming and confirming[-1].outcome.judgement is Judgement.BAD:
        bases = [base for base in merge_bases if base != state.good]
        return _through_bases(state, parents, bases, confirming[-1].outcome.symptoms[0], others[len(confirming) :])
    if len(confirming) < len(survey.outcome.symptoms):
        return Comparison(state.bad, state.good, survey.outcome.symptoms[len(confirming)])
    if doubts := [each.outcome.text for each in (survey, *others) if each.outcome.judgement is Judgement.SKIPPED]:
        return Conclusion("not_judged", f"Could not confirm that {short(state.bad)} is worse: {doubts[0]}")
    return Conclusion(
        "not_worse", f"{short(state.bad)} is not worse than {short(state.good)}, so nothing was searched."
    )


def _through_bases(
    state: Bisection, parents: Parents, bases: Sequence[str], symptom: Symptom, judged: Sequence[_Judged]
) -> Comparison | Conclusion:
    """The range begins after the merge bases, and `good` does not vouch for them: its branch may have had a fix."""
    for base, (_, outcome) in zip(bases, judged):
        if outcome.judgement is Judgement.BAD:
            return Conclusion(
                "bad_merge_base",
                f"The merge base {base} is bad: {outcome.text} This means that it was fixed between {short(base)} and "
                f"{short(state.good)}, and that {short(state.bad)} lacks the fix. To find where it began, give "
                f"bad={short(base)} and an older commit as good.",
            )
    if len(judged) < len(bases):
        return Comparison(bases[len(judged)], state.good, symptom)
    found = _narrow(state, parents, symptom, judged[len(bases) :])
    skipped = [short(base) for base, (_, outcome) in zip(bases, judged) if outcome.judgement is Judgement.SKIPPED]
    # A culprit has been held against its own parent, which settles it whatever the merge bases are.
    if skipped and isinstance(found, Conclusion) and found.outcome != "culprit":
        doubt = f"The merge base {' and '.join(skipped)} could not be judged, so the cause may lie before these too."
        return replace(found, headline=f"{found.headline} {doubt}")
    return found


def _narrow(state: Bisection, parents: Parents, symptom: Symptom, judged: Sequence[_Judged]) -> Comparison | Conclusion:
    commits = list(parents)
    ancestors = _ancestors(parents)
    left, skipped = ancestors[state.bad], set()
    for comparison, outcome in judged:
        if left.bit_count() == 1:
            return _concluded(state, comparison, outcome, _named(ancestors[comparison.commit], commits))
        if outcome.judgement is Judgement.BAD:
            left &= ancestors[comparison.commit]
        elif outcome.judgement is Judgement.GOOD:
            left &= ~ancestors[comparison.commit]
        else:
            skipped.add(comparison.commit)
    *earlier, bad = _named(left, commits)
    if not earlier:
        return Comparison(bad, parents[bad][0], symptom) if parents[bad] else _rootless(bad)
    places = {commit: (ancestors[commit] & left).bit_count() for commit in earlier}
    if chosen := _nearest_the_middle(places, skipped):
        return Comparison(chosen, state.good, symptom)
    headline = f"The first bad commit is one of {len(earlier) + 1}, of which all but the last could not be judged."
    return Conclusion("range", headline, [*earlier, bad])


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
    """Commits that do not build come in a row, so each further one doubles the distance that is kept from them."""
    gaps = [place for commit, place in places.items() if commit in skipped]
    untried = [commit for commit in places if commit not in skipped]
    distant = [commit for commit in untried if all(abs(places[commit] - gap) >= 2 ** len(gaps) / 2 for gap in gaps)]
    return min(distant or untried, key=lambda commit: abs(2 * places[commit] - len(places) - 1), default=None)


def _rootless(commit: str) -> Conclusion:
    return Conclusion(
        "range", f"The search ends at {short(commit)}, which has no parent to be compared with.", [commit]
    )


def _concluded(state: Bisection, last: Comparison, outcome: Assessment, up_to: Sequence[str]) -> Conclusion:
    if outcome.judgement is Judgement.BAD:
        return Conclusion("culprit", f"{last.commit} is the first bad commit: {outcome.text}", [last.commit])
    headline = (
        f"{short(last.commit)} is worse than {short(state.good)}, but its parent does not bear that out: "
        f"{outcome.text} The cause lies in one or more of the {len(up_to)} commits up to it."
    )
    return Conclusion("range", headline, up_to)


def short(commit: str) -> str:
    return commit[:12]
