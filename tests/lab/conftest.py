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
def builds(mode):
    """Of several labs, the first compiles, and the others wait to find the builds in the cache."""
    with Path("/run/lock/quiclab-test-builds").open("w") as lock:
        fcntl.flock(lock, mode)
        yield


@pytest.fixture(scope="session")
def started(tmp_path_factory):
    """Its disks are kept, because they hold the compilers' caches."""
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
    with builds(fcntl.LOCK_SH):
        return started


@pytest.fixture(scope="session")
def every_build(started):
    """Every stack and certificate, with the endpoints' own checks. A run provides what it needs by itself.

    The outcome's `prefixes` are those of the server's builds. Its disk also has earlier ones, and other sources'.
    """
    (play := started.scratch() / "provision.yml").write_text(PROVISION)
    with builds(fcntl.LOCK_EX):
        outcome = started.play(f"{play} -e link=lte_m -e perf=true -e build_checks=true").succeeded()
    outcome.prefixes = [build["prefix"] for build in json.loads(play.with_name("builds.json").read_text()).values()]
    return outcome


@pytest.fixture
def unusual(lab):
    with lab.unusual() as settings:
        yield settings
