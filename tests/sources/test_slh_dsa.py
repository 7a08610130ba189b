"""SLH-DSA in TLS against OpenSSL 4.1, the first release that has it, as it is."""

import pytest
from bench import CATALOGUE, Bench
from testbed import CLIENT

NAMES = [entry["name"] for entry in CATALOGUE["sig"] if entry["family"] == "slhdsa"]
PREFIX = "/opt/openssl-4.1.0"
BUILD = f"""
    set -e; [ ! -x {PREFIX}/apps/openssl ] || exit 0
    mkdir -p {PREFIX}; cd {PREFIX}
    tar -xzf /opt/quiclab/cache/cargo/registry/cache/*/openssl-src-400.1.0* --strip-components=2
    perl Configure no-shared no-module no-legacy no-tests no-docs no-makedepend CFLAGS=-O1
    make -j$(nproc) build_generated && make -j$(nproc) apps/openssl
"""


@pytest.fixture(scope="module")
def bench(lab):
    asked = f"-e impl=openssl,boringssl -e kem=x25519mlkem768 -e sig={','.join(NAMES)} -e reps=1 -e warmup=false"
    # The bench gives BoringSSL the key exchange of liboqs.
    run = lab.run(f"run_pq.yml {asked} -e liboqs=always").succeeded()
    lab.crate("openssl-src@400.1.0")
    lab.ssh(CLIENT, BUILD, seconds=1800)
    return Bench(lab, run)


@pytest.mark.parametrize("stack", ["boringssl", "openssl"])
@pytest.mark.parametrize("sig", NAMES)
def test_each_parameter_set_works_in_both_directions(bench, stack, sig):
    theirs = f"slhdsa_{sig[6:-4]}_{sig[-4:]}"
    bench.check_with(f"{PREFIX}/apps/openssl", stack, "x25519mlkem768", sig, theirs)
