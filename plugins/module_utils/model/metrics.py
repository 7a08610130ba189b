"""The metrics: the numbers that a trial yields."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Metric:
    column: str
    label: str
    unit: str
    higher_is_better: bool = False


TTFB = Metric("ttfb_ms", "TTFB", "ms")
GOODPUT = Metric("goodput_mbps", "Goodput", "Mbit/s", higher_is_better=True)
