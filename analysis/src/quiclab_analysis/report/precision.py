"""This module says where a run is not precise enough, and how long it would take to make it so."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..evidence.text import as_text, listed
from ..model.progress import USUAL_TIME_LIMIT_SECONDS
from ..model.values import spelled_seconds
from ..stats.precision import seconds_needed, shortfalls, spent_seconds
from ..stats.results import Results
from .headline.ratios import SAME_WITHIN, together
from .sections.findings import row

# The report offers the finest of these precisions that the run can reach in time.
_PRECISIONS = (0.02, 0.05, 0.1, 0.2)
_LONGEST_OFFER_SECONDS = 3600
_MOST_WARNINGS = 10


def missed(results: Results) -> Iterator[str]:
    """Yield a warning for each cell that missed the `precision` that the run was given."""
    if not (precision := results.run.plan.precision):
        return
    short = sorted(shortfalls(results, precision), key=lambda shortfall: -(shortfall.reach or float("inf")))
    for cell in short[:_MOST_WARNINGS]:
        said = f"{cell.name} missed precision={precision * 100:g}%"
        if cell.reach is None:
            yield f"{said}: it has too few finished trials for an interval."
        elif (seconds := seconds_needed(results, [cell])) > _LONGEST_OFFER_SECONDS:
            yield f"{said}: its interval reaches {cell.reach:.1%}. Its trials scatter too widely for that precision."
        else:
            yield f"{said}: its interval reaches {cell.reach:.1%}. It needs about {spelled_seconds(seconds)} more."
    if len(short) > _MOST_WARNINGS:
        yield f"{len(short) - _MOST_WARNINGS} more cells missed the precision by less."
    seconds = seconds_needed(results, short)
    if short and not results.run.files.is_of_a_night and seconds <= _LONGEST_OFFER_SECONDS:
        needed = spelled_seconds(seconds)
        yield f"To measure for about {needed} more, add -e resume={results.run.directory} and a higher time_limit."


def offer(runs: Sequence[Results], directory: Path, command: str | None) -> str | None:
    """Return how to measure on, if runs of a fixed length cannot tell a ratio from 1 and an hour would narrow it.

    `command` is the command that resumes the runs.
    """
    fixed = [results for results in runs if not results.is_sequential and not results.run.files.is_of_a_night]
    unclear = [
        (results, ratio.row.cell)
        for results in fixed
        for ratio in together([row(results, cell) for cell in results.run.cells])
        if ratio.has_interval and not ratio.differs and ratio.bound > SAME_WITHIN
    ]
    if not unclear:
        return None
    for precision in _PRECISIONS:
        short = {results: list(shortfalls(results, precision)) for results in fixed}
        wide = {(results, shortfall.cell) for results in fixed for shortfall in short[results] if shortfall.reach}
        names = [results.run.title(cell) for results, cell in unclear if (results, cell.id) in wide]
        seconds = sum(seconds_needed(results, cells) for results, cells in short.items())
        if names and seconds <= _LONGEST_OFFER_SECONDS:
            options = f"-e precision={precision * 100:g}%{_time_limit(spent_seconds(fixed), seconds)}"
            way = f"{command} {options}" if command else f"repeat its command with -e resume={directory} {options}"
            return as_text(
                f"This run cannot tell the ratio of {listed(names, 3)} from 1. To narrow the intervals, in about "
                f"{spelled_seconds(seconds)} of trials: {way}"
            )
    return None


def _time_limit(spent_s: float, needed_s: float) -> str:
    """Return the option without which the run would stop short. The limit counts from the first trial."""
    if spent_s + needed_s <= USUAL_TIME_LIMIT_SECONDS:
        return ""
    # The time needed is an estimate, so the limit has a margin.
    return f" -e time_limit={math.ceil((spent_s + needed_s * 1.5) / 60)}min"
