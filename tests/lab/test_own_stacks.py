"""Stacks that a user adds: the example of the guide, and scripts in the form of the interop runner's."""

import json

import interop
import pytest
from shell import ROOT
from testbed import CLIENT, SERVER

pytestmark = pytest.mark.usefixtures("every_build")


def test_the_guides_stack_passes_its_check(lab):
    run = lab.run(f"playbooks/check_stack.yml -e stack={ROOT}/docs/examples/quinn.yml").succeeded()
    trials = run.part("handshake").trials
    assert set(zip(trials.negotiated_sig, trials.retry, trials.status, strict=True)) == {
        ("ecdsap256", False, "ok"),
        ("ecdsap256", True, "ok"),
        ("ed25519", False, "ok"),
    }


def test_the_check_says_what_is_wrong_with_the_interop_runners_scripts(lab):
    run = lab.run(f"playbooks/check_stack.yml -e stack={interop.write(lab.scratch())}")
    run.failed(
        "its download has 0 of 1 bytes, though it exited with 0 after saying: the server answered with status 404",
        "byte 0 of its download is wrong",
        "Does the client write its secrets to SSLKEYLOGFILE?",
        "p521 on wrapped: its file says that it can, but the server cannot do it",
    )
    run = run.part("goodput")
    assert list(run.trials.status) == ["ok"] * 3
    assert sum("QLOGDIR is unset" in record["server"]["stderr"] for record in run.records.values()) == 2
    assert lab.leftovers() == []


@pytest.fixture(scope="module")
def swept(lab):
    """This run writes qlog files, and has hooks that fail in two trials of the first round."""
    work = lab.scratch()
    compiling = """build: [[sh, -c, 'echo "int main() {}" | cc $CFLAGS -xc -']]"""
    files = [interop.write(work), interop.write(work, "compiled", compiling)]
    text = f"""
        measure: handshake
        stacks: {json.dumps(list(map(str, files)))}
        reps: 2
        qlog: true
        sweeps:
          - impl: [quiche, lsquic, msquic, wrapped]
          - {{impl: compiled, build: native}}
          - {{impl: wrapped, build: native}}
    """
    hooks = {
        "measure_before_trial": ["sh", "-c", "echo $TRIAL >>/run/hooked; test $ROLE$TRIAL != server1"],
        "measure_after_trial": ["sh", "-c", "test $ROLE$TRIAL != client2 || { echo too warm; exit 3; }"],
    }
    for host in (CLIENT, SERVER):
        lab.ssh(host, "rm -f /run/hooked")
    return lab.experiment(text, f"-e '{json.dumps(hooks)}'").failed()


def test_a_hook_that_fails_fails_its_trial(lab, swept):
    trials = swept.trials.set_index("trial")
    assert list(trials.query("status not in ['ok', 'unsupported']").index) == [1, 2]
    assert trials.reason[1].startswith("a hook of the server failed: before the trial")
    assert trials.reason[2].endswith("exited with 3: too warm")
    assert lab.ssh(SERVER, "cat /run/hooked").split() == list(map(str, range(12)))


def test_a_users_stack_is_swept_beside_the_built_in_ones_and_is_native_only_if_it_took_the_flags(swept):
    assert {(row.client, row.build): row.status for row in swept.trials.query("rep == 2").itertuples()} == {
        ("quiche", "generic"): "ok",
        ("lsquic", "generic"): "ok",
        ("msquic", "generic"): "unsupported",
        ("wrapped", "generic"): "ok",
        ("compiled", "native"): "ok",
        ("wrapped", "native"): "unsupported",
    }


def test_qlog_is_written_by_endpoints_and_by_programs(swept):
    trials = swept.trials.query("rep == 2 and build == 'generic' and status == 'ok'")
    assert sorted(trials.client) == ["lsquic", "quiche", "wrapped"]
    for trial in trials.itertuples():
        paths = list(swept.output.glob(f"raw/*/*/{trial.trial}.qlog"))
        if trial.client == "wrapped":
            assert [log.read_text() for directory in paths for log in directory.iterdir()] == ["logged\n"]
        else:
            assert [path.stat().st_size > 500 for path in paths] == [True] * 2
