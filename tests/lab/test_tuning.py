import pytest
from testbed import SERVER


def test_tuning_alone_stays_until_it_is_restored(lab, unusual):
    command = "playbooks/tune.yml -e tuning_mtu=9000 -e tuning_offload=gso+uso -e tuning_rcvbuf=6656KiB"
    lab.play(f"{command} --check").succeeded()
    assert lab.settings() == unusual

    tuned = lab.play(command).succeeded()
    assert "tuning_rcvbuf is not set" in tuned.text
    for settings in lab.settings().values():
        assert settings.startswith("9000\n")
        assert "generic-receive-offload: off" in settings
    assert "changed=1" not in lab.play(command).succeeded().text

    lab.play("playbooks/restore.yml").succeeded()
    assert lab.settings() == unusual


@pytest.fixture(scope="module")
def resumed(lab):
    """A run on hosts with their own offloads on, which first fails at its MTU."""
    with lab.unusual() as settings:
        # A bucket drops what is larger than its burst, as a switch drops what is larger than its MTU.
        lab.ssh(SERVER, "tc qdisc add dev test0 root tbf rate 1gbit burst 2000 limit 20000")
        try:
            failed = lab.run("run_pq.yml -e mtu=3000 -e sig=sphincssha2128f -e reps=2 -e reference=none")
        finally:
            lab.ssh(SERVER, "tc qdisc del dev test0 root")
        assert lab.settings() == settings
        # The hosts have nothing of this run to fetch.
        lab.play(f"run_pq.yml -e resume={failed.output}").succeeded()
        assert lab.settings() == settings
    return failed


def test_an_mtu_that_the_path_does_not_carry_fails_the_run_which_is_restored_and_can_be_resumed(resumed):
    resumed.failed("no packet of 3000 bytes got over test0")
    assert (f"Error on {SERVER}" in resumed.text, "rsync" in resumed.text) == (False, False)
    assert list(resumed.trials.status) == ["ok"] * 2


def test_packet_counts_do_not_depend_on_the_hosts_own_offloads(resumed):
    original, trials = resumed.manifest["hosts"][SERVER]["original"], resumed.trials
    assert original["offload.rx-gro"] is original["offload.tx-udp-segmentation"] is True
    assert list(trials.server_packets_total) == list(trials.server_datagrams_sent)
    assert trials.server_largest_packet_bytes.max() <= 2972
    assert (trials.server_flight_packets > 10).all()


def test_an_offload_that_the_interface_lacks_is_refused_before_measuring(lab):
    run = lab.run("run_goodput.yml -e offload=none,lro").failed("test0 has rx-lro fixed to off")
    assert not run.output.exists()


def test_permanent_tuning_is_refused_without_systemd(lab, unusual):
    lab.play("playbooks/tune.yml -e tuning_mtu=4000 -e tuning_persist=true").failed("does not boot with systemd")
    assert lab.settings() == unusual
