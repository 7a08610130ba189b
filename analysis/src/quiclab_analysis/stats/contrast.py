"""Compares a cell with its reference in one metric, and says whether their ratio describes them well."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from ..evidence.text import Json
from ..model.metrics import MEDIAN, Metric
from .comparison import Method, Shift, compare, rank_sum_test, sign_test
from .estimates import (
    CONFIDENCE,
    FEWEST_FOR_INTERVAL,
    Estimate,
    difference,
    exact_rank_sum_estimate,
    hull,
    percentile_estimate,
)
from .samples import BY_PASS, Sample, pair

UNPAIRED = "unpaired"
RATIO_KEYS = ("ratio", "ratio_ci_low", "ratio_ci_high")
MEDIANS_KEYS = ("ratio_of_medians", "ratio_of_medians_ci_low", "ratio_of_medians_ci_high")

# The paired ratio and that of the medians disagree if they are this far apart, and by a third of the larger effect.
_DISAGREEMENT = np.log(1.25)
# The median of two trials is their mean.
_FEWEST_FOR_PEAKS = 3


@dataclass(frozen=True)
class Contrast:
    own: Sample
    reference: Sample
    metric: Metric
    paired_by: str
    """This is BY_ROUND or BY_PASS, as the samples were drawn, or UNPAIRED if they come from different runs."""
    sequential: bool = False
    at_deadline: float | None = None
    """The value that an unfinished trial counts as when the samples come from different runs."""

    @cached_property
    def sides(self) -> tuple[Sample, Sample]:
        """Return both samples, reduced to the rounds that both cells have."""
        if self.paired_by == UNPAIRED:
            return self.own, self.reference
        return self.own.in_rounds_of(self.reference), self.reference.in_rounds_of(self.own)

    def statistics(self) -> Json:
        """Return the comparison's columns of summary.csv, or nothing if the two cells have no ratio."""
        if (shift := self._shift) is None:
            return {}
        ratio = shift.ratio(self.own.sign) if self.metric.is_median else self.of_percentile(self.metric.percentile)
        if not 0 < ratio.value < np.inf:
            return {}
        numbers = dict(zip(RATIO_KEYS, ratio, strict=True))
        if self.medians_disagree:
            numbers.update(zip(MEDIANS_KEYS, self.ratio(), strict=True))
        known = {name: value for name, value in numbers.items() if np.isfinite(value)}
        pairs = {} if self.paired_by == UNPAIRED else {"pairs": shift.pairs}
        return {**pairs, "paired_by": self.paired_by, **known}

    def ratio(self, confidence: float = CONFIDENCE) -> Estimate:
        """Return the ratio that a reader is shown. An end that the trials do not give is NaN, 0 or infinite."""
        if not self.metric.is_median:
            return self.of_percentile(self.metric.percentile, confidence)
        usual = self._of_pairs(confidence)
        if not self.medians_disagree:
            return usual
        return hull(self.of_percentile(MEDIAN, confidence), usual)

    @cached_property
    def medians_disagree(self) -> bool:
        """Return whether the median of the pairs' ratios contradicts the ratio of the two medians.

        Where some trials stall, most pairs have either two stalls or none. Their ratio is then near 1, even if one
        cell's median is a stall and the other's is not.
        """
        if not self.metric.is_median or self._shift is None:
            return False
        own, reference = (side.median for side in self.sides)
        if not own or not reference or len(self.own.values) < _FEWEST_FOR_PEAKS:
            return False
        medians, (usual, low, high) = self.own.sign * np.log(own / reference), self._shift.worsening
        if self.paired_by == UNPAIRED:
            # Across runs, only the interval comes from pairs of values.
            usual = np.clip(usual, low, high)
        if not abs(medians - usual) > max(_DISAGREEMENT, abs(medians) / 3, abs(usual) / 3):
            return False
        return self.paired_by == UNPAIRED or self._has_pairs_beyond((medians + usual) / 2, np.sign(medians - usual))

    def _has_pairs_beyond(self, worsening: float, direction: float) -> bool:
        """Return whether a finished pair lies beyond `worsening`. If none does, only drift has moved a median."""
        own, reference = pair(self.own, self.reference)
        finished = np.isfinite(own) & np.isfinite(reference)
        shifts = self.own.sign * np.log(own[finished] / reference[finished])
        return bool((direction * (shifts - worsening) > 0).any())

    def of_percentile(self, point: float, confidence: float = CONFIDENCE) -> Estimate:
        """Return the ratio of the two cells' percentiles. A single pair has no tail, so it is not a paired ratio."""
        with np.errstate(divide="ignore", invalid="ignore"):
            own, reference = (
                Estimate(*np.log(np.maximum(percentile_estimate(side.values, point, self.sequential, confidence), 0)))
                for side in self.sides
            )
            shift = difference(own, reference)
            if self.paired_by == BY_PASS:
                # The trials of a pass share their drift, which only the spread between the passes shows.
                value, low, high = np.log(self._of_pairs(confidence))
                shift = difference(shift, Estimate(0, value - high, value - low))
        value, low, high = map(float, np.exp(shift))
        return Estimate(value, low or np.nan, high)

    @cached_property
    def _shift(self) -> Shift | None:
        return None if None in (self.own.median, self.reference.median) else self._compared(CONFIDENCE)

    def _compared(self, confidence: float) -> Shift | None:
        if self.paired_by == UNPAIRED:
            method = Method(partial(rank_sum_test, confidence=confidence), paired=False)
        else:
            method = Method(partial(sign_test, sequential=self.sequential, confidence=confidence), paired=True)
        return compare(self.own, self.reference, method, self.at_deadline)

    def _of_pairs(self, confidence: float) -> Estimate:
        """Return the ratio by the sign test, or by ranks if the pairs are too few for signs to reach `confidence`."""
        shift = self._compared(confidence)
        if shift is None:
            return Estimate(np.nan)
        is_paired = self.paired_by != UNPAIRED
        count = shift.pairs if is_paired else min(len(side.values) for side in self.sides)
        if np.isnan(shift.worsening.low) and count >= FEWEST_FOR_INTERVAL and not self.sequential:
            method = Method(lambda own, theirs: Shift(exact_rank_sum_estimate(own, theirs, confidence)), is_paired)
            ranks, value = compare(self.own, self.reference, method, self.at_deadline), shift.worsening.value
            if ranks is not None:
                shift = shift._replace(worsening=hull(Estimate(value, value, value), ranks.worsening))
        return shift.ratio(self.own.sign)


def as_shown(statistics: Json) -> Json:
    """Return a row of summary.csv with the ratio of the medians in place of a paired ratio that they contradict."""
    if MEDIANS_KEYS[0] not in statistics:
        return statistics
    others = {name: value for name, value in statistics.items() if name not in RATIO_KEYS}
    names = zip(RATIO_KEYS, MEDIANS_KEYS, strict=True)
    return others | {shown: statistics[stored] for shown, stored in names if stored in statistics}
