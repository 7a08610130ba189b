"""Tells which commits lie between the two builds of a finding, from what the controller wrote into night.json."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path

from ..evidence.text import as_text, counted
from ..model.errors import UserError
from ..model.nights import Commit, Commits
from ..model.stacks import Source
from ..model.store import NightDirectory
from .entries import Entry
from .phrases import shortened
from .verdict import FindingKind, Verdict

_LONGEST_SUBJECT = 72


def quoted(commit: str, subject: str) -> str:
    return f'{as_text(commit)[:12]} "{shortened(subject, _LONGEST_SUBJECT)}"' if subject else as_text(commit)[:12]


def of_verdict(verdict: Verdict) -> list[Commits]:
    """Return the commits that can have caused the regressions, or all the candidate's new commits if there are none.

    A step over time has no commits, since it does not lie between two builds.
    """
    entry = verdict.entry
    is_of_two_runs = verdict.baseline is not entry and not verdict.series
    usual = verdict.baseline.sources if is_of_two_runs else entry.baseline_sources
    references: list[Mapping[str, Source]] = [] if verdict.regressions else [usual]
    for finding in verdict.regressions:
        if finding.kind is not FindingKind.OVER_TIME:
            reference = finding.reference
            references.append(reference.part.run.replaced_sources(reference.cell) if reference else usual)
    ranges = []
    for sources in references:
        for component, source in entry.sources.items():
            before, after = sources.get(component, {}).get("commit"), source.get("commit")
            if before and after and before != after:
                ranges.append((component, before, after))
    return [_between(entry, *commits) for commits in dict.fromkeys(ranges)]


@lru_cache(maxsize=32)
def _between(entry: Entry, component: str, before: str, after: str) -> Commits:
    """Return the night's own record of the range, or else join the ranges that lead from one night to the next."""
    unknown = Commits(component, before, after, None, [])
    if not entry.night:
        return unknown
    for recorded in entry.night.commits or ():
        if (recorded.component, recorded.before, recorded.after) == (component, before, after):
            return recorded
    if before == entry.baseline_sources.get(component, {}).get("commit"):
        return unknown
    chain, reached = [], after
    for step in _steps_backwards(entry.directory):
        if (step.component, step.after) == (component, reached):
            chain.append(step)
            reached = step.before
        if reached == before:
            # A branch that went back in between makes the sum of the steps too large.
            counts = [step.count or 0 for step in chain]
            count = sum(counts) if all(counts) else None
            return Commits(component, before, after, count, [commit for step in chain for commit in step.latest])
    return unknown


def _steps_backwards(night: Path) -> Iterator[Commits]:
    for path in sorted((path for path in night.parent.iterdir() if path <= night), reverse=True):
        # A directory that is not a night, or a damaged night, at worst leaves the range unknown.
        with contextlib.suppress(UserError, OSError):
            yield from NightDirectory(path).night.read().new_commits or ()


def in_words(commits: Commits, most: int) -> str:
    """Return a sentence about the range, with the subjects of its latest `most` commits."""
    component, latest = commits.component, commits.latest[:most]
    before, after = commits.before[:12], commits.after[:12]
    if commits.count == 0:
        return f"{component} went back from {before} to {after}."
    if commits.count is None:
        tip = [commit for commit in latest[:1] if commit.commit == commits.after]
        return f"{component} moved from {before} to {_listed(tip) or after}."
    rest = f"; and {commits.count - len(latest):,} more" if commits.count > len(latest) else ""
    return f"{component} has {counted(commits.count, 'commit')} since {before}: {_listed(latest)}{rest}."


def _listed(commits: Iterable[Commit]) -> str:
    return "; ".join(quoted(commit.commit, commit.subject) for commit in commits)
