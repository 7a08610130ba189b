"""Every built-in stack: with each other, and with each axis."""

import json
from itertools import product

import pandas as pd
import pytest
from ansible_collections.quiclab.testbed.plugins.plugin_utils.inputs import stacks, variables
from shell import sh

pytestmark = pytest.mark.usefixtures("every_build")

HTTP3 = ["quiche", "lsquic", "quinn", "picoquic", "quic-go", "aioquic", "ngtcp2"]
PROGRAMS = HTTP3[3:]


def said(side, key):
    return lambda trial, record: record[side]["report"].get(key)


def column(name):
    return lambda trial, record: trial[name]


def sent_singly(trial, record):
    reports = [record[side]["report"] for side in ("client", "server")]
    # MsQuic makes its own system calls, and says which features it uses for them.
    singly = trial.client == "msquic" or all(each["send_calls"] == each["datagrams_sent"] for each in reports)
    return trial.observed_io if singly else "batched"


def chain(trial, record):
    if trial.client not in PROGRAMS:
        return record["client"]["report"]["chain"]
    (capture,) = trial.directory.glob(f"raw/*/slice-{int(trial.slice):04d}/capture.pcap")
    fields = (
        f"-d udp.port=={record['port']},quic -Y udp.port=={record['port']} -Tfields -etls.handshake.certificate_length"
    )
    said = sh(f"tshark -r {capture} -otls.keylog_file:{capture.with_name('keys.log')} {fields} 2>/dev/null").succeeded()
    return len(said.text.split()[0].split(","))


# For each axis, a value that is not the default, and how it is seen to be in effect.
OBSERVED = {
    "kem": ("p256", column("negotiated_kem")),
    "sig": ("ecdsap256", column("negotiated_sig")),
    "cipher": ("chacha20", column("negotiated_cipher")),
    "liboqs": ("0.13.0", lambda trial, record: record["server"]["report"]["kem_provider"].split()[1]),
    "retry": (True, column("wire_retry")),
    "initial_size": (3600, lambda trial, record: min(trial.first_flight_bytes, 3600)),
    "size": (3000, column("payload_bytes")),
    "hp": ("off", said("server", "hp")),
    "rcvbuf": (1 << 20, said("client", "rcvbuf")),
    "sndbuf": (1 << 20, said("server", "sndbuf")),
    "io": ("plain", sent_singly),
    "cc": ("bbr", column("observed_cc")),
    "aes_ni": (False, said("server", "aes_ni")),
    "chain": (2, chain),
    "flush": ("early", said("server", "flush")),
    "initcwnd": (20, said("server", "initcwnd")),
    "duration": ("50ms", lambda trial, record: "50ms" if record["client"]["report"]["duration_ms"] >= 50 else None),
    "hex_dump": (True, said("client", "hex_dump")),
}
# The hosts apply these, whatever the stack. test_sources.py has `variant`, and tests/native has `build`.
ELSEWHERE = {"impl", "mtu", "offload", "link", "rtt", "loss", "rate", "variant", "build"}
# test_deployed.py has these.
ELSEWHERE |= {"resumption", "key_share", "client_sig", "issuer_sig", "root_sig", "scts", "cert_padding", "cert_dir"}
# And test_load.py these.
ELSEWHERE |= {"direction", "workload", "connections", "streams", "arrival", "workers"}
# And test_service.py these.
ELSEWHERE |= {"service", "service_ca"}


@pytest.fixture(scope="module")
def axes(lab):
    each = [{axis: value, **({"kem": "kyber768"} if axis == "liboqs" else {})} for axis, (value, _) in OBSERVED.items()]
    settings = {"measure": "handshake", "impl": "all", "reps": 1, "reference": "none"}
    return lab.experiment(json.dumps({**settings, "sweeps": [{}, *each, {"mtu": 1280}]}))


@pytest.fixture(scope="module")
def matrix(lab):
    # A program's transfer is timed by its file, and must not be over within a few of the kernel's ticks.
    transfers = [
        {"impl": f"{client}:{server}", "size": "2MiB" if "aioquic" in (client, server) else "64MiB"}
        for client, server in product(HTTP3, HTTP3)
    ]
    transfers.append({"impl": "quic-go", "size": "64MiB", "mtu": 6000})
    pairs = list(map(":".join, product(HTTP3, HTTP3)))
    parts = [
        {"measure": "handshake", "impl": pairs, "reps": 1, "kem": "x25519mlkem768", "retry": [False, True]},
        {"measure": "goodput", "reps": 1, "sweeps": transfers},
    ]
    return lab.experiment("\n---\n".join(map(json.dumps, parts)))


def test_every_http3_stack_transfers_verified_bytes_to_every_other(matrix):
    run = matrix.part("goodput")
    trials = run.trials.query("mtu == 1500")
    assert list(trials.status) == ["ok"] * 49, run.text
    assert (trials.goodput_mbps > 0).all()
    assert set(trials.query("timing == 'endpoint'").client) == {"quiche", "lsquic", "quinn"}
    assert "The timing methods differ" in run.report
    assert (run.output / "figures" / "matrix.png").exists()


def test_a_program_that_does_not_fill_a_larger_mtu_gets_a_warning(matrix):
    run = matrix.part("goodput")
    (trial,) = run.trials.query("mtu == 6000").itertuples()
    assert (trial.status, trial.server_mean_packet_bytes < 1500) == ("ok", True)
    assert "did not fill the larger MTU" in run.report


def test_every_http3_pair_finishes_a_post_quantum_handshake_with_and_without_retry_or_names_the_cause(matrix):
    trials = matrix.part("handshake").trials
    assert len(trials) == 98
    for trial in trials.query("status != 'ok'").itertuples():
        assert (trial.client, trial.server, trial.retry) == ("lsquic", "ngtcp2", True), trial.reason
        assert "resizing lost packet" in trial.reason
    trials = trials.query("status == 'ok'")
    assert set(trials.negotiated_kem) == {"x25519mlkem768"}
    assert list(trials.wire_retry) == list(trials.retry)


def test_a_first_packet_that_does_not_fit_the_mtu_is_named(axes):
    trials = axes.trials.query("mtu == 1280")
    assert len(trials) == len(stacks.BUILT_IN)
    failed = trials.query("status != 'ok'")
    assert "quic-go" in set(failed.client) <= set(PROGRAMS)
    assert failed.reason.str.endswith("sent a packet that does not fit mtu=1280").all()


def test_lsquic_makes_its_hex_dump_only_when_asked(axes):
    trials = axes.trials.query("client == 'lsquic' and status == 'ok'")
    for side in ("client", "server"):
        assert [axes.records[number][side]["report"]["hex_dump"] for number in trials.trial] == list(trials.hex_dump)
    assert set(trials.hex_dump) == {False, True}


def test_no_axis_is_left_out():
    assert {*OBSERVED, *ELSEWHERE} == set(variables.AXES)


@pytest.mark.parametrize("axis", OBSERVED)
def test_on_every_stack_an_axis_is_observed_or_unsupported_or_no_label(axes, axis):
    run, (value, observe) = axes, OBSERVED[axis]
    cells, records = run.manifest["plan"]["cells"], run.records
    trials = run.trials.copy().assign(directory=run.output)
    outcomes = {}
    for _, trial in trials.iterrows():
        label = cells[trial.cell]["axes"][axis]
        if label is None and axis != "liboqs":
            assert pd.isna(trial[axis])
            outcomes[trial.client] = "no label"
        elif label == value:
            assert trial.status in ("ok", "unsupported"), trial.reason
            outcomes[trial.client] = trial.status
            assert trial.status != "ok" or observe(trial, records[trial.trial]) == value, trial
    assert set(outcomes) == set(stacks.BUILT_IN)
    assert "ok" in outcomes.values()
