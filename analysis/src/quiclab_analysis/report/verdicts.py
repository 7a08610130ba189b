"""These rules decide whether a run confirms a paper's finding, in its direction and in its size."""

from collections.abc import Sequence
from typing import NamedTuple

from ..evidence.text import counted
from ..stats.estimates import Estimate

AGREES, DIFFERS, INCONCLUSIVE = VERDICTS = "agrees", "differs", "inconclusive"
NO_NUMBER = "no number"
COLUMNS = ("Direction", "Size")
DIRECTION_RULE = (
    "A direction agrees or differs if this run's 95% interval excludes zero, and is inconclusive otherwise."
)
SIZE_RULE = (
    "A size agrees if the whole 95% interval lies within 25% of the paper's number, or within 5 points of no change. "
    "It differs if the whole interval lies outside that range and the paper's rounding, and is inconclusive otherwise."
)
RULE = f"{DIRECTION_RULE} {SIZE_RULE}"
# A size agrees within this share of the paper's number. A share of zero is nothing, so "no change" gets points instead.
_SHARE, _NO_CHANGE_POINTS = 0.25, 5

Printed = float | list[float]
"""A paper prints a number, or the two ends of a range."""


class PaperVerdict(NamedTuple):
    """A finding gets two verdicts. A value and "no change" have no direction, and mere words have no size."""

    direction: str = ""
    size: str = ""


def bounds(printed: Printed) -> list[float]:
    return printed if isinstance(printed, list) else [printed]


def of_change(printed: Printed, change: Estimate) -> PaperVerdict:
    """Judge a change in percent. A printed range that holds zero means "no change"."""
    ends = bounds(printed)
    if ends[0] <= 0 <= ends[-1]:
        return PaperVerdict(size=_size(change, ends[0] - _NO_CHANGE_POINTS, ends[-1] + _NO_CHANGE_POINTS, ends))
    return PaperVerdict(of_direction(ends[0] > 0, change).direction, of_value(printed, change).size)


def of_value(printed: Printed, value: Estimate) -> PaperVerdict:
    ends = bounds(printed)
    return PaperVerdict(size=_size(value, ends[0] - abs(ends[0]) * _SHARE, ends[-1] + abs(ends[-1]) * _SHARE, ends))


def of_direction(is_more: bool, change: Estimate) -> PaperVerdict:
    """Judge a finding for which the paper has no number, and which therefore cannot agree in size."""
    if not (change.low > 0 or change.high < 0):
        return PaperVerdict(INCONCLUSIVE, NO_NUMBER)
    return PaperVerdict(AGREES if (change.low > 0) == is_more else DIFFERS, NO_NUMBER)


def _size(estimate: Estimate, least: float, most: float, printed: Sequence[float]) -> str:
    """One range decides both verdicts, so that more trials cannot turn a right verdict into its opposite."""
    if least <= estimate.low and estimate.high <= most:
        return AGREES
    # A paper's 0.1 may have been 0.14, which is more than 25% away.
    rounding = 0.5 * 10.0 ** -len(str(printed[0]).partition(".")[2])
    if estimate.low > max(most, printed[-1] + rounding) or estimate.high < min(least, printed[0] - rounding):
        return DIFFERS
    return INCONCLUSIVE


def summary(judgements: Sequence[PaperVerdict]) -> list[str]:
    """Return a sentence that counts directions and sizes apart, if any finding has a verdict."""
    columns = {
        "direction": [verdict.direction for verdict in judgements],
        "size": [verdict.size for verdict in judgements],
    }
    counts = []
    for noun, column in columns.items():
        agree, differ, inconclusive = map(column.count, VERDICTS)
        if total := agree + differ + inconclusive:
            counts.append(f"of {counted(total, noun)}: {agree} agree, {differ} differ, {inconclusive} inconclusive")
    return [f"Beside the paper, {'; '.join(counts)}."] if counts else []
