"""The other ends of what the manual claims: Debian 12 and 13 as hosts, each Python, and the newest ansible-core."""

import functools
import os
import re
import shutil
import sys

import pytest
import testbed
from shell import ROOT, copy_checkout, finish, sh, start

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


@pytest.fixture(scope="module")
def pythons(tmp_path_factory):
    """Gives the path of a Python version: the machine's, or else conda-forge's."""

    @functools.cache
    def find(version):
        if (own := shutil.which(f"python{version}")) and sh(f"{own} -c 'import ensurepip'").code == 0:
            return own
        assert shutil.which("micromamba"), f"Put python{version} on the PATH, or micromamba to install it with."
        prefix = tmp_path_factory.mktemp("python") / version
        sh(f"micromamba create --quiet --yes --prefix {prefix} --channel conda-forge python={version}").succeeded()
        return prefix / "bin" / "python"

    return find


@pytest.mark.parametrize("version", ["3.11", "3.12", "3.13", "3.14"])
def test_a_fresh_clone_reaches_a_report_on_each_python(pythons, version, tmp_path_factory, tmp_path):
    copy_checkout(tmp_path)
    lab = testbed.Lab(tmp_path_factory)
    try:
        command = f"PYTHON={pythons(version)} scripts/play run_pq.yml -e kem=kyber768 -e reps=6 {lab.option}"
        run = finish(start(command, tmp_path), tmp_path / "results" / "latest").succeeded()
    finally:
        lab.stop()
    assert sh(".venv/bin/python --version", tmp_path).text.startswith(f"Python {version}.")
    assert list(run.trials.status) == ["ok"] * 12
    assert "WARNING" not in run.text


def test_the_newest_ansible_core_reaches_a_report(pythons, tmp_path_factory, tmp_path):
    python = os.environ.get("QUICLAB_NEWEST_PYTHON") or pythons("3.13")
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
