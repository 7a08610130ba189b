"""The analysis of a trial that is handshakes back to back."""

import math
from collections.abc import Iterator

from ...model.records import Cell, Plan
from ...model.scenarios.serial import Serial
from ...model.trials import Trial
from .base import Expected
from .handshake import HandshakeAnalysis


class SerialAnalysis(HandshakeAnalysis):
    model = Serial
    # The capture has only the first handshakes, so its TTFB need not agree with the client's.
    clock_tolerance_ms = math.inf

    def faults(self, plan: Plan, cell: Cell, trial: Trial, expected: Expected) -> Iterator[str]:
        made, served = (side.number("handshakes") for side in trial.sides)
        if not made or made != served or not trial.client.number("duration_ms"):
            yield f"the client reports {made or 'no'} handshakes in its duration, and the server {served or 'none'}"
