"""Each example that needs a testbed runs on hosts that have been deprovisioned. tests/lab runs the others."""

import json
import shutil

import pytest
import role_examples
import testbed
from shell import ROOT, Outcome
from testbed import CLIENT, HOSTS, RUNS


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
    role_examples.run(started, "deprovision", started.scratch())
    return started


def test_every_example_has_a_test():
    tested = {name.removeprefix("test_") for name in globals()}
    assert set(role_examples.EXAMPLES) - set(role_examples.WITHOUT_A_TESTBED) <= tested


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


def test_readiness(lab, tmp_path):
    assert role_examples.run(lab, "readiness", tmp_path).text.count("Free disk") == 2


def test_artifacts(lab, tmp_path):
    lab.ssh(CLIENT, f"mkdir -p {RUNS}/0123456789ab/slice-0; echo kept >{RUNS}/0123456789ab/slice-0/trials.jsonl")
    role_examples.run(lab, "artifacts", tmp_path)
    lab.ssh(CLIENT, f"rm -r {RUNS}/0123456789ab")
    assert (tmp_path / "rescued/raw" / CLIENT / "slice-0/trials.jsonl").read_text() == "kept\n"


def test_plan(started, tmp_path):
    assert "hqc128" in role_examples.run(started, "plan", tmp_path).text


def test_provision(lab, tmp_path):
    role_examples.run(lab, "provision", tmp_path)
    assert all(lab.ssh(host, "ls /opt/quiclab/builds/quiche-*/bin/endpoint") for host in HOSTS)


def test_measure(lab, tmp_path):
    role_examples.run(lab, "measure", tmp_path)
    run = Outcome(0, "", tmp_path / "results/latest")
    assert len(run.records) == 2
    assert run.manifest["error"] is None


def test_campaign(lab, tmp_path):
    role_examples.run(lab, "campaign", tmp_path)
    assert len(Outcome(0, "", tmp_path / "results/latest").records) == 4


def test_analysis(started, tmp_path):
    shutil.unpack_archive(ROOT / "analysis/tests/runs/handshake.tar.xz", tmp_path / "unpacked")
    (manifest,) = (tmp_path / "unpacked").rglob("manifest.json")
    shutil.copytree(manifest.parent, tmp_path / "results/latest")
    role_examples.run(started, "analysis", tmp_path)
    assert (tmp_path / "results/latest/report.html").exists()


def test_nightly(lab, tmp_path):
    (tmp_path / "night.yml").write_text("{measure: handshake, impl: quiche, reps: 6}")
    role_examples.run(lab, "nightly", tmp_path)
    assert json.loads((tmp_path / "history/verdict.json").read_text())["exit_code"] == 0


def test_deprovision(lab, tmp_path):
    role_examples.run(lab, "link", tmp_path)
    role_examples.run(lab, "deprovision", tmp_path)
    assert "quiclab" not in lab.ssh(CLIENT, "ls /opt /var/lib")
