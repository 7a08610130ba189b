"""Logins, passwords and firewalls."""

import contextlib
import json
import os

import pytest
import shell
from testbed import CLIENT, HOSTS, SERVER

PASSWORD = "s3cret pass"


@pytest.fixture(scope="module")
def user(site):
    """Gives the variables of a user who needs a password for ssh and for sudo, and the file that has it."""
    for host in HOSTS:
        site.ssh(host, "apt-get update -qq; apt-get install -qq sudo; useradd -m -G sudo -s /bin/bash user")
        site.ssh(host, "chpasswd", f"user:{PASSWORD}\n")
    (path := site.scratch() / "password").write_text(PASSWORD)
    return {"ansible_user": "user", "ansible_become": True, "ansible_ssh_extra_args": "-oControlPath=none"}, path


@contextlib.contextmanager
def firewall(site, *accepted):
    """The server takes only ssh, answers, and what these rules match."""
    site.ssh(SERVER, "command -v nft || { apt-get update -qq; apt-get install -qq --no-install-recommends nftables; }")
    rules = "".join(f"{rule} accept; " for rule in ("iif lo", "ct state established", "tcp dport 22", *accepted))
    chain = f"chain incoming {{ type filter hook input priority 0; {rules} drop; }}"
    site.ssh(SERVER, "nft -f -", f"table inet wall {{\n{chain}\n}}\n")
    try:
        yield
    finally:
        site.ssh(SERVER, "nft delete table inet wall")


def test_a_bashrc_that_prints_is_named(site):
    site.ssh(SERVER, "sed -i '1i echo Welcome' /root/.bashrc")
    try:
        site.measure().failed(f"The shell of {SERVER} prints", "Welcome", ".bashrc")
    finally:
        site.ssh(SERVER, "sed -i 1d /root/.bashrc")


def test_results_are_fetched_with_the_passwords_that_ansible_was_given(site, user):
    variables, password = user
    # Too large to come with the module's answer.
    large = json.dumps({"measure_after_trial": ["sh", "-c", "head -c 5000000 /dev/urandom >$RESULTS/large-$TRIAL"]})
    run = site.measure(
        f"--connection-password-file {password} --become-password-file {password} -e '{large}'", **variables
    )
    assert list(run.succeeded().trials.status) == ["ok"] * 2
    assert [path.stat().st_size for path in run.output.glob("raw/*/*/large-*")] == [5_000_000] * 4


def test_a_firewall_is_named_until_it_lets_the_documented_ports_through(site):
    ping, runner, trials = "ip protocol icmp", "tcp dport 23999", "udp dport 24000-24999"
    with firewall(site, ping):
        site.measure().failed("Cannot reach the server's runner", "measure_runner_port")
    with firewall(site, ping, runner):
        run = site.measure("-e measure_runner_port=23999").failed("UDP port 24000 of 198.19.0.2", "firewall")
        assert list(run.trials.cause) == ["link"]
    with firewall(site, ping, runner, trials):
        site.own(f"run_pq.yml -e resume={run.output} -e measure_runner_port=23999").succeeded()
    assert (list(run.trials.status), list(run.table("attempts").cause)) == (["ok"] * 2, ["link"])


def test_a_schedule_is_installed_only_if_its_own_environment_gets_in(site, user):
    work = site.scratch()
    (work / "crontab").write_text(
        f'#!/bin/sh\nif [ "$1" = -l ]; then cat {work}/table; else cp "$1" {work}/table; fi\n'
    )
    (work / "crontab").chmod(0o755)
    facts = json.dumps({"ansible_facts": {"service_mgr": "sysvinit", "effective_user_id": 0}})
    environment = {"PATH": f"{work}:{os.environ['PATH']}", "XDG_CONFIG_HOME": str(work), "no_proxy": "example.org"}

    def schedule(options):
        arguments = f"playbooks/schedule_nightly.yml -e history={work}/history -e '{facts}' {options}"
        variables = {"ansible_ssh_extra_args": "-oControlPath=none", "ansible_user": None}
        return shell.sh(site.command(arguments, **variables), environment=environment)

    password = user[1]
    schedule("-u user").failed("Nothing was scheduled", "Permission denied")
    assert (list(work.glob("quiclab/*")), (work / "table").exists()) == ([], False)
    schedule(f"-u user --connection-password-file {password} --become-password-file {password}").succeeded()
    (job,) = work.glob("quiclab/*/run")
    assert ("--user=user" in job.read_text(), "no_proxy=example.org" in job.read_text()) == (True, True)
    assert "@reboot" in (work / "table").read_text()


def test_the_hold_on_a_host_that_only_waits_is_renewed_while_another_compiles(site):
    tasks = [
        {"import_role": {"name": "quiclab.testbed._provision"}},
        {"command": "sleep 45", "when": f"inventory_hostname == '{CLIENT}'"},
        {"quiclab.testbed.tuning": {"state": "renewed", "run": "{{ plan_step.id }}"}},
        {"quiclab.testbed.tuning": {"state": "released", "run": "{{ plan_step.id }}"}},
    ]
    plays = [
        {"import_playbook": str(shell.ROOT / "playbooks/common/prepare.yml"), "vars": {"plan_command": "provision"}},
        {"hosts": "all", "gather_facts": False, "tasks": tasks},
    ]
    (path := site.scratch() / "slow.yml").write_text(json.dumps(plays))
    site.own(f"{path} -e impl=quiche -e kem=x25519 -e provision_hold_seconds=24").succeeded()
