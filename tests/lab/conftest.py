import pytest
import testbed


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    """A running lab with every stack and certificate. Its disks are kept, because they hold the compilers' caches."""
    lab = testbed.Lab(tmp_path_factory)
    lab.play("playbooks/lab_down.yml -e lab_keep_disks=true").succeeded()
    try:
        lab.play("playbooks/provision.yml").succeeded()
        # A test session that was cut off may have left these.
        lab.play("playbooks/restore.yml").succeeded()
        for host in testbed.HOSTS:
            lab.unwrap(host)
        yield lab
    finally:
        lab.play("playbooks/lab_down.yml -e lab_keep_disks=true").succeeded()
