import contextlib
import json
import subprocess
from pathlib import Path

import mirror
import pytest
import shell
from testbed import CLIENT, HOSTS, until

PORT = 3142
HOLD_LOCKS = """
import fcntl, time
files = [open(name, "w") for name in ("/var/lib/apt/lists/lock", "/var/lib/dpkg/lock-frontend")]
for file in files:
    fcntl.lockf(file, fcntl.LOCK_EX)
print("held", flush=True)
time.sleep(600)
"""


@contextlib.contextmanager
def running(site, script, arguments=""):
    """A Python script on the client, which ends with the block."""
    site.ssh(CLIENT, "cat >/run/script.py", script)
    command = f"python3 /run/script.py {arguments} & cat >/dev/null; kill $! 2>/dev/null; wait"
    argv = ["ssh", "-F", site.ssh_config, CLIENT, command]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as session:
        yield session


def installing(site, package, **variables):
    roles = ["quiclab.testbed.bootstrap", {"role": "quiclab.testbed.packages", "packages_names": [package]}]
    (play := site.scratch() / "play.yml").write_text(
        json.dumps([{"hosts": CLIENT, "gather_facts": False, "roles": roles}])
    )
    return shell.start(site.command(play, **variables))


def test_the_first_run_needs_no_security_pool(site):
    assert set(site.first_run.succeeded().trials.status) == {"ok"}
    assert any("/pool/" in path for path in site.asked)
    for host in HOSTS:
        assert set(site.ssh(host, "apt-get indextargets --format='$(RELEASE)'").split()) == {"bullseye"}


@pytest.mark.parametrize("archive", ["", "archive"])
def test_a_host_whose_security_pool_is_gone_gets_its_packages_with_a_notice(site, archive):
    security = r"sed -n 's|/debian bullseye main|/debian-security bullseye-security main|p' /etc/apt/sources.list"
    site.ssh(CLIENT, f"dpkg --purge rsync; apt-get clean; {security} >/etc/apt/sources.list.d/security.list")
    try:
        with running(site, Path(mirror.__file__).read_text(), f"{PORT} {archive}"):
            until(lambda: f":{PORT} " in site.ssh(CLIENT, "ss -ltn"), 60)
            process = installing(site, "rsync", toolchain_environment={"http_proxy": f"http://127.0.0.1:{PORT}"})
            said = shell.finish(process).succeeded().text
    finally:
        site.ssh(CLIENT, "rm /etc/apt/sources.list.d/security.list")
    notice = said.partition("Notice: the host's apt sources did not deliver")[2].splitlines()[0]
    assert ("404" in notice, "/debian-archive/debian-security" in notice) == (True, bool(archive))
    assert "rsync" in site.ssh(CLIENT, "rsync --version")


def test_a_package_that_no_source_has_is_named_with_the_way_out(site):
    shell.finish(installing(site, "no-such-package")).failed(
        "Unable to locate package no-such-package", "bootstrap_archive"
    )


def behind_apts_locks(site, install_rsync):
    """Return the outcome of a process that has had to wait for the client's locks."""
    site.ssh(CLIENT, "dpkg --purge rsync")
    with running(site, HOLD_LOCKS) as holder:
        assert holder.stdout.readline() == b"held\n"
        process = install_rsync()
        until(
            lambda: (
                process.poll() is not None or "sleep\0" + "2\0" in site.ssh(CLIENT, "cat /proc/[0-9]*/cmdline; true")
            ),
            300,
        )
        assert process.poll() is None, shell.finish(process).text
    outcome = shell.finish(process)
    assert "rsync" in site.ssh(CLIENT, "rsync --version")
    return outcome


def test_a_host_waits_for_apts_locks(site):
    assert "Notice" not in behind_apts_locks(site, lambda: installing(site, "rsync")).succeeded().text


def test_a_controller_waits_for_apts_locks(site):
    """The client stands in for it, and so gets no further than the check of its Python."""
    ssh = f"ssh -F {site.ssh_config} {CLIENT}"
    needed = "scripts/setup roles/packages/files requirements analysis/pyproject.toml"
    shell.sh(f"tar -c {needed} | {ssh} tar -x --one-top-level=/run/clone").succeeded()
    site.ssh(CLIENT, "cd /run/clone; ln -sf /bin/true ssh; ln -sf /bin/true tshark")
    setup = f"{ssh} 'PATH=$PATH:/run/clone bash /run/clone/scripts/setup controller rsync:rsync'"
    behind_apts_locks(site, lambda: shell.start(setup)).failed("installing rsync", "needs Python 3.11")
