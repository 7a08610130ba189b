from collections import Counter

import pytest
import testbed


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    lab = testbed.Lab(tmp_path_factory)
    try:
        lab.play("playbooks/provision.yml -e impl=quiche,boringssl -e kem=kyber768").succeeded()
        yield lab
    finally:
        lab.stop()


@pytest.fixture
def unusual(lab):
    with lab.unusual() as settings:
        yield settings


def pytest_terminal_summary(terminalreporter):
    passed = Counter(dict(report.user_properties).get("kind") for report in terminalreporter.stats.get("passed", []))
    for kind in sorted(filter(None, passed)):
        terminalreporter.write_line(f"{kind}: {passed[kind]} survived")
