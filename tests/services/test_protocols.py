"""HTTP/2 with Debian 13's nginx, HAProxy and Caddy, and services that lack a protocol."""

import pytest
from testbed import finished_on_its_link

PORTS = {"nginx": 8443, "haproxy": 9444, "caddy": 7443}
ONLY_HTTP2, REFUSES_HTTP2, FALLS_BACK = 9445, 8444, 9446
CLIENTS = ["boringssl", "openssl", "rustls"]


def url(port, path="small"):
    return f"https://www.test:{port}/{path}"


def measure(lab, kind, more, path="small"):
    urls = [url(port, path) for port in (*PORTS.values(), ONLY_HTTP2)]
    common = f"measure: {kind}, reps: 1, protocol: h2, impl: {CLIENTS}, service: {urls}, service_ca: {lab.ca}"
    run = lab.experiment(f"{{{common}, {more}}}")
    assert run.trials.groupby(["client", "service"]).ngroups == len(CLIENTS) * len(urls), run.text
    assert set(run.trials.negotiated_protocol) == {"h2"}, run.text
    return run


def test_a_page_arrives_after_a_full_and_after_a_resumed_handshake(lab):
    run = measure(lab, "handshake", "objects: [1, 30], resumption: [none, psk], rtt: 30ms")
    trials = run.trials
    assert finished_on_its_link(trials), run.text
    assert list(trials.resumed) == list(trials.resumption == "psk")
    assert list(trials.payload_bytes) == list(trials.objects * len("hello\n"))
    assert set(trials["size"]) == {len("hello\n")}


def test_a_file_arrives_whole(lab):
    run = measure(lab, "goodput", "deadline: 60s", path="large").succeeded()
    assert set(run.trials.payload_bytes) == {50_000_000}


def test_a_load_has_no_error_although_nginx_retires_its_connections(lab):
    sweeps = "sweeps: [{workload: handshakes}, {workload: requests, streams: 8}]"
    run = measure(lab, "load", f"{sweeps}, connections: 2, duration: 2s").succeeded()
    assert not run.trials.errors.any(), list(run.trials.error_causes.dropna())
    for trial in run.trials.query(f"workload == 'requests' and service == '{url(PORTS['nginx'])}'").trial:
        said = run.records[trial]["client"]["report"]
        # nginx answers 1,000 requests on a connection.
        assert said["all_connections"] >= said["all_responses"] / 1000
        assert said["streams"] == 8


@pytest.mark.parametrize("more", ["measure: handshake", "measure: load, connections: 2, duration: 1s"])
def test_a_refusal_of_http2_is_unsupported_and_a_fall_back_is_invalid(lab, more):
    urls = [url(REFUSES_HTTP2), url(FALLS_BACK)]
    text = f"{{{more}, reps: 1, protocol: [h1, h2], impl: {CLIENTS}, service: {urls}, service_ca: {lab.ca}}}"
    run = lab.experiment(text).failed("refuses protocol=h2 (TLS alert 120)", "did not select protocol=h2")
    assert run.trials.groupby(["service", "protocol"]).status.agg(list).to_dict() == {
        (url(REFUSES_HTTP2), "h1"): ["ok"] * len(CLIENTS),
        (url(REFUSES_HTTP2), "h2"): ["unsupported"] * len(CLIENTS),
        (url(FALLS_BACK), "h1"): ["ok"] * len(CLIENTS),
        (url(FALLS_BACK), "h2"): ["invalid"] * len(CLIENTS),
    }


def test_a_user_who_gave_no_protocol_is_told_what_to_type(lab):
    impl = ",".join([*CLIENTS, "quiche"])
    run = lab.run(f"run_pq.yml -e service={url(ONLY_HTTP2)} -e service_ca={lab.ca} -e impl={impl} -e reps=1").failed()
    reasons = run.trials.set_index("client").reason
    assert all(reasons[client].endswith("If it has only HTTP/2, add protocol=h2") for client in CLIENTS), run.text
    assert "If it has no HTTP/3, give impl=boringssl" in reasons["quiche"]
