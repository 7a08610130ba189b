"""What each kind of run measures."""

from dataclasses import dataclass

from .errors import AnalysisError
from .run import Run


@dataclass(frozen=True)
class Measure:
    metric: str
    """The column that findings and box plots are about."""
    label: str
    unit: str
    meaning: str
    evidence: tuple[str, ...]
    """The durations that the client must report."""
    usual_spread: float
    """Quartiles that are further apart than this share of the median get a warning."""
    higher_is_better: bool = False


MEASURES = {
    "handshake": Measure(
        "ttfb_ms",
        "TTFB",
        "ms",
        "TTFB runs from sending the ClientHello until the client can send its request; lower is faster.",
        ("ttfb_ms", "first_byte_ms"),
        0.5,
    ),
    "goodput": Measure(
        "goodput_mbps",
        "Goodput",
        "Mbit/s",
        "Goodput is verified payload over the time from the request to its last byte; higher is faster.",
        ("transfer_ms",),
        0.15,
        higher_is_better=True,
    ),
}


def measure_of(run: Run) -> Measure:
    name = run.plan["measure"]
    if name not in MEASURES:
        raise AnalysisError(f"the run measures {name!r}, and this quiclab knows only {' and '.join(MEASURES)}")
    return MEASURES[name]
