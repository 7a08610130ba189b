import fcntl
import hashlib
from pathlib import Path

import pytest
import testbed


def provision(lab, arguments):
    """Of several labs, the first compiles and the others find the builds in the cache."""
    name = hashlib.sha1(arguments.encode()).hexdigest()[:8]
    with Path(f"/run/lock/quiclab-test-{name}").open("w") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        lab.play(f"playbooks/provision.yml {arguments}").succeeded()


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    """A running lab with quiche. Its disks are kept, because they hold the compilers' caches."""
    lab = testbed.Lab(tmp_path_factory)
    lab.play("playbooks/lab_down.yml -e lab_keep_disks=true").succeeded()
    try:
        provision(lab, "-e impl=quiche -e kem=kyber768")
        # A test session that was cut off may have left these.
        lab.play("playbooks/restore.yml").succeeded()
        for host in testbed.HOSTS:
            lab.unwrap(host)
        yield lab
    finally:
        lab.play("playbooks/lab_down.yml -e lab_keep_disks=true").succeeded()


@pytest.fixture(scope="session")
def every_build(lab):
    """Every stack and certificate. A module that does without need not wait for them to compile."""
    provision(lab, "-e link=lte_m")


@pytest.fixture
def unusual(lab):
    """Settings that are not the defaults, so that restoring cannot pass by resetting."""
    for host in testbed.HOSTS:
        lab.ssh(host, "ip link set test0 mtu 1600; ethtool -K test0 gro on tso off")
    yield lab.settings()
    lab.play("playbooks/restore.yml -e tuning_evict=true").succeeded()
    for host in testbed.HOSTS:
        lab.ssh(host, "ip link set test0 mtu 1500; ethtool -K test0 gro off tso on")
