"""What befalls a tuned run. No finished trial is lost, no process is left, and the settings come back."""

import contextlib
import json
import os
import signal
import subprocess

import pytest
import shell
from testbed import CLIENT, HOSTS, SERVER, SSH_CONFIG, until

RUNS = "/var/lib/quiclab/runs"
LOCKED = "cd /root/.ssh; mv authorized_keys away; echo locked; cat >/dev/null; mv away authorized_keys"


def written(lab):
    """Return the trials that the client has written down."""
    lines = lab.ssh(CLIENT, f"cat {RUNS}/*/*/trials.jsonl; true").split("\n")[:-1]
    return [json.loads(line) for line in lines]


def measuring(lab, arguments="run_pq.yml -e mtu=3000 -e reps=5000"):
    """Start a run, and return once its first trials are done."""
    lab.ssh(CLIENT, f"rm -rf {RUNS}")
    process, output = lab.start(arguments)
    until(lambda: process.poll() or written(lab), 180)
    assert all(each.startswith("3000\n") for each in lab.settings().values())
    return process, output


def restored(lab, settings):
    return lambda: lab.settings() == settings and not lab.leftovers()


def finished(lab, output, count, kept):
    """Resume a run, which must end with every trial once, and with these as they were."""
    run = lab.play(f"run_pq.yml -e resume={output}").succeeded()
    run.output = output / "handshake" if (output / "handshake").exists() else output
    trials = run.trials.set_index("trial")
    assert sorted(trials.index) == list(range(count))
    assert set(trials.status) == {"ok"}
    assert list(trials.started[[each["trial"] for each in kept]]) == pytest.approx(
        [each["started"] for each in kept], abs=1e-5, rel=0
    )
    return run


def test_a_run_that_was_terminated_is_resumed_on_the_same_hosts_alone(lab, unusual):
    (path := lab.scratch() / "two.yml").write_text(
        "{measure: handshake, kem: [x25519, kyber768], mtu: 3000, reps: 100}\n---\n"
        "{measure: goodput, size: 1MiB, reps: 2}"
    )
    process, output = measuring(lab, f"playbooks/run_experiment.yml -e experiment={path}")
    os.killpg(process.pid, signal.SIGTERM)
    shell.finish(process)
    until(restored(lab, unusual), 90)
    kept = written(lab)
    assert 0 < len(kept) < 200

    refused = lab.play(f"run_pq.yml -e resume={output} -e measure_cpus=0,1")
    refused.failed("the trials would not be comparable", f"{SERVER}'s cpus was")
    lab.play(f"playbooks/analyze.yml -e run={output}").failed("The run is partial")

    run = finished(lab, output, 200, kept)
    assert f"{200 - len(kept)} trials are left" in run.text
    run.output = output / "goodput"
    assert list(run.trials.status) == ["ok"] * 2


def test_a_run_whose_hosts_were_killed_is_resumed(lab, unusual):
    process, output = measuring(lab, "run_pq.yml -e mtu=3000 -e reps=700")

    def proven():
        readings = [json.loads(lab.ssh(host, f"cat $(ls -dt {RUNS}/*/*/settings.json | head -1)")) for host in HOSTS]
        return min(each["proven"] for each in readings)

    until(proven, 60)
    count = proven()
    kept = written(lab)[:count]
    # The end of a host's first process takes the whole lab with it.
    subprocess.run(["ssh", "-F", SSH_CONFIG, SERVER, "kill -KILL $(cat /run/sshd.pid)"], check=False)
    shell.finish(process).failed("The run ended early", "Report: ")
    finished(lab, output, 700, kept)
    # The hosts have booted with their defaults. What the run had changed is back as it was before the run.
    for each in lab.settings().values():
        assert each.startswith("1600\n")
        assert "generic-receive-offload: on" in each
    until(lambda: not lab.leftovers(), 10)


@contextlib.contextmanager
def small_disk(run, path, size):
    """Yield a function that makes room."""
    run(f"mkdir -p {path} && mount -t tmpfs -o size={size},mode=755 small {path}")
    try:
        yield lambda: run(f"mount -o remount,size=500m {path}")
    finally:
        run(f"umount {path}")


def test_a_run_is_resumed_after_a_full_disk_on_a_host_and_then_on_the_controller(lab, unusual):
    disk = lab.scratch()
    output = disk / "output"
    with (
        small_disk(lambda command: lab.ssh(CLIENT, command), RUNS, "1m") as clear_host,
        small_disk(lambda command: shell.sh(command).succeeded(), disk, "500m") as clear_controller,
    ):
        lab.play(f"run_pq.yml -e mtu=3000 -e reps=200 -e output={output}").failed("No space left", "Report: ")
        until(restored(lab, unusual), 90)
        clear_host()

        shell.sh(f"mount -o remount,size=$(($(du -sk {disk} | cut -f1) + 200))k {disk}").succeeded()
        lab.play(f"run_pq.yml -e resume={output}").failed("No space left")
        until(restored(lab, unusual), 90)
        clear_controller()
        kept = written(lab)
        assert len(kept) > 50
        finished(lab, output, 200, kept)


def test_a_second_run_is_refused_and_ctrl_c_restores_the_hosts(lab, unusual):
    process, _ = measuring(lab)
    try:
        second = lab.run("run_pq.yml")
        second.failed("held by another run", f"process {process.pid}")
        assert not second.output.exists()
        lab.play("playbooks/restore.yml").failed("held by another run")
        assert process.poll() is None
    finally:
        os.killpg(process.pid, signal.SIGINT)
        shell.finish(process)
    until(restored(lab, unusual), 90)


def test_the_watchdog_restores_the_hosts_after_a_sigkill_of_the_controller(lab, unusual):
    process, _ = measuring(lab)
    os.killpg(process.pid, signal.SIGKILL)
    shell.finish(process)
    until(restored(lab, unusual), 90)


def test_a_host_that_becomes_unreachable_fails_the_run_after_its_report(lab, unusual):
    process, output = measuring(lab, "run_pq.yml -e mtu=3000 -e reps=200")
    # The server refuses new logins until the run has ended, and the shared connection ends.
    ssh = ["ssh", "-F", SSH_CONFIG]
    session = subprocess.Popen([*ssh, "-Snone", SERVER, LOCKED], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    try:
        assert session.stdout.readline() == b"locked\n"
        subprocess.run([*ssh, "-Oexit", SERVER], check=True)
        run = shell.finish(process, output)
    finally:
        session.communicate()
    run.failed("The run ended early: lab-server: ", "Report: ")
    assert len(run.trials) == 200
    until(restored(lab, unusual), 90)


def test_a_stale_hold_clears_itself_and_its_originals_are_not_lost(lab, unusual):
    process, _ = measuring(lab)
    os.killpg(process.pid, signal.SIGSTOP)
    for host in HOSTS:
        # As after a power cut: the watchdog and all else are gone, and nothing was restored.
        pids = lab.ssh(host, "grep -lxs python3 /proc/[0-9]*/comm | cut -d/ -f3").split()
        lab.ssh(host, f"kill -STOP {' '.join(pids)}; kill -KILL {' '.join(pids)}")
    os.killpg(process.pid, signal.SIGKILL)
    shell.finish(process)
    assert lab.settings() != unusual

    run = lab.run("run_pq.yml -e reps=1").succeeded()
    assert run.manifest["hosts"][SERVER]["original"]["mtu"] == 1600
    until(restored(lab, unusual), 10)
