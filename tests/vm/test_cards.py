import machines
from testbed import HOSTS, SERVER

LOSSES = "cat /sys/class/net/test0/carrier_down_count"


def test_a_user_with_sudo_provisions_and_sweeps_the_mtu_on_cards_that_drop_their_carrier(pair):
    (password := pair.work / "password").write_text(machines.PASSWORD)
    as_user, output = f"-e ansible_user=user --become-password-file {password}", pair.work / "mtu"
    ready = pair.play(f"playbooks/provision.yml -e impl=quiche -e kem=x25519 {as_user}").succeeded()
    assert "no answer" not in ready.text
    before = int(pair.ssh(SERVER, LOSSES))
    run = pair.play(f"run_pq.yml -e mtu=1500,9000 -e output={output} {as_user}", output).succeeded()
    assert list(run.trials.status) == ["ok"] * 50
    assert int(pair.ssh(SERVER, LOSSES)) - before >= 10
    for name in HOSTS:
        host = run.manifest["hosts"][name]
        assert (host["driver"], host["cpus_allowed"], host["cpus"]) == ("e1000e", [0, 1, 2], [2])
        assert host["placement"][0]["isolated"]


def test_an_offload_that_is_fixed_refuses_only_a_value_that_was_asked_for(pair):
    # The address moves to the other card.
    for host in HOSTS:
        pair.ssh(host, "ip address flush dev test0")
    command, output = "run_pq.yml -e reps=2 -e quiclab_interface=fixed0", pair.work / "fixed"
    try:
        pair.play(f"{command} -e offload=none -e output={output}").failed("fixed0 has rx-", "fixed to on")
        run = pair.play(f"{command} -e output={output}", output).succeeded()
    finally:
        for host in HOSTS:
            pair.ssh(host, "ip address flush dev fixed0")
    assert list(run.trials.status) == ["ok"] * 2
    assert f"The network card of {SERVER} cannot turn rx-" in run.text
