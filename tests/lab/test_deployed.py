"""Handshakes as they are deployed: resumption, a wrong key share, mutual TLS, mixed chains and users' certificates."""

import json
import re

import own_certificates
import pytest
from bench import Bench, results
from shell import sh
from testbed import CLIENT, HOSTS, SERVER, finished_on_its_link

STACKS = "[quiche, lsquic, boringssl, openssl]"
CROSSED = '["quiche:lsquic", "lsquic:quiche", "boringssl:openssl", "openssl:boringssl"]'
WITH_RUSTLS = ", ".join(
    f'"{ours}:{theirs}", "{theirs}:{ours}"'
    for ours, theirs in (("quinn", "quiche"), ("quinn", "lsquic"), ("rustls", "boringssl"), ("rustls", "openssl"))
)
MIXED_CHAIN = "sig: mldsa44, issuer_sig: mldsa65, root_sig: slhdsasha2128s, chain: 2, scts: 2"


@pytest.fixture(scope="module")
def run(lab):
    text = f"""
        measure: handshake
        reps: 1
        impl: {STACKS}
        sweeps:
          - {{resumption: [none, psk, 0rtt], kem: x25519mlkem768, sig: [ecdsap256, mldsa87], rtt: 100ms}}
          - {{resumption: [none, psk], kem: x25519mlkem768, key_share: x25519, sig: ecdsap256, rtt: 100ms}}
          - {{impl: [quiche, lsquic], cert_padding: [2KB, 3KB], sig: ecdsap256, rtt: 100ms}}
          - {{impl: [boringssl, openssl], cert_padding: [12KB, 13KB, 14KB], sig: ecdsap256, rtt: 100ms}}
          - {{impl: {CROSSED}, resumption: [psk, 0rtt], client_sig: [none, mldsa44]}}
          - {{impl: [quiche, lsquic], resumption: 0rtt, retry: true}}
          - {{impl: [boringssl, openssl], resumption: [psk, 0rtt], duration: 100ms}}
          - {{impl: [quinn, rustls, {WITH_RUSTLS}], resumption: [psk, 0rtt]}}
          - {{impl: [{WITH_RUSTLS}, "rustls:nginx", "nginx:rustls"], kem: x25519mlkem768, size: 3MB}}
          - {{impl: [quinn, rustls], kem: secp384r1mlkem1024, sig: mldsa44, issuer_sig: rsa3072, chain: 2}}
          - {{resumption: 0rtt, size: 200KiB}}
          - {{kem: p256, key_share: [x25519mlkem768, kyber512]}}
          - {{kem: kyber768, key_share: bikel1}}
          - {{client_sig: [rsa3072, falcon512, slhdsasha2128f]}}
          - {{impl: [quiche, lsquic, boringssl, openssl, nginx], {MIXED_CHAIN}}}
          - {{sig: falcon512, issuer_sig: dilithium2, root_sig: p256_dilithium2, client_sig: dilithium3, chain: 3}}
          - {{impl: [msquic, nginx], sig: ecdsap256, issuer_sig: rsa3072, chain: 2}}
          - {{impl: nginx, kem: secp384r1mlkem1024, key_share: x25519}}
          - {{impl: [quiche, nginx, aioquic], cert_padding: [0, 2KB]}}
          - {{kem: x25519mlkem768, sig: mldsa65, liboqs: [builtin, 0.13.0]}}
          - {{impl: "openssl:boringssl", kem: [mlkem768, secp256r1mlkem768], liboqs: 0.13.0}}
          - {{impl: [boringssl, nginx], size: 64KiB, rate: 1Mbit}}
    """
    return lab.experiment(text)


def test_every_kind_of_handshake_is_verified(run):
    assert finished_on_its_link(run.trials), run.text


def test_the_tables_say_what_happened(run):
    trials = run.trials
    assert list(trials.resumed) == list(trials.resumption != "none")
    assert list(trials.early_data) == list(trials.resumption == "0rtt")
    assert list(trials.hello_retry) == list(trials.key_share != trials.kem)
    assert list(trials.negotiated_client_sig.fillna("none")) == list(trials.client_sig)
    assert list(trials.negotiated_sig) == list(trials.sig)
    assert trials.query("resumed").certificate_bytes.isna().all()


def test_the_first_byte_comes_no_sooner_than_its_round_trips_allow(run):
    """A busy machine can delay the first byte, so a benchmark checks that it comes no later."""
    trials = run.trials.query("rtt == '100ms' and cert_padding == 0 and (resumed or sig == 'ecdsap256')")
    # TCP's own handshake takes a further round trip.
    trips = 2 - trials.early_data + trials.hello_retry + trials.client.isin(["boringssl", "openssl"])
    assert len(trials) == 4 * 7
    assert (trials.first_byte_ms >= trips * 100).all()
    assert list(trials.round_trips) == list(1 + trials.hello_retry)


def padded_trials(run, stack):
    trials = run.trials
    return trials[trials.client == stack].query("rtt == '100ms' and cert_padding > 0").sort_values("cert_padding")


@pytest.mark.parametrize("stack", ["quiche", "lsquic"])
def test_a_quic_flight_costs_a_round_trip_beyond_three_times_the_clients_first_flight(run, stack):
    fitting, larger = padded_trials(run, stack).itertuples()
    assert fitting.server_flight_bytes <= 3 * fitting.first_flight_bytes
    assert 3 * larger.first_flight_bytes < larger.server_flight_bytes
    assert (fitting.round_trips, fitting.amplification_stall) == (1, False)
    assert (larger.round_trips, larger.amplification_stall) == (2, True)


@pytest.mark.parametrize(("stack", "segments"), [("boringssl", [9, 10, 11]), ("openssl", [10, 11, 11])])
def test_a_tcp_flight_costs_a_round_trip_beyond_ten_segments(run, stack, segments):
    trials = padded_trials(run, stack)
    assert list(trials.server_flight_packets) == segments
    assert list(trials.round_trips) == [1 if count <= 10 else 2 for count in segments]


def test_the_parts_of_a_mixed_chain_have_the_sizes_of_fips_204_and_205(run):
    (leaf,) = (chain for name, chain in run.manifest["certificates"].items() if "root_slhdsa" in name)
    (issuer,) = leaf["intermediates"]
    assert (leaf["public_key_bytes"], leaf["signature_bytes"]) == (1312, 3309)
    assert (issuer["public_key_bytes"], issuer["signature_bytes"]) == (1952, 7856)
    assert 0 < leaf["timestamps_bytes"] - 2 * (49 + 3309) < 32
    assert set(run.trials.query("root_sig == 'slhdsasha2128s'").signature_bytes) == {2420}
    assert "passes the amplification limit" in (run.output / "tables/flight.md").read_text()


def test_an_openssl_that_was_not_patched_verifies_the_mixed_chain(lab, run):
    bench = Bench(lab, run)
    certs = f"{bench.certs}/{next(name for name in run.manifest['certificates'] if 'root_slhdsa' in name)}"
    verify = f"{bench.prefix['aioquic']}/bin/openssl verify -verify_hostname quiclab.test -purpose sslserver"
    assert "OK" in lab.ssh(CLIENT, f"cd {certs}; {verify} -CAfile ca.pem -untrusted cert.pem cert.pem")


def test_padding_adds_its_bytes_to_the_flight(run):
    padded = run.trials.query("cert_padding == 2000 and sig == 'rsa2048'")
    assert sorted(padded.client) == ["aioquic", "nginx", "quiche"]
    assert (padded.server_flight_bytes > 3000).all()


def test_a_librarys_own_code_runs_beside_that_of_liboqs(run):
    trials = run.trials.query("sig == 'mldsa65'")
    assert trials.groupby(["liboqs", "kem_provider", "sig_provider"]).size().to_dict() == {
        ("0.13.0", "liboqs 0.13.0", "liboqs 0.13.0"): 4,
        ("builtin", "builtin", "builtin"): 4,
    }


def test_over_tcp_the_first_byte_does_not_wait_for_a_whole_record(run):
    trials = run.trials.query("rate == '1Mbit'")
    assert len(trials) == 2
    assert (trials.last_byte_ms >= 64 * 1024 * 8 / 1000).all()
    for trial in trials.itertuples():
        (capture,) = run.output.glob(f"raw/{CLIENT}/slice-{int(trial.slice):04}/*.pcap")
        wanted = f"tcp.srcport == {int(trial.port)} and tls.record.length"
        said = sh(f"tshark -r {capture} -d tcp.port=={int(trial.port)},tls -Y '{wanted}' -Tfields -etls.record.length")
        packets = re.findall(r"^[0-9,]+$", said.text, re.MULTILINE)
        lengths = [int(length) for packet in packets for length in packet.split(",")]
        first_full_record = next(place for place, length in enumerate(lengths) if length > 16_000)
        assert 800 < lengths[first_full_record - 1] < 1100


@pytest.mark.parametrize("stack", ["boringssl", "openssl"])
def test_a_server_rejects_a_client_certificate_from_another_ca(lab, run, stack):
    bench = Bench(lab, run)
    own = f"{bench.certs}/client+rsa3072"
    mutual = f"--client-sig rsa3072 --client-sig-id 2052 --client-cert {own}/cert.pem --client-key {own}/key.pem"
    for ca, accepted in ((own, True), (f"{bench.certs}/rsa2048", False)):
        ends = [bench.endpoint(stack, side, f"{bench.certs}/mldsa65") for side in ("server", "client")]
        client, server = results(bench.exchange(*(f"{end} {mutual} --client-ca {ca}/ca.pem" for end in ends)))
        assert server["client_certificate_verified"] is client["payload_verified"] is accepted
    assert "the client's certificate was rejected" in server["error"]


SABOTAGE = r"""
args=("$@")
option() { for i in "${!args[@]}"; do [[ ${args[i]} != "$1" ]] || echo "${args[i+1]}"; done; }
replace() { for i in "${!args[@]}"; do [[ ${args[i]} != "$1" ]] || args[i+1]=$2; done; }
case $1-$(option --kem) in
  # The timed connection meets a server that has forgotten the ticket's key.
  server-x25519) head -n1 | "$real" "$@" | grep --line-buffered waiting; replace --resumption none ;;
  server-p256) replace --client-ca "$(option --ca)" ;;
  client-p384) args+=(--key-share x25519 --key-share-id 29) ;;
esac
exec "$real" "${args[@]}"
"""


@pytest.fixture(scope="module")
def sabotaged(lab, run):
    text = f"""
        measure: handshake
        reps: 1
        warmup: false
        impl: {STACKS}
        sweeps: [{{resumption: [psk, 0rtt]}}, {{kem: p256, client_sig: rsa3072}}, {{kem: p384}}]
    """
    with (
        lab.wrapped(CLIENT, "{quiche,lsquic,*ssl_tcp}", SABOTAGE),
        lab.wrapped(SERVER, "{quiche,lsquic,*ssl_tcp}", SABOTAGE),
    ):
        return lab.experiment(text).trials


def test_a_fall_back_to_a_full_handshake_is_invalid(sabotaged):
    trials = sabotaged.query("kem == 'x25519'")
    assert list(trials.status) == ["invalid"] * 8, list(trials.reason)
    for witness in (
        "the client reports resumed false",
        "the server reports resumed false",
        "capture shows no resumption",
    ):
        assert trials.reason.str.contains(witness).all()


def test_no_stack_takes_a_client_certificate_from_another_ca(sabotaged):
    trials = sabotaged.query("kem == 'p256'")
    assert list(trials.status) == ["failed"] * 4
    assert trials.reason.str.contains("the client's certificate was rejected").all(), list(trials.reason)


def test_a_hello_retry_that_was_not_asked_for_is_invalid(sabotaged):
    trials = sabotaged.query("kem == 'p384'")
    assert list(trials.status) == ["invalid"] * 4
    assert trials.reason.str.contains("the capture shows HelloRetryRequest, which was not asked for").all()


WRITE_CERTIFICATES = r"""
set -e; cd $(mktemp -d); o=$1
$o req -x509 -newkey SLH-DSA-SHA2-128f -noenc -keyout ca.key -subj /CN=root -addext basicConstraints=CA:TRUE -out ca.pem
for form in seed-only priv-only seed-priv; do
  mkdir $form; cp ca.pem $form
  $o genpkey -algorithm ML-DSA-65 -provparam ml-dsa.output_formats=$form -out $form/priv.key
  $o req -new -key $form/priv.key -subj /CN=leaf -addext subjectAltName=DNS:www.example.org |
    $o x509 -req -CA ca.pem -CAkey ca.key -copy_extensions copy -text -out $form/cert.pem
done >&2
python3 -c 'import glob, json; print(json.dumps({path: open(path).read() for path in glob.glob("*/*")}))'
"""
FORMS = ("seed-only", "priv-only", "seed-priv")


@pytest.fixture(scope="module")
def directories(lab, run):
    """Return a directory with a user's certificates, as an OpenSSL that was not patched writes them."""
    top, openssl = lab.scratch(), f"{Bench(lab, run).prefix['aioquic']}/bin/openssl"
    for name, text in json.loads(
        lab.ssh(CLIENT, f"OPENSSL_CONF=/dev/null bash -s {openssl}", WRITE_CERTIFICATES)
    ).items():
        (top / name).parent.mkdir(exist_ok=True)
        (top / name).write_text(text)
    own_certificates.write(top / "classical")
    return top


def test_the_users_own_certificates_work_and_their_keys_are_kept_nowhere(lab, directories):
    listed = ",".join(str(directories / name) for name in (*FORMS, "classical"))
    run = lab.run(f"run_pq.yml -vvv -e cert_dir={listed} -e impl=quiche,openssl -e liboqs=default,builtin -e reps=1")
    trials = run.succeeded().trials.dropna(subset="cert_dir")
    (declined,) = trials.query("status != 'ok'").itertuples()
    assert (declined.client, declined.liboqs, declined.status) == ("quiche", "builtin", "unsupported")
    assert declined.cert_dir.endswith("priv-only")
    assert trials.groupby(["sig", "root_sig"]).size().to_dict() == {
        ("ecdsap256", "rsa2048"): 2,
        ("mldsa65", "slhdsasha2128f"): 12,
    }
    everything = run.text.encode() + b"".join(path.read_bytes() for path in run.output.rglob("*") if path.is_file())
    assert b"PRIVATE KEY" not in everything
    for host in HOSTS:
        assert lab.ssh(host, "cat /opt/quiclab/certs/*/own+*/* 2>/dev/null | grep -c PRIVATE; true").strip() == "0"
        assert not lab.ssh(host, "ls -d /run/quiclab/keys /dev/shm/quiclab* 2>/dev/null; true")


@pytest.mark.parametrize("form", FORMS)
def test_an_ml_dsa_key_of_another_certificate_is_refused(lab, directories, form):
    wrong = lab.scratch()
    for name, source in (("ca.pem", form), ("cert.pem", FORMS[FORMS.index(form) - 1]), ("priv.key", form)):
        (wrong / name).write_text((directories / source / name).read_text())
    lab.run(f"run_pq.yml -e cert_dir={wrong}").failed("priv.key: it is not the key of the first certificate")


def test_a_chain_whose_issuer_is_no_ca_is_refused_before_any_trial(lab):
    run = lab.run(f"run_pq.yml -e cert_dir={own_certificates.write(lab.scratch(), middle_is_ca=False)}")
    run.failed("the chain of www.example.org does not verify: invalid CA certificate")
    assert "BEGIN CERTIFICATE" not in run.text
    assert not list(run.output.rglob("trials.jsonl"))
