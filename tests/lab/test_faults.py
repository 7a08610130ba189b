"""What befalls a tuned run. No finished trial is lost, no process is left, and the settings come back.

One run suffers the faults one after the other, in the order of this file, and is resumed for each.
"""

import json
import os
import signal
import subprocess
import time

import pytest
import shell
from testbed import CLIENT, HOSTS, RUNS, SERVER, SSH_CONFIG, until

TRIALS = 200
EXPERIMENT = f"""
measure: handshake
kem: [x25519, kyber768]
mtu: 3000
reps: {TRIALS // 2}
---
measure: goodput
size: 1MiB
reps: 2
"""
# However fast the machine is, the run lasts for minutes, and each fault finds both endpoints' processes there.
SLOW = '[[ -e /run/hurry ]] || sleep 1.5; exec "$real" "$@"'


class Ordeal:
    def __init__(self, lab, settings):
        self.lab, self.settings = lab, settings
        self.output, self.kept = lab.scratch() / "output", {}
        (path := lab.scratch() / "two.yml").write_text(EXPERIMENT)
        self._first = f"playbooks/run_experiment.yml -e experiment={path} -e output={self.output}"
        self.resume = f"run_pq.yml -e resume={self.output}"

    def written(self):
        """Return when each trial of the latest attempt began. Until the lab is up again, there is none."""
        listing = ["ssh", "-F", SSH_CONFIG, CLIENT, f"cat {RUNS}/*/*/trials.jsonl"]
        records = map(json.loads, subprocess.run(listing, capture_output=True).stdout.split(b"\n")[:-1])
        return {record["trial"]: record["started"] for record in records if record["started"] > self._began}

    def measuring(self):
        """Start or resume the run, and return its process once it has made a further trial."""
        self._began, arguments = time.time(), self.resume if self.output.exists() else self._first
        process = shell.start(f"exec {shell.PLAY} {arguments} {self.lab.option}")
        until(lambda: process.poll() is not None or self.written(), 600)
        assert process.poll() is None, shell.finish(process).text
        assert all(each.startswith("3000\n") for each in self.lab.settings().values())
        return process

    def await_restored(self):
        until(lambda: self.lab.settings() == self.settings and not self.lab.leftovers(), 90)

    def end(self, process, how):
        os.killpg(process.pid, how)
        ended = shell.finish(process)
        self.await_restored()
        self.kept |= self.written()
        assert 0 < len(self.kept) < TRIALS
        return ended


@pytest.fixture(scope="module")
def ordeal(lab):
    lab.play("playbooks/provision.yml -e impl=quiche -e kem=x25519 --skip-tags readiness").succeeded()
    lab.ssh(CLIENT, f"rm -rf {RUNS}")
    with lab.unusual() as settings, lab.wrapped(CLIENT, "quiche", SLOW):
        yield Ordeal(lab, settings)


def test_a_second_run_is_refused_and_ctrl_c_restores_the_hosts(lab, ordeal):
    process = ordeal.measuring()
    try:
        second = lab.run("run_pq.yml")
        second.failed("held by another run", f"process {process.pid}")
        assert not second.output.exists()
        lab.play("playbooks/restore.yml").failed("held by another run")
        assert process.poll() is None
    finally:
        ended = ordeal.end(process, signal.SIGINT)
    assert f"{lab.option} -e resume={ordeal.output}" in ended.text


def test_a_run_is_resumed_on_the_same_hosts_alone_and_is_partial_until_then(lab, ordeal):
    refused = lab.play(f"{ordeal.resume} -e measure_cpus=0,1")
    refused.failed("the trials would not be comparable", f"{SERVER}'s cpus was")
    lab.play(f"playbooks/analyze.yml -e run={ordeal.output}").failed("The run is partial")


def test_the_watchdog_restores_the_hosts_after_a_sigkill_of_the_controller(ordeal):
    left = TRIALS - len(ordeal.kept)
    assert f"{left} trials are left" in ordeal.end(ordeal.measuring(), signal.SIGKILL).text


def test_a_stale_hold_clears_itself_and_a_sigterm_restores_its_originals(lab, ordeal):
    process = ordeal.measuring()
    os.killpg(process.pid, signal.SIGSTOP)
    for host in HOSTS:
        # As after a power cut: the watchdog and all else are gone, and nothing was restored.
        pids = lab.ssh(host, "grep -lxs python3 /proc/[0-9]*/comm | cut -d/ -f3").split()
        lab.ssh(host, f"kill -STOP {' '.join(pids)}; kill -KILL {' '.join(pids)}")
    os.killpg(process.pid, signal.SIGKILL)
    shell.finish(process)
    assert lab.settings() != ordeal.settings

    ordeal.end(ordeal.measuring(), signal.SIGTERM)


def test_hosts_that_are_killed_fail_the_run_after_its_report(lab, ordeal):
    process = ordeal.measuring()

    def proven():
        readings = [json.loads(lab.ssh(host, f"cat $(ls -dt {RUNS}/*/*/settings.json | head -1)")) for host in HOSTS]
        return min(each["proven"] for each in readings)

    first = proven()
    until(lambda: proven() > first, 120)
    count = proven()
    ordeal.kept |= {trial: began for trial, began in ordeal.written().items() if trial < count}
    lab.cut_power()
    shell.finish(process).failed("The run ended early", "Report: ")


def test_a_host_that_becomes_unreachable_fails_the_run_after_its_report(lab, ordeal):
    process = ordeal.measuring()
    # Too short for any reading to see it. The last test looks for the trial that it voids.
    lab.ssh(CLIENT, "ethtool -K test0 gro on; ethtool -K test0 gro off")
    with lab.unreachable(SERVER):
        lab.ssh(CLIENT, "touch /run/hurry")
        run = shell.finish(process, ordeal.output)
    run.failed("The run ended early: lab-server: the host was unreachable", "Report: ")
    assert len(run.part("handshake").trials) == TRIALS
    until(lambda: not lab.leftovers(), 90)


def test_in_the_end_it_has_every_trial_once_and_the_earlier_ones_as_they_were(lab, ordeal):
    run = lab.play(ordeal.resume).succeeded()
    run.output = ordeal.output
    trials = run.part("handshake").trials.set_index("trial")
    assert sorted(trials.index) == list(range(TRIALS))
    assert set(trials.status) == {"ok"}
    assert list(trials.started[list(ordeal.kept)]) == pytest.approx(list(ordeal.kept.values()), abs=1e-5, rel=0)
    assert list(run.part("goodput").trials.status) == ["ok"] * 2
    attempts = run.part("handshake").table("attempts")
    assert attempts.reason.str.contains(f"on {CLIENT} the offloads of test0 were changed").any()
    # The hosts have booted with their defaults. What the run had changed is back as it was before the run.
    for each in lab.settings().values():
        assert each.startswith("1600\n")
        assert "generic-receive-offload: on" in each
    until(lambda: not lab.leftovers(), 90)
