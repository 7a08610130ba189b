"""Each trial of a browser is one new, verified connection, towards quiclab's servers and towards Debian 13's nginx."""

import pytest
from testbed import SERVER

BROWSERS = "impl: [chromium, firefox]\nprotocol: [h2, h3]\nmeasure: handshake\nreference: none\n"


@pytest.fixture(scope="module")
def to_nginx(lab, service):
    """Return the outcome, the trials with the service's own root and name, and the other trials."""
    outcome = lab.experiment(
        f"""{BROWSERS}reps: 2
service: {service.retrying_url}
service_ca: {service.authorities}/root.pem
sweeps:
  - resumption: [none, psk]
  - service_ca: {service.authorities}/impostor.pem
  - service: {service.retrying_url.replace("www", "other")}
"""
    )
    trials = outcome.failed("Report:").trials
    is_right = trials.service_ca.str.endswith("root.pem") & trials.service.str.contains("www.test")
    return outcome, trials[is_right], trials[~is_right]


def test_a_browser_brings_nothing_of_an_earlier_trial_to_the_same_server(to_nginx):
    cold = to_nginx[1].query("resumption == 'none'")
    assert list(cold.status) == ["ok"] * 8, list(cold.reason)
    assert list(cold.resumed) == [False] * 8
    # A client that had kept its address token would get no Retry.
    assert list(cold.query("negotiated_protocol == 'h3'").wire_retry) == [True] * 4


def test_a_browser_resumes_with_a_service(to_nginx):
    resuming = to_nginx[1].query("resumption == 'psk'")
    assert list(resuming.status) == ["ok"] * 8, list(resuming.reason)
    assert list(resuming.resumed) == [True] * 8


def test_the_service_gets_one_request_from_the_port_of_each_trial_and_none_for_anything_else(lab, service, to_nginx):
    outcome, right, __ = to_nginx
    logged = [line.split() for line in lab.ssh(SERVER, f"cat {service.ports_log}").splitlines()]
    assert {path for __, path in logged} == {"/page"}
    timed = sorted(int(port) for port, __ in logged if port not in ("65000", "65001"))
    assert timed == sorted(outcome.records[number]["port"] for number in right.trial)


def test_a_wrong_root_or_name_fails_over_both_protocols(to_nginx):
    wrong = to_nginx[2]
    assert list(wrong.status) == ["failed"] * 16
    errors = wrong.reason.str.contains("CERT|UNKNOWN_ISSUER|BAD_SIGNATURE")
    assert errors.all(), list(wrong.reason[~errors])


def test_a_redirect_is_timed_and_not_followed_and_psk_sends_no_early_data(lab, service):
    outcome = lab.experiment(
        f"""{BROWSERS}reps: 1
service: {service.redirecting_url}
service_ca: {service.authorities}/root.pem
resumption: [none, psk]
"""
    )
    trials = outcome.trials
    assert list(trials.status) == ["ok"] * 8, list(trials.reason.dropna())
    assert [outcome.records[number]["client"]["report"]["status"] for number in trials.trial] == [301] * 8
    assert (trials.first_byte_ms > 0).all()
    assert set(lab.ssh(SERVER, f"cut -d' ' -f2 {service.redirects_log}").split()) == {"/"}


def test_pages_tickets_and_the_servers_settings_work(lab):
    """test_firefox.py has more of these for Firefox."""
    outcome = lab.experiment(
        f"""{BROWSERS}reps: 1
kem: x25519mlkem768
sweeps:
  - {{impl: chromium, objects: 30, size: 20000}}
  - {{impl: chromium, resumption: psk}}
  - {{protocol: h3, resumption: 0rtt}}
  - {{impl: chromium, protocol: h3, retry: true}}
  - {{protocol: h1}}
  - {{impl: chromium, kem: p384}}
"""
    )
    trials = outcome.trials
    assert list(trials.status) == ["ok"] * 11, list(trials.reason.dropna())
    pages = [outcome.records[number]["client"]["report"] for number in trials.query("objects == 30").trial]
    assert [(page["objects"], page["payload_bytes"]) for page in pages] == [(30, 600_000)] * 2
    assert list(trials.query("kem == 'p384'").hello_retry) == [True] * 2


def test_a_browser_downloads_and_verifies_a_large_payload(lab):
    trials = lab.run("run_goodput.yml -e impl=chromium,firefox -e protocol=h2,h3 -e size=32MiB -e reps=1").trials
    assert list(trials.status) == ["ok"] * 4, list(trials.reason.dropna())
    assert (trials.goodput_mbps > 0).all()
