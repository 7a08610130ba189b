"""Whether a night catches a slowdown, and passes without one, is left to tests/recorded."""

import json
import os
import shutil
import socketserver
import subprocess
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import interop
import pytest
from repositories import commit, edit
from shell import PLAY, sh

pytestmark = pytest.mark.usefixtures("every_build")

SECRET = "s3cret-t0ken"
# Far from now, so that no night falls due during the test.
HOUR = (time.localtime().tm_hour + 12) % 24
TIME = f"{HOUR}:15"
ENCAPS = "return kem->encaps("
# Two of every three trials, so that it takes further rounds to prove it.
FAILS_OFTEN = "*) echo >>/run/turns; (($(wc -l </run/turns) % 3)) && REQUESTS=$REQUESTS.missing; ./program ;;"


class Receiver(socketserver.StreamRequestHandler):
    """Speaks just enough HTTP or SMTP to take a message."""

    def handle(self):
        if self.server.protocol == "http":
            head = b"".join(iter(self.rfile.readline, b"\r\n")).decode().lower()
            self.server.messages.append(self.rfile.read(int(head.partition("content-length:")[2].split()[0])).decode())
            self.wfile.write(b"HTTP/1.1 204 No Content\r\n\r\n")
            return
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                self.server.messages.append(b"".join(iter(self.rfile.readline, b".\r\n")).decode())
            self.wfile.write(b"250 ok\r\n")


@pytest.fixture(scope="module")
def job(lab, tmp_path_factory):
    work, servers = tmp_path_factory.mktemp("nightly"), {}
    for protocol in ("http", "smtp"):
        servers[protocol] = server = socketserver.TCPServer(("127.0.0.1", 0), Receiver)
        server.protocol, server.messages = protocol, []
        threading.Thread(target=server.serve_forever, daemon=True).start()
    repository = Path(shutil.copytree(lab.crate("oqs-sys@0.8.0") / "liboqs", work / "liboqs"))
    (work / "sources.yml").write_text("liboqs: {git: liboqs, ref: main}")
    interop.write(work)
    (work / "small.yml").write_text(
        "{measure: handshake, stacks: wrapped.yml, reps: 10, sweeps: [{impl: quiche, kem: kyber768}, {impl: wrapped}]}"
    )
    arguments = (
        f"-e history={work}/history -e experiment={work}/small.yml -e sources={work}/sources.yml {lab.option} "
        f"-e nightly_webhook=http://127.0.0.1:{servers['http'].server_address[1]}/{SECRET} "
        f"-e nightly_mail_to=ops@example.org -e nightly_mail_host=127.0.0.1 "
        f"-e nightly_mail_port={servers['smtp'].server_address[1]}"
    )
    yield SimpleNamespace(work=work, history=work / "history", repository=repository, arguments=arguments, **servers)
    for server in servers.values():
        server.shutdown()


def verdict(job):
    return json.loads((job.history / "verdict.json").read_text())


def test_a_source_that_cannot_be_had_is_a_broken_night_and_no_baseline(job):
    sh(f"{PLAY} playbooks/nightly.yml {job.arguments}").failed("Could not judge", "liboqs")
    assert verdict(job)["exit_code"] == json.loads(job.http.messages.pop())["exit_code"] == 2
    assert "Subject:" in job.smtp.messages.pop()
    assert not list(job.history.glob("*/accepted.json"))


def test_the_first_night_becomes_the_baseline_quietly_from_crons_bare_environment(job):
    first = commit(job.repository)
    # A crontab of this test's own, so that the machine's is left alone.
    (tools := job.work / "bin").mkdir()
    (tools / "crontab").write_text(
        f'#!/bin/sh\nif [ "$1" = -l ]; then cat {tools}/table; else cp "$1" {tools}/table; fi\n'
    )
    (tools / "crontab").chmod(0o755)
    schedule = f"PATH={tools}:$PATH XDG_CONFIG_HOME={job.work} {PLAY} playbooks/schedule_nightly.yml {job.arguments}"
    schedule += """ -e '{"ansible_facts": {"service_mgr": "sysvinit", "effective_user_id": 0}}'"""
    assert SECRET not in sh(f"{schedule} -e nightly_time={TIME}").succeeded().text
    assert "changed=0" in sh(f"{schedule} -e nightly_time={TIME}").succeeded().text
    minute, hour, *_, command = (tools / "table").read_text().splitlines()[-1].split(maxsplit=5)
    assert (hour, minute) == (str(HOUR), "15")
    edit(next(job.work.glob("quiclab/*/variables.json")), "ansible_facts", "ansible_unused")

    # No night has been missed until the last start is older than the last time that one was due.
    sh(f"{command} --if-missed").succeeded()
    assert not list(job.history.glob("*/accepted.json"))
    os.utime(next(job.work.glob("quiclab/*/started")), (0, 0))

    done = subprocess.run(
        ["/bin/sh", "-c", f"{command} --if-missed"], env={"PATH": "/usr/bin:/bin"}, cwd="/", capture_output=True
    )
    assert (done.returncode, done.stdout + done.stderr) == (0, b""), (job.history / "nightly.log").read_text()
    (accepted,) = job.history.glob("*/accepted.json")
    assert json.loads(accepted.read_text())["sources"]["liboqs"]["commit"] == first
    assert job.http.messages == job.smtp.messages == []

    sh(f"{schedule} -e nightly_state=absent").succeeded()
    assert "quiclab" not in (tools / "table").read_text()
    assert not list(job.work.glob("quiclab/*"))


def test_a_commit_that_breaks_a_cell_and_a_users_stack_that_fails_now_and_then_are_caught_and_named(job):
    edit(job.repository / "src/kem/kem.c", ENCAPS, f"return OQS_ERROR; {ENCAPS}")
    edit(job.work / "scripts" / "run-client.sh", "*) ./program ;;", FAILS_OFTEN)
    job.culprit = commit(job.repository)
    broken = commit(job.repository)
    night = sh(f"{PLAY} playbooks/nightly.yml {job.arguments}")
    night.failed("The verdict is still open for", "Regression: ", broken[:12])
    stopped = [
        found["cell"] for found in verdict(job)["regressions"] if found["text"].startswith("It used to work, and now")
    ]
    assert stopped == ["TTFB of kyber768 on quiche"]
    assert [found["cell"] for found in verdict(job)["regressions"] if found["kind"] == "completion"] == [
        "TTFB of x25519 on wrapped"
    ]
    assert "its download has 0 of 1 bytes" in night.text
    assert broken[:12] in job.http.messages.pop()
    assert len(job.smtp.messages) == 1
    assert SECRET not in night.text
    assert "[WARNING]" not in night.text
    assert not [path for path in job.history.rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()]

    (job.bisect,) = verdict(job)["bisect"]
    assert f"\n    {job.bisect}\n" in night.text

    analyze = f"{sys.prefix}/bin/quiclab-analyze"
    assert sh(f"{analyze} history {job.history}").code == 1
    sh(f"{analyze} accept {job.history}/{verdict(job)['run']}").succeeded()
    sh(f"{analyze} history {job.history}").succeeded()


def test_the_nights_command_finds_the_commit(job):
    edit(job.work / "scripts" / "run-client.sh", FAILS_OFTEN, "*) ./program ;;")
    said = sh(f"{job.bisect} -e output={job.work}/bisect", cwd="/").succeeded().text
    assert "Regression: kyber768 on quiche fails 100% of its trials" in said
    assert f"{job.culprit} is the first bad commit" in said
    assert json.loads((job.work / "bisect/verdict.json").read_text())["culprit"] == job.culprit


def test_a_host_that_is_unreachable_is_a_broken_night(job):
    inventory = job.work / "down.ini"
    inventory.write_text(
        "[clients]\na quiclab_address=198.19.0.1/24\n[servers]\nb quiclab_address=198.19.0.2/24\n"
        "[all:vars]\nquiclab_interface=test0\nansible_ssh_args=-oProxyCommand=false\n"
    )
    sh(f"{PLAY} -i {inventory} playbooks/nightly.yml {job.arguments}").failed("Could not judge: a: ", "ssh")
    assert json.loads(job.http.messages.pop())["exit_code"] == 2
