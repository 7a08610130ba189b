import contextlib
import fcntl
import json
from pathlib import Path

import pytest
import testbed

PROVISION = """
- import_playbook: quiclab.testbed.provision
- hosts: localhost
  gather_facts: false
  tasks:
    - copy: {content: "{{ hostvars['lab-server'].build_installed | to_json }}", dest: "{{ playbook_dir }}/builds.json"}
"""


@contextlib.contextmanager
def build_lock(mode):
    """Make other labs wait while one compiles, so that they find its builds in the cache."""
    with Path("/run/lock/quiclab-test-builds").open("w") as lock:
        fcntl.flock(lock, mode)
        yield


@contextlib.contextmanager
def figures(setting):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("QUICLAB_FIGURES", setting)
        yield


@pytest.fixture(scope="session", autouse=True)
def without_figures():
    """Leave the figures out of every report, because they take most of its time and most tests read only tables."""
    with figures("off"):
        yield


@pytest.fixture(scope="session")
def with_figures():
    """Return a function for a `with` statement, within which reports have their figures."""
    return lambda: figures("on")


@pytest.fixture(scope="session")
def started(tmp_path_factory):
    """Start the lab. Its disks outlast the session, because they hold the compilers' caches."""
    lab = testbed.Lab(tmp_path_factory)
    if Path(lab.ssh_config).exists():
        lab.stop()
    try:
        # A test session that was cut off may have left settings and wrappers.
        lab.play("playbooks/restore.yml").succeeded()
        for host in testbed.HOSTS:
            lab.unwrap(host)
        yield lab
    finally:
        lab.stop()


@pytest.fixture(scope="session")
def lab(started):
    with build_lock(fcntl.LOCK_SH):
        return started


@pytest.fixture(scope="session")
def every_build(started):
    """Install every stack and certificate, and run the endpoints' linters and unit tests.

    A test that only measures does not need this, because a run provisions its own hosts. The outcome's `prefixes` name
    the server's current builds, since its disk also holds earlier builds and those of other sources.
    """
    play = started.scratch() / "provision.yml"
    play.write_text(PROVISION)
    with build_lock(fcntl.LOCK_EX):
        outcome = started.play(f"{play} -e link=lte_m -e perf=true -e build_checks=true").succeeded()
    builds = json.loads(play.with_name("builds.json").read_text())
    outcome.prefixes = [build["prefix"] for build in builds.values()]
    return outcome


@pytest.fixture
def unusual(lab):
    with lab.unusual() as settings:
        yield settings
