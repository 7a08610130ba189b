"""Measures a server that quiclab did not start, and plain programs over TCP. tests/services has nginx and HAProxy."""

import shlex

import pytest
from testbed import SERVER, finished_on_its_link

CERTIFICATE = (
    "openssl req -x509 -newkey rsa:3072 -nodes -subj /CN=www.test -addext subjectAltName=DNS:www.test "
    "-addext basicConstraints=CA:FALSE -keyout key.pem -out cert.pem "
    "-config <(echo '[req]'; echo distinguished_name=req)"
)
SERVE = """
import http.server, ssl, time
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response({"/moved": 301, "/busy": 503, "/?token=REDACTED": 403}.get(self.path, 200))
        self.send_header("Location", "/")
        self.end_headers()
        self.wfile.write(f"{time.time():.6f}".encode() if self.path == "/clock" else self.headers["Host"].encode())
    do_HEAD = do_GET
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("cert.pem", "key.pem")
context.set_ecdh_curve("prime256v1")
server = http.server.HTTPServer(("", 8443), Handler)
server.socket = context.wrap_socket(server.socket, server_side=True)
server.serve_forever()
"""
# The monitor leaves out the neighbour table, which changes with any traffic.
MONITOR = "ip -oneline monitor link address route rule netconf"
STATE = "dpkg-query --show; find /opt/quiclab -maxdepth 3 -printf '%p %T@\\n' | sort; ethtool -k test0; tc qdisc"
PROGRAMS = """
name: plain
transport: tcp
source: {path: .}
build: [[cp, serve.py, fetch.py, $PREFIX]]
server: python3 $PREFIX/serve.py
client: python3 $PREFIX/fetch.py
supports: {cipher: aes256}
"""
PLAIN_SERVER = """
import functools, http.server, os, ssl
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain(os.environ["CERTS"] + "cert.pem", os.environ["CERTS"] + "priv.key")
handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=os.environ["WWW"])
server = http.server.HTTPServer((os.environ["IP"], int(os.environ["PORT"])), handler)
server.socket = context.wrap_socket(server.socket, server_side=True)
server.serve_forever()
"""
PLAIN_CLIENT = """
import os, shutil, ssl, urllib.request
context = ssl.create_default_context(cafile=os.environ["CERTS"] + "ca.pem")
with open(os.environ["DOWNLOADS"] + os.environ["FILE"], "wb") as file:
    shutil.copyfileobj(urllib.request.urlopen(os.environ["REQUESTS"], context=context), file)
"""


@pytest.fixture(scope="module")
def ca(lab):
    """Start a service on the provisioned server, and yield the path of its certificate."""
    lab.play("playbooks/provision.yml -e impl=openssl -e kem=x25519 --skip-tags readiness").succeeded()
    start = f"setsid python3 -c {shlex.quote(SERVE)} >/dev/null 2>&1 </dev/null & echo $!"
    pid = lab.ssh(SERVER, f"set -e; mkdir -p /run/www; cd /run/www; {CERTIFICATE}; {start}")
    (path := lab.scratch() / "ca.pem").write_text(lab.ssh(SERVER, "cat /run/www/cert.pem"))
    yield path
    lab.ssh(SERVER, f"kill {pid}")


@pytest.fixture(scope="module")
def run(lab, ca):
    text = f"""
        measure: handshake
        reps: 1
        impl: [boringssl, openssl, rustls]
        kem: p256
        service_ca: {ca}
        service: https://www.test:8443/
        sweeps:
          - {{kem: [p256, x25519]}}
          - {{resumption: psk}}
          - {{service: ["https://other.test:8443/", "https://www.test:8443/moved", "https://www.test:8443/clock"]}}
          - {{service_ca: none}}
          - {{impl: quiche}}
          - {{impl: openssl, service: ["https://www.test:8444/", "https://www.test:8443/busy"]}}
          - {{impl: openssl, service: "https://www.test:8443/?token=hunter2", rtt: 30ms}}
    """
    before = lab.ssh(SERVER, STATE)
    monitor = lab.ssh(SERVER, f"setsid {MONITOR} >/run/www/events 2>&1 </dev/null & echo $!")
    try:
        outcome = lab.experiment(text)
    finally:
        lab.ssh(SERVER, f"kill {monitor}")
    outcome.server = before, lab.ssh(SERVER, STATE), lab.ssh(SERVER, "cat /run/www/events")
    return outcome


def test_nothing_changes_on_the_services_host(run):
    before, after, events = run.server
    assert (after, events) == (before, "")
    assert (run.manifest["certificates"], run.manifest["hosts"][SERVER]["builds"]) == ({}, {})


def test_the_client_emulates_the_link_and_captures_single_packets(run):
    trials = run.trials.query("rtt == '30ms'")
    assert finished_on_its_link(trials), list(trials.reason)
    assert (trials.first_byte_ms >= 90).all()
    assert (trials.tcp_handshake_ms >= 30).all()
    # The service sends its flight as one batch, and the client's capture must still show two packets.
    assert set(run.trials.query("status == 'ok' and resumption == 'none'").server_flight_packets) == {2}


def test_no_file_has_the_token_or_opens_the_pages(run):
    files = [path for path in run.output.rglob("*") if path.is_file()]
    assert [path for path in files if b"hunter2" in path.read_bytes()] == []
    assert "hunter2" not in run.text
    logs = [path for path in files if path.name == "keys.log"]
    assert {path.stat().st_mode & 0o777 for path in logs} == {0o600}
    labels = {line.split()[0] for path in logs for line in path.read_text().splitlines()}
    assert labels == {"CLIENT_HANDSHAKE_TRAFFIC_SECRET", "SERVER_HANDSHAKE_TRAFFIC_SECRET"}


def test_a_redirect_and_a_changing_page_are_no_failure(run):
    assert list(run.trials.query("service.str.contains('moved|clock')").status) == ["ok"] * 6


def test_a_load_is_refused_while_the_port_has_another_client(lab, ca):
    visit = "import socket, time; kept = socket.create_connection(('127.0.0.1', 8443)); time.sleep(300)"
    pid = lab.ssh(SERVER, f"setsid python3 -c {shlex.quote(visit)} >/dev/null 2>&1 </dev/null & echo $!")
    try:
        refused = lab.run(f"run_load.yml -e service=https://www.test:8443/ -e service_ca={ca} -e impl=openssl")
    finally:
        lab.ssh(SERVER, f"kill {pid}")
    refused.failed("port 8443 has another client, at 127.0.0.1")


def test_what_the_service_decides_is_recorded_as_found(run):
    trials = run.trials.query("service == 'https://www.test:8443/' and status == 'ok'")
    assert sorted(trials.resumed) == [False] * 3 + [True] * 3, run.text
    found = trials[["server", "sig", "chain", "size", "round_trips"]].drop_duplicates().to_numpy().tolist()
    assert found == [["service", "rsa3072", 1, len("www.test:8443"), 1]]
    assert (trials.server_cpu_ms > 0).all()


def test_a_refused_group_is_unsupported(run):
    assert list(run.trials.query("kem == 'x25519'").status) == ["unsupported"] * 3
    assert "| X25519 | refused |" in (run.output / "tables/accepted_groups.md").read_text()


@pytest.mark.parametrize(
    ("which", "phrase", "count"),
    [
        ("service.str.contains('other')", "certificate is not for the name other.test", 3),
        ("service_ca.isna()", "certificate is not trusted", 3),
        ("service.str.contains('busy')", "answered with status 503", 1),
        ("service.str.contains('8444')", "nothing listens on TCP port 8444", 1),
        ("client == 'quiche'", "nothing listens on UDP port 8443 of the server's test address. Something does", 1),
    ],
)
def test_each_fault_has_its_own_message(run, which, phrase, count):
    reasons = list(run.trials.query(which).reason)
    assert [phrase in reason for reason in reasons] == [True] * count, reasons


def test_plain_programs_speak_tcp(lab):
    folder = lab.scratch()
    for name, text in {"plain.yml": PROGRAMS, "serve.py": PLAIN_SERVER, "fetch.py": PLAIN_CLIENT}.items():
        (folder / name).write_text(text)
    run = lab.run(f"playbooks/check_stack.yml -e stack={folder}/plain.yml").succeeded()
    for measure in ("handshake", "goodput"):
        trials = run.part(measure).trials
        assert set(zip(trials.client, trials.server, trials.negotiated_cipher, trials.status, strict=True)) == {
            (client, server, "aes256", "ok")
            for client, server in (("plain", "plain"), ("plain", "openssl"), ("openssl", "plain"))
        }
