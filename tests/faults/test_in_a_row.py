"""One run suffers the faults in the order of this file, and is resumed after each."""

import json
import os
import signal

import interrupted
import pytest
import shell
from interrupted import TRIALS
from testbed import CLIENT, HOSTS, RUNS, SERVER, until


@pytest.fixture(scope="module")
def run(lab):
    with interrupted.slowed(lab) as slow_run:
        yield slow_run


def test_restoring_is_refused_while_a_run_holds_the_hosts(lab, run):
    process = run.measuring()
    try:
        lab.play("playbooks/restore.yml").failed("held by another run")
        assert process.poll() is None
    finally:
        run.end(process, signal.SIGINT)


def test_a_run_is_resumed_on_the_same_hosts_alone_and_is_partial_until_then(lab, run):
    refused = lab.play(f"{run.resume} -e measure_cpus=0,1")
    refused.failed("the trials would not be comparable", f"{SERVER}'s cpus was")
    lab.play(f"playbooks/analyze.yml -e run={run.output}").failed("The run is partial")


def test_a_stale_hold_clears_itself_and_a_sigterm_restores_its_originals(lab, run):
    process = run.measuring()
    os.killpg(process.pid, signal.SIGSTOP)
    for host in HOSTS:
        # As after a power cut: the watchdog and all else are gone, and nothing was restored.
        pids = lab.ssh(host, "grep -lxs python3 /proc/[0-9]*/comm | cut -d/ -f3").split()
        lab.ssh(host, f"kill -STOP {' '.join(pids)}; kill -KILL {' '.join(pids)}")
    os.killpg(process.pid, signal.SIGKILL)
    shell.finish(process)
    assert lab.settings() != run.settings

    run.end(run.measuring(), signal.SIGTERM)


def test_hosts_that_are_killed_fail_the_run_after_its_report(lab, run):
    process = run.measuring()

    def proven():
        readings = [json.loads(lab.ssh(host, f"cat $(ls -dt {RUNS}/*/*/settings.json | head -1)")) for host in HOSTS]
        return min(reading["proven"] for reading in readings)

    first = proven()
    until(lambda: proven() > first, 120)
    count = proven()
    run.kept |= {trial: began for trial, began in run.written().items() if trial < count}
    lab.cut_power()
    shell.finish(process).failed("The run ended early", "Report: ")


def test_a_host_that_becomes_unreachable_fails_the_run_after_its_report(lab, run):
    process = run.measuring()
    # Too short for any reading to see it. The last test looks for the trial that it voids.
    lab.ssh(CLIENT, "ethtool -K test0 gro on; ethtool -K test0 gro off")
    with lab.unreachable(SERVER):
        lab.ssh(CLIENT, "touch /run/hurry")
        ended = shell.finish(process, run.output)
    ended.failed("The run ended early: lab-server: the host was unreachable", "Report: ")
    assert len(ended.part("handshake").trials) == TRIALS
    until(lambda: not lab.leftovers(), 90)


def test_in_the_end_the_run_has_every_trial_once_and_the_earlier_ones_as_they_were(lab, run):
    attempts = run.finish().part("handshake").table("attempts")
    assert attempts.reason.str.contains(f"on {CLIENT} the offloads of test0 were changed").any()
    # The hosts have booted with their defaults. What the run had changed is back as it was before the run.
    for settings in lab.settings().values():
        assert settings.startswith("1600\n")
        assert "generic-receive-offload: on" in settings
