import testbed


def test_netem_emulates_a_link_on_hosts_that_have_no_internet(pair, tmp_path_factory):
    # The machines get their builds from the controller's cache, which the lab fills.
    lab = testbed.Lab(tmp_path_factory)
    try:
        lab.play("playbooks/provision.yml -e impl=boringssl -e kem=x25519 -e link=lte_m").succeeded()
    finally:
        lab.play("playbooks/lab_down.yml -e lab_keep_disks=true").succeeded()

    output = pair.work / "run"
    run = pair.play(f"run_pq.yml -e impl=boringssl -e link=lte_m -e reps=5 -e output={output}", output).succeeded()
    trials = run.trials.query("status == 'ok'")
    assert set(trials.link_backend) == {"netem"}
    assert (trials.ttfb_ms > 200).all()
    assert "quiclab" not in pair.ssh(testbed.SERVER, "ip link; ip route; nft list ruleset")
