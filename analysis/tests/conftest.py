import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=60, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

UNSET = "QUICLAB_CAPTURES is not set, so the tests on public captures did not run. docs/captures.md lists the files."


def pytest_configure(config):
    config.addinivalue_line("markers", "captures: reads the public captures in the folder that QUICLAB_CAPTURES names")


def pytest_terminal_summary(terminalreporter):
    if any("captures" in report.keywords for report in terminalreporter.stats.get("skipped", [])):
        terminalreporter.write_line(UNSET, yellow=True, bold=True)


@pytest.fixture
def captures():
    folder = os.environ.get("QUICLAB_CAPTURES")
    if not folder:
        pytest.skip(UNSET)
    if not Path(folder).is_dir():
        pytest.fail(f"QUICLAB_CAPTURES names {folder}, which is not a directory.")
    return Path(folder)


@pytest.fixture
def stored_run(tmp_path):
    """Return a function that unpacks a real run. A name ends with its format version, unless that is 1."""

    def unpack(name):
        shutil.unpack_archive(Path(__file__).parent / "runs" / f"{name}.tar.xz", tmp_path)
        return tmp_path / name

    return unpack
