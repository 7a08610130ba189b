import machines
import pytest
import testbed


@pytest.fixture(scope="session")
def pair(tmp_path_factory):
    # The machines get their builds from the controller's cache, which the lab fills.
    lab = testbed.Lab(tmp_path_factory)
    try:
        lab.play("playbooks/provision.yml -e impl=boringssl,quiche -e kem=x25519 -e link=lte_m").succeeded()
    finally:
        lab.stop()
    with machines.running(tmp_path_factory.mktemp("vm")) as pair:
        yield pair
