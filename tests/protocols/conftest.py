"""The lab, for HTTP/2 and for pages of several objects."""

import pytest
import testbed


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    lab = testbed.Lab(tmp_path_factory)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("QUICLAB_FIGURES", "off")
        try:
            lab.play("playbooks/restore.yml").succeeded()
            yield lab
        finally:
            lab.stop()
