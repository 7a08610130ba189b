import machines
import pytest


@pytest.fixture(scope="session")
def pair(tmp_path_factory):
    with machines.running(tmp_path_factory.mktemp("vm")) as pair:
        yield pair
