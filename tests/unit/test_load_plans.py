"""How the planner, the placement and the hosts' check treat a load and an upload."""

import re

import pytest
from ansible_collections.quiclab.testbed.plugins.module_utils import host, room
from ansible_collections.quiclab.testbed.plugins.module_utils.model.errors import UserError
from ansible_collections.quiclab.testbed.plugins.plugin_utils.inputs import variables
from ansible_collections.quiclab.testbed.plugins.plugin_utils.plan import estimates
from plans import plan


def test_a_load_has_its_defaults_and_other_measures_have_none_of_its_axes():
    names = ("workload", "connections", "streams", "arrival", "workers", "duration")
    (load,), (handshake,) = plan("load", duration="default").cells, plan().cells
    assert [load.axes[name] for name in names] == ["handshakes", 64, 1, "closed", 1, "5s"]
    assert [handshake.axes[name] for name in names] == [None] * 5 + ["default"]


@pytest.mark.parametrize(
    ("measure", "asked", "message"),
    [
        ("handshake", {"connections": 64}, "connections: it is an axis of run_load.yml"),
        ("goodput", {"workload": "requests"}, "workload: it is an axis of run_load.yml"),
        ("load", {"direction": "upload"}, "direction: it is an axis of run_goodput.yml"),
        ("load", {"capture": True}, "capture: a load has too many packets"),
        ("load", {"metric": "round_trips"}, "comes from the capture. A load has too many packets"),
        ("load", {"deadline": "4s"}, "would cut off a duration of 5s"),
        ("load", {"arrival": "500"}, "'500' is neither closed nor a rate"),
        ("load", {"arrival": "0/s"}, "neither closed nor a rate"),
        ("load", {"arrival": "1,000/s"}, "arrival: "),
        ("load", {"connections": "1,000"}, "connections: "),
        ("load", {"connections": "10,000"}, "connections: "),
    ],
)
def test_what_cannot_be_measured_is_refused_by_name(measure, asked, message):
    with pytest.raises(UserError, match=re.escape(message)):
        plan(measure, **asked)


def test_a_rate_has_one_spelling():
    assert variables.parse("arrival", ["1.5k/s, 1500 /S,Closed,2.50/s"]) == ["1500/s", "closed", "2.5/s"]


@pytest.mark.parametrize(
    ("measure", "asked", "why"),
    [
        ("load", {"impl": "picoquic"}, "picoquic has no workload=handshakes"),
        ("load", {"impl": "nginx:openssl"}, "the client of nginx makes no load"),
        ("load", {"streams": 4}, "has one request"),
        ("load", {"initial_size": 1400}, "first flight"),
        ("goodput", {"impl": "quiche:ngtcp2", "direction": "upload"}, "ngtcp2 has no direction=upload"),
    ],
)
def test_what_a_stack_lacks_is_unsupported(measure, asked, why):
    assert why in plan(measure, **asked).cells[0].unsupported


def test_nginx_is_loaded_by_a_faster_client():
    assert [cell.impl for cell in (*plan("load", impl="nginx").cells, *plan(impl="nginx").cells)] == [
        "openssl:nginx",
        "nginx",
    ]


@pytest.mark.parametrize(
    ("asked", "column"),
    [
        ({}, "handshakes_per_s"),
        ({"workload": "requests", "arrival": "closed,500/s"}, "requests_per_s"),
        ({"workload": "requests,handshakes"}, "responses_per_s"),
        ({"arrival": "500/s"}, "latency_p99_ms"),
        ({"arrival": "500/s,100/s"}, "latency_p50_ms"),
        ({"metric": "server_cpu_ms_per_handshake"}, "server_cpu_ms_per_handshake"),
    ],
)
def test_a_run_leads_with_a_metric_that_all_its_cells_have(asked, column):
    assert plan("load", **asked).scenario.metric.column == column


def test_algorithms_are_compared_under_the_same_load():
    cells = plan("load", kem="x25519,p256", connections="8,64", arrival="closed,100/s").cells
    for cell in cells:
        assert cells[cell.reference].axes == {**cell.axes, "kem": "x25519"}


def test_only_tcp_needs_a_socket_for_each_connection():
    sockets = [
        estimates.demand(plan("load", impl=impl, connections="[5, 900]")).sockets for impl in ("quiche", "nginx")
    ]
    assert sockets == [0, 900]
    assert estimates.demand(plan()) is None


@pytest.mark.parametrize(
    ("demand", "side", "message"),
    [
        ((5000, 0, 0), "server", "workers: 5000 need as many cores"),
        ((1, 65_500, 0), "client", "as many ports"),
        ((1, 2**31, 0), "server", "as many descriptors"),
        ((1, 0, 2**50), "client", "GiB of memory"),
    ],
)
def test_a_host_refuses_what_it_has_no_room_for(demand, side, message):
    room.require(room.Demand(1, 10, 2**20), side)
    with pytest.raises(host.HostError, match=message):
        room.require(room.Demand(*demand), side)
