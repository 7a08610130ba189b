"""Every client of a service copes with what ordinary sites do with HTTP. odd_site.py plays the site."""

import json
from pathlib import Path

import pytest
from testbed import SERVER

CLIENTS = {
    "quiche": "quiche",
    "lsquic": "lsquic",
    "quinn": "quinn",
    "boringssl": "boringssl_tcp",
    "openssl": "openssl_tcp",
    "rustls": "rustls",
}
START = """
rm -rf /run/odd; mkdir /run/odd; cd /run/odd; cat >odd_site.py; echo hello >small
openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=www.test -addext subjectAltName=DNS:www.test \
  -keyout key.pem -out cert.pem 2>/dev/null
setsid {aioquic}/bin/python3 odd_site.py 127.0.0.1 8453 >log 2>&1 </dev/null & echo $!
setsid openssl s_server -accept 127.0.0.1:8454 -cert cert.pem -key key.pem -WWW >>log 2>&1 </dev/null & echo $!
timeout 60 sh -c 'until grep -q listening log && ss -Hltn | grep -q :8454; do sleep 0.1; done'
"""
# This script answers each of the client's prompts as the runner does, and prints the client's result.
DRIVE = """
import subprocess, sys
client = subprocess.Popen(sys.argv[1:], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd="/run/odd")
for line in client.stdout:
    if '"waiting"' in line or '"ready"' in line:
        print(file=client.stdin, flush=True)
print(line)
"""
USUAL = "--address 127.0.0.1 --server-name www.test --ca cert.pem --kem x25519 --group-id 29 --cc cubic --warmup true"
LOAD = "--workload requests --connections 2 --streams 3 --arrival 50/s --duration-ms 400 --patience-ms 20000"


@pytest.fixture(scope="module")
def ask(lab, every_build):
    """Return a function that runs a client on the server's loopback, and returns its result."""
    builds = {Path(prefix).name.rpartition("-")[0]: prefix for prefix in every_build.prefixes}
    site = Path(__file__).with_name("odd_site.py").read_text()
    pids = lab.ssh(SERVER, "set -e" + START.format(aioquic=builds["aioquic"]), site).split()

    def run(client, path, more="", port=8453):
        endpoint = f"{builds[CLIENTS[client]]}/bin/endpoint client {USUAL} --max-payload 1472"
        return json.loads(lab.ssh(SERVER, f"python3 - {endpoint} --port {port} --service-path {path} {more}", DRIVE))

    yield run
    lab.ssh(SERVER, f"kill {' '.join(pids)}; rm -r /run/odd")


@pytest.mark.parametrize("client", CLIENTS)
def test_what_an_ordinary_site_does_is_no_failure(ask, client):
    for path, status, size, declared in [
        ("/moved", 301, 5, 5),
        ("/empty", 200, 0, 0),
        ("/unchanged", 304, 0, None),
        ("/hints", 200, 5, 5),
        ("/fields", 200, 5, 5),
        ("/trailers", 200, 5, None),
        ("/last", 200, 5, None),
    ]:
        said = ask(client, path)
        found = [said.get(key) for key in ("error", "warmed", "status", "payload_bytes", "declared_bytes")]
        assert found == [None, True, status, size, declared], path
    for path in ("/random", "/last"):
        said = ask(client, path, LOAD)
        assert said["errors_by_cause"] == {}, path
        assert said["all_responses"] >= 2


@pytest.mark.parametrize("client", CLIENTS)
def test_a_fault_has_the_same_cause_on_every_client(ask, client):
    many = "--workload handshakes --connections 1 --duration-ms 400 --patience-ms 20000"
    for path, port, cause in [
        ("/busy", 8453, "status"),
        ("/long", 8453, "payload"),
        ("/cut", 8453, "closed"),
        ("/", 8455, "refused"),
    ]:
        said = ask(client, path, many, port)
        assert (list(said["errors_by_cause"]), said["all_responses"]) == ([cause], 0), said


@pytest.mark.parametrize("client", ["boringssl", "openssl", "rustls"])
def test_s_server_is_warmed_up_and_resumes(ask, client):
    said = ask(client, "/small", "--resumption psk", 8454)
    assert [said.get(key) for key in ("error", "warmed", "resumed", "payload_bytes")] == [None, True, True, 6]
