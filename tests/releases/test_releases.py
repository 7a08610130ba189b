"""The other ends of what the manual claims: Debian 12 and 13 as hosts, and the newest ansible-core."""

import os
import re
import shutil
import sys

import pytest
import testbed
from shell import ROOT, finish, sh, start

EVERY_STACK = """
    measure: handshake
    reps: 1
    sweeps:
      - impl: all
      - {impl: quiche, kem: [kyber768, mlkem768], sig: [falcon512, dilithium2]}
"""


@pytest.mark.parametrize(("suite", "release"), [("bookworm", "debian 12"), ("trixie", "debian 13")])
def test_every_stack_builds_and_runs_on_a_later_debian(tmp_path_factory, suite, release):
    lab = testbed.Lab(tmp_path_factory, f"{testbed.DIRECTORY}-{suite}")
    try:
        run = lab.experiment(EVERY_STACK, f"-e lab_suite={suite}").succeeded()
    finally:
        lab.play("playbooks/lab_down.yml").succeeded()
    assert {host["os"] for host in run.manifest["hosts"].values()} == {release}
    assert set(run.trials.status) == {"ok"}


def test_the_newest_ansible_core_reaches_a_report(tmp_path_factory, tmp_path):
    python = os.environ.get("QUICLAB_NEWEST_PYTHON") or shutil.which("python3.13")
    assert python, "The newest ansible-core needs Python 3.13. Name one in QUICLAB_NEWEST_PYTHON."
    sh(f"{python} -m venv --without-pip {tmp_path}/venv").succeeded()
    requirements = ROOT / "requirements" / "newest.txt"
    sh(f"{sys.executable} -m pip --python {tmp_path}/venv install -q --require-hashes -r {requirements}").succeeded()
    playbook = f"{tmp_path}/venv/bin/ansible-playbook"
    assert re.search(r"\[core (\d+\.\d+)", sh(f"{playbook} --version").text)[1] == "2.22"

    lab, output = testbed.Lab(tmp_path_factory), tmp_path / "output"
    try:
        command = f"{playbook} run_pq.yml -e kem=kyber768 -e reps=6 -e output={output} {lab.option}"
        run = finish(start(command), output).succeeded()
        sh(f"{playbook} run_pq.yml -e kme=kyber768").failed("Did you mean 'kem'?")
    finally:
        lab.stop()
    assert list(run.trials.status) == ["ok"] * 12
    assert "DEPRECATION" not in run.text
