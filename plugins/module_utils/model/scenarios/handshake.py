"""A trial is one handshake and one small response."""

from collections.abc import Sequence

from .. import metrics
from ..axes import CLIENT_SIG, EARLY_DATA, NONE, OBJECTS, RESUMPTION
from ..axis import Values
from ..metrics import Metric
from ..peers import StartedPeer
from .base import Scenario


class Handshake(Scenario):
    name = "handshake"
    command = "pq"
    capture = True
    is_one_handshake = True

    def checked_axes(self, supported: Sequence[str]) -> list[str]:
        return list(supported)

    def lead_metric(self, cells: Sequence[Values], clients: Sequence[StartedPeer]) -> Metric:
        if not all(client.times_response for client in clients):
            return self.metric
        if any(OBJECTS.of(cell) > 1 for cell in cells):
            return metrics.LAST_BYTE
        # TTFB ends at the client's Finished. It would hide what early data saves, and what the server spends on a
        # client's certificate.
        needs_response = any(
            RESUMPTION.of(cell) == EARLY_DATA or CLIENT_SIG.of(cell) not in (None, NONE) for cell in cells
        )
        return metrics.FIRST_BYTE if needs_response else self.metric


HANDSHAKE = Handshake(metrics.TTFB)
