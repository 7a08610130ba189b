"""A trial is ok only if what was asked for is what happened."""

import pytest
from synthetic import Synthetic, cell, fail


@pytest.fixture
def run(tmp_path):
    axes = {"kem": "kyber768", "rcvbuf": 6815744, "cc": "cubic", "io": "plain", "hp": "default", "aes_ni": False}
    return Synthetic(tmp_path, [cell(initial_size=1200, **axes)], reps=2)


def verdict(run):
    """That of the first trial. The second was left alone and must not suffer."""
    trials = run.results().trials
    assert trials["status"][1] == "ok"
    return trials["status"][0], trials["reason"][0]


def test_a_trial_that_went_as_asked_is_ok(run):
    assert verdict(run) == ("ok", None)


@pytest.mark.parametrize(("said", "status"), [(None, "ok"), ("builtin", "ok"), ("liboqs 0.13.0", "invalid")])
def test_a_stack_without_liboqs_need_not_report_a_further_provider_but_must_not_report_a_wrong_one(
    tmp_path, said, status
):
    run = Synthetic(tmp_path, [cell(issuer_sig="rsa2048")], reps=1)
    run.records[0]["client"]["report"]["certificate_bytes"] = 789
    run.records[0]["server"]["report"]["issuer_sig_provider"] = said
    assert list(run.results().trials["status"]) == [status]


@pytest.mark.parametrize(
    ("side", "key", "value"),
    [
        ("server", "group_id", 29),
        ("client", "signature_id", 1027),
        ("client", "cipher_id", 4866),
        ("client", "key_bits", 1024),
        ("server", "kem_provider", "liboqs 0.13.0"),
        ("client", "alpn", "hq-interop"),
        ("client", "resumed", True),
        ("server", "warmed", False),
        ("client", "payload_bytes", 0),
        ("client", "payload_bytes", True),
        ("client", "payload_verified", False),
        ("client", "certificate_verified", "true"),
        ("client", "rcvbuf", 4194304),
        ("server", "cc", "bbr"),
        ("server", "io", "batched"),
        ("server", "hp", "off"),
        ("server", "aes_ni", True),
        ("server", "retry", True),
        ("client", "ttfb_ms", -1),
        ("client", "ttfb_ms", "fast"),
        ("client", "ttfb_ms", float("nan")),
    ],
)
def test_a_value_that_differs_or_is_missing_makes_a_trial_invalid(run, side, key, value):
    report = run.records[0][side]["report"]
    report[key] = value
    wrong = verdict(run)
    del report[key]
    for status, reason in (wrong, verdict(run)):
        assert status == "invalid"
        assert f"the {side}" in reason
        assert key in reason


def test_the_group_that_was_really_negotiated_is_named(tmp_path):
    run = Synthetic(tmp_path, reps=1)
    run.records[1]["server"]["report"]["group_id"] = 29
    assert list(run.results().trials["negotiated_kem"]) == ["x25519", "x25519"]


def test_a_first_flight_below_initial_size_is_invalid(run):
    run.records[0]["client"]["report"]["first_flight_bytes"] = 1199
    assert verdict(run) == ("invalid", "the client's first flight had 1199 bytes, below initial_size 1200")


@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_host_setting_that_did_not_hold_makes_its_slice_invalid(run, moment):
    run.settings["beta"][moment]["mtu"] = 1400
    assert set(run.results().trials["reason"]) == {f"{moment} the slice, beta had mtu 1400, not 1500"}


def test_settings_that_were_not_read_back_prove_nothing(run):
    run.settings["alpha"] = {}
    assert set(run.results().trials["status"]) == {"invalid"}


def test_a_killed_server_is_the_cause_and_not_the_client_that_noticed(run):
    fail(run.records[0]["server"], exit_code=-9)
    fail(run.records[0]["client"], "the peer's port is closed")
    assert verdict(run) == ("failed", "the server was killed by SIGKILL")


def test_the_side_with_an_error_of_its_own_is_quoted(run):
    fail(run.records[0]["client"], "certificate verify failed")
    fail(run.records[0]["server"], "the peer closed the connection")
    assert verdict(run) == ("failed", "the client failed: certificate verify failed")


def test_a_deadline_is_a_failure(run):
    for side in ("client", "server"):
        fail(run.records[0][side], "stopped during the handshake", stopped="deadline")
    assert verdict(run) == ("failed", "the deadline of 5 s passed while waiting for the client to finish")


def test_a_stack_that_declines_is_unsupported(run):
    fail(run.records[0]["server"], "no reno", exit_code=127)
    assert verdict(run) == ("unsupported", "the server cannot do it: no reno")


def test_a_broken_installation_does_not_pass_as_unsupported(run):
    fail(run.records[0]["server"], exit_code=127, ready=False, stderr="error while loading shared libraries: libx.so")
    assert verdict(run)[0] == "failed"


def test_a_run_with_capture_needs_its_capture(run):
    run.manifest["plan"]["switches"]["capture"] = True
    trials = run.results().trials
    assert set(trials["status"]) == {"invalid"}
    assert "no capture.pcap" in trials["reason"][0]


def test_a_tcp_stack_is_not_asked_for_the_axes_that_it_ignores(tmp_path):
    run = Synthetic(tmp_path, [cell("nginx", rcvbuf=None, io=None, hp=None, retry=None, initial_size=None)], reps=2)
    for side in ("client", "server"):
        del run.records[0][side]["report"]["hp"], run.records[0][side]["report"]["datagrams_sent"]
    assert verdict(run) == ("ok", None)


def test_a_slice_that_was_cut_off_keeps_the_trials_that_both_hosts_had_proven(tmp_path):
    run = Synthetic(tmp_path)
    run.settings["alpha"]["proven"], run.settings["beta"]["proven"] = 9, 5
    results = run.results()
    assert list(results.trials["status"]) == ["ok"] * 5
    assert results.missing == 11
