"""The roles that install the browsers, and what a run knows of the installed versions."""

import contextlib
import re

import pytest
import role_examples
from shell import PLAY, sh
from testbed import CLIENT, SERVER

BROWSERS = "/opt/quiclab/browsers"
ONE_CELL = "-e protocol=h3 -e kem=x25519"
BOTH = f"-e impl=chromium,firefox {ONE_CELL}"
WHAT_IS_THERE = f"ls -d {BROWSERS}/* /usr/bin/chromium /usr/bin/chromedriver 2>/dev/null; true"
APT_SOURCES = "grep -r . /etc/apt/sources.list /etc/apt/sources.list.d"


def changes(outcome):
    return {host: int(count) for host, count in re.findall(r"(?m)^(lab-\S+) +: ok=\d+ +changed=(\d+)", outcome.text)}


def version_of(lab, program):
    return re.search(r"\d+\.[\d.]+", lab.ssh(CLIENT, f"{program} --version"))[0]


@contextlib.contextmanager
def upgraded_driver(lab):
    """ChromeDriver names another version, and dpkg knows nothing of that."""
    wrapper = '#!/bin/sh\ntest "$1" = --version && echo ChromeDriver 999.0.1 || exec /usr/bin/chromedriver.real "$@"\n'
    lab.ssh(
        CLIENT, "cd /usr/bin; mv chromedriver chromedriver.real; cat >chromedriver; chmod 755 chromedriver", wrapper
    )
    try:
        yield
    finally:
        lab.ssh(CLIENT, "mv /usr/bin/chromedriver.real /usr/bin/chromedriver")


@pytest.fixture(scope="module")
def both(lab):
    return lab.run(f"run_pq.yml {BOTH} -e reps=1").succeeded()


@pytest.mark.usefixtures("both")
def test_only_the_client_gets_the_browsers_and_its_apt_sources_stay(lab):
    assert len(lab.ssh(CLIENT, WHAT_IS_THERE).split()) == 4
    assert lab.ssh(SERVER, WHAT_IS_THERE) == ""
    assert lab.ssh(CLIENT, APT_SOURCES) == lab.ssh(SERVER, APT_SOURCES)


@pytest.mark.usefixtures("both")
def test_only_chromium_itself_is_newer_than_what_the_clients_own_sources_have(lab):
    """A library from the security suite would keep the host from installing its -dev package."""
    listed = lab.ssh(CLIENT, "apt-get -qq update && apt list --installed 2>/dev/null")
    assert re.findall(r"(?m)^([^/]+)/now .*,local", listed) == ["chromium-common", "chromium-driver", "chromium"]


@pytest.mark.usefixtures("both")
@pytest.mark.parametrize("mode", ["", "--check"])
def test_provisioning_again_changes_nothing(lab, mode):
    assert changes(lab.play(f"playbooks/provision.yml {BOTH} {mode}").succeeded()) == {CLIENT: 0, SERVER: 0}


def test_the_manifest_and_the_report_have_the_versions_that_the_programs_print(lab, both):
    builds = both.manifest["hosts"][CLIENT]["builds"]
    drivers = {
        "chromium": f"ChromeDriver {version_of(lab, 'chromedriver')}",
        "firefox": f"geckodriver {version_of(lab, f'{BROWSERS}/firefox/bin/geckodriver')}",
    }
    versions = {"chromium": version_of(lab, "chromium"), "firefox": version_of(lab, f"{BROWSERS}/firefox/bin/firefox")}
    for name, version in versions.items():
        assert (builds[name]["version"], builds[name]["driver"]) == (version, drivers[name])
        assert f"{name}, version {version}" in both.report
        assert f"Driver: {drivers[name]}" in both.report
    assert versions.keys().isdisjoint(both.manifest["hosts"][SERVER]["builds"])


def test_an_upgrade_is_noticed_although_the_hosts_facts_are_cached(lab, both):
    before = both.manifest["hosts"][CLIENT]["builds"]["chromium"]["key"]
    after = f"{version_of(lab, 'chromium')} with ChromeDriver 999.0.1"
    lab.run(f"run_pq.yml {BOTH} -e reps=1").succeeded()
    with upgraded_driver(lab):
        lab.play(f"run_pq.yml -e resume={both.output}").failed(f"build of chromium was {before} and is {after}")
        repeated = lab.run(f"playbooks/run_experiment.yml -e experiment={both.output}").succeeded()
    assert f"The build of chromium was {before}, and is {after}." in repeated.text


def test_a_missing_program_is_installed_again_although_the_hosts_facts_are_cached(lab):
    run = f"run_pq.yml -e impl=firefox {ONE_CELL} -e reps=1"
    lab.run(run).succeeded()
    lab.ssh(CLIENT, f"rm {BROWSERS}/firefox/bin/geckodriver")
    assert list(lab.run(run).succeeded().trials.status) == ["ok"]


@pytest.mark.usefixtures("both")
def test_a_chromium_that_the_host_had_before_is_not_removed(lab, tmp_path):
    (tmp_path / "remove.yml").write_text(
        "- {hosts: all, tasks: [import_role: {name: quiclab.testbed.chromium, tasks_from: remove}]}"
    )
    lab.ssh(CLIENT, f"mv {BROWSERS}/chromium /opt/chromium.away")
    try:
        role_examples.run(lab, "chromium", tmp_path)
        sh(f"{PLAY} -i {role_examples.inventory(lab, {'clients': {CLIENT: {}}})} remove.yml", tmp_path).succeeded()
        assert lab.ssh(CLIENT, WHAT_IS_THERE).split() == [
            f"{BROWSERS}/firefox",
            "/usr/bin/chromedriver",
            "/usr/bin/chromium",
        ]
    finally:
        lab.ssh(CLIENT, f"rm -rf {BROWSERS}/chromium; mv /opt/chromium.away {BROWSERS}/chromium")


def test_debian_11_refuses_a_plan_with_chromium_before_it_changes_anything(old_lab, tmp_path):
    refused = old_lab.run(f"run_pq.yml {BOTH} -e reps=1 -e build_cache_dir={tmp_path}")
    refused.failed("chromium needs Debian 12 or later", "-e lab_suite=trixie -e lab_dir=", "-e impl=firefox")
    assert changes(refused) == {CLIENT: 0, SERVER: 0}
    assert list(tmp_path.iterdir()) == []


@pytest.mark.usefixtures("both")
def test_deprovisioning_removes_the_browsers_and_only_a_plan_or_a_role_brings_them_back(lab, tmp_path):
    lab.play("playbooks/deprovision.yml").succeeded()
    assert lab.ssh(CLIENT, WHAT_IS_THERE) == ""
    lab.play("playbooks/provision.yml -e impl=quiche -e kem=x25519").succeeded()
    assert lab.ssh(CLIENT, WHAT_IS_THERE) == ""
    for role in ("chromium", "firefox"):
        # This is the mode that a root with the umask 077 gives the directory.
        lab.ssh(CLIENT, "chmod 700 /opt/quiclab")
        assert changes(role_examples.run(lab, role, tmp_path))[CLIENT] > 0
        lab.ssh(CLIENT, f"setpriv --reuid=nobody --regid=nogroup --clear-groups {BROWSERS}/{role}/driver --version")
        assert changes(role_examples.run(lab, role, tmp_path)) == {CLIENT: 0}
    assert len(lab.ssh(CLIENT, WHAT_IS_THERE).split()) == 4
