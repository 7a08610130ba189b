"""These remarks say what a median hides: the share of trials that stall, and a tail that moves by itself."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ...evidence.text import counted, listed
from ...model.confidence import TAILS_RISK, trials_for_interval
from ...stats.estimates import percentiles
from ...stats.stalls import Stalls, chance_of, least_chance_of, stalls
from ..document import decimal
from .rows import MOST_SENTENCES, HeadlineRow, Remark, amount, interval_words, subject

_TAILS = (99, 95, 90)
# A tail is a finding of its own if its ratio lies this factor beyond both 1 and the median's ratio.
_BEYOND_THE_MEDIAN = 1.1
# Fewer stalls are mentioned only if they set a cell apart from its reference.
_FEWEST_STALLS, _LEAST_SHARE = 2, 0.02
# Stalls of this length come from a timer, and matter more than the median even if they are few.
_LEADING_MS = 100


class _Stalling(NamedTuple):
    row: HeadlineRow
    own: Stalls
    reference: Stalls | None = None

    @property
    def sides(self) -> list[Stalls]:
        return [self.own, self.reference] if self.reference else [self.own]


def remarks(rows: Sequence[HeadlineRow]) -> Iterator[Remark]:
    stalling = [_Stalling(row, *sides) for row in rows if (sides := _stalls(row))]
    proven = _proven(stalling)
    tails = _tails([row for row in rows if row.is_compared and row not in proven])
    findings = [*(_stall_sentence(found, is_proven=True) for found in proven.values()), *tails.values()]
    yield from (Remark(text, leads=True) for text in findings[:MOST_SENTENCES])
    rest = [row.name for row in (*proven, *tails)][MOST_SENTENCES:]
    if rest:
        yield Remark(f"These cells differ from their reference in the tail too: {listed(rest)}.", leads=True)

    # A reference needs no sentence of its own, since the sentence about a cell gives its reference's stalls too.
    references = {row.contrast.reference.values.tobytes() for row in rows if row.contrast and row.is_compared}
    mentioned = [found for found in stalling if found.reference or found.row.sample.values.tobytes() not in references]
    others = [found for found in mentioned if found.row not in proven and any(map(_is_notable, found.sides))]
    affected = [found for found in stalling if found.row not in proven and found.own.count]
    if len(others) <= MOST_SENTENCES:
        yield from (Remark(_stall_sentence(found, is_proven=False), _leads(found)) for found in others)
    elif affected:
        yield Remark(_summary(affected, any(found.reference for found in others)), any(map(_leads, others)))


def _stalls(row: HeadlineRow) -> list[Stalls]:
    return stalls(row.metric, *(row.contrast.sides if row.contrast and row.is_compared else [row.sample]))


def _proven(stalling: Sequence[_Stalling]) -> dict[HeadlineRow, _Stalling]:
    """Return the cells that stall more or less often than their reference, the surest first.

    The risk of a false alarm is shared among the cells that have enough stalls to be tested (Tarone's method).
    """
    chances = {}
    for found in stalling:
        own, reference = found.own, found.reference
        if reference and own.count + reference.count and least_chance_of(own, reference) <= TAILS_RISK:
            chances[found] = chance_of(own, reference)
    ranked = sorted(chances, key=chances.__getitem__)
    return {found.row: found for found in ranked if chances[found] * len(chances) <= TAILS_RISK}


def _is_notable(found: Stalls) -> bool:
    return found.count >= _FEWEST_STALLS and found.share >= _LEAST_SHARE


def _leads(found: _Stalling) -> bool:
    notable = [side for side in found.sides if _is_notable(side)]
    are_long = found.row.metric.unit == "ms" and any(side.slow - side.usual >= _LEADING_MS for side in notable)
    return are_long or any(side.are_common for side in notable)


def _stall_sentence(found: _Stalling, is_proven: bool) -> str:
    row, own, reference = found
    said = f"{row.name}: {own.count:,} of {counted(own.trials, 'trial')} stalled ({own.share:.0%}){_size(row, own)}"
    # The test counts unfinished trials as stalls, so its answer makes no sense without them.
    if own.unfinished:
        said += f", and {own.unfinished:,} did not finish"
    if not reference:
        return f"{said}."
    said += f", against {reference.count:,} of {reference.trials:,} for {row.against}"
    if not own.count:
        said += _size(row, reference)
    if reference.unfinished:
        said += f", where {reference.unfinished:,} did not finish"
    if is_proven:
        is_more = own.late / own.trials > reference.late / reference.trials
        return f"{said}. It stalls {'more' if is_more else 'less'} often."
    return f"{said}. This run cannot tell the two shares apart."


def _size(row: HeadlineRow, found: Stalls) -> str:
    if not found.count:
        return ""
    return f", at about {amount(found.slow, row.metric)} instead of {amount(found.usual, row.metric)}"


def _summary(affected: Sequence[_Stalling], are_compared: bool) -> str:
    count, trials = sum(found.own.count for found in affected), sum(found.own.trials for found in affected)
    names = [found.row.name for found in affected]
    where = listed(names) if len(names) <= MOST_SENTENCES else counted(len(names), "cell")
    said = f"{count:,} of {counted(trials, 'trial')} stalled ({count / trials:.0%}) in {where}."
    return f"{said} That sets none of them apart from the cell that it is compared with." if are_compared else said


def _tails(rows: Sequence[HeadlineRow]) -> dict[HeadlineRow, str]:
    found = {row: _tail_sentence(row, len(rows)) for row in rows if row.metric.is_median}
    return {row: text for row, text in found.items() if text}


def _tail_sentence(row: HeadlineRow, count: int) -> str | None:
    """Return the furthest tail that differs where the median does not, or by clearly more."""
    contrast = row.contrast
    if not contrast or contrast.medians_disagree:
        return None
    usual, trials = contrast.ratio().value, min(len(side.values) for side in contrast.sides)
    for tail in _TAILS:
        if trials < trials_for_interval(tail):
            continue
        point = 100 - tail if row.metric.higher_is_better else tail
        ratio = contrast.of_percentile(point, 1 - TAILS_RISK / count / len(_TAILS))
        is_beyond = ratio.low > max(usual, 1) * _BEYOND_THE_MEDIAN or ratio.high < min(usual, 1) / _BEYOND_THE_MEDIAN
        if is_beyond and 0 < ratio.value < float("inf"):
            own, theirs = (amount(percentiles(side.values, [point])[0], row.metric) for side in contrast.sides)
            interval = interval_words(ratio, count * len(_TAILS))
            return (
                f"{row.name} differs in the tail: its {subject(replace(row.metric, percentile=point))} is {own}, "
                f"against {theirs} for {row.against} ({decimal(ratio.value)} times, {interval})."
            )
    return None
