"""A scheduled job holds no vaulted value in the clear, and its nights still have them. No host is contacted."""

import http.server
import json
import threading
from types import SimpleNamespace

import pytest
from ansible.parsing.vault import VaultLib, VaultSecret
from shell import PLAY, sh

HOSTS = {"client": "198.19.0.1/24", "server": "198.19.0.2/24"}


def encrypted(text):
    return VaultLib().encrypt(text, VaultSecret(b"opens")).decode()


def inline(name, text):
    return f"{name}: !vault {json.dumps(encrypted(text))}\n"


class Hook(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.posts.append((self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
        self.send_response(204)
        self.end_headers()


@pytest.fixture
def site(tmp_path):
    """The site's hosts are the controller itself. The source is missing, so a night ends before it uses them."""
    (tmp_path / "group_vars").mkdir()
    groups = (f"[{name}s]\n{name} quiclab_address={address}\n" for name, address in HOSTS.items())
    common = "[all:vars]\nquiclab_interface=test0\nansible_connection=local\nansible_user=root\n"
    (tmp_path / "hosts.ini").write_text("".join(groups) + common)
    (tmp_path / "password").write_text("opens")
    (tmp_path / "sources.yml").write_text("liboqs: {path: absent}")
    (tmp_path / "small.yml").write_text("{measure: handshake, kem: kyber768, capture: false}")
    # A crontab of this test's own, so that the machine's is left alone.
    (tmp_path / "crontab").write_text(
        f'#!/bin/sh\nif [ "$1" = -l ]; then cat {tmp_path}/table; else cp "$1" {tmp_path}/table; fi\n'
    )
    (tmp_path / "crontab").chmod(0o755)
    schedule = (
        f"PATH={tmp_path}:$PATH XDG_CONFIG_HOME={tmp_path} no_proxy=127.0.0.1 {PLAY} playbooks/schedule_nightly.yml "
        f"-i {tmp_path}/hosts.ini -e history={tmp_path}/history -e sources={tmp_path}/sources.yml "
        f"-e experiment={tmp_path}/small.yml "
        """-e '{"ansible_facts": {"service_mgr": "sysvinit", "effective_user_id": 0}}'"""
    )
    with http.server.HTTPServer(("127.0.0.1", 0), Hook) as server:
        server.posts = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield SimpleNamespace(schedule=schedule, posts=server.posts, port=server.server_port)
        server.shutdown()


def test_a_night_gets_each_kind_of_vaulted_variable_and_no_file_has_one(site, tmp_path):
    (tmp_path / "group_vars/all.yml").write_text(inline("vault_a", "s3cret-a"))
    (tmp_path / "whole.yml").write_text(encrypted("ansible_b: s3cret-b\nansible_d: s3cret-overridden"))
    webhook = f"http://127.0.0.1:{site.port}/" + "/".join(
        f"{{{{ {name} }}}}" for name in ("vault_a", "ansible_b", "ansible_c", "ansible_d", "lookup('env', 'E')")
    )
    (tmp_path / "inline.yml").write_text(inline("ansible_c", "s3cret-c") + f'nightly_webhook: "{webhook}"')
    options = f"-e @{tmp_path}/whole.yml -e @{tmp_path}/inline.yml -e ansible_d=d"
    said = sh(f"E=e {site.schedule} {options} --vault-password-file {tmp_path}/password").succeeded().text

    (log := tmp_path / "history/nightly.log").parent.mkdir()
    log.write_text("mine")
    (script,) = tmp_path.glob("quiclab/*/run")
    sh(f"env --ignore-environment {script}").failed()
    ((path, verdict),) = site.posts
    assert (path, verdict["exit_code"]) == ("/s3cret-a/s3cret-b/s3cret-c/d/e", 2)
    assert "s3cret" not in said
    assert [path for path in tmp_path.rglob("*") if path.is_file() and b"s3cret" in path.read_bytes()] == []
    assert log.read_text() == "mine"
    assert "Could not judge" in next(log.parent.glob("nightly-*.log")).read_text()


def test_a_vault_that_a_night_could_not_open_is_refused(site, tmp_path):
    (tmp_path / "group_vars/all.yml").write_text(inline("nightly_webhook", "http://127.0.0.1:1/s3cret"))
    sh(site.schedule).failed("Nothing was scheduled", "nightly_webhook: its vault cannot be opened")
    assert list(tmp_path.glob("quiclab/*")) == []
