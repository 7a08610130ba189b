"""The CPU time of a server whose processes come and go. Each does a known amount of work, whatever else runs."""

import contextlib
import os
import signal
import socket
import subprocess
import sys

import pytest
from ansible_collections.quiclab.testbed.plugins.module_utils.runner import accounting, sockets
from ansible_collections.quiclab.testbed.plugins.module_utils.runner.listener import Listener

SERVER = """
import os, signal, socket, sys, threading, time
open("/proc/self/comm", "w").write(sys.argv[1])
listener = socket.create_server(("127.0.0.1", int(sys.argv[2])), reuse_port=True)

def work(seconds):
    until = time.thread_time() + seconds
    while time.thread_time() < until:
        pass

def fork(seconds, stays=False):
    done, tell = os.pipe()
    if not (child := os.fork()):
        work(seconds)
        os.write(tell, b".")
        signal.pause() if stays else os._exit(0)
    os.read(done, 1)
    return child

def end(child):
    try:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
    except (ProcessLookupError, ChildProcessError):
        pass

print(listener.getsockname()[1], flush=True)
for line in sys.stdin:
    exec(line)
    print(flush=True)
"""


class Server:
    def __init__(self, name, port):
        self.process = subprocess.Popen(
            [sys.executable, "-c", SERVER, name, str(port)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.listener = Listener("tcp", "127.0.0.1", int(self.process.stdout.readline()))

    def do(self, line):
        print(line, file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() == "\n"

    def read(self, earlier=None):
        return accounting.Reading(self.listener.owners, earlier)

    def stop(self):
        if self.process.returncode is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.communicate()


@pytest.fixture
def start():
    with contextlib.ExitStack() as stack:

        def start_one(name="server", port=0):
            server = Server(name, port)
            stack.callback(server.stop)
            return server

        yield start_one


def account(server, before, during):
    server.do(before)
    first = server.read()
    server.do(during)
    return accounting.between(first, server.read(first))


@pytest.mark.parametrize(
    ("before", "during"),
    [
        ("pass", "work(0.4)"),
        ("pass", "thread = threading.Thread(target=work, args=[0.4]); thread.start(); thread.join()"),
        ("pass", "fork(0.4, stays=True)"),
        ("pass", "[end(fork(0.1)) for _ in range(4)]"),
        ("old = fork(0.5, stays=True)", "fork(0.4, stays=True); end(old)"),
        ("old = fork(0.5, stays=True); listener.close()", "work(0.4)"),
    ],
    ids=["itself", "thread", "new worker", "forks", "reload", "master without the socket"],
)
def test_all_processes_count_once(start, before, during):
    found = account(start(), before, during)
    assert found.gap is None
    # The lower bound allows for two rounded ticks, and the upper one is below the old worker's time on top.
    assert 0.38 <= found.cpu_s < 0.88


@pytest.mark.parametrize(
    ("name", "before", "during", "why"),
    [
        ("server", "signal.signal(signal.SIGCHLD, signal.SIG_IGN)", "end(fork(0.3))", "ignores SIGCHLD"),
        ("server", "pass", "end(fork(0.001))", "too coarsely"),
        ("docker-proxy", "pass", "work(0.01)", "only passes the connections on"),
    ],
)
def test_time_that_cannot_be_known_has_a_reason(start, name, before, during, why):
    assert why in account(start(name), before, during).gap


def test_a_restart_has_a_reason(start):
    old = start()
    first = old.read()
    old.stop()
    new = start(port=old.listener.port)
    assert "as in a restart" in accounting.between(first, new.read(first)).gap


def test_a_master_is_no_worker(start):
    assert account(start(), "fork(0, stays=True)", "pass").cores == 1
    two = account(start(), "fork(0, stays=True); fork(0, stays=True)", "pass")
    assert two.cores == min(2, len(os.sched_getaffinity(0)))


def test_a_connection_to_the_port_is_seen_from_both_ends(start):
    port = start().listener.port
    with socket.create_connection(("127.0.0.1", port)) as visitor:
        own_port = visitor.getsockname()[1]
        assert {(port, "127.0.0.1", own_port), (own_port, "127.0.0.1", port)} <= set(sockets.connected())
