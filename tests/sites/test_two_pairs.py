"""Hosts in a lab of their own: bare, with broken apt sources, behind sudo, a jump host and a proxy, and on IPv6."""

import json
import re
from pathlib import Path

import pytest
import testbed
from shell import PLAY, finish, sh, start

BARE, SUDO = "lab-server2", "lab-client2"
PROXY_SETTINGS = "listen-address 198.18.0.11:3128\nconfdir /etc/privoxy\n"


@pytest.fixture(scope="module")
def hosts(site, tmp_path_factory):
    """The first run of `site` has compiled quiche, so that these hosts get it from the cache."""
    hosts = testbed.Lab(tmp_path_factory, f"{testbed.DIRECTORY}-hardware")
    if Path(f"{testbed.DIRECTORY}-hardware").exists():
        hosts.play("playbooks/lab_down.yml").succeeded()
    try:
        hosts.play("playbooks/restore.yml -e lab_pairs=2").succeeded()
        mirrors = [
            line for line in hosts.ssh(BARE, "cat /etc/apt/sources.list").splitlines() if line.startswith("deb ")
        ]
        hosts.ssh(BARE, "apt-get purge -qq --auto-remove python3-minimal")
        hosts.ssh(BARE, "echo 'deb file:/gone bullseye main' >/etc/apt/sources.list")
        hosts.ssh(
            SUDO,
            "useradd -m -p '*' user; install -D -o user /root/.ssh/authorized_keys /home/user/.ssh/authorized_keys",
        )
        # The first server has no way out but a proxy on its client, and Ansible reaches it through that one too.
        hosts.ssh(testbed.SERVER, "ip route del default")
        hosts.ssh(testbed.CLIENT, "apt-get update -qq; apt-get install -qq --no-install-recommends privoxy")
        hosts.ssh(testbed.CLIENT, "cat >/run/proxy; privoxy /run/proxy >/dev/null 2>&1", PROXY_SETTINGS)
        hidden = {
            "ansible_ssh_common_args": "-J lab-client -oHostKeyAlias=lab-server",
            "toolchain_environment": {"http_proxy": "http://198.18.0.11:3128"},
        }

        def host(name, number, end, **more):
            return {"ansible_host": name, "quiclab_pair": number, "quiclab_address": end, **more}

        inventory = {
            "clients": {
                "hosts": {
                    "a": host("lab-client", 1, "198.19.0.1/24"),
                    "c": host(SUDO, 2, "fd00:19::1/64", ansible_user="user"),
                }
            },
            "servers": {
                "hosts": {
                    "b": host("198.18.0.12", 1, "198.19.0.2/24", **hidden),
                    "d": host(BARE, 2, "fd00:19::2/64", bootstrap_mirrors=mirrors),
                }
            },
            "all": {
                "vars": {
                    "ansible_user": "root",
                    "quiclab_interface": "test0",
                    "ansible_ssh_args": f"-F {hosts.ssh_config}",
                }
            },
        }
        (path := hosts.scratch() / "site.yml").write_text(json.dumps(inventory))
        hosts.command = f"{PLAY} -i {path}"
        yield hosts
    finally:
        hosts.play("playbooks/lab_down.yml").succeeded()


def changes(outcome):
    return {host: int(count) for host, count in re.findall(r"(?m)^(\w) +: ok=\d+ +changed=(\d+)", outcome.text)}


def test_a_host_without_sudo_is_named_with_the_way_out(hosts):
    sh(f"{hosts.command} playbooks/provision.yml").failed("c has no sudo", "ansible_become_method=su")
    hosts.ssh(
        SUDO, "apt-get update -qq; apt-get install -qq sudo; echo 'user ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/user"
    )


def test_provisioning_by_tags_in_check_mode_and_in_full(hosts):
    command = f"{hosts.command} playbooks/provision.yml -e impl=quiche -e kem=x25519"
    sh(f"{command} --tags packages").succeeded()
    checked = sh(f"{command} --check --diff").succeeded()
    assert "d would get /opt/quiclab/builds/quiche-" in checked.text
    assert "fd00:19::2/64" in checked.text
    assert "fd00" not in hosts.ssh(BARE, "ip address; ls /opt/quiclab")
    assert "builds" not in hosts.ssh(BARE, "ls /opt/quiclab")

    done = sh(command).succeeded()
    assert len(re.findall(r"Round trip +[\d.]+ ms", done.text)) == len(re.findall(r"Path MTU +1500", done.text)) == 4
    assert "Compiling" not in done.text
    assert "file:/gone" in hosts.ssh(BARE, "cat /etc/apt/sources.list")


@pytest.fixture(scope="module")
def both_pairs(hosts):
    (path := hosts.scratch() / "two.yml").write_text(
        "{measure: handshake, sig: [rsa2048, ecdsap256], rtt: 100ms, initcwnd: 20, reps: 2, pairs: repeat}\n---\n"
        "{measure: goodput, cipher: [aes128, aes256], size: 100KiB, reps: 6, pairs: share}"
    )
    output = path.with_name("output")
    return finish(
        start(f"{hosts.command} playbooks/run_experiment.yml -e experiment={path} -e output={output}"), output
    )


def test_pairs_share_the_rounds(both_pairs):
    run = both_pairs.part("goodput")
    assert run.trials.groupby(["pair", "status"]).size().to_dict() == {(1, "ok"): 6, (2, "ok"): 6}
    (ratio,) = run.table("summary").query("metric == 'goodput_mbps' and cipher == 'aes256'").itertuples()
    assert (ratio.pairs, ratio.reference) == (6, ratio.cell - 1)


def test_pairs_repeat_the_rounds_each_with_its_own_reference(both_pairs):
    run = both_pairs.part("handshake")
    assert run.trials.groupby("pair").size().to_dict() == {1: 4, 2: 4}
    ratios = run.table("summary").query("metric == 'ttfb_ms' and sig == 'ecdsap256'")
    assert (list(ratios.pair), list(ratios.reference)) == ([1, 2], list(ratios.cell - 1))


def test_a_link_is_emulated_over_ipv4_and_ipv6(both_pairs):
    trials = both_pairs.part("handshake").trials
    assert testbed.finished_on_its_link(trials), both_pairs.text
    assert set(trials.round_trips) == {1}
    assert (trials.ttfb_ms > 100).all()


def test_deprovisioning_leaves_only_debians_packages(hosts):
    sh(f"{hosts.command} playbooks/tune.yml -e tuning_mtu=4000").succeeded()
    sh(f"{hosts.command} playbooks/deprovision.yml").succeeded()
    for host in (BARE, SUDO):
        assert "quiclab" not in hosts.ssh(host, "ls /opt /var/lib")
        link = hosts.ssh(host, "ip address show test0")
        assert ("mtu 1500" in link, "fd00" in link) == (True, False)
    assert set(changes(sh(f"{hosts.command} playbooks/deprovision.yml").succeeded()).values()) == {0}
