"""Whether a run bears out what a paper says. Each estimate has a 95% interval."""

from collections.abc import Sequence

from ..evidence.text import counted
from ..stats.estimates import Estimate

AGREES, DIFFERS, INCONCLUSIVE = "agrees", "differs", "inconclusive"
RULE = (
    "A number differs if this run's 95% interval misses it, allowing for its rounding. It agrees if the interval "
    "also keeps between no change and twice the change, or within a quarter of a value. Else it is inconclusive."
)
# How far from the paper an interval may reach and still agree: from a value, and from a change of about zero.
_VALUE_SHARE, _NO_CHANGE_POINTS = 0.25, 5


def bounds(printed: float | list[float]) -> list[float]:
    return printed if isinstance(printed, list) else [printed]


def of_number(printed: float | list[float], estimate: Estimate, is_change: bool = True) -> str:
    ends = bounds(printed)
    least, most, rounding = ends[0], ends[-1], 0.5 * 10.0 ** -len(str(ends[0]).partition(".")[2])
    if estimate.low > most + rounding or estimate.high < least - rounding:
        return DIFFERS
    if not is_change:
        low, high = least * (1 - _VALUE_SHARE), most * (1 + _VALUE_SHARE)
    elif least <= 0 <= most:
        low, high = least - _NO_CHANGE_POINTS, most + _NO_CHANGE_POINTS
    else:
        low, high = min(2 * least, 0), max(2 * most, 0)
    return AGREES if low <= estimate.low and estimate.high <= high else INCONCLUSIVE


def of_direction(is_more: bool, change: Estimate) -> str:
    if not (change.low > 0 or change.high < 0):
        return INCONCLUSIVE
    return AGREES if (change.low > 0) == is_more else DIFFERS


def summary(verdicts: Sequence[str], noun: str) -> list[str]:
    """A sentence, if any has a verdict."""
    agree, differ, inconclusive = map(verdicts.count, (AGREES, DIFFERS, INCONCLUSIVE))
    total = agree + differ + inconclusive
    text = f"Beside the paper, of {counted(total, noun)}: {agree} agree, {differ} differ, {inconclusive} inconclusive."
    return [text] if total else []
