"""A lab with Debian 13, whose client gets a browser with the first plan that has one."""

import pytest
import testbed


@pytest.fixture(scope="session", autouse=True)
def _without_figures():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("QUICLAB_FIGURES", "off")
        yield


def _started(lab):
    try:
        lab.play("playbooks/restore.yml").succeeded()
        yield lab
    finally:
        lab.stop()


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    lab = testbed.Lab(tmp_path_factory, f"{testbed.DIRECTORY}-browsers")
    lab.option += " -e lab_suite=trixie"
    yield from _started(lab)


@pytest.fixture(scope="session")
def old_lab(tmp_path_factory):
    """The usual lab has Debian 11, where only Firefox runs."""
    yield from _started(testbed.Lab(tmp_path_factory))
