"""Firefox as a client. One process makes many trials, so each test also looks for what an earlier trial has left."""

import pytest
from testbed import SERVER

REPS = 2


def experiment(lab, sweeps):
    shared = f"measure: handshake, impl: firefox, protocol: [h2, h3], kem: x25519mlkem768, reps: {REPS}"
    return lab.experiment(f"{{{shared}, reference: none, sweeps: [{', '.join(sweeps)}]}}")


def reports(run, trials):
    records = run.records
    return [records[number]["client"]["report"] for number in trials.trial]


def assert_all_ok(trials, cells):
    assert list(trials.status) == ["ok"] * cells * REPS, trials.reason.dropna().tolist()


@pytest.fixture(scope="module")
def own_servers(old_lab):
    """This run is on Debian 11. Its trials are shuffled, so good ones follow refusals and resumed ones."""
    sweeps = ["{resumption: [none, psk, 0rtt]}", "{objects: 30, size: 20KB}", "{kem: mlkem1024}", "{chain: 2}"]
    return experiment(old_lab, sweeps)


def test_a_trial_is_resumed_only_if_it_asks_for_that(own_servers):
    trials = own_servers.trials.query("kem == 'x25519mlkem768'")
    assert_all_ok(trials, cells=10)
    assert list(trials.negotiated_protocol) == list(trials.protocol)
    records = own_servers.records
    for trial in trials.itertuples():
        server = records[trial.trial]["server"]["report"]
        assert (server["resumed"], server["early_data"]) == (trial.resumption != "none", trial.resumption == "0rtt")


def test_a_page_comes_over_one_connection_and_firefox_tries_no_other(own_servers):
    pages = reports(own_servers, own_servers.trials.query("objects == 30"))
    assert [(page["payload_bytes"], page["withheld_connections"]) for page in pages] == [(600_000, 0)] * 2 * REPS


def test_a_refusal_has_firefoxs_name_for_it_and_no_fall_back(own_servers):
    for protocol, error in (("h2", "SSL_ERROR_NO_CYPHER_OVERLAP"), ("h3", "NS_ERROR_NET_RESET")):
        refused = own_servers.trials.query(f"kem == 'mlkem1024' and protocol == '{protocol}'")
        assert set(refused.status) == {"unsupported"}
        assert {(report["error"], report["withheld_connections"]) for report in reports(own_servers, refused)} == {
            (error, 0)
        }


def test_its_times_are_finer_than_a_page_usually_gets_them(own_servers):
    """Firefox rounds them to a millisecond by default, and to 20 microseconds without that protection."""
    microseconds = (own_servers.trials.browser_ttfb_ms.dropna() * 1000).round()
    assert (microseconds % 20 != 0).any()


def test_a_service_sees_a_first_visit_with_the_asked_protocol_in_every_trial(lab, service):
    lab.ssh(SERVER, f": >{service.log}")
    run = experiment(lab, [f"{{service: '{service.url}', service_ca: {service.authorities}/root.pem, objects: 2}}"])
    assert_all_ok(run.trials, cells=2)
    assert {report["payload_bytes"] for report in reports(run, run.trials)} == {2 * service.page_bytes}
    requests = [line.split() for line in lab.ssh(SERVER, f"cat {service.log}").splitlines()]
    assert {tuple(request[2:]) for request in requests} == {(".", "/page", "-")}
    # Each cell also has one exchange as its warm-up.
    for version in ("HTTP/2.0", "HTTP/3.0"):
        assert [request[1] for request in requests].count(version) == 2 * (REPS + 1)


def test_a_root_of_the_same_name_with_another_key_fails(lab, service):
    run = experiment(lab, [f"{{service: '{service.url}', service_ca: {service.authorities}/impostor.pem}}"])
    assert run.code != 0
    assert set(run.trials.status) == {"failed"}
    assert {report["error"] for report in reports(run, run.trials)} == {"SEC_ERROR_BAD_SIGNATURE"}


def test_a_self_signed_certificate_can_be_its_own_authority(lab, service):
    sweep = f"{{service: '{service.self_signed_url}', service_ca: {service.authorities}/self-signed.pem}}"
    assert_all_ok(experiment(lab, [sweep]).trials, cells=2)
