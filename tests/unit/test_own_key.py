"""How the key of a cert_dir reaches a server's memory, and what a client gets in its place."""

import os
import stat
import subprocess
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from ansible_collections.quiclab.testbed.plugins.action.own_key import ActionModule
from ansible_collections.quiclab.testbed.plugins.filter.certificate_jobs import certificate_jobs
from ansible_collections.quiclab.testbed.plugins.module_utils import host, memory, sealed_keys
from ansible_collections.quiclab.testbed.plugins.module_utils.model import codec
from ansible_collections.quiclab.testbed.plugins.module_utils.model.errors import UserError
from ansible_collections.quiclab.testbed.plugins.plugin_utils import peers
from ansible_collections.quiclab.testbed.plugins.plugin_utils.inputs import cert_dir
from ansible_collections.quiclab.testbed.plugins.plugin_utils.plan import certificates
from own_certificates import write
from plans import launcher, plan

NOBODY = 65534
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a directory to another user")


@pytest.fixture
def run(monkeypatch):
    """A host's /run and /dev/shm, both in memory."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as top:
        monkeypatch.setattr(host, "VOLATILE", Path(top, "quiclab"))
        monkeypatch.setattr(host, "KEYS", Path(top, "quiclab/keys"))
        monkeypatch.setattr(memory, "SHARED", Path(top, "shm"))
        memory.SHARED.mkdir()
        host.VOLATILE.mkdir(mode=0o755)
        yield Path(top)


def test_only_the_host_that_made_the_offer_can_open_the_key_and_only_once(run, tmp_path):
    key = cert_dir.load(str(write(tmp_path))).key
    previous = os.umask(0)
    try:
        offer = sealed_keys.offer("own")
        envelope = key.sealed_for(offer)
        sealed_keys.receive("own", envelope)
    finally:
        os.umask(previous)
    assert "PRIVATE" not in offer + envelope
    assert key.pem.splitlines()[2] not in envelope
    (kept,) = host.KEYS.iterdir()
    assert kept.read_text() == key.pem
    assert [stat.S_IMODE(path.stat().st_mode) for path in (host.KEYS, kept)] == [0o700, 0o600]
    with pytest.raises(host.HostError, match="openssl cms"):
        sealed_keys.receive("own", envelope)
    memory.clear()
    assert not host.KEYS.exists()


@pytest.mark.parametrize(
    "prepare",
    [
        lambda: host.KEYS.symlink_to(memory.SHARED),
        lambda: (host.KEYS.mkdir(), host.KEYS.chmod(0o755)),
        lambda: host.VOLATILE.chmod(0o777),
        lambda: host.VOLATILE.parent.chmod(0o1777),
        pytest.param(lambda: (host.KEYS.mkdir(0o700), os.chown(host.KEYS, NOBODY, NOBODY)), marks=as_root),
    ],
)
def test_no_key_goes_where_another_user_could_have_been(run, prepare):
    prepare()
    with pytest.raises(host.HostError, match="Give it to root alone"):
        sealed_keys.offer("own")
    assert not list(host.KEYS.iterdir())


def test_no_key_goes_to_a_disk(run, monkeypatch):
    monkeypatch.setattr(host, "run", lambda *argv: "ext2/ext3\n")
    with pytest.raises(host.HostError, match="of type ext2/ext3, and not in memory"):
        sealed_keys.offer("own")
    assert not list(host.KEYS.iterdir())


def test_the_scratch_directory_is_new_and_what_others_made_is_left_alone(run):
    (theirs := memory.SHARED / "quiclab").mkdir()
    scratch = memory.scratch()
    assert (scratch.parent, stat.S_IMODE(scratch.stat().st_mode)) == (memory.SHARED, 0o700)
    assert memory.scratch() == scratch != theirs
    (scratch / "download").touch()
    memory.clear()
    assert list(memory.SHARED.iterdir()) == [theirs]


@as_root
def test_a_scratch_directory_whose_name_another_user_has_taken_is_neither_used_nor_removed(run):
    taken = memory.scratch()
    os.chown(taken, NOBODY, NOBODY)
    assert memory.scratch() != taken
    memory.clear()
    assert list(memory.SHARED.iterdir()) == [taken]


def job_of(cell, present=()):
    (job,) = certificate_jobs(codec.dump(certificates.wanted(cell)), {"certgen": {"prefix": ""}}, "/c", present)
    return job


def test_the_client_warms_up_with_a_chain_of_the_same_kind_and_trusts_both_roots(tmp_path):
    (cell,) = plan(cert_dir=write(tmp_path / "site")).cells
    job = job_of(cell)
    own, stand_in = (dict(zip(argv[1::2], argv[2::2], strict=True)) for argv in job["commands"][:2])
    assert own.pop("--key-link") == f"/run/quiclab/keys/{cell.certificate}"
    directory, roots = certificates.files(cell, "client", job["directory"])
    assert (own.pop("--out"), stand_in.pop("--out")) == (job["directory"], directory)
    assert stand_in == own
    assert certificates.files(cell, "server", job["directory"])[0] == job["directory"] != directory

    (tmp_path / "client").mkdir()
    (tmp_path / "ca.pem").write_text("user\n")
    (tmp_path / "client/ca.pem").write_text("quiclab\n")
    subprocess.run([*job["commands"][2][:-1], tmp_path / "client"], check=True)
    assert (tmp_path / "client" / Path(roots).name).read_text() == "user\nquiclab\n"
    assert (tmp_path / "client/ca.pem").read_text() == "user\n"
    assert job_of(cell, [f"{job['directory']}/info.json"])["missing"]
    assert not job_of(cell, [roots])["missing"]


def test_a_stored_plan_that_names_the_certificates_without_their_roles_resumes_only_with_the_same_roles(tmp_path):
    (cell,) = plan(cert_dir=write(tmp_path)).cells
    stored = replace(cell, certificate=cell.certificate.removesuffix("+chain2"))
    assert stored.certificate != cell.certificate
    assert (job_of(stored)["name"], job_of(stored)["directory"]) == (stored.certificate, job_of(cell)["directory"])
    with pytest.raises(UserError, match="have changed since the run began"):
        certificates.wanted(replace(stored, axes={**cell.axes, "chain": 1}))


def give_key(directory, provided):
    """Run the action against this process as its host, and return all that Ansible would have carried."""
    carried = []

    def execute_module(module_args, task_vars):
        name, envelope = module_args["name"], module_args.get("envelope")
        result = (
            {"changed": sealed_keys.receive(name, envelope)} if envelope else {"recipient": sealed_keys.offer(name)}
        )
        carried.extend([module_args, result])
        return result

    action = SimpleNamespace(_execute_module=execute_module)
    ActionModule.act(action, {"cert_dir": str(directory)}, {"certs_directories": {"any": f"/c/{provided}"}})
    return carried


def test_the_key_is_in_no_argument_or_result_of_a_module(run, tmp_path):
    chain = cert_dir.load(str(write(tmp_path)))
    carried = repr(give_key(tmp_path, chain.name))
    assert (host.KEYS / chain.name).read_text() == chain.key.pem
    assert not any(line in carried for line in chain.key.pem.splitlines())


def test_a_certificate_that_is_renewed_after_the_hosts_got_it_stops_the_run(run, tmp_path):
    provided = cert_dir.load(str(write(tmp_path / "old"))).name
    with pytest.raises(UserError, match="have changed since the run began"):
        give_key(write(tmp_path / "renewed"), provided)


@pytest.mark.parametrize("impl", ["quiche", "aioquic"])
def test_only_the_server_is_started_with_the_users_key(tmp_path, impl):
    made = plan(cert_dir=write(tmp_path), impl=impl)
    (cell,) = made.cells
    keys = {}
    for side in ("client", "server"):
        builds = defaultdict(lambda: peers.Installed("/build"))
        given = launcher(made, side, builds, {cell.certificate: "/own"})
        started = given.launch(cell)
        if started.program:
            keys[side] = f"{started.program.certificate}/key.pem"
        else:
            keys[side] = started.argv[started.argv.index("--key") + 1]
    assert keys == {"client": "/own/client/key.pem", "server": "/own/key.pem"}
