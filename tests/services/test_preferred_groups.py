"""The protocols and the preferred group of Debian 13's servers, in a report and in a night."""

import json

import pytest
from testbed import SERVER

INSIDE = "chroot /srv/trixie"
HYBRID = "x25519mlkem768"
# Each port has its picks from the offer with the hybrid first, and from that with the hybrid last.
PICKS = {
    8443: (HYBRID, "x25519"),  # nginx goes by the client's order.
    9444: (HYBRID, HYBRID),  # HAProxy goes by its own order, which has the hybrid first here and last in the next.
    9447: ("x25519", "x25519"),
    9448: ("p384", "p384"),
    7443: ("x25519", "x25519"),
}
NIGHTLY_NGINX = """
pid /run/nightly-nginx.pid; events {{}}
http {{ server {{
  listen 8450 ssl; ssl_certificate /etc/ssl/www.crt; ssl_certificate_key /etc/ssl/www.key; access_log off;
  ssl_prefer_server_ciphers on; ssl_ecdh_curve {groups}; http2 {http2}; return 200 hello;
}} }}
"""


def url(port):
    return f"https://www.test:{port}/small"


@pytest.mark.parametrize(
    ("port", "sentences"),
    [
        (8443, ["speaks HTTP/1.1, HTTP/2 and HTTP/3.", "picks X25519MLKEM768 if the hybrid comes first, and X25519"]),
        (8444, ["speaks HTTP/1.1. It refuses HTTP/2. Nothing listens for HTTP/3."]),
    ],
)
def test_the_documented_command_finds_the_protocols_and_the_preferred_group(lab, port, sentences):
    service = f"-e service={url(port)} -e service_ca={lab.ca}"
    run = lab.run(f"run_pq.yml {service} -e impl=openssl -e kem=all -e reps=1").succeeded()
    for sentence in (*sentences, "accepts X25519, P-384, X25519MLKEM768, and refuses"):
        assert sentence in run.report, run.text
    assert set(run.trials.client) == {"openssl"}
    assert set(run.trials.status) == {"ok", "unsupported"}


def test_a_run_goes_on_if_the_client_of_an_inquiry_cannot_be_built(lab):
    (recipe := lab.scratch() / "recipe.json").write_text(
        json.dumps({"quiche_recipe": {"name": "quiche", "steps": [["false"]]}})
    )
    service = f"-e service={url(8443)} -e service_ca={lab.ca}"
    run = lab.run(f"run_pq.yml {service} -e impl=boringssl -e kem=any -e reps=1 -e @{recipe}").succeeded()
    assert "whether it speaks HTTP/3: not started: quiche could not be built" in run.report
    assert set(run.trials.status) == {"ok"}


def test_a_load_takes_whichever_group_the_service_picks(lab):
    asked = f"kem: any, impl: boringssl, service: {[url(9444), url(9448)]}, service_ca: {lab.ca}"
    run = lab.experiment(f"{{measure: load, reps: 1, connections: 2, duration: 1s, {asked}}}").succeeded()
    assert dict(zip(run.trials.service, run.trials.negotiated_kem, strict=True)) == {
        url(9444): HYBRID,
        url(9448): "p384",
    }


def test_every_client_learns_the_group_that_the_server_is_configured_to_prefer(lab):
    clients, urls = ["boringssl", "openssl", "rustls"], [url(port) for port in PICKS]
    asked = f"kem: [any, any_classical_first], protocol: h2, impl: {clients}, service: {urls}, service_ca: {lab.ca}"
    trials = lab.experiment(f"{{measure: handshake, reps: 1, {asked}}}").succeeded().trials
    assert len(trials) == 2 * len(clients) * len(PICKS)
    for trial in trials.itertuples():
        is_hybrid_last = trial.kem == "any_classical_first"
        assert trial.offered_groups.split().index(HYBRID) == (3 if is_hybrid_last else 0)
        expected = PICKS[int(trial.service.split(":")[2].removesuffix("/small"))][is_hybrid_last]
        # OpenSSL takes a group that has a key share before one that it prefers, and rustls sends no late hybrid's.
        if expected == HYBRID and HYBRID not in trial.offered_key_shares.split():
            expected = "x25519"
        assert trial.negotiated_kem == expected, (trial.client, trial.service, trial.kem)
        assert trial.hello_retry == (expected == "p384")


def test_every_client_of_http3_learns_the_preferred_group(lab):
    service = f"-e service={url(9444)} -e service_ca={lab.ca}"
    run = lab.run(f"run_pq.yml {service} -e impl=quiche,lsquic,quinn -e kem=any -e reps=1").succeeded()
    assert list(run.trials.query("kem == 'any'").negotiated_kem) == [HYBRID] * 3


def test_a_night_reports_a_lost_preference_and_a_lost_protocol(lab):
    def nginx(groups, http2):
        start = "cat >/etc/nginx/nightly.conf; nginx -c /etc/nginx/nightly.conf >/dev/null 2>&1"
        lab.ssh(SERVER, f"{INSIDE} sh -ec '{start}'", NIGHTLY_NGINX.format(groups=groups, http2=http2))

    def stop():
        wait = "while [ -e /run/nightly-nginx.pid ]; do sleep 0.1; done"
        lab.ssh(SERVER, f"{INSIDE} sh -ec 'kill $(cat /run/nightly-nginx.pid); {wait}'")

    history, experiment = lab.scratch() / "nights", lab.scratch() / "night.yml"
    asked = f"service: {url(8450)}\nservice_ca: {lab.ca}\nimpl: boringssl\nkem: [x25519, {HYBRID}]"
    experiment.write_text(f"measure: handshake\nreps: 6\ntime_limit: 1s\n{asked}")
    night = f"playbooks/nightly.yml -e history={history} -e experiment={experiment}"
    nginx("X25519MLKEM768:X25519", "on")
    try:
        lab.play(night).succeeded()
        stop()
        nginx("X25519:X25519MLKEM768", "off")
        lab.play(night).failed("no longer prefers X25519MLKEM768 over TCP, and picks X25519", "used to speak HTTP/2")
    finally:
        stop()
