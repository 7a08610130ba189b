import pytest
import testbed


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    """Its disks are kept, because they hold the compilers' caches."""
    lab = testbed.Lab(tmp_path_factory, f"{testbed.DIRECTORY}-sources")
    try:
        lab.play("playbooks/restore.yml").succeeded()
        yield lab
    finally:
        lab.stop()
