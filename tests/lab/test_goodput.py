"""Transfers: their protection on the wire, the settings that tune them, and uploads."""

import subprocess

import pytest

QUIC = ["quiche", "lsquic", "msquic"]
ENDPOINTS = "quiche, lsquic, msquic, quinn, boringssl, openssl, rustls, nginx"
# The payload repeats this text.
MARK = b"quiclab "


def server_payloads(run):
    """Return each trial with the UDP or TCP payloads that its server sent, read without the product's code."""
    (capture,) = run.output.glob("raw/lab-client/*/capture.pcap")
    fields = [f"-e{name}" for name in ("udp.srcport", "tcp.srcport", "udp.payload", "tcp.payload")]
    command = ["tshark", "-r", capture, "--disable-protocol", "quic", "--disable-protocol", "tls", "-Tfields", *fields]
    by_port = {}
    for line in subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines():
        port, *payload = line.split()
        by_port.setdefault(int(port), []).extend(map(bytes.fromhex, payload))
    return [(trial, by_port[trial.port]) for trial in run.trials.query("status == 'ok'").itertuples()]


@pytest.fixture(scope="module")
def protected(lab):
    text = """
        measure: goodput
        size: 200KiB
        reps: 1
        capture: true
        impl: [quiche, lsquic, msquic, nginx]
        sweeps:
          - cipher: [aes128, aes256, chacha20, noop, noenc]
          - {cipher: [aes128, chacha20, noop], hp: [off, aes, chacha20]}
    """
    return lab.experiment(text).succeeded()


def test_a_cipher_that_a_stack_lacks_is_unsupported_and_the_rest_is_measured(protected):
    trials = protected.trials
    lacking = (trials.cipher == "noenc") & (trials.client != "msquic")
    assert list(trials[lacking].status) == ["unsupported"] * 3
    assert set(trials[~lacking].status) == {"ok"}
    assert (trials[~lacking].goodput_mbps > 0).all()


def test_the_payload_is_readable_with_noop_and_noenc_and_only_then(protected):
    seen = server_payloads(protected)
    assert {trial.client for trial, _ in seen} == {*QUIC, "nginx"}
    for trial, payloads in seen:
        marks = sum(payload.count(MARK) for payload in payloads)
        if trial.cipher in ("noop", "noenc"):
            assert marks > 3000, trial
        else:
            assert marks == 0, trial


def test_the_header_mask_is_absent_only_where_it_is_off(protected):
    for trial, payloads in server_payloads(protected):
        if trial.client in QUIC:
            # The two reserved bits of a short header are zero until they are masked.
            reserved = [payload[0] & 0x18 for payload in payloads if not payload[0] & 0x80]
            off = trial.hp == "off" or (trial.hp == "default" and trial.cipher in ("noop", "noenc"))
            assert len(reserved) > 100
            assert any(reserved) != off, trial


@pytest.fixture(scope="module")
def tuned(lab):
    text = f"""
        measure: goodput
        size: 8MiB
        reps: 1
        io: plain
        impl: [quiche, lsquic, msquic, nginx]
        sweeps:
          - {{}}
          # LSQUIC and MsQuic take many round trips to discover a larger MTU.
          - {{mtu: 6000, size: 24MiB}}
          - io: batched
          - aes_ni: false
          - cc: [reno, bbr]
          - {{impl: [quiche, msquic], rcvbuf: 16KiB, io: batched, offload: none, size: 4MiB}}
          - impl: [{ENDPOINTS}, "quiche:lsquic", "nginx:boringssl", "openssl:nginx"]
            direction: upload
            io: batched
            size: [1, 20MB]
    """
    before = lab.settings()
    run = lab.experiment(text).succeeded()
    assert lab.settings() == before
    return run


def test_every_setting_is_read_back_as_it_was_asked_for(tuned):
    others = tuned.trials.query("status != 'ok'")
    assert set(zip(others.client, others.cc, others.status, strict=True)) == {
        ("lsquic", "reno", "unsupported"),
        ("msquic", "reno", "unsupported"),
    }
    reports = [record["server"]["report"] for record in tuned.records.values()]
    assert [report["aes_ni"] for report in reports].count(False) == 4


def test_packets_fill_a_larger_mtu(tuned):
    trials = tuned.trials.query("status == 'ok'")
    assert trials.query("mtu == 1500").server_mean_packet_bytes.max() <= 1472
    sizes = trials.query("mtu == 6000").set_index("client").server_mean_packet_bytes
    assert set(sizes[sizes > 5000].index) == {*QUIC, "nginx"}, sizes


def test_a_small_receive_buffer_gives_drops_that_are_counted_and_reported(tuned):
    """The buffer holds fewer packets than the server sends with one system call."""
    small = tuned.trials.query("rcvbuf == 16384")
    assert sorted(small.client) == ["msquic", "quiche"]
    assert (small.client_rcvbuf_errors > 0).all()
    assert (small.server_packets_lost > 0).all()
    assert "receive buffer overflowed" in tuned.report


def test_both_sides_account_for_their_load(tuned):
    trials = tuned.trials.query("status == 'ok' and direction == 'download'")
    for column in ("cpu_ms", "cpu_percent", "packets", "mean_packet_bytes"):
        assert (trials[[f"client_{column}", f"server_{column}"]] > 0).all(axis=None), column
    assert (trials.client_acks_sent > 0).all()
    assert "The bottleneck: " in tuned.text


def test_the_server_verifies_an_upload(tuned):
    uploads, records = tuned.trials.query("direction == 'upload'"), tuned.records
    assert list(uploads.status) == ["ok"] * 22
    large = uploads.query("size > 1")
    assert (large.client_bytes > 20e6).all()
    assert (large.server_bytes < 2e6).all()
    assert all(records[number]["server"]["report"]["payload_verified"] for number in uploads.trial)
