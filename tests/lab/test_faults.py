"""The faults that need real hosts, ssh and Ansible. No finished trial is lost, and the hosts are left as they were.

One run suffers the faults in the order of this file, and is resumed after each. tests/unit has the faults of the
runner and of the hold, and tests/faults has the rarer faults of whole hosts.
"""

import signal

import interrupted
import pytest
import shell
from interrupted import TRIALS
from testbed import CLIENT, SERVER, until


@pytest.fixture(scope="module")
def run(lab):
    with interrupted.slowed(lab) as slow_run:
        yield slow_run


def test_a_second_run_is_refused_and_ctrl_c_restores_the_hosts(lab, run):
    process = run.measuring()
    try:
        second = lab.run("run_pq.yml")
        second.failed("held by another run", f"process {process.pid}")
        assert not second.output.exists()
        assert process.poll() is None
    finally:
        ended = run.end(process, signal.SIGINT)
    assert f"{lab.option} -e resume={run.output}" in ended.text


def test_the_watchdog_restores_the_hosts_after_a_sigkill_of_the_controller(run):
    left = TRIALS - len(run.kept)
    assert f"{left} trials are left" in run.end(run.measuring(), signal.SIGKILL).text


def test_a_host_that_becomes_unreachable_fails_the_run_after_its_report(lab, run):
    process = run.measuring()
    with lab.unreachable(SERVER):
        lab.ssh(CLIENT, "touch /run/hurry")
        ended = shell.finish(process, run.output)
    ended.failed("The run ended early: lab-server: the host was unreachable", "Report: ")
    until(lambda: not lab.leftovers(), 90)


def test_in_the_end_the_run_has_every_trial_once_and_the_earlier_ones_as_they_were(lab, run):
    run.finish()
    assert lab.settings() == run.settings
