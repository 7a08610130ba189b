"""A run's hold on a host, its watchdog and the controller's heartbeat."""

import fcntl
import multiprocessing
import os
import signal
import subprocess
import time
from types import SimpleNamespace

import pytest
from ansible_collections.quiclab.testbed.plugins.module_utils import hold, host, memory, processes, settings, snapshots
from ansible_collections.quiclab.testbed.plugins.module_utils.model.files import write_json
from ansible_collections.quiclab.testbed.plugins.plugin_utils import controller, heartbeat
from mock_hosts import HOLDER, LONG, MockHost, is_running, until


@pytest.fixture
def mock(tmp_path, monkeypatch):
    """The host has an interface whose settings are a file, and its clock moves only when a test moves it."""
    mock = MockHost(tmp_path, monkeypatch)
    mock.enter()
    card, clock = tmp_path / "card.json", tmp_path / "clock.json"
    write_json(card, {"mtu": 1600})
    monkeypatch.setattr(settings, "exists", lambda _: True)
    monkeypatch.setattr(settings, "read", lambda _: host.read_json(card))
    monkeypatch.setattr(settings, "write", lambda _, wanted: write_json(card, wanted))
    mock.mtu = lambda: host.read_json(card)["mtu"]
    mock.set_clock = lambda seconds: write_json(clock, seconds)
    mock.set_clock(0)
    monkeypatch.setattr(hold, "_now", lambda: host.read_json(clock))
    watch = hold._watch

    def watch_with_known_id(run):
        write_json(host.VOLATILE / "watchdog.json", os.getpid())
        watch(run)

    monkeypatch.setattr(hold, "_watch", watch_with_known_id)
    yield mock
    mock.release()


@pytest.fixture
def sleeper():
    process = subprocess.Popen(["sleep", "600"])
    yield process
    process.kill()
    process.wait()


def tune(mtu=3000):
    with hold.exclusively():
        snapshots.apply("run", "test0", {"mtu": mtu})


def watchdog():
    """Return the process id of the latest watchdog."""
    until((host.VOLATILE / "watchdog.json").exists)
    return host.read_json(host.VOLATILE / "watchdog.json")


def test_a_second_run_is_refused_and_told_who_holds_the_host(mock):
    mock.hold(50)
    mock.set_clock(8)
    with pytest.raises(hold.HeldError, match=r"me@controller, process 1, .* clears itself in 42 s") as refused:
        mock.hold(run="theirs")
    assert refused.value.holder == HOLDER == hold.current()["holder"]


@pytest.mark.parametrize("evict", ["ours", "any"])
def test_a_run_that_evicts_another_gets_a_clean_host_and_the_other_cannot_go_on(mock, sleeper, evict):
    mock.hold()
    tune()
    processes.register(sleeper.pid)
    with hold.exclusively():
        hold.refuse_others("theirs", evict)
        hold.take(HOLDER | {"run": "theirs"}, 50)
    assert (mock.mtu(), sleeper.poll()) == (1600, -signal.SIGKILL)
    with pytest.raises(host.HostError, match="lost its hold"):
        hold.extend("ours", 1)
    hold.abandon("ours")
    assert hold.require("theirs")["deadline"] == 50


def test_the_eviction_of_one_run_does_not_evict_another(mock):
    mock.hold()
    with pytest.raises(hold.HeldError):
        hold.refuse_others("theirs", "a third")


def test_taking_the_hold_again_keeps_the_runs_settings_and_its_watchdog(mock):
    mock.hold(50)
    tune()
    lock = (host.VOLATILE / "watchdog.lock").stat().st_ino
    mock.hold(70)
    assert (mock.mtu(), hold.current()["deadline"]) == (3000, 70)
    assert (host.VOLATILE / "watchdog.lock").stat().st_ino == lock


def test_at_the_deadline_the_watchdog_ends_the_processes_and_restores_the_first_settings(mock, sleeper):
    mock.hold(50)
    tune(3000)
    tune(4000)
    processes.register(sleeper.pid)
    scratch, pid = memory.scratch(), watchdog()
    mock.set_clock(50)
    until(lambda: not is_running(pid))
    assert (mock.mtu(), sleeper.poll(), scratch.exists(), hold.current()) == (1600, -signal.SIGKILL, False, None)


def test_work_that_was_announced_keeps_the_host_past_the_first_deadline(mock):
    mock.hold(50)
    tune()
    hold.extend("ours", 100)
    mock.set_clock(100 + hold.GRACE_SECONDS - 1)
    time.sleep(0.2)
    assert mock.mtu() == 3000
    mock.set_clock(100 + hold.GRACE_SECONDS)
    until(lambda: mock.mtu() == 1600)


def test_an_abandoned_hold_ends_at_once(mock):
    mock.hold()
    tune()
    hold.abandon("ours")
    until(lambda: mock.mtu() == 1600)


def test_a_released_hold_takes_its_watchdog_with_it(mock):
    mock.hold()
    pid = watchdog()
    mock.release()
    until(lambda: not is_running(pid))


def test_a_hold_without_its_watchdog_is_stale_and_the_next_run_restores_the_originals(mock):
    mock.hold()
    tune()
    os.kill(watchdog(), signal.SIGKILL)
    until(lambda: hold.current() is None)
    assert mock.mtu() == 3000
    with pytest.raises(host.HostError, match="lost its hold"):
        hold.extend("ours", 1)
    mock.hold(run="theirs")
    assert (mock.mtu(), hold.current()["holder"]["run"]) == (1600, "theirs")


def test_a_process_that_only_has_the_id_of_a_listed_one_is_spared(mock, sleeper):
    mock.hold()
    processes.register(sleeper.pid)
    (host.VOLATILE / "processes" / str(sleeper.pid)).write_text("1")
    mock.release()
    assert sleeper.poll() is None


def test_only_one_process_at_a_time_changes_the_hold(mock):
    def try_to_enter():
        with (host.VOLATILE / "mutex").open("a") as mutex:
            try:
                fcntl.lockf(mutex, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                os._exit(3)

    def exit_code():
        other = multiprocessing.get_context("fork").Process(target=try_to_enter)
        other.start()
        other.join(LONG)
        return other.exitcode

    with hold.exclusively():
        assert exit_code() == 3
    assert exit_code() == 0


@pytest.mark.parametrize("end", ["the playbook dies", "it is stopped", "a beat fails"])
def test_the_heartbeat_keeps_the_hold_and_the_watchdog_restores_the_host_after_it(
    mock, sleeper, tmp_path, monkeypatch, end
):
    playbook = controller.identity() | {"pid": sleeper.pid}
    monkeypatch.setattr(controller, "identity", lambda: playbook)
    monkeypatch.setattr(heartbeat, "constants", SimpleNamespace(DEFAULT_LOCAL_TMP=tmp_path))
    monkeypatch.setattr(heartbeat, "time", hold.time)

    def beat():
        write_json(tmp_path / "beating.json", os.getpid())
        hold.extend("ours", 20)
        return not (tmp_path / "unreachable").exists()

    mock.hold(50)
    tune()
    heartbeat.start("server", 0.01, beat)
    for now in (40, 80, 120):
        mock.set_clock(now)
        until(lambda now=now: hold.current()["deadline"] == now + 50)
    assert mock.mtu() == 3000

    if end == "the playbook dies":
        sleeper.kill()
        sleeper.wait()
    elif end == "it is stopped":
        heartbeat.stop("server")
    else:
        (tmp_path / "unreachable").touch()
    until(lambda: not is_running(host.read_json(tmp_path / "beating.json")))
    mock.set_clock(170)
    until(lambda: mock.mtu() == 1600)
