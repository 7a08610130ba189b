"""How sure an interval is, and how many trials a percentile needs. The planner and the analysis must agree on both."""

import math

CONFIDENCE = 0.95
TAILS_RISK = (1 - CONFIDENCE) / 5
"""The part of a headline's risk that goes to the tails and the stalls."""


def confidence_of_each(count: int) -> float:
    """Return the confidence that each of `count` intervals needs for all to hold together, by Bonferroni's rule."""
    return CONFIDENCE if count <= 1 else 1 - (1 - CONFIDENCE - TAILS_RISK) / count


def trials_for_value(percentile: float) -> int:
    """Return the fewest trials of which one lies beyond the percentile."""
    return math.ceil(round(100 / min(percentile, 100 - percentile), 6))


def trials_for_interval(percentile: float, count: int = 1) -> int:
    """Return the fewest trials that give both ends of the percentile's interval, if `count` of them hold together."""
    risk_at_one_end = (1 - confidence_of_each(count)) / 2
    return math.ceil(math.log(risk_at_one_end) / math.log(max(percentile, 100 - percentile) / 100))
