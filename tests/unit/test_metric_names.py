"""`metric` can name a percentile, and stacks that are swept alone are compared."""

from dataclasses import replace

import pytest
from ansible_collections.quiclab.testbed.plugins.module_utils.model import metric_names
from ansible_collections.quiclab.testbed.plugins.module_utils.model.errors import UserError
from ansible_collections.quiclab.testbed.plugins.module_utils.model.metrics import METRICS
from ansible_collections.quiclab.testbed.plugins.module_utils.model.scenarios.registry import MEASURES
from ansible_collections.quiclab.testbed.plugins.plugin_utils.inputs.experiment import Experiment
from ansible_collections.quiclab.testbed.plugins.plugin_utils.plan import planner
from ansible_collections.quiclab.testbed.plugins.plugin_utils.plan.request import merge
from plans import plan


@pytest.mark.parametrize(
    ("name", "spellings"),
    [
        ("ttfb_p99_ms", ["TTFB p99", "ttfb_ms_p99", "p99_ttfb_ms", "ttfb_ms:p99", "p99(ttfb_ms)", "ttfbp99ms"]),
        ("ttfb_p99_ms", ["99th percentile of TTFB", "ttfb_ms.p99", "ttfb-99%", "ttfb_p99.0_ms"]),
        ("ttfb_p999_ms", ["ttfb_p99.9_ms", "ttfb_p99_9_ms", "p999_ttfb"]),
        ("goodput_p025_mbps", ["goodput p2.5"]),
        ("p95", ["P95", "95th", "95%", "p-95", "95th percentile"]),
        ("ttfb_ms", ["ttfb", "ttfb_p50_ms", "median_ttfb"]),
        ("latency_p99_ms", ["latency_p99", "p99 latency", "latency_ms_p99"]),
        ("latency_p999_ms", ["latency_p99.9_ms"]),
        ("round_trips_p90", ["p90_round_trips"]),
    ],
)
def test_the_spellings_of_a_metric_have_one_name(name, spellings):
    assert {metric_names.parse(text) for text in (name, *spellings)} == {name}


def test_every_column_keeps_its_name_and_has_percentiles():
    for column in (column for column, metric in METRICS.items() if metric.kind is not bool):
        assert metric_names.parse(column) == column
        chosen = metric_names.chosen(metric_names.parse(f"{column} p95"), METRICS["ttfb_ms"])
        assert (chosen.column, chosen.percentile) == (column, 95)


@pytest.mark.parametrize(
    ("measure", "asked", "name", "reps"),
    [
        ("handshake", {"metric": "p99"}, "ttfb_p99_ms", 368),
        ("handshake", {"metric": "p95", "reps": 20}, "ttfb_p95_ms", 20),
        ("handshake", {"metric": "p95", "resumption": "0rtt"}, "first_byte_p95_ms", 72),
        ("handshake", {"metric": "p90", "impl": "quiche,lsquic,boringssl"}, "ttfb_p90_ms", 44),
        ("handshake", {"metric": "median"}, "ttfb_ms", 25),
        ("goodput", {"metric": "p10"}, "goodput_p10_mbps", 36),
        ("load", {"metric": "p99"}, "latency_p99_ms", 25),
    ],
)
def test_a_bare_percentile_is_of_the_runs_own_metric_and_gets_the_trials_that_it_needs(measure, asked, name, reps):
    made = plan(measure, **asked)
    assert (made.scenario.metric.name, made.reps) == (name, reps)
    assert made.scenario.metric.column in METRICS


@pytest.mark.parametrize(
    ("measure", "asked", "message"),
    [
        ("handshake", {"metric": "p99", "reps": 25}, "reps: 25 trials of a cell are too few.*p99.*Give reps=368"),
        ("handshake", {"metric": "p100"}, "metric: p100 is not a percentile"),
        ("handshake", {"metric": "ttfb_p0_ms"}, "p0 is not a percentile"),
        ("handshake", {"metric": "tfb_p99_ms"}, "Did you mean 'ttfb_ms'"),
        ("handshake", {"metric": "resumed_p99"}, "unknown value"),
        ("handshake", {"metric": "round_trips_p90", "capture": False}, "comes from the capture"),
        ("load", {"metric": "p95"}, "metric: there is no p95 of the latency. A load records latency_p50_ms"),
    ],
)
def test_a_percentile_that_cannot_be_had_is_refused_before_anything_runs(measure, asked, message):
    with pytest.raises(UserError, match=message):
        plan(measure, **asked)


def test_a_verdict_is_not_about_a_percentile():
    request = merge(Experiment("test", MEASURES["handshake"]), {"metric": "p95"})
    with pytest.raises(UserError, match="Give ttfb_ms in place of ttfb_p95_ms"):
        planner.plan(replace(request, has_verdict=True))


@pytest.mark.parametrize("measure", ["handshake", "goodput", "load"])
def test_stacks_alone_are_compared_with_the_first(measure):
    assert [cell.reference for cell in plan(measure, impl="lsquic,quiche,boringssl").cells] == [0, 0, 0]


def test_a_stack_that_cannot_run_is_no_reference_and_another_axis_comes_first():
    assert [cell.reference for cell in plan(impl="msquic,quiche,lsquic", kem="kyber768").cells] == [None, 1, 1]
    assert [cell.reference for cell in plan(impl="quiche,lsquic", kem="x25519,p256").cells] == [0, 0, 2, 2]
    assert [cell.reference for cell in plan(impl="quiche,lsquic", reference="none").cells] == [None, None]
