"""A trial is many connections at once for a `duration`, which shows how much a server holds."""

from collections.abc import Iterator, Sequence

from .. import metric_names, metrics
from ..axes import (
    ARRIVAL,
    CLOSED,
    CONNECTIONS,
    DURATION,
    EARLY_DATA,
    HANDSHAKES,
    INITIAL_SIZE,
    OBJECTS,
    REQUESTS,
    RESUMPTION,
    STREAMS,
    WORKERS,
    WORKLOAD,
    arrival_of,
    duration_s,
)
from ..axis import CLIENT, Value, Values
from ..errors import UserError
from ..metrics import Metric
from ..peers import StartedPeer
from ..values import DEFAULT
from .base import Scenario, Stacks

_USUAL_DURATION = "5s"
# With more samples than this, ten of them lie beyond the 99th percentile.
_SAMPLES_FOR_P99 = 1000
# This covers the client's longest warm-up, and its catching up after the window.
_AROUND_THE_WINDOW_SECONDS = 2


class Load(Scenario):
    name = "load"
    command = "load"
    own_axes = {WORKLOAD.name: HANDSHAKES, CONNECTIONS.name: 64, STREAMS.name: 1, ARRIVAL.name: CLOSED, WORKERS.name: 1}
    implied_axes = (DURATION.name,)
    why_uncountable = "a duration has more than one exchange"
    unknown_page_bytes = 32 << 10
    refused_switches = dict.fromkeys(
        ["capture", "qlog"], "a load has too many packets. For a handshake's, use run_pq.yml"
    )

    def defaults(self) -> dict[str, Value]:
        return super().defaults() | {DURATION.name: _USUAL_DURATION}

    def completed(self, asked: Values) -> Values:
        return {**asked, DURATION.name: _USUAL_DURATION} if DURATION.of(asked) == DEFAULT else asked

    def check(self, cell: Values) -> None:
        if OBJECTS.of(cell) != OBJECTS.default:
            raise UserError(
                f"objects: a load has no pages. For several requests at once on a connection, give workload={REQUESTS} "
                f"and streams={OBJECTS.of(cell)}."
            )

    def obstacles(self, cell: Values, stacks: Stacks) -> Iterator[str]:
        client = stacks[CLIENT]
        if client.single_use_tickets and RESUMPTION.of(cell) == EARLY_DATA:
            yield f"the client of {client.label} uses a ticket once, and a load with 0rtt closes before the next comes"
        if client.load_client:
            yield f"the client of {client.label} makes no load"
        if isinstance(INITIAL_SIZE.of(cell), int):
            yield "a load cannot prove the size of each first flight"
        if WORKLOAD.of(cell) == HANDSHAKES and STREAMS.of(cell) != 1:
            yield f"with workload={HANDSHAKES}, a connection has one request and so one stream"

    def default_client(self, name: str, stack: StartedPeer) -> str:
        return stack.load_client or name

    def lead_metric(self, cells: Sequence[Values], clients: Sequence[StartedPeer]) -> Metric:
        # Where the rate is offered, the rate that was reached says nothing about the server, but the latency does.
        requests_due = [(arrival_of(cell) or 0) * duration_s(cell) for cell in cells]
        if cells and all(requests_due):
            return metrics.LATENCY_P99 if min(requests_due) > _SAMPLES_FOR_P99 else metrics.LATENCY_P50
        workloads = {WORKLOAD.of(cell) for cell in cells}
        if len(workloads) > 1:
            return metrics.RESPONSE_RATE
        return metrics.REQUEST_RATE if REQUESTS in workloads else metrics.HANDSHAKE_RATE

    def metric_named(self, name: str) -> Metric:
        # A bare percentile such as p99 is one of the requests' latencies, not one of the trials.
        if percentile := metric_names.bare_percentile(name):
            return metric_names.of_a_load(percentile)
        return super().metric_named(name)

    def endpoint_options(self, patience_s: float) -> dict[str, object]:
        return {"patience_ms": round(patience_s * 1000)}

    def unmeasured_seconds(self, patience_s: float) -> float:
        return _AROUND_THE_WINDOW_SECONDS + 2 * patience_s


LOAD = Load(metrics.HANDSHAKE_RATE)
