"""This module has a cell as a headline sees it, and the words that all of a headline's sentences share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...model.metrics import Metric
from ...model.protocols import Protocol
from ...model.records import Cell
from ...stats.contrast import Contrast
from ...stats.estimates import CONFIDENCE, Estimate
from ...stats.results import Results
from ...stats.samples import Sample
from ..document import decimal

PLAIN = "{name}: {ratio} times {against}, {interval}{credit}"
MOST_SENTENCES = 4
"""A table with more cells than this gets a summary in place of a sentence for each cell."""


class ProtocolPair(NamedTuple):
    """A cell and its reference are such a pair if their ratio is about the protocol."""

    own: Protocol
    reference: Protocol
    question: str
    conditions: str
    """These words tell the pair from others with the same question."""

    @property
    def crosses_transports(self) -> bool:
        return self.own.transport != self.reference.transport


@dataclass(frozen=True, eq=False)
class HeadlineRow:
    results: Results
    cell: Cell
    name: str
    credit: str = ""
    """These words end a sentence about the cell, and name any liboqs that it uses."""
    contrast: Contrast | None = None
    """This compares the cell with its reference. It is None if the cell has none, or is the reference."""
    against: str = ""
    """This is the reference's name."""
    pair: ProtocolPair | None = None

    @property
    def metric(self) -> Metric:
        return self.contrast.metric if self.contrast else self.results.measure.metric

    @cached_property
    def sample(self) -> Sample:
        return self.results.sample_of(self.cell, self.metric.column)

    @cached_property
    def value(self) -> float | None:
        """Return the median, or the percentile that the metric names."""
        if self.metric.is_median:
            return self.sample.median
        return self.results.describe(self.cell, self.metric.name).get("median")

    @cached_property
    def is_compared(self) -> bool:
        return bool(self.contrast and self.contrast.statistics())


class Remark(NamedTuple):
    text: str
    leads: bool
    """A remark leads if the ratios would mislead a reader who has not read it."""


def interval_words(estimate: Estimate, count: int, spelled: Callable[[float], str] = decimal) -> str:
    """Put an interval in words. `count` is the number of intervals that hold simultaneously."""
    kind = f"{'simultaneous ' if count > 1 else ''}{CONFIDENCE:.0%} interval"
    low, high = spelled(estimate.low), spelled(estimate.high)
    if np.isfinite([estimate.low, estimate.high]).all():
        return f"{kind} {low} to {high}"
    if np.isfinite(estimate.low):
        return f"{kind} {low} or more"
    return f"{kind} {high} or less" if np.isfinite(estimate.high) else "too few for an interval"


def amount(value: float, metric: Metric) -> str:
    return f"{decimal(value, 0 if value >= 1000 else 2)} {metric.unit}".strip()


def subject(metric: Metric) -> str:
    """Return the statistic as it stands within a sentence, as in "median time to the response"."""
    label = metric.label.removeprefix("The ")
    is_word = label[1:2].islower() and not label.startswith(("ClientHello", "ServerHello"))
    label = label[0].lower() + label[1:] if is_word else label
    return label if metric.is_median and metric.needs_every_trial else f"{metric.statistic} {label}"
