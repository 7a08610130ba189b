"""Words the messages that a bisection prints before and after each step, and at its end."""

from __future__ import annotations

from collections.abc import Callable

from ...module_utils.model.bisection import Assessment, Bisection, Comparison, Judgement, Summary
from ..plan.describe import counted
from .search import Conclusion, Ending, Purpose, Turn

SubjectOf = Callable[[str], str]
"""Such a function returns the subject line of a commit."""

_LONGEST_SUBJECT = 72
_MOST_LISTED = 4
_JUDGEMENTS = {
    Judgement.GOOD: "is good",
    Judgement.BAD: "is bad",
    Judgement.SUSPECT: "may be worse",
    Judgement.UNCLEAR: "is not clear yet",
    Judgement.SKIPPED: "is skipped",
}


def short(commit: str) -> str:
    return commit[:12]


def _quoted(commit: str, subject: SubjectOf) -> str:
    words = subject(commit)
    if len(words) > _LONGEST_SUBJECT:
        words = f"{words[: _LONGEST_SUBJECT - 1].rstrip()}…"
    return f'{short(commit)} "{words}"' if words else short(commit)


def announcement(turn: Turn, number: int, builds: bool, subject: SubjectOf) -> str:
    """Return which commit the step with this number is at, how many steps follow it, and what it is for."""
    comparison = turn.comparison
    left = f"about {counted(turn.steps_left, 'step')} left after it" if turn.steps_left else "no step left after it"
    doing = "Building and measuring" if builds else "Measuring"
    why = "It gets more rounds." if comparison.runs else _purpose(turn)
    return f"\nStep {number}, {left}: {doing} {_quoted(comparison.commit, subject)}. {why}"


def _purpose(turn: Turn) -> str:
    against, symptom = short(turn.comparison.against), turn.comparison.symptom
    if not symptom:
        return f"The whole experiment compares it with the good commit, {against}."
    if turn.purpose is Purpose.CONFIRM:
        return f"This checks a suspect: {symptom.label}."
    if turn.purpose is Purpose.MERGE_BASE:
        return "It is a merge base of the good and the bad commit."
    if turn.purpose is Purpose.PARENT:
        return f"It is the only commit left, and is compared with its parent, {against}."
    return f"{turn.candidates} commits are still in question."


def judged(comparison: Comparison, outcome: Assessment) -> str:
    """Return the line that follows a measurement."""
    is_of_a_suspect = comparison.symptom is not None and comparison.symptom.effect is None
    if is_of_a_suspect and outcome.judgement is Judgement.GOOD:
        return f"The suspect is cleared. {outcome.text}"
    if is_of_a_suspect and outcome.judgement is Judgement.SKIPPED:
        return f"The suspect could not be judged. {outcome.text}"
    return f"{short(comparison.commit)} {_JUDGEMENTS[outcome.judgement]}. {outcome.text}"


def summary(state: Bisection, found: Conclusion, subject: SubjectOf) -> Summary:
    """Return the closing message. Its headline begins like that of a night with the same outcome."""
    outcome = found.evidence.outcome
    if not outcome:
        raise AssertionError("outcome is missing")
    good, bad = (_quoted(commit, subject) for commit in (state.good, state.bad))
    searched = f"The search in {state.component} went from {good} to {bad}."
    if found.ending is Ending.NOT_WORSE:
        headline = f"No regression. {bad} is not worse than {good}, so nothing was searched."
        lines = [_about_suspects(state)]
    elif found.ending is Ending.NOT_JUDGED:
        headline = f"Could not judge: it is not known whether {bad} is worse than {good}."
        lines = [outcome.fault or outcome.text, "Nothing was searched."]
    else:
        # A comparison that version 0.1.0 judged has only its text.
        finding = outcome.finding["claim"] if outcome.finding else outcome.text.rstrip(".")
        where, *lines = _where(state, found, subject)
        headline = f"Regression: {finding}. {where}"
        if found.skipped_bases:
            bases = " and ".join(map(short, found.skipped_bases))
            lines.append(f"The merge base {bases} could not be judged, so the cause may be older.")
        lines.append(searched)
    return Summary(headline, lines, state.comparisons.index(found.evidence))


def _about_suspects(state: Bisection) -> str:
    if suspects := len(state.comparisons) - 1:
        return f"The whole experiment named {counted(suspects, 'suspect')}, which further rounds cleared."
    return "The whole experiment named no suspect."


def _where(state: Bisection, found: Conclusion, subject: SubjectOf) -> list[str]:
    """Return the sentence that names the commit for the headline, and then the lines that explain it."""
    evidence, commits = found.evidence, found.commits
    named = _quoted(evidence.commit, subject)
    if found.ending is Ending.CULPRIT:
        return [
            f"The first bad commit is {named}.",
            f"{evidence.commit} is the first bad commit: it is worse than its parent, {short(evidence.against)}.",
        ]
    if found.ending is Ending.BAD_MERGE_BASE:
        base = short(evidence.commit)
        return [
            f"The merge base {named} is already bad.",
            f"This means that it was fixed between {base} and {short(state.good)}, and that {short(state.bad)} lacks "
            "the fix.",
            f"To find where it began, give bad={base} and an older commit as good.",
        ]
    if found.ending is Ending.NO_PARENT:
        return [f"The search ends at {named}.", "That commit has no parent to be compared with."]
    listed = [f"In question: {_quoted(commit, subject)}" for commit in commits[-_MOST_LISTED:]]
    if earlier := len(commits) - len(listed):
        listed[0] = f"In question: {counted(earlier + 1, 'earlier commit')}, which verdict.json lists"
    if found.ending is Ending.BESIDE_SKIPPED:
        return [
            f"The first bad commit is one of the {len(commits)} up to {named}.",
            "All but the last of them could not be judged.",
            *listed,
        ]
    if len(commits) == 1:
        return [f"The search ends at {named}.", _about_the_parent(state.comparisons[-1])]
    where = f"The cause lies in one or more of the {len(commits)} commits up to {named}."
    return [where, _about_the_parent(state.comparisons[-1]), *listed]


def _about_the_parent(last: Comparison) -> str:
    if not last.outcome:
        raise AssertionError("last.outcome is missing")
    if last.outcome.judgement is Judgement.SKIPPED:
        return f"{short(last.commit)} could not be compared with its parent. {last.outcome.text}"
    return f"{short(last.commit)} alone does not explain it, as a comparison with its parent shows. {last.outcome.text}"
