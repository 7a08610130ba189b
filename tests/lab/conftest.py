import contextlib
import fcntl
from pathlib import Path

import pytest
import testbed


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
    """Every stack and certificate, with the endpoints' own checks. A run provides what it needs by itself."""
    with builds(fcntl.LOCK_EX):
        return started.play("playbooks/provision.yml -e link=lte_m -e perf=true -e build_checks=true").succeeded()


@pytest.fixture
def unusual(lab):
    with lab.unusual() as settings:
        yield settings
