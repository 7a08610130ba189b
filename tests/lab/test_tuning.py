import os
import signal
import subprocess

import pytest
import shell
from testbed import CLIENT, HOSTS, SERVER, SSH_CONFIG, until

LONG_RUN = "run_pq.yml -e mtu=3000 -e reps=5000"
LOCKED = "cd /root/.ssh; mv authorized_keys away; echo locked; cat >/dev/null; mv away authorized_keys"


@pytest.fixture
def unusual(lab):
    """Settings that are not the defaults, so that restoring cannot pass by resetting."""
    for host in HOSTS:
        lab.ssh(host, "ip link set test0 mtu 1600; ethtool -K test0 gro on tso off")
    yield lab.settings()
    lab.play("playbooks/restore.yml -e tuning_evict=true").succeeded()
    for host in HOSTS:
        lab.ssh(host, "ip link set test0 mtu 1500; ethtool -K test0 gro off tso on")


def measuring(lab):
    """Start a long run, and return once its first trials are done."""
    lab.ssh(CLIENT, "rm -rf /var/lib/quiclab/runs")
    process, output = lab.start(LONG_RUN)
    until(lambda: process.poll() or lab.ssh(CLIENT, "cat /var/lib/quiclab/runs/*/*/trials.jsonl; true"), 180)
    assert all(each.startswith("3000\n") for each in lab.settings().values())
    return process, output


def restored(lab, settings):
    return lambda: lab.settings() == settings and not lab.leftovers()


def test_packet_counts_do_not_depend_on_the_hosts_own_offloads(lab, unusual):
    command = "run_pq.yml -e sig=sphincssha2128f -e reps=3 -e reference=none"
    batching = lab.run(command).succeeded()
    assert lab.settings() == unusual
    for host in HOSTS:
        lab.ssh(host, "ethtool -K test0 gro off gso off tx-udp-segmentation off")
    try:
        plain = lab.run(command).succeeded()
    finally:
        for host in HOSTS:
            lab.ssh(host, "ethtool -K test0 gso on tx-udp-segmentation on")
    assert set(batching.trials.server_flight_packets) == set(plain.trials.server_flight_packets)
    assert (batching.trials.server_bytes / batching.trials.server_packets).max() <= 1500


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
    lab.ssh(CLIENT, "rm -rf /var/lib/quiclab/runs")
    process, output = lab.start("run_pq.yml -e mtu=3000 -e reps=200")
    until(lambda: process.poll() or lab.ssh(CLIENT, "cat /var/lib/quiclab/runs/*/*/trials.jsonl; true"), 180)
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


def test_tuning_alone_stays_until_it_is_restored(lab, unusual):
    command = "playbooks/tune.yml -e tuning_mtu=9000 -e tuning_offload=gso+uso -e tuning_rcvbuf=6656KiB"
    lab.play(f"{command} --check").succeeded()
    assert lab.settings() == unusual

    tuned = lab.play(command).succeeded()
    assert "tuning_rcvbuf is not set" in tuned.text
    for each in lab.settings().values():
        assert each.startswith("9000\n")
        assert "generic-receive-offload: off" in each
    assert "changed=1" not in lab.play(command).succeeded().text

    lab.play("playbooks/restore.yml").succeeded()
    assert lab.settings() == unusual


def test_an_mtu_that_the_path_does_not_carry_fails_the_run_and_is_restored(lab, unusual):
    # A bucket drops what is larger than its burst, as a switch drops what is larger than its MTU.
    lab.ssh(SERVER, "tc qdisc add dev test0 root tbf rate 1gbit burst 2000 limit 20000")
    try:
        lab.run("run_pq.yml -e mtu=6000").failed("no packet of 6000 bytes got over test0")
    finally:
        lab.ssh(SERVER, "tc qdisc del dev test0 root")
    assert lab.settings() == unusual


def test_an_offload_that_the_interface_lacks_is_refused_before_measuring(lab):
    run = lab.run("run_goodput.yml -e offload=none,lro").failed("test0 has rx-lro fixed to off")
    assert not run.output.exists()


def test_permanent_tuning_is_refused_without_systemd(lab, unusual):
    lab.play("playbooks/tune.yml -e tuning_mtu=4000 -e tuning_persist=true").failed("does not boot with systemd")
    assert lab.settings() == unusual
