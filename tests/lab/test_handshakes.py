"""Handshakes of QUIC with every algorithm, and what becomes of a trial whose endpoint misbehaves."""

import re

import pytest
from bench import CATALOGUE
from shell import PLAY, sh
from testbed import CLIENT, HOSTS, SERVER


@pytest.fixture(scope="module")
def kyber(lab, with_figures):
    with with_figures():
        return lab.run("run_pq.yml -e kem=kyber768").succeeded()


def test_one_algorithm_is_measured_beside_the_classical_one(kyber):
    trials = kyber.trials
    assert trials.groupby(["negotiated_kem", "status"]).size().to_dict() == {
        ("kyber768", "ok"): 25,
        ("x25519", "ok"): 25,
    }
    assert (trials.kem == trials.negotiated_kem).all()
    assert set(trials[trials.kem == "kyber768"].key_share_bytes) == {1184}
    assert "Hosts: the embedded lab." in kyber.text
    assert f"Report: {kyber.output}/report.html" in kyber.text
    # Whether the sentence has a ratio or two medians depends on how busy the machine was.
    assert re.search(r"Kyber768: [^<]* X25519[^<]*, with liboqs 0.8.0", kyber.report)
    (row,) = kyber.table("summary").query("kem == 'kyber768' and metric == 'ttfb_ms'").itertuples()
    assert 0 < row.ratio_ci_low <= row.ratio <= row.ratio_ci_high


def test_the_endpoint_and_the_capture_see_the_same_handshake(kyber):
    trials = kyber.trials
    assert trials.ch_to_finished_ms.notna().all()
    for side in ("client", "server"):
        assert list(trials[f"{side}_packets_total"]) == list(trials[f"{side}_datagrams_sent"])
    assert set(trials.round_trips) == {1}


def test_quiches_client_puts_two_quic_packets_into_one_datagram(kyber):
    """The client acknowledges the server's Initial packet in the datagram that carries its Finished."""
    trials = kyber.trials.query("kem == 'x25519'")
    assert (trials.client_quic_packets > trials.client_packets).any()


def test_the_manifest_says_what_was_built_and_where_it_ran(kyber):
    for host in HOSTS:
        described = kyber.manifest["hosts"][host]
        assert described["os"] == "debian 11"
        assert described["builds"]["liboqs-0.8.0"]["source"]["crate"] == "oqs-sys"
        assert described["builds"]["quiche"]["patches"]
        assert described["original"]["offload.tx-udp-segmentation"] is True
        assert described["effective"][0]["offload.tx-udp-segmentation"] is False


def test_no_private_key_reaches_the_results(kyber):
    files = [path for path in kyber.output.rglob("*") if path.is_file()]
    assert len(files) > 5
    assert [path for path in files if b"PRIVATE KEY" in path.read_bytes()] == []


def test_a_run_leaves_nothing_on_the_hosts(kyber, lab):
    for host in HOSTS:
        assert kyber.manifest["id"] not in lab.ssh(host, "ls /var/lib/quiclab/runs")


def test_a_run_can_be_analysed_again_without_its_hosts_and_without_figures(kyber):
    before = kyber.trials
    assert "<img" in kyber.report
    (kyber.output / "trials.csv").unlink()
    sh(f"{PLAY} playbooks/analyze.yml -e run={kyber.output}").succeeded()
    assert kyber.trials.equals(before)
    assert "<img" not in kyber.report


@pytest.fixture(scope="module")
def mixed(lab):
    text = """
        measure: handshake
        impl: [quiche, lsquic, "lsquic:quiche", "quiche:lsquic"]
        reps: 1
        sweeps:
          - {impl: quiche, kem: all}
          - {impl: quiche, sig: all}
          - {kem: [x25519, p384_kyber768, hqc256]}
          - {kem: kyber768, sig: mldsa65, liboqs: [default, always]}
          - {sig: dilithium3, retry: [false, true]}
          - {sig: dilithium3, initial_size: 4800}
          - {cipher: [aes256, chacha20, noop], hp: [default, off, aes, chacha20]}
          - {impl: lsquic, sig: sphincssha2256f}
          - {impl: msquic, kem: kyber768}
        expect_failure:
          - {impl: lsquic, sig: sphincssha2256f}
    """
    return lab.experiment(text).succeeded()


def test_every_algorithm_finishes_on_quiche(mixed):
    trials = mixed.trials.query("client == server == 'quiche'")
    assert set(trials.status) == {"ok"}
    for kind in ("kem", "sig"):
        assert set(trials[f"negotiated_{kind}"]) == {entry["name"] for entry in CATALOGUE[kind]}


def test_the_stacks_interoperate_in_both_directions(mixed):
    trials = mixed.trials.query("sig != 'sphincssha2256f' and client != 'msquic'")
    assert trials.groupby(["client", "server"]).ngroups == 4
    assert set(trials.status) == {"ok"}
    assert trials.query("cipher != 'noop' and hp == 'default'").ch_to_finished_ms.notna().all()


def test_one_handshake_can_use_two_liboqs_releases(mixed):
    trials = mixed.trials.query("sig == 'mldsa65' and kem == 'kyber768'")
    assert set(zip(trials.liboqs, trials.sig_provider, strict=True)) == {
        ("0.8.0", "builtin"),
        ("0.8.0+0.13.0", "liboqs 0.13.0"),
    }


def test_a_stack_that_lacks_an_algorithm_is_unsupported(mixed):
    (trial,) = mixed.trials.query("client == 'msquic'").itertuples()
    assert (trial.status, trial.reason) == ("unsupported", "MsQuic has no kem=kyber768")


def test_what_lsquic_does_with_a_huge_certificate_is_observed(mixed):
    (trial,) = mixed.trials.query("sig == 'sphincssha2256f' and client == 'lsquic'").itertuples()
    assert trial.status == "failed"
    assert "ran out of outgoing packet numbers" in trial.reason
    assert "What LSQUIC did where no handshake finished" in mixed.report


SABOTAGE = r"""
args=("$@")
option() { for i in "${!args[@]}"; do [[ ${args[i]} != "$1" ]] || echo "${args[i+1]}"; done; }
replace() { for i in "${!args[@]}"; do [[ ${args[i]} != "$1" ]] || args[i+1]=$2; done; }
case $1-$(option --kem) in
  client-p256) replace --ca "$(dirname "$(option --ca)")/../rsa3072/ca.pem" ;;
  *-p384) replace --group-id 29; replace --kem x25519 ;;
  server-p521) exec "$real" "$@" > >(read -r ready; kill -KILL $$) ;;
  server-kyber512) sleep 600 & exec "$real" "$@" > >(read -r ready; kill -STOP $$; echo "$ready") ;;
esac
exec "$real" "${args[@]}"
"""


@pytest.fixture(scope="module")
def sabotaged(lab, kyber, with_figures):
    with lab.wrapped(CLIENT, "quiche", SABOTAGE), lab.wrapped(SERVER, "quiche", SABOTAGE), with_figures():
        return lab.run("run_pq.yml -e kem=p256,p384,p521,kyber512 -e reps=4 -e deadline=1s -e warmup=false")


def outcomes(run, kem):
    trials = run.trials[run.trials.kem == kem]
    return set(trials.status), list(trials.reason)


def test_a_wrong_ca_is_rejected(sabotaged):
    statuses, reasons = outcomes(sabotaged, "p256")
    assert statuses == {"failed"}
    assert all("certificate" in reason.lower() for reason in reasons)


def test_another_group_than_was_asked_for_is_invalid(sabotaged):
    statuses, reasons = outcomes(sabotaged, "p384")
    assert statuses == {"invalid"}
    for witness in ("the server reports", "the client reports", "the capture shows"):
        assert f"{witness} group_id 29" in reasons[0]
    assert sabotaged.table("summary").query("kem == 'p384'")["median"].isna().all()


def test_a_killed_server_fails_its_trial_with_the_cause(sabotaged):
    assert outcomes(sabotaged, "p521") == ({"failed"}, ["the server was killed by SIGKILL"] * 4)


def test_a_cell_stops_after_three_identical_timeouts(sabotaged, lab):
    statuses, reasons = outcomes(sabotaged, "kyber512")
    assert statuses == {"failed"}
    assert ["deadline" in reason for reason in reasons] == [True, True, True, False]
    assert "three identical timeouts" in reasons[3].replace("3", "three")
    assert "sleep\0" + "600" not in lab.ssh(SERVER, "cat /proc/[0-9]*/cmdline; true")


def test_the_run_goes_on_and_reports_before_it_fails(sabotaged):
    assert outcomes(sabotaged, "x25519")[0] == {"ok"}
    assert "SIGKILL" in sabotaged.failed("Report: ").report


def test_a_port_that_something_else_listens_on_is_refused_in_a_repetition(lab, kyber):
    """This play also tests repeating a run, because a repetition compares its hosts before the first trial."""
    listener = "import socket, sys; s = socket.socket(type=socket.SOCK_DGRAM); s.bind(('', 24001)); s.recv(1)"
    pid = lab.ssh(SERVER, f'timeout 120 python3 -c "{listener}" >/dev/null 2>&1 & echo $!')
    before = lab.settings()
    try:
        run = lab.run(f"playbooks/run_experiment.yml -e experiment={kyber.output} -e reps=2")
    finally:
        lab.ssh(SERVER, f"kill {pid}")
    run.failed("already listens on the server's UDP port 24001", "measure_port")
    assert "UDP port 24001" in run.report
    assert lab.settings() == before
    assert f"-e experiment={kyber.output}</pre>" in kyber.report
    assert f"The hosts and the builds are those of the run {kyber.manifest['id']}." in run.text
    assert run.manifest["plan"]["cells"] == kyber.manifest["plan"]["cells"]
