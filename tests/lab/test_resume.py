import json
import os
import signal

import pytest
import shell
from testbed import CLIENT, SERVER, until


@pytest.fixture(scope="module")
def interrupted(lab):
    """Killed in the middle of the first of its two parts, before anything was fetched."""
    lab.ssh(CLIENT, "rm -rf /var/lib/quiclab/runs")
    path = lab.scratch() / "two.yml"
    path.write_text(
        "{measure: handshake, kem: [x25519, kyber768], reps: 100}\n---\n{measure: goodput, size: 1MiB, reps: 2}"
    )
    process, output = lab.start(f"playbooks/run_experiment.yml -e experiment={path}")
    log = "cat /var/lib/quiclab/runs/*/*/trials.jsonl; true"
    until(lambda: process.poll() or lab.ssh(CLIENT, log).count("\n") > 5, 180)
    os.killpg(process.pid, signal.SIGTERM)
    shell.finish(process)
    until(lambda: not lab.leftovers(), 90)
    return output, [json.loads(line) for line in lab.ssh(CLIENT, log).splitlines()]


def test_a_changed_host_is_refused(lab, interrupted):
    output, _ = interrupted
    refused = lab.play(f"run_pq.yml -e resume={output} -e measure_cpus=0,1")
    refused.failed("the trials would not be comparable", f"{SERVER}'s cpus was")
    partial = lab.play(f"playbooks/analyze.yml -e run={output}")
    partial.failed("The run is partial")


def test_a_resumed_run_neither_repeats_nor_loses_a_trial(lab, interrupted):
    output, finished = interrupted
    assert 5 < len(finished) < 200
    resumed = lab.play(f"run_pq.yml -e resume={output}").succeeded()
    assert f"{200 - len(finished)} trials are left" in resumed.text
    resumed.output = output / "handshake"
    trials = resumed.trials.set_index("trial")
    assert sorted(trials.index) == list(range(200))
    assert set(trials.status) == {"ok"}
    assert list(trials.started[[each["trial"] for each in finished]]) == pytest.approx(
        [each["started"] for each in finished], abs=1e-5, rel=0
    )
    resumed.output = output / "goodput"
    assert list(resumed.trials.status) == ["ok"] * 2
