"""Handshakes of TLS over TCP."""

import ssl

import pytest
from bench import CATALOGUE, Bench, results
from testbed import CLIENT

STACKS = ("boringssl", "openssl")
RUSTLS_PAIRS = ["rustls:openssl", "openssl:rustls"]
ML_KEM = ["mlkem768", "mlkem1024", "x25519mlkem768", "secp256r1mlkem768", "secp384r1mlkem1024"]
ML_DSA = ["mldsa44", "mldsa65", "mldsa87"]
RUSTLS_HAS = {
    "kem": ["x25519", "p256", "p384", *ML_KEM],
    "sig": ["rsa2048", "rsa3072", "rsa4096", "ecdsap256", "ecdsap384", "ecdsap521", "ed25519", *ML_DSA],
}


@pytest.fixture(scope="module")
def mixed(lab):
    text = f"""
        measure: handshake
        reps: 1
        warmup: false
        impl: ["boringssl:openssl", "openssl:boringssl"]
        sweeps:
          - kem: all
          - sig: all
          - {{impl: {RUSTLS_PAIRS}, kem: {RUSTLS_HAS["kem"]}}}
          - {{impl: {RUSTLS_PAIRS}, sig: {RUSTLS_HAS["sig"]}}}
          - {{impl: [openssl, boringssl], duration: 2s, sig: ecdsap256}}
          - {{impl: [openssl, boringssl, quiche, lsquic], chain: 3, sig: dilithium2}}
          - {{impl: openssl, flush: [default, early], sig: rsa4096}}
          - {{impl: ["nginx:boringssl", "openssl:nginx"], kem: x25519mlkem768, sig: mldsa65}}
          # This cell installs aioquic, whose Python brings an OpenSSL that was not patched.
          - {{impl: aioquic}}
    """
    return lab.experiment(text).succeeded()


def test_boringssl_and_openssl_agree_on_every_algorithm_in_both_directions(mixed):
    assert set(mixed.trials.status) == {"ok"}
    for client, server in (STACKS, STACKS[::-1]):
        trials = mixed.trials[(mixed.trials.client == client) & (mixed.trials.server == server)]
        for kind in ("kem", "sig"):
            assert set(trials[f"negotiated_{kind}"]) == {entry["name"] for entry in CATALOGUE[kind]}
        assert trials[["ch_to_sh_ms", "sh_to_finished_ms", "tcp_handshake_ms", "connect_ms"]].notna().all(axis=None)


@pytest.mark.parametrize("pair", RUSTLS_PAIRS)
def test_rustls_agrees_with_openssl_on_each_of_its_algorithms(mixed, pair):
    trials = mixed.trials
    trials = trials[trials.client + ":" + trials.server == pair]
    assert set(trials.status) == {"ok"}
    for kind, names in RUSTLS_HAS.items():
        assert set(trials[f"negotiated_{kind}"]) == set(names)


def test_a_duration_counts_more_handshakes_than_the_hundred_that_are_captured(mixed):
    """An idle core makes some thousand handshakes in that time."""
    trials = mixed.trials.query("duration == '2s'")
    assert len(trials) == 2
    assert (trials.handshakes > 100).all()
    assert (trials.handshakes_per_s <= trials.handshakes / 2).all()
    assert (trials[["client_cpu_ms_per_handshake", "server_cpu_ms_per_handshake"]] > 0).all(axis=None)


def test_a_longer_chain_is_sent_whole(mixed):
    trials = mixed.trials.query("chain == 3")
    assert len(trials) == 4
    assert (trials.server_flight_bytes > 3 * trials.certificate_bytes).all()


def test_flushing_early_sends_the_hello_and_the_certificate_apart(mixed):
    flights = mixed.trials.query("client == server == 'openssl' and sig == 'rsa4096'").set_index("flush")
    assert flights.server_flight_packets["default"] == 2
    assert flights.server_flight_packets["early"] == 3


@pytest.mark.parametrize("stack", STACKS)
@pytest.mark.parametrize("kem", ["x25519mlkem768", "secp256r1mlkem768", "secp384r1mlkem1024"])
def test_ml_kem_and_ml_dsa_work_with_an_openssl_that_was_not_patched(lab, mixed, stack, kem):
    bench = Bench(lab, mixed)
    bench.check_with(f"{bench.prefix['aioquic']}/bin/openssl", stack, kem, "mldsa65", "mldsa65")


@pytest.mark.parametrize("stack", STACKS)
@pytest.mark.parametrize("from_the_end", [1, 2420 + 1], ids=["dilithium", "ecdsa"])
def test_either_half_of_a_hybrid_signature_must_verify(lab, mixed, stack, from_the_end):
    bench = Bench(lab, mixed)
    certs = f"{bench.certs}/p256_dilithium2@0.8.0"
    # A certificate ends with its signature, whose last 2,420 bytes are Dilithium's.
    der = bytearray(ssl.PEM_cert_to_DER_cert(lab.ssh(CLIENT, f"cat {certs}/cert.pem")))
    der[-from_the_end] ^= 1
    lab.ssh(CLIENT, "cat >/run/forged.pem", ssl.DER_cert_to_PEM_cert(bytes(der)))
    ends = [
        bench.endpoint(stack, side, certs, sig="p256_dilithium2", cert="/run/forged.pem")
        for side in ("server", "client")
    ]
    client, _ = results(bench.exchange(*ends))
    assert "certificate signature failure" in client["error"]
