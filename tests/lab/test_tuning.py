from testbed import HOSTS, SERVER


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


def test_an_mtu_that_the_path_does_not_carry_fails_the_run_which_is_restored_and_can_be_resumed(lab, unusual):
    # A bucket drops what is larger than its burst, as a switch drops what is larger than its MTU.
    lab.ssh(SERVER, "tc qdisc add dev test0 root tbf rate 1gbit burst 2000 limit 20000")
    try:
        run = lab.run("run_pq.yml -e mtu=6000 -e reps=2").failed("no packet of 6000 bytes got over test0")
    finally:
        lab.ssh(SERVER, "tc qdisc del dev test0 root")
    assert lab.settings() == unusual
    assert (f"Error on {SERVER}" in run.text, "rsync" in run.text) == (False, False)

    # The hosts have nothing of this run to fetch.
    lab.play(f"run_pq.yml -e resume={run.output}").succeeded()
    assert list(run.trials.status) == ["ok"] * 2


def test_an_offload_that_the_interface_lacks_is_refused_before_measuring(lab):
    run = lab.run("run_goodput.yml -e offload=none,lro").failed("test0 has rx-lro fixed to off")
    assert not run.output.exists()


def test_permanent_tuning_is_refused_without_systemd(lab, unusual):
    lab.play("playbooks/tune.yml -e tuning_mtu=4000 -e tuning_persist=true").failed("does not boot with systemd")
    assert lab.settings() == unusual
