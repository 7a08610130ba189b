"""Says where a run is not exact enough, and how long it would take to make it so."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ..evidence.text import as_text, listed
from ..model.values import spelled_seconds
from ..stats.precision import seconds_needed, shortfalls
from ..stats.results import Results

_OFFERED = (0.02, 0.01, 0.005)
_MOST_WARNINGS = 10


def missed(results: Results) -> Iterator[str]:
    """For a run that was given a `precision`."""
    if not (precision := results.run.plan.precision):
        return
    short = sorted(shortfalls(results, precision), key=lambda each: -(each.reach or float("inf")))
    for each in short[:_MOST_WARNINGS]:
        aim = f"precision={precision * 100:g}%"
        if each.reach is None:
            yield f"{each.name} missed {aim}: it has too few finished trials for an interval."
        else:
            needed = spelled_seconds(seconds_needed(results, [each]))
            yield f"{each.name} missed {aim}: its interval reaches {each.reach:.1%}. It needs about {needed} more."
    if len(short) > _MOST_WARNINGS:
        yield f"{len(short) - _MOST_WARNINGS} more cells missed it by less."
    if short and not results.run.files.is_of_a_night:
        needed = spelled_seconds(seconds_needed(results, short))
        yield f"To go on for about {needed}, add -e resume={results.run.directory} and a higher time_limit."


def offer(runs: Sequence[Results], directory: Path, command: str | None) -> str | None:
    """For runs of a fixed number of rounds that leave a ratio open. `command` resumes them."""
    fixed = [each for each in runs if not each.is_sequential and not each.run.files.is_of_a_night]
    unclear = [
        (results, cell)
        for results in fixed
        for cell in results.run.cells
        if (found := results.headline(cell)).get("ratio_ci_low", 2) <= 1 <= found.get("ratio_ci_high", 0)
    ]
    for precision in _OFFERED:
        short = {results: list(shortfalls(results, precision)) for results in fixed}
        if any(cell.id == each.cell for results, cell in unclear for each in short[results]):
            seconds = sum(seconds_needed(*each) for each in short.items())
            options = f"-e precision={precision * 100:g}%"
            way = f"{command} {options}" if command else f"repeat its command with -e resume={directory} {options}"
            names = listed([results.run.name(cell) for results, cell in unclear], 3)
            return as_text(
                f"This run cannot tell the ratio of {names} from 1. To narrow the intervals, in about "
                f"{spelled_seconds(seconds)} of trials: {way}"
            )
    return None
