"""These sentences give each cell's ratio to its reference, with an interval widened for the number of ratios."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...model.confidence import confidence_of_each
from ...model.metrics import MEDIAN
from ...stats.contrast import UNPAIRED, Contrast
from ...stats.estimates import FEWEST_FOR_INTERVAL, Estimate, hull, percentile_estimate
from ...stats.stalls import stalls
from ..document import decimal
from .rows import MOST_SENTENCES, HeadlineRow, amount, interval_words, subject

SAME_WITHIN = 0.03
"""A cell counts as the same as its reference if the ratio's interval includes 1 and stays this close to it."""
# If an interval's ends are further apart than this factor, the ratio itself is not worth stating.
_WIDEST_USEFUL_INTERVAL = 1.5


@dataclass(frozen=True, eq=False)
class Ratio:
    row: HeadlineRow
    contrast: Contrast
    value: float
    low: float
    """The lower end is 0 if the trials do not give it."""
    high: float
    """The upper end is infinite if the trials do not give it."""
    count: int
    """This many intervals hold simultaneously."""

    @property
    def differs(self) -> bool:
        return self.low > 1 or self.high < 1

    @property
    def has_interval(self) -> bool:
        return self.low > 0 or self.high < np.inf

    @property
    def bound(self) -> float:
        """Return the largest difference from the reference that the interval allows, as a share."""
        return max(self.high - 1, 1 - self.low)

    @property
    def interval(self) -> str:
        words = interval_words(Estimate(self.value, self.low or np.nan, self.high), self.count, self.spelled)
        return f"{words}, unpaired" if self.contrast.paired_by == UNPAIRED else words

    def spelled(self, number: float) -> str:
        """Format the ratio or an end of its interval. If the interval excludes 1, no number is rounded to 1."""
        digits = 2
        while self.differs and digits < 4 and round(number, digits) == 1:
            digits += 1
        return decimal(number, digits)


def together(rows: Sequence[HeadlineRow]) -> list[Ratio]:
    """Return the ratio of each row that has one, with simultaneous intervals."""
    compared = [(row, row.contrast) for row in rows if row.contrast and row.is_compared]
    found = []
    for row, contrast in compared:
        value, low, high = _estimate(contrast, confidence_of_each(len(compared)))
        low, high = 0 if np.isnan(low) else low, np.inf if np.isnan(high) else high
        found.append(Ratio(row, contrast, value, float(low), float(high), len(compared)))
    return found


def _estimate(contrast: Contrast, confidence: float) -> Estimate:
    """Return the paired ratio. If a cell has two peaks, equal pairs do not prove equal medians, so it covers both."""
    ratio = contrast.ratio(confidence)
    if not contrast.metric.is_median or not ratio.low <= 1 <= ratio.high:
        return ratio
    if any(side.are_common for side in stalls(contrast.metric, *contrast.sides)):
        return hull(ratio, contrast.of_percentile(MEDIAN, confidence))
    return ratio


def sentences(rows: Sequence[HeadlineRow], form: str, is_complete: bool) -> list[str]:
    """Describe the ratios. Unless the table `is_complete`, none is called the highest or lowest: one may be missing."""
    ratios = together(rows)
    if len(ratios) <= MOST_SENTENCES:
        return [sentence(ratio, form) for ratio in ratios]
    differing = [ratio for ratio in ratios if ratio.differs]
    if len(differing) <= MOST_SENTENCES:
        return [_overview(ratios), *(sentence(ratio, form) for ratio in differing)]
    return [
        _overview(ratios),
        *(f"{title}: {sentence(ratio, form)}" for title, ratio in _extremes(ratios, is_complete)),
    ]


def sentence(ratio: Ratio, form: str) -> str:
    row = ratio.row
    is_too_wide = not ratio.differs and ratio.high > ratio.low * _WIDEST_USEFUL_INTERVAL
    if ratio.contrast.medians_disagree or (is_too_wide and (not row.metric.is_median or _are_on_two_peaks(ratio))):
        point = row.metric.percentile
        own, theirs = (
            amount(percentile_estimate(side.values, point).value, row.metric) for side in ratio.contrast.sides
        )
        said = f"{row.name}: {subject(row.metric)} {own}, against {theirs} for {row.against}{row.credit}."
        if ratio.differs:
            return f"{said} Their ratio has the {ratio.interval}."
        return f"{said} This run cannot tell the two apart."
    # Without any interval, the ratio is given as a bare measurement.
    if is_too_wide and (ratio.has_interval or not np.isnan(ratio.contrast.ratio().low)):
        why = f"their ratio has the {ratio.interval}"
        if not ratio.has_interval:
            why = "the trials are too few for a simultaneous interval"
        said = f"{row.name}: this run cannot tell its {subject(row.metric)} from that of {row.against}"
        return f"{said} ({why}){row.credit}."
    words = {"name": row.name, "metric": row.metric.title, "against": row.against, "credit": row.credit}
    said = form.format(ratio=ratio.spelled(ratio.value), interval=ratio.interval, **words)
    if ratio.differs or not ratio.has_interval:
        return said
    if ratio.bound <= SAME_WITHIN:
        return f"{said.removesuffix('.')}. The {subject(row.metric)} is {the_same(ratio.bound)}."
    return f"{said.removesuffix('.')}. That leaves open whether the {subject(row.metric)} differs."


def _are_on_two_peaks(ratio: Ratio) -> bool:
    """Return whether the medians lie far apart, and one of the cells has two peaks."""
    sides = ratio.contrast.sides
    lower, higher = sorted(np.median(side.values) for side in sides)
    has_two_peaks = any(found.are_common for side in sides for found in stalls(ratio.row.metric, side))
    return bool(has_two_peaks and lower * _WIDEST_USEFUL_INTERVAL < higher < np.inf)


def the_same(bound: float) -> str:
    """Return words such as "the same within 2%". The bound is rounded up."""
    tenths = math.ceil(round(bound * 1000, 6))
    percent = tenths / 10 if tenths < 20 else math.ceil(tenths / 10)
    return f"the same within {percent:g}%" if tenths else "the same"


def _overview(ratios: Sequence[Ratio]) -> str:
    what, names = subject(ratios[0].row.metric), {ratio.row.against for ratio in ratios}
    against = min(names) if len(names) == 1 else "their references"
    if not any(ratio.has_interval for ratio in ratios):
        return f"The {len(ratios)} ratios have too few trials to show a difference in {what}.{_reps_needed(ratios)}"
    undecided = [ratio for ratio in ratios if not ratio.differs]
    same = [ratio.bound for ratio in undecided if ratio.bound <= SAME_WITHIN]
    if len(same) == len(ratios):
        return f"The {what} of all {len(ratios)} cells and of {against} is {the_same(max(same))}."
    if len(undecided) == len(ratios):
        span = Estimate(1, min(ratio.low for ratio in ratios) or np.nan, max(ratio.high for ratio in ratios))
        allowed = ""
        if np.isfinite(span).all():
            allowed = f" Together, their intervals allow ratios from {decimal(span.low)} to {decimal(span.high)}."
        return f"None of {len(ratios)} cells is shown to differ in {what} from {against}.{allowed}"
    counts = {
        "higher": sum(ratio.low > 1 for ratio in ratios),
        "lower": sum(ratio.high < 1 for ratio in ratios),
        the_same(max(same, default=0)): len(same),
        "not shown to differ": len(undecided) - len(same),
    }
    *first, last = (f"{words} in {count}" for words, count in counts.items() if count)
    parts = f"{', '.join(first)} and {last}" if first else last
    return f"Against {against}, the {what} is {parts} of {len(ratios)} cells."


def _reps_needed(ratios: Sequence[Ratio]) -> str:
    """Name the fewest rounds in which the ranks can show a difference at that confidence."""
    if not ratios[0].row.metric.is_median or ratios[0].contrast.sequential:
        return ""
    reps, risk = FEWEST_FOR_INTERVAL, 1 - confidence_of_each(len(ratios))
    while 2 / math.comb(2 * reps, reps) > risk:
        reps += 1
    has_enough = all(len(ratio.contrast.own.values) >= reps for ratio in ratios)
    return "" if has_enough else f" That takes at least reps={reps}."


def _extremes(ratios: Sequence[Ratio], is_complete: bool) -> Iterator[tuple[str, Ratio]]:
    """Yield the extremes. A ratio is the highest if its interval lies above all others, and else only the clearest."""
    top, bottom = max(ratios, key=lambda ratio: ratio.low), min(ratios, key=lambda ratio: ratio.high)
    if is_complete and all(top.low > ratio.high for ratio in ratios if ratio is not top):
        yield "Highest", top
    elif top.low > 1:
        yield "Clearest rise", top
    if is_complete and all(bottom.high < ratio.low for ratio in ratios if ratio is not bottom):
        yield "Lowest", bottom
    elif bottom.high < 1:
        yield "Clearest fall", bottom
