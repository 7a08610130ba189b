"""Each trial of a browser is one new, verified connection, towards quiclab's servers and towards Debian 13's nginx."""

import pytest
from testbed import SERVER

BROWSERS = "impl: [chromium, firefox]\nprotocol: [h2, h3]\nmeasure: handshake\nreference: none\n"
NGINX = r"""
test -x /usr/sbin/nginx || { apt-get update -qq; apt-get install -y -qq --no-install-recommends nginx openssl; } >&2
rm -rf /run/www; mkdir /run/www; cd /run/www
new="openssl req -quiet -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 7"
for root in right wrong; do $new -subj /CN=root -keyout $root.key -out $root.pem; done
$new -subj /CN=www.test -CA right.pem -CAkey right.key -keyout www.key -out www.pem \
  -addext subjectAltName=DNS:www.test -addext basicConstraints=CA:FALSE
cat >nginx.conf <<'END'
pid /run/www/nginx.pid;
events {}
http {
  log_format ports '$remote_port $request_uri';
  access_log /run/www/access.log ports;
  server {
    listen 8443 ssl; listen 8443 quic; http2 on; quic_retry on; ssl_session_cache shared:tls:1m;
    ssl_certificate /run/www/www.pem; ssl_certificate_key /run/www/www.key;
    add_header Cache-Control max-age=3600;
    return 200 hello;
  }
}
END
nginx -c /run/www/nginx.conf </dev/null >/dev/null 2>&1
"""


@pytest.fixture(scope="module")
def roots(lab):
    """Start nginx, and return the files of its own root and of another root with the same name."""
    lab.ssh(SERVER, "sh -e", NGINX, seconds=600)
    files = {name: lab.scratch() / f"{name}.pem" for name in ("right", "wrong")}
    for name, file in files.items():
        file.write_text(lab.ssh(SERVER, f"cat /run/www/{name}.pem"))
    yield files
    lab.ssh(SERVER, "kill $(cat /run/www/nginx.pid)")


@pytest.fixture(scope="module")
def to_nginx(lab, roots):
    outcome = lab.experiment(
        f"""{BROWSERS}reps: 2
service: https://www.test:8443/page
service_ca: {roots["right"]}
sweeps:
  - resumption: [none, psk]
  - service_ca: {roots["wrong"]}
  - service: https://other.test:8443/page
"""
    )
    trials = outcome.trials
    is_right = trials.service_ca.str.endswith("right.pem") & trials.service.str.contains("www.test")
    return outcome, trials[is_right], trials[~is_right]


def test_a_browser_brings_nothing_of_an_earlier_trial_to_the_same_server(to_nginx):
    cold = to_nginx[1].query("resumption == 'none'")
    assert list(cold.status) == ["ok"] * 8, list(cold.reason)
    assert list(cold.resumed) == [False] * 8
    # A client that had kept its address token would get no Retry.
    assert list(cold.query("negotiated_protocol == 'h3'").wire_retry) == [True] * 4


def test_a_browser_resumes_with_a_service(to_nginx):
    resuming = to_nginx[1].query("resumption == 'psk'")
    assert list(resuming.status) == ["ok"] * 8, list(resuming.reason)
    assert list(resuming.resumed) == [True] * 8


def test_the_service_gets_one_request_from_the_port_of_each_trial_and_none_for_anything_else(lab, to_nginx):
    outcome, right, __ = to_nginx
    logged = [line.split() for line in lab.ssh(SERVER, "cat /run/www/access.log").splitlines()]
    assert {path for __, path in logged} == {"/page"}
    timed = sorted(int(port) for port, __ in logged if port != "65000")
    assert timed == sorted(outcome.records[number]["port"] for number in right.trial)


def test_a_wrong_root_or_name_fails_over_both_protocols(to_nginx):
    outcome, __, wrong = to_nginx
    assert outcome.code != 0
    assert list(wrong.status) == ["failed"] * 16
    errors = wrong.reason.str.contains("CERT|UNKNOWN_ISSUER|BAD_SIGNATURE")
    assert errors.all(), list(wrong.reason[~errors])


def test_pages_tickets_and_server_settings_work_with_both_browsers(lab):
    outcome = lab.experiment(
        f"""{BROWSERS}reps: 1
kem: x25519mlkem768
sweeps:
  - {{objects: 30, size: 20000}}
  - {{resumption: psk}}
  - {{protocol: h3, resumption: 0rtt}}
  - {{protocol: h3, retry: true}}
  - {{protocol: h1}}
  - {{kem: p384}}
"""
    )
    trials = outcome.trials
    assert list(trials.status) == ["ok"] * 18, list(trials.reason.dropna())
    pages = [outcome.records[number]["client"]["report"] for number in trials.query("objects == 30").trial]
    assert [(page["objects"], page["payload_bytes"]) for page in pages] == [(30, 600_000)] * 4
    assert list(trials.query("kem == 'p384'").hello_retry) == [True] * 4


def test_a_browser_downloads_and_verifies_a_large_payload(lab):
    trials = lab.run("run_goodput.yml -e impl=chromium,firefox -e protocol=h2,h3 -e size=32MiB -e reps=1").trials
    assert list(trials.status) == ["ok"] * 4, list(trials.reason.dropna())
    assert (trials.goodput_mbps > 0).all()
