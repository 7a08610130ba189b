"""These sentences give the cells' own values, for a table that has no ratios."""

from collections.abc import Sequence

import numpy as np

from ...model.confidence import confidence_of_each
from ...stats.estimates import Estimate, median_estimate, percentile_estimate
from .rows import MOST_SENTENCES, HeadlineRow, amount, interval_words, subject


def sentences(rows: Sequence[HeadlineRow], is_complete: bool) -> list[str]:
    """Describe the values. No cell is called the highest or lowest unless the table `is_complete`."""
    if len(rows) <= MOST_SENTENCES:
        return [_sentence(row, len(rows)) for row in rows]
    metric, estimates = rows[0].metric, {row: _estimate(row, len(rows)) for row in rows}
    values = [estimate.value for estimate in estimates.values()]
    span = f"The {len(rows)} cells measured a {subject(metric)} of {amount(min(values), metric)}"
    span += f" to {amount(max(values), metric)}"
    lows = {row: np.nan_to_num(estimate.low, nan=-np.inf) for row, estimate in estimates.items()}
    highs = {row: np.nan_to_num(estimate.high, nan=np.inf) for row, estimate in estimates.items()}
    top, bottom = max(rows, key=lows.__getitem__), min(rows, key=highs.__getitem__)
    if all(np.isnan(estimate.low) for estimate in estimates.values()):
        return [f"{span}. The trials are too few to show which of them differ."]
    if lows[top] <= highs[bottom]:
        return [f"{span}. This run does not show that any two of them differ."]
    is_highest = is_complete and all(lows[top] > highs[row] for row in rows if row is not top)
    is_lowest = is_complete and all(highs[bottom] < lows[row] for row in rows if row is not bottom)
    return [
        f"{span}.",
        f"{'Lowest' if is_lowest else 'Clearly lower'}: {_sentence(bottom, len(rows))}",
        f"{'Highest' if is_highest else 'Clearly higher'}: {_sentence(top, len(rows))}",
    ]


def _estimate(row: HeadlineRow, count: int) -> Estimate:
    is_sequential, confidence = row.results.is_sequential, confidence_of_each(count)
    if row.metric.is_median:
        return median_estimate(row.sample.values, is_sequential, confidence)
    return percentile_estimate(row.sample.values, row.metric.percentile, is_sequential, confidence)


def _sentence(row: HeadlineRow, count: int) -> str:
    estimate = _estimate(row, count)
    if np.isnan(estimate.low):
        # The sentence claims no difference, so the cell's own interval may stand in for the simultaneous one.
        estimate, count = _estimate(row, 1), 1
    value = amount(estimate.value, row.metric)
    return f"{row.name}: {subject(row.metric)} {value}, {interval_words(estimate, count)}{row.credit}"
