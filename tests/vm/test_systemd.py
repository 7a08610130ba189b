import json
import sys

from shell import PLAY, sh
from testbed import CLIENT, HOSTS, SERVER, until

READ = "sysctl -n net.core.rmem_max net.core.rmem_default; cat /sys/class/net/test0/mtu"
TUNED = ["6815744", "6815744", "1400"]


def test_machine_wide_settings_are_applied_survive_a_reboot_and_are_restored(pair):
    assert pair.ssh(SERVER, "uname -r").startswith("5.10.")
    pair.ssh(CLIENT, "sysctl -w net.core.rmem_max=300000")
    original = {host: pair.ssh(host, READ).split() for host in HOSTS}

    command = "playbooks/tune.yml -e tuning_rcvbuf=6656KiB -e tuning_mtu=1400 -e tuning_persist=true"
    assert "is not set" not in pair.play(command).succeeded().text
    assert [pair.ssh(host, READ).split() for host in HOSTS] == [TUNED, TUNED]
    assert "net.core.rmem_max=6815744" in pair.ssh(SERVER, "cat /etc/sysctl.d/zz-quiclab.conf")
    pair.reboot(SERVER)
    assert pair.ssh(SERVER, READ).split() == TUNED

    pair.play("playbooks/restore.yml").succeeded()
    assert {host: pair.ssh(host, READ).split() for host in HOSTS} == original
    pair.reboot(SERVER)
    assert pair.ssh(SERVER, READ).split() == original[SERVER]


def test_the_timer_starts_the_nightly_job_at_its_time_until_it_is_removed(pair):
    """Bullseye's Python is too old for a controller. So the playbook is run from outside, with the machine as its
    localhost, and the timer finds a stand-in for ansible-playbook. tests/lab runs the real job."""
    inside = {"ansible_connection": "ssh", "ansible_host": CLIENT, "ansible_python_interpreter": "/usr/bin/python3"}
    inventory = {**pair.inventory, "all": {"hosts": {"localhost": inside | pair.inventory["clients"]["vars"]}}}
    (path := pair.work / "controller.yml").write_text(json.dumps(inventory))
    stand_in = f"{sys.prefix}/bin/ansible-playbook"
    pair.ssh(CLIENT, f"cat >/run/stand-in; install -D /run/stand-in {stand_in}", '#!/bin/sh\necho "$@"\n')
    history = pair.work / "history"
    schedule = f"{PLAY} -i {path} playbooks/schedule_nightly.yml -e history={history} -e nightly_time=3:15"
    sh(schedule).succeeded()
    assert "03:15:00" in pair.ssh(CLIENT, "systemctl list-timers 'quiclab-*'")
    assert "changed=0" in sh(schedule).succeeded().text

    now = pair.ssh(CLIENT, "date +%s").strip()
    try:
        pair.ssh(CLIENT, "date --set='tomorrow 03:14:55'")
        until(lambda: pair.ssh(CLIENT, f"cat {history}/nightly.log; true"), 180)
    finally:
        pair.ssh(CLIENT, f"date --set=@{now}")
    assert "/playbooks/nightly.yml" in pair.ssh(CLIENT, f"cat {history}/nightly.log")
    assert "Persistent=yes" in pair.ssh(CLIENT, "systemctl show --property=Persistent 'quiclab-*.timer'")

    sh(f"{schedule} -e nightly_state=absent").succeeded()
    assert "quiclab-nightly" not in pair.ssh(CLIENT, "systemctl list-timers --all; ls /etc/systemd/system")
