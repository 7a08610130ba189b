"""A service's figures are its own, or empty. The runs are of format 1, which gave a service stand-ins."""

import pytest
from quiclab_analysis.cli import main
from quiclab_analysis.stats import flight
from synthetic import CATALOGUE, Synthetic, cell, fail
from test_load import load, loaded, window

URL = "https://www.test:443/"
SIGNS = {
    name: {"signature_id": CATALOGUE["sig"][name]["code_point"], "key_bits": CATALOGUE["sig"][name].get("key_bits")}
    for name in ("ecdsap256", "rsa4096")
}


def as_service(run, **said):
    run.manifest["algorithms"] = CATALOGUE
    for planned in run.manifest["plan"]["cells"]:
        planned["axes"]["chain"] = 1
    for entry in run.records:
        entry["server"]["report"] = {"processes": 2}
        entry["client"]["report"] |= {"chain": 1, "certificate_lengths": [400], **SIGNS["ecdsap256"], **said}
    return run


def service(directory, cells=None, said=None, **plan):
    return as_service(Synthetic(directory, cells or [cell(service=URL)], **plan), **said or {})


def refuse(run, number):
    for entry in run.of_cell(number):
        fail(entry["client"], "the handshake failed")
        entry["client"]["report"]["alert"] = 40


def said_by(run, capsys, code=0):
    assert main(["report", str(run.write())]) == code
    return capsys.readouterr().out


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (SIGNS["rsa4096"], "it had sig=rsa4096, chain=1 and cipher=aes128, and in other trials sig=ecdsap256"),
        ({"chain": 2}, "chain=2"),
        ({"certificate_lengths": [3000]}, "its certificates had 3000 B, and in other trials 400"),
    ],
)
def test_another_certificate_within_a_run_makes_its_trials_invalid(tmp_path, change, words):
    run = service(tmp_path)
    for entry in run.records[5:]:
        entry["client"]["report"] |= change
    trials = run.results().trials
    assert list(trials.status) == ["ok"] * 5 + ["invalid"] * 3
    assert words in trials.reason[5]


def test_a_service_that_signs_in_two_ways_during_a_load_is_named_before_the_loads_shape(tmp_path):
    run = as_service(load(tmp_path, [loaded(service=URL)]))
    said = run.records[0]["client"]["report"]
    (kind,) = said["handshake_kinds"]
    said |= {"handshake_kinds": [kind, kind | SIGNS["ecdsap256"]], "connections": 63}
    reason = run.results().trials.reason[0]
    assert reason.endswith(
        "changed during the trial, and signed in 2 ways; the client had 63 connections at once, not 64"
    )


def test_a_renewed_certificate_and_a_changing_page_are_no_fault(tmp_path):
    run = service(tmp_path)
    for number, entry in enumerate(run.records):
        entry["client"]["report"] |= {"certificate_lengths": [398 + number], "payload_bytes": number, "status": 302}
    assert set(run.results().trials.status) == {"ok"}


@pytest.mark.parametrize(("certificate_bytes", "code"), [(403, 0), (520, 0), (1400, 1)])
def test_only_another_kind_of_certificate_is_a_regression(tmp_path, certificate_bytes, code):
    before = service(tmp_path / "before", said={"certificate_bytes": 400})
    after = service(tmp_path / "after", said={"certificate_bytes": certificate_bytes})
    assert main(["compare", str(before.write()), str(after.write())]) == code


def test_the_flight_has_the_services_own_chain(tmp_path):
    said = {"certificate_bytes": 4000, "certificate_lengths": [4000, 5034], "signature_bytes": 2420}
    results = service(tmp_path, said=said).results()
    results.trials[["server_flight_bytes", "server_flight_packets"]] = 12_500, 11
    sizes = {piece.name: piece.size for piece in flight.of(results, results.run.cells[0]).pieces}
    assert (sizes["the leaf"], sizes["the intermediates"], sizes["its headers"]) == (4000, 5034, 278)


@pytest.mark.parametrize(
    ("other", "status", "words"),
    [
        ({"kem": "p256"}, "unsupported", "the service refuses kem=x25519 (TLS alert 40)"),
        ({"cipher": "aes256"}, "unsupported", "the service refuses cipher=aes128"),
        ({"kem": "p256", "cipher": "aes256"}, "failed", "It may lack the group, the cipher"),
    ],
)
def test_a_group_is_refused_only_if_another_was_accepted(tmp_path, capsys, other, status, words):
    run = service(tmp_path, [cell(service=URL), cell(service=URL, **other)])
    refuse(run, 0)
    trial = run.results().trials.iloc[0]
    assert (trial.status, words in trial.reason) == (status, True)
    said_by(run, capsys, code=int(status == "failed"))
    assert ("| X25519 | refused |" in (tmp_path / "tables/accepted_groups.md").read_text()) == ("refuses kem" in words)


@pytest.mark.parametrize(
    ("said", "status"),
    [
        ({"payload_bytes": 5000, "declared_bytes": 5000}, "ok"),
        ({"payload_bytes": 4000, "declared_bytes": 5000}, "invalid"),
        ({"payload_bytes": 4000}, "invalid"),
        ({"payload_bytes": 5000, "status": 301}, "failed"),
        ({"payload_bytes": 0}, "failed"),
    ],
)
def test_goodput_needs_the_whole_file(tmp_path, said, status):
    run = service(tmp_path, [cell(service=URL, size=1 << 30)], {"payload_bytes": 5000}, measure="goodput")
    run.records[0]["client"]["report"] |= said
    results = run.results()
    assert results.trials.status[0] == status
    assert results.run.cells[0].axes["size"] is None


@pytest.mark.parametrize(
    ("server", "why"),
    [({"unaccounted": "it was restarted"}, "it was restarted"), ({"window": window(0)}, "hardly ran")],
)
def test_cpu_time_that_cannot_be_accounted_for_is_empty_with_the_reason(tmp_path, capsys, server, why):
    run = as_service(load(tmp_path, [loaded(service=URL)]))
    for entry in run.records:
        entry["server"] |= server
    trial = run.results().trials.iloc[0]
    assert (trial.status, trial.handshakes_per_s, why in trial.why_no_server_cpu) == ("ok", 1000, True)
    assert trial[["server_cpu_ms", "server_cpu_ms_per_handshake", "server_memory_bytes", "limited_by"]].isna().all()
    assert why in said_by(run, capsys)


def test_one_busy_worker_of_a_service_is_not_its_capacity(tmp_path):
    run = as_service(load(tmp_path, [loaded(service=URL)]))
    for entry in run.records:
        entry["server"]["window"]["cores"] = 4
    assert set(run.results().trials.limited_by) == {"one_worker"}


def test_capacity_has_the_ratio_of_two_services(tmp_path, capsys):
    run = as_service(load(tmp_path, [loaded(service=URL), loaded(1.93, service="https://www.test:8443/")]))
    assert "needs 1.93 times as much CPU as with service=https://www.test:443/" in said_by(run, capsys)


def test_a_stored_token_reaches_no_table_and_no_report(tmp_path, capsys):
    url = f"{URL}?ids=1,2&token=hunter2"
    run = service(tmp_path, [cell(service=url)], departures={"service": [url]}, command=["-e", f"service={url}"])
    assert "token=REDACTED" in said_by(run, capsys)
    assert [path.name for path in tmp_path.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()] == [
        "manifest.json"
    ]


@pytest.mark.parametrize(("seconds", "is_held"), [(8, True), (1, False)])
def test_the_report_says_when_the_services_window_is_the_limit(tmp_path, capsys, seconds, is_held):
    said = {"payload_bytes": 100 << 20, "transfer_ms": seconds * 1000}
    run = service(tmp_path, [cell(service=URL, rtt="200ms", rcvbuf=None)], said, measure="goodput")
    assert ("own window or send buffer limits it to about 2,560 KiB" in said_by(run, capsys)) == is_held


def test_a_wait_for_a_cpu_is_recorded_and_is_not_called_idle(tmp_path, capsys):
    run = Synthetic(tmp_path, [cell(size=1 << 20)], measure="goodput")
    for entry in run.records:
        entry["server"]["usage"]["waited_s"] = 0.45
    said = said_by(run, capsys)
    assert set(run.results().trials.server_cpu_wait_ms) == {450}
    assert "The bottleneck: other work on the CPUs" in said
    assert "Other work took the CPUs, so the server" in said


def test_a_short_window_of_the_client_is_not_blamed_on_the_service(tmp_path, capsys):
    said = {"payload_bytes": 100 << 20, "transfer_ms": 8000, "window_bytes": 3 << 20}
    text = said_by(service(tmp_path, [cell(service=URL, rtt="200ms", rcvbuf=None)], said, measure="goodput"), capsys)
    assert ("could not be raised" in text, "own window" in text) == (True, False)
