import testbed


def test_netem_emulates_a_link_on_hosts_that_have_no_internet(pair):
    output = pair.work / "run"
    run = pair.play(f"run_pq.yml -e impl=boringssl -e link=lte_m -e reps=5 -e output={output}", output).succeeded()
    trials = run.trials.query("status == 'ok'")
    assert set(trials.link_backend) == {"netem"}
    assert (trials.ttfb_ms > 200).all()
    assert "quiclab" not in pair.ssh(testbed.SERVER, "ip link; ip route; nft list ruleset")


def test_netem_loses_single_packets_of_a_batch(pair):
    sending = (
        "import socket; s = socket.socket(type=socket.SOCK_DGRAM); s.setsockopt(socket.IPPROTO_UDP, 103, 100); "
        "s.sendto(bytes(6000), ('198.19.0.1', 9))"
    )
    refused = "awk '/^Udp: [0-9]/ {print $3}' /proc/net/snmp"
    try:
        pair.play("playbooks/tune.yml -e link_loss=50%").succeeded()
        before = int(pair.ssh(testbed.CLIENT, refused))
        pair.ssh(testbed.SERVER, f'python3 -c "{sending}"; sleep 1')
        assert 0 < int(pair.ssh(testbed.CLIENT, refused)) - before < 60
    finally:
        pair.play("playbooks/restore.yml").succeeded()
