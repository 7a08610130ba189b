"""A trial is one handshake and one small response."""

from collections.abc import Sequence

from .. import metrics
from ..axes import CLIENT_SIG, EARLY_DATA, NONE, OBJECTS, RESUMPTION
from ..axis import Values
from ..metrics import Metric
from ..peers import CAPTURE, OWN_CLOCK, StartedPeer
from .base import Scenario


class Handshake(Scenario):
    name = "handshake"
    command = "pq"
    capture = True
    is_one_handshake = True

    def checked_axes(self, supported: Sequence[str]) -> list[str]:
        return list(supported)

    def lead_metric(self, cells: Sequence[Values], clients: Sequence[StartedPeer]) -> Metric:
        if any(OBJECTS.of(cell) > 1 for cell in cells) and all(client.timing != CAPTURE for client in clients):
            return metrics.LAST_BYTE
        # TTFB ends at the client's Finished. It would hide what early data saves, and what the server spends on a
        # client's certificate. Only a client's own clock sees the response's first byte.
        needs_response = any(
            RESUMPTION.of(cell) == EARLY_DATA or CLIENT_SIG.of(cell) not in (None, NONE) for cell in cells
        )
        if needs_response and all(client.timing == OWN_CLOCK for client in clients):
            return metrics.FIRST_BYTE
        return self.metric


HANDSHAKE = Handshake(metrics.TTFB)
