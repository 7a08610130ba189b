"""Stacks with programs of their own: the built-in ones, a user's, and the interop runner's."""

import json
import shutil
from pathlib import Path

import pytest
from repositories import edit
from shell import ROOT
from testbed import CLIENT, SERVER

pytestmark = pytest.mark.usefixtures("every_build")

HTTP3 = {"quiche", "lsquic", "picoquic", "quic-go", "aioquic", "ngtcp2"}


def test_every_http3_stack_transfers_verified_bytes_to_every_other(lab):
    run = lab.run("run_goodput.yml -e impl=all:all -e size=32MiB -e reps=1").succeeded()
    trials = run.trials.query("client in @HTTP3 and server in @HTTP3")
    assert list(trials.status) == ["ok"] * 36
    assert (trials.goodput_mbps > 0).all()
    assert set(trials.query("timing == 'endpoint'").client) == {"quiche", "lsquic"}
    assert "The timing methods differ" in run.report
    assert (run.output / "figures" / "matrix.png").exists()


def test_every_http3_pair_finishes_a_post_quantum_handshake_with_and_without_retry_or_names_the_cause(lab):
    run = lab.run("playbooks/run_experiment.yml -e experiment=pq_matrix -e reps=1").succeeded()
    trials = run.trials.query("client in @HTTP3 and server in @HTTP3")
    assert len(trials) == 72
    for trial in trials.query("status != 'ok'").itertuples():
        assert (trial.client, trial.server, trial.retry) == ("lsquic", "ngtcp2", True), trial.reason
        assert "resizing lost packet" in trial.reason
    trials = trials.query("status == 'ok'")
    assert set(trials.negotiated_kem) == {"x25519mlkem768"}
    assert list(trials.wire_retry) == list(trials.retry)


def test_the_guides_stack_passes_its_check(lab):
    run = lab.run(f"playbooks/check_stack.yml -e stack={ROOT}/docs/examples/quinn.yml").succeeded()
    run.output /= "handshake"
    assert set(zip(run.trials.negotiated_sig, run.trials.retry, run.trials.status, strict=True)) == {
        ("ecdsap256", False, "ok"),
        ("ecdsap256", True, "ok"),
        ("ed25519", False, "ok"),
    }


# As such wrappers do, they hide their program's exit code. The key exchange picks what goes wrong.
SCRIPTS = {
    "setup-env.sh": 'ln -s "$(ls -dt /opt/quiclab/builds/quic_go-*/bin/quic_go | head -1)" program',
    "run-server.sh": """
        [[ $TESTCASE == http3 && $KEM != p521 ]] || exit 127
        ls "$LOGS" "$QLOGDIR" "$WWW" "$CERTS/priv.key" && : "$SSLKEYLOGFILE $SERVERNAME $IP $PORT" && ./program
    """,
    "run-client.sh": """
        ls "$LOGS" "$QLOGDIR" && : "$SSLKEYLOGFILE $TESTCASE $REQUESTS"
        case $KEM in
          p256) REQUESTS=$REQUESTS.missing ./program ;;
          p384) ./program; printf X | dd of="$DOWNLOADS/${REQUESTS##*/}" conv=notrunc status=none ;;
          x25519mlkem768) SSLKEYLOGFILE=/dev/null ./program ;;
          *) ./program ;;
        esac
        exit 0
    """,
}
INTEROP = """
name: wrapped
source: {path: scripts}
interop: true
supports: {kem: [x25519, p256, p384, p521, x25519mlkem768]}
"""


@pytest.fixture(scope="module")
def interop(lab):
    work = lab.scratch()
    (work / "scripts").mkdir()
    for name, text in SCRIPTS.items():
        (work / "scripts" / name).write_text(f"#!/bin/bash\nset -u\n{text}\n")
        (work / "scripts" / name).chmod(0o755)
    (work / "stack.yml").write_text(INTEROP)
    return work / "stack.yml"


def test_the_check_says_what_is_wrong_with_the_interop_runners_scripts(lab, interop):
    run = lab.run(f"playbooks/check_stack.yml -e stack={interop}")
    run.failed(
        "its download has 0 of 1 bytes, though it exited with 0 after saying: the server answered with status 404",
        "byte 0 of its download is wrong",
        "Does the client write its secrets to SSLKEYLOGFILE?",
        "p521 on wrapped: its file says that it can, but the server cannot do it",
    )
    run.output /= "goodput"
    assert list(run.trials.status) == ["ok"] * 3
    assert lab.leftovers() == []


def test_a_users_stack_is_swept_beside_a_built_in_one_and_a_hook_that_fails_fails_its_trial(lab, interop):
    hooks = {
        "measure_before_trial": ["sh", "-c", "echo $TRIAL >>/run/hooked; test $ROLE$TRIAL != server1"],
        "measure_after_trial": ["sh", "-c", "test $ROLE$TRIAL != client2 || { echo too warm; exit 3; }"],
    }
    for host in (CLIENT, SERVER):
        lab.ssh(host, "rm -f /run/hooked")
    run = lab.run(f"run_pq.yml -e stacks={interop} -e reps=3 -e '{json.dumps(hooks)}'").failed()
    trials = run.trials.set_index("trial")
    assert set(trials.query("status == 'ok'").client) == {"quiche", "wrapped"}
    assert list(trials.query("status != 'ok'").index) == [1, 2]
    assert trials.reason[1].startswith("a hook of the server failed: before the trial")
    assert trials.reason[2].endswith("exited with 3: too warm")
    assert lab.ssh(SERVER, "cat /run/hooked").split() == list("012345")


def test_a_night_catches_a_change_that_breaks_a_users_stack(lab, interop):
    work = Path(shutil.copytree(interop.parent, lab.scratch() / "stack"))
    (work / "small.yml").write_text("{measure: handshake, stacks: stack.yml, impl: wrapped, reps: 2}")
    night = f"playbooks/nightly.yml -e history={work}/history -e experiment={work}/small.yml"
    lab.play(night).succeeded()
    edit(work / "scripts" / "run-client.sh", "*) ./program ;;", "*) REQUESTS=$REQUESTS.missing ./program ;;")
    lab.play(night).failed("Regression: ", "used to work, and now: ", "its download has 0 of 1 bytes")
