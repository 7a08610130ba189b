"""Debian 13's curl and h2load as clients of quiclab's HTTP/2 servers."""

import contextlib
import hashlib
import json
import subprocess
from dataclasses import dataclass

import pytest
import testbed
from ansible_collections.quiclab.testbed.plugins.module_utils.runner import payload
from shell import sh
from testbed import CLIENT, SERVER

RECIPES = {"boringssl": "boringssl_tcp", "openssl": "openssl_tcp", "rustls": "rustls"}
ROOT = "/srv/clients"
PORT = 23004
WINDOW = 4 << 20
LOAD = "--workload requests --duration-ms 1000"


@dataclass
class Site:
    """One stack's server, and the clients that visit it."""

    lab: testbed.Lab
    program: str
    certs: str
    address: str
    result: dict | None = None

    @contextlib.contextmanager
    def serving(self, options):
        """Run the server as a runner does. Afterwards, `result` has what it has reported."""
        command = (
            f"{self.program} server --address {self.address} --port {PORT} --server-name quiclab.test "
            f"--ca {self.certs}/ca.pem --cert {self.certs}/cert.pem --key {self.certs}/key.pem "
            "--kem x25519mlkem768 --group-id 4588 --sig ecdsap256 --signature-id 1027 --cipher aes128 --cipher-id 4865 "
            f"--size 1 --warmup true --max-payload 1472 --cc cubic --protocol h2 {options}"
        )
        argv = ["ssh", "-F", self.lab.ssh_config, SERVER, command]
        with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
            assert json.loads(server.stdout.readline()) == {"event": "ready"}
            yield
            self.result = json.loads(server.communicate(timeout=30)[0])

    def visit(self, command):
        """Return all that a client prints, whether or not it succeeds."""
        return self.lab.ssh(CLIENT, f"chroot {ROOT} sh", f"cd /tmp; {{ {command}; }} 2>&1; true")

    def curl(self, arguments):
        resolve = f"--resolve quiclab.test:{PORT}:{self.address}"
        urls = arguments.replace("URL", f"https://quiclab.test:{PORT}")
        return self.visit(f"curl -q --noproxy '*' --no-progress-meter --max-time 60 --cacert /ca.pem {resolve} {urls}")

    def h2load(self, arguments):
        urls = arguments.replace("URL", f"https://{self.address}:{PORT}")
        return self.visit(f"timeout 60 h2load --groups=X25519MLKEM768 {urls}")


@pytest.fixture(scope="module")
def server_host(lab):
    """Install the servers and the clients, and return what the manifest says of the server's host."""
    text = f"{{measure: handshake, reps: 1, impl: {list(RECIPES)}, protocol: h2, kem: x25519mlkem768, sig: ecdsap256}}"
    host = lab.experiment(text).succeeded().manifest["hosts"][SERVER]
    if not lab.ssh(CLIENT, f"ls {ROOT}/.unpacked; true"):
        unpack = f"rm -rf {ROOT}; mkdir {ROOT}; cd {ROOT}; tar x --exclude=./dev/* && touch .unpacked"
        image = "mmdebstrap --variant=essential --include=curl,nghttp2-client trixie -"
        sh(f"set -o pipefail; {image} | ssh -F {lab.ssh_config} {CLIENT} '{unpack}'").succeeded()
    lab.ssh(CLIENT, f"mountpoint -q {ROOT}/dev || mount --rbind /dev {ROOT}/dev")
    return host


@pytest.fixture(params=RECIPES)
def site(request, lab, server_host):
    builds, recipe = server_host["builds"], RECIPES[request.param]
    certs = f"/opt/quiclab/certs/{builds['certgen']['key']}/ecdsap256"
    lab.ssh(CLIENT, f"cp {certs}/ca.pem {ROOT}/ca.pem")
    program = f"/opt/quiclab/builds/{recipe}-{builds[recipe]['key']}/bin/endpoint"
    return Site(lab, program, certs, server_host["address"].partition("/")[0])


def body(size):
    return (payload.period() * (size // len(payload.period()) + 1))[:size]


def test_curl_downloads_and_uploads_more_than_a_window(site):
    size = 3 * WINDOW
    with site.serving(""):
        said = site.curl(f"-o body -w '%{{http_version}} %{{http_code}} ' URL/{size}; sha256sum <body")
    assert said.split()[:3] == ["2", "200", hashlib.sha256(body(size)).hexdigest()]
    assert (site.result.get("error"), site.result["alpn"], site.result["payload_bytes"]) == (None, "h2", size)
    assert site.result["stream_window_bytes"] == site.result["connection_window_bytes"] == WINDOW

    with site.serving(""):
        said = site.curl(f"-T body -w '%{{http_version}} %{{http_code}}' URL/{size}")
    assert said == "2 200"
    assert (site.result["payload_verified"], site.result["payload_bytes"]) == (True, size)


def test_curl_gets_a_page_and_no_icon_on_one_connection(site):
    transfers = "-o icon URL/favicon.ico -o 'object#1' 'URL/5000?[1-30]'"
    with site.serving("--objects 30"):
        said = site.curl(f"--parallel -w '%{{http_code}}:%{{size_download}}\\n' {transfers}")
    assert sorted(said.split()) == ["200:5000"] * 30 + ["404:0"]
    assert (site.result.get("error"), site.result["objects"]) == (None, 30)


def test_a_client_of_http1_is_refused_in_the_handshake(site):
    with site.serving(""):
        said = site.curl("--http1.1 URL/1")
    assert "no application protocol" in said
    assert "alpn" not in site.result


def test_h2load_and_the_server_count_the_same_responses(site):
    with site.serving(LOAD):
        said = site.h2load("-n20000 -c8 -m50 URL/3000")
    assert "Application protocol: h2" in said
    assert "20000 succeeded, 0 failed, 0 errored" in said
    assert f"({20000 * 3000}) data" in said
    assert (site.result["all_responses"], site.result["errors"]) == (20000, 0)


def test_the_server_keeps_to_the_small_windows_of_h2load(site):
    with site.serving(LOAD):
        said = site.h2load("-n20 -c1 -m10 --window-bits=12 --connection-window-bits=16 URL/300000")
    assert "20 succeeded, 0 failed, 0 errored" in said
    assert f"({20 * 300000}) data" in said
