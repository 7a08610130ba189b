"""Every built-in endpoint carries a page of many objects on one connection."""

import pytest
from testbed import finished_on_its_link

RTT_MS = 300
PAGES = """
    measure: handshake
    kem: x25519
    sig: ecdsap256
    reps: 1
    reference: none
    objects: 100
    size: 20000
    sweeps:
      - {impl: [quiche, lsquic, quinn, msquic, "lsquic:quinn", "quinn:quiche", "quiche:lsquic"]}
      - {impl: [boringssl, openssl, rustls, "openssl:nginx"], protocol: [h1, h2]}
      - {impl: [nginx, "nginx:boringssl"], protocol: h2}
"""
RESUMED_PAGES = """
      - {impl: [quiche, lsquic, quinn], resumption: [psk, 0rtt]}
      - {impl: [boringssl, openssl, rustls], protocol: [h1, h2], resumption: [psk, 0rtt]}
      - {impl: [boringssl, openssl, rustls], protocol: [h1, h2], duration: 50ms}
"""
# These responses fit into the first congestion window together, so only a limit on requests could hold one back.
# libcurl gives each request a TLS record, as a browser does, and the server must not answer each with a packet.
TINY_OBJECTS = f"""
    measure: handshake
    kem: x25519
    sig: ecdsap256
    reps: 3
    reference: none
    objects: 100
    size: 1
    rtt: {RTT_MS}ms
    sweeps:
      - {{impl: [quiche, lsquic, quinn, msquic]}}
      - {{impl: boringssl, protocol: [h1, h2]}}
      - {{impl: "nginx:boringssl", protocol: h2}}
"""


@pytest.fixture(scope="module")
def downloads(lab):
    return lab.experiment(PAGES.rstrip() + RESUMED_PAGES).succeeded()


@pytest.fixture(scope="module")
def uploads(lab):
    return lab.experiment(PAGES.replace("measure: handshake", "measure: goodput\n    direction: upload")).succeeded()


@pytest.mark.parametrize(("direction", "cells"), [("downloads", 41), ("uploads", 17)])
def test_both_sides_count_every_object_and_every_byte(request, direction, cells):
    run = request.getfixturevalue(direction)
    assert list(run.trials.status) == ["ok"] * cells, run.trials.reason.dropna().tolist()
    for record in run.records.values():
        for side in ("client", "server"):
            result = record[side]["report"]
            assert (result["objects"], result["payload_bytes"]) == (100, 100 * 20000)


def test_no_request_waits_for_a_further_round_trip(lab):
    trials = lab.experiment(TINY_OBJECTS).trials
    assert finished_on_its_link(trials), trials.reason.dropna().tolist()
    # A busy machine can delay a trial but never hasten it, so the quickest one of each cell counts.
    spans = (trials.last_byte_ms - trials.first_byte_ms).groupby([trials.client, trials.protocol]).min()
    round_trips = (spans / RTT_MS).round()
    assert len(round_trips) == 7
    assert (round_trips == 0).all(), spans


def test_libcurl_is_not_asked_to_pipeline(lab):
    run = lab.run("run_pq.yml -e impl=nginx -e kem=x25519 -e protocol=h1,h2 -e objects=2 -e reps=1 -e reference=none")
    assert sorted(run.succeeded().trials.status) == ["ok", "unsupported"]


def test_nginx_keeps_a_connection_of_http2_beyond_its_usual_limits(lab):
    """By default, nginx allows 128 streams at once and 1,000 requests on a connection."""
    run = lab.experiment("""
        measure: load
        impl: nginx
        protocol: h2
        kem: x25519
        sig: ecdsap256
        reference: none
        workload: requests
        connections: 1
        streams: 300
        size: 1
        duration: 1s
        reps: 1
    """).succeeded()
    (record,) = run.records.values()
    client = record["client"]["report"]
    assert (client["alpn"], client["errors"], client["all_connections"]) == ("h2", 0, 1)
    assert client["stream_limit"] >= 300
    assert client["all_responses"] > 1000
