"""TLS over TCP."""

import json
import ssl

import pytest
import yaml
from shell import ROOT
from testbed import CLIENT

CATALOGUE = yaml.safe_load((ROOT / "files" / "algorithms.yml").read_text())
STACKS = ("boringssl", "openssl")


@pytest.fixture(scope="module")
def mixed(lab):
    text = """
        measure: handshake
        reps: 1
        warmup: false
        impl: ["boringssl:openssl", "openssl:boringssl"]
        sweeps:
          - kem: all
          - sig: all
          - {impl: [openssl, boringssl], duration: 1s, sig: ecdsap256}
          - {impl: [openssl, boringssl, quiche, lsquic], chain: 3, sig: dilithium2}
          - {impl: openssl, flush: [default, early], sig: rsa4096}
          - {impl: ["nginx:boringssl", "openssl:nginx"], kem: x25519mlkem768, sig: mldsa65}
          - {impl: aioquic}
    """
    return lab.experiment(text).succeeded()


def test_boringssl_and_openssl_agree_on_every_algorithm_in_both_directions(mixed):
    assert set(mixed.trials.status) == {"ok"}
    for client, server in (STACKS, STACKS[::-1]):
        trials = mixed.trials[(mixed.trials.client == client) & (mixed.trials.server == server)]
        for kind in ("kem", "sig"):
            assert set(trials[f"negotiated_{kind}"]) == {entry["name"] for entry in CATALOGUE[kind]}
        assert trials[["ch_to_sh_ms", "sh_to_finished_ms", "tcp_handshake_ms", "connect_ms"]].notna().all(axis=None)


def test_a_duration_counts_its_handshakes(mixed):
    trials = mixed.trials.query("duration == '1s'")
    assert len(trials) == 2
    assert (trials.handshakes > 0).all()
    assert (trials.handshakes_per_s <= trials.handshakes).all()
    assert (trials[["client_cpu_ms_per_handshake", "server_cpu_ms_per_handshake"]] > 0).all(axis=None)


def test_a_longer_chain_is_sent_whole(mixed):
    trials = mixed.trials.query("chain == 3")
    assert len(trials) == 4
    assert (trials.server_flight_bytes > 3 * trials.certificate_bytes).all()


def test_flushing_early_sends_the_hello_and_the_certificate_apart(mixed):
    flights = mixed.trials.query("client == server == 'openssl' and sig == 'rsa4096'").set_index("flush")
    assert flights.server_flight_packets["default"] == 2
    assert flights.server_flight_packets["early"] == 3


class Bench:
    """Runs endpoints by hand on a host's loopback."""

    def __init__(self, lab, run):
        self.lab, builds = lab, run.manifest["hosts"][CLIENT]["builds"]
        self.prefix = {name: f"/opt/quiclab/builds/{name}-{build['key']}" for name, build in builds.items()}
        self.certs = f"/opt/quiclab/certs/{builds['certgen']['key']}"

    def endpoint(self, stack, side, sig, release, certs, cert=None):
        code_point = next(entry["code_point"] for entry in CATALOGUE["sig"] if entry["name"] == sig)
        cert, library = cert or f"{certs}/cert.pem", "{}/lib/libquiclab_oqs.so".format
        libraries = f"--sig-library {library(self.prefix[f'liboqs-{release}'])}" * (stack == "boringssl" or "_" in sig)
        libraries += f" --kem-library {library(self.prefix['liboqs-0.13.0'])}" * (stack == "boringssl")
        return (
            f"{self.prefix[f'{stack}_tcp']}/bin/endpoint {side} --address 127.0.0.1 --port 23999 --size 1 --cc cubic "
            f"--server-name quiclab.test --ca {certs}/ca.pem --cert {cert} --key {certs}/key.pem "
            f"--kem x25519mlkem768 --group-id 4588 --sig {sig} --signature-id {code_point} --cipher aes128 "
            f"--cipher-id 4865 --warmup false --max-payload 1200 {libraries}"
        )

    def exchange(self, server, client):
        """Return what both said. Each has its standard input open, and the client is sent a line."""
        return self.lab.ssh(
            CLIENT,
            f"""cd $(mktemp -d); printf q >1; mkfifo s c; exec 8<>s 9<>c
            timeout 20 {server} <s >server 2>&1 8>&- 9>&- & pid=$!
            until ss -Hltn sport 23999 | grep -q . || ! kill -0 $pid; do sleep 0.02; done
            printf 'GET /1 HTTP/1.1\\r\\n\\r\\n' >&9; timeout 20 {client} <c 2>&1; exec 8>&-; wait; cat server""",
        )


def results(said):
    return [json.loads(line[line.index("{") :]) for line in said.splitlines() if '"event":"result"' in line]


@pytest.mark.parametrize("stack", STACKS)
def test_ml_kem_and_ml_dsa_work_with_an_openssl_that_was_not_patched(lab, mixed, stack):
    bench = Bench(lab, mixed)
    # conda-forge's, which aioquic's Python brings.
    openssl, certs = f"{bench.prefix['aioquic']}/bin/openssl", f"{bench.certs}/mldsa65@0.13.0"
    both = "-groups X25519MLKEM768 -sigalgs mldsa65"

    theirs = f"{openssl} s_server {both} -accept 127.0.0.1:23999 -naccept 1 -WWW"
    theirs += f" -cert {certs}/cert.pem -key {certs}/key.pem"
    (result,) = results(bench.exchange(theirs, bench.endpoint(stack, "client", "mldsa65", "0.13.0", certs)))
    assert (result["group_id"], result["signature_id"]) == (0x11EC, 0x0905)
    assert result["certificate_verified"] is result["payload_verified"] is True

    # It would stay connected for as long as its input is open.
    theirs = f"timeout 3 {openssl} s_client {both} -brief -connect 127.0.0.1:23999 -CAfile {certs}/ca.pem"
    said = bench.exchange(bench.endpoint(stack, "server", "mldsa65", "0.13.0", certs), theirs)
    for phrase in ("group: X25519MLKEM768", "Signature type: mldsa65", "Verification: OK", "HTTP/1.1 200 OK"):
        assert phrase in said


@pytest.mark.parametrize("stack", STACKS)
@pytest.mark.parametrize("from_the_end", [1, 2420 + 1], ids=["dilithium", "ecdsa"])
def test_either_half_of_a_hybrid_signature_must_verify(lab, mixed, stack, from_the_end):
    bench = Bench(lab, mixed)
    certs = f"{bench.certs}/p256_dilithium2@0.8.0"
    der = bytearray(ssl.PEM_cert_to_DER_cert(lab.ssh(CLIENT, f"cat {certs}/cert.pem")))
    der[-from_the_end] ^= 1
    lab.ssh(CLIENT, "cat >/run/forged.pem", ssl.DER_cert_to_PEM_cert(bytes(der)))
    ends = [
        bench.endpoint(stack, side, "p256_dilithium2", "0.8.0", certs, "/run/forged.pem")
        for side in ("server", "client")
    ]
    client, _ = results(bench.exchange(*ends))
    assert "certificate signature failure" in client["error"]
