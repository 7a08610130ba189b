"""Each example that needs a testbed runs on hosts that have been deprovisioned. tests/lab runs the others."""

import pytest
import role_examples
import testbed
from testbed import CLIENT, HOSTS


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    lab = testbed.Lab(tmp_path_factory, f"{testbed.DIRECTORY}-roles")
    lab.play("playbooks/lab_down.yml").succeeded()
    try:
        role_examples.run(lab, "lab", lab.scratch())
        yield lab
    finally:
        lab.play("playbooks/lab_down.yml").succeeded()


@pytest.fixture
def lab(started):
    started.play("playbooks/deprovision.yml").succeeded()
    return started


def test_every_example_has_a_test():
    tested = {name.removeprefix("test_") for name in globals()}
    in_the_scope_browsers = {"chromium", "firefox"}
    assert set(role_examples.EXAMPLES) - set(role_examples.WITHOUT_A_TESTBED) <= tested | in_the_scope_browsers


def test_lab(started):
    assert [started.ssh(host, "hostname").strip() for host in HOSTS] == list(HOSTS)


def test_a_library_compiles_on_a_host_without_the_test_links_tools(lab, tmp_path):
    lab.ssh(CLIENT, "mv /bin/ip /bin/ip.away")
    try:
        said = role_examples.run(lab, "nghttp3", tmp_path, f"-e build_cache_dir={tmp_path}").text
    finally:
        lab.ssh(CLIENT, "mv /bin/ip.away /bin/ip")
    assert "Compiling nghttp3" in said
    assert lab.ssh(CLIENT, "ls /opt/quiclab/builds/nghttp3-*/lib/libnghttp3.a")


def test_base(lab, tmp_path):
    assert "198.19.0.1/24" not in lab.ssh(CLIENT, "ip address show test0")
    role_examples.run(lab, "base", tmp_path)
    assert "198.19.0.1/24" in lab.ssh(CLIENT, "ip address show test0")


def test_tuning(lab, tmp_path):
    role_examples.run(lab, "tuning", tmp_path)
    assert [lab.ssh(host, "cat /sys/class/net/test0/mtu") for host in HOSTS] == ["9000\n"] * 2


def test_link(lab, tmp_path):
    role_examples.run(lab, "link", tmp_path)
    assert "time=" in lab.ssh(CLIENT, "ping -c1 -w20 198.19.0.2")
    assert lab.ssh(testbed.SERVER, "nft list tables") == "table netdev quiclab\n"


def test_deprovisioning_removes_what_a_role_installed(lab, tmp_path):
    role_examples.run(lab, "link", tmp_path)
    lab.play("playbooks/deprovision.yml").succeeded()
    assert "quiclab" not in lab.ssh(CLIENT, "ls /opt /var/lib")
