import json
import os
import re
import signal
import sys

import pytest
from repositories import commit
from shell import PLAY, ROOT, copy_checkout, finish, sh, start
from testbed import CLIENT, DIRECTORY, SERVER, SSH_CONFIG, until

pytestmark = pytest.mark.usefixtures("every_build")

ITOA = "4a5f13b858c8d314ee3e8f639011f7ccefe71f97f96e50151fb991f267928e2c"


def changes(outcome):
    return {host: int(count) for host, count in re.findall(r"(?m)^(\S+) +: ok=\d+ +changed=(\d+)", outcome.text)}


def hardware_inventory(path, client_interface="test0"):
    """Name the lab's hosts as a user names their own."""
    path.write_text(
        f"[clients]\nalpha ansible_host={CLIENT} quiclab_interface={client_interface} quiclab_address=198.19.0.1/24\n"
        f"[servers]\nbeta ansible_host={SERVER} quiclab_interface=test0 quiclab_address=198.19.0.2/24\n"
        f"[all:vars]\nansible_user=root\nansible_ssh_args=-F {SSH_CONFIG}\n"
    )
    return path


def test_provisioning_again_changes_nothing_even_through_a_hardware_inventory(lab, tmp_path):
    again = sh(f"{PLAY} -i {hardware_inventory(tmp_path / 'lab.ini')} playbooks/provision.yml").succeeded()
    assert "Hosts: client alpha, server beta." in again.text
    assert changes(again) == {"alpha": 0, "beta": 0, "localhost": 0}


def test_the_endpoints_pass_their_linters_and_their_unit_tests(every_build):
    endpoints = {
        path.parents[2].name for name in ("Cargo.toml", "go.mod") for path in ROOT.glob(f"roles/*/files/*/{name}")
    }
    assert {"quiche", "quic_go"} < endpoints == set(re.findall(r"([\w-]+) has passed its checks", every_build.text))


def test_the_interface_that_carries_ssh_is_not_changed(lab, tmp_path):
    inventory = hardware_inventory(tmp_path / "lab.ini", client_interface="mgmt0")
    play = tmp_path / "tune.yml"
    play.write_text("- {hosts: alpha, gather_facts: false, roles: [quiclab.testbed.tuning]}")
    refused = sh(f"{PLAY} -i {inventory} {play} -e tuning_mtu=1400")
    refused.failed("mgmt0 carries Ansible's own ssh connection", "tuning_force=true")
    assert lab.ssh(CLIENT, "cat /sys/class/net/mgmt0/mtu") == "1500\n"
    try:
        sh(f"{PLAY} -i {inventory} {play} -e tuning_mtu=1400 -e tuning_force=true").succeeded()
        assert lab.ssh(CLIENT, "cat /sys/class/net/mgmt0/mtu") == "1400\n"
    finally:
        lab.play("playbooks/restore.yml").succeeded()
    assert lab.ssh(CLIENT, "cat /sys/class/net/mgmt0/mtu") == "1500\n"


def installed(tmp_path, source):
    """Install the collection outside the checkout. Return its files, a working directory and the environment."""
    installation, work = tmp_path / "collections", tmp_path / "work"
    work.mkdir()
    environment = {"ANSIBLE_COLLECTIONS_PATH": str(installation), "PATH": f"{sys.prefix}/bin:{os.environ['PATH']}"}
    sh(f"ansible-galaxy collection install --offline {source}", work, environment).succeeded()

    def files():
        # Ansible's loader caches the bytecode of any collection's plugins, where it may.
        return sorted(path for path in installation.rglob("*") if not re.search(r"/plugins/\w+/__pycache__", str(path)))

    return files, work, environment


def test_a_built_tarball_runs_elsewhere_unwritten_and_repairs_a_host_without_compiling(lab, tmp_path):
    sh(f"{sys.prefix}/bin/ansible-galaxy collection build --output-path {tmp_path}").succeeded()
    files, work, environment = installed(tmp_path, f"{tmp_path}/*.tar.gz")
    before = files()
    lab.ssh(SERVER, "rm -r /opt/quiclab/builds/quiche-*")
    lab.ssh(CLIENT, "for ca in /opt/quiclab/certs/*/rsa2048/ca.pem; do echo damaged >$ca; done")
    command = f"ansible-playbook quiclab.testbed.run_pq -e kem=kyber768 -e reps=6 -e lab_dir={DIRECTORY}"
    run = sh(command, work, environment).succeeded()
    run.output = work / "results" / "latest"
    assert list(run.trials.status) == ["ok"] * 12
    assert "Compiling" not in run.text
    assert files() == before
    ca = f"cat /opt/quiclab/certs/{run.manifest['hosts'][CLIENT]['builds']['certgen']['key']}/rsa2048/ca.pem"
    assert lab.ssh(CLIENT, ca) == lab.ssh(SERVER, ca)


def test_an_installation_from_git_runs_through_ansible_runner_as_under_awx(lab, tmp_path):
    copy_checkout(tmp_path / "testbed")
    commit(tmp_path / "testbed")
    files, work, environment = installed(tmp_path, f"git+file://{tmp_path}/testbed")
    before = files()
    variables = {"kem": "kyber768", "reps": 1, "lab_dir": DIRECTORY, "awx_job_id": 7, "tower_job_id": 7}
    for name, text in (
        ("env/extravars", json.dumps(variables)),
        ("project/job.yml", "- import_playbook: quiclab.testbed.run_pq"),
    ):
        (work / name).parent.mkdir()
        (work / name).write_text(text)
    run = sh("ansible-runner run . --playbook job.yml --ident job", work, environment).succeeded()
    assert (work / "artifacts/job/status").read_text() == "successful"
    run.output = work / "project/results/latest"
    assert list(run.trials.status) == ["ok"] * 2
    assert files() == before


def test_a_build_survives_being_cut_off_a_damaged_download_and_a_damaged_cache(lab, tmp_path):
    recipe = {
        "name": "slow",
        "source": {"crate": "itoa", "version": "1.0.15", "sha256": ITOA},
        "steps": [["mkdir", "--parents", "$PREFIX"], ["sh", "-c", "test -e /run/again || sleep 321"]],
    }
    tasks = [{"include_role": {"name": "quiclab.testbed.build"}}]
    variables = {"build_recipe": recipe, "build_cache_dir": str(tmp_path)}
    (tmp_path / "play.yml").write_text(
        json.dumps([{"hosts": "alpha", "gather_facts": False, "vars": variables, "tasks": tasks}])
    )
    command = f"exec {PLAY} -i {hardware_inventory(tmp_path / 'lab.ini')} {tmp_path}/play.yml"

    def compiling():
        return "sleep\0" + "321" in lab.ssh(CLIENT, "cat /proc/[0-9]*/cmdline; true")

    lab.ssh(CLIENT, "rm -rf /run/again /opt/quiclab/builds/slow-*")
    process = start(command)
    until(lambda: process.poll() is not None or compiling(), 600)
    os.killpg(process.pid, signal.SIGKILL)
    assert "Compiling slow" in finish(process).text
    until(lambda: not compiling(), 90)
    lab.ssh(CLIENT, "touch /run/again; truncate --size=99 /opt/quiclab/cache/cargo/registry/cache/*/itoa-1.0.15.crate")
    assert "Compiling slow" in sh(command).succeeded().text

    (archive,) = tmp_path.glob("slow-*.tar.gz")
    archive.write_bytes(b"damaged")
    lab.ssh(CLIENT, "rm -r /opt/quiclab/builds/slow-*")
    assert "does not match its checksum, and is made again" in sh(command).succeeded().text
