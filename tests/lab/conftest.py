import fcntl
from pathlib import Path

import pytest
import testbed


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    """A running lab with every stack and certificate. Its disks are kept, because they hold the compilers' caches."""
    lab = testbed.Lab(tmp_path_factory)
    lab.play("playbooks/lab_down.yml -e lab_keep_disks=true").succeeded()
    try:
        # Of two labs, the first compiles and the second finds the builds in the cache.
        with Path(__file__).open() as turn:
            fcntl.flock(turn, fcntl.LOCK_EX)
            lab.play("playbooks/provision.yml -e link=lte_m").succeeded()
        # A test session that was cut off may have left these.
        lab.play("playbooks/restore.yml").succeeded()
        for host in testbed.HOSTS:
            lab.unwrap(host)
        yield lab
    finally:
        lab.play("playbooks/lab_down.yml -e lab_keep_disks=true").succeeded()


@pytest.fixture
def unusual(lab):
    """Settings that are not the defaults, so that restoring cannot pass by resetting."""
    for host in testbed.HOSTS:
        lab.ssh(host, "ip link set test0 mtu 1600; ethtool -K test0 gro on tso off")
    yield lab.settings()
    lab.play("playbooks/restore.yml -e tuning_evict=true").succeeded()
    for host in testbed.HOSTS:
        lab.ssh(host, "ip link set test0 mtu 1500; ethtool -K test0 gro off tso on")
