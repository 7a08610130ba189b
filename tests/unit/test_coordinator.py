"""The coordinator and its agents, over socket pairs."""

import json
import resource
import socket
import subprocess
import sys
from dataclasses import replace

import pytest
from ansible_collections.quiclab.testbed.plugins.module_utils import hold, host, management, settings
from ansible_collections.quiclab.testbed.plugins.module_utils.host import HostError
from ansible_collections.quiclab.testbed.plugins.module_utils.runner import (
    agent,
    endpoint,
    hooks,
    patience,
    reachability,
    readings,
    startup,
)
from ansible_collections.quiclab.testbed.plugins.module_utils.runner.channel import Channel
from mock_hosts import ADDRESSES, GOOD_CLIENT, GOOD_SERVER, LONG, SECRET, MockTestbed, cell, until

SIDES = ("client", "server")
HANGING = {"client": "await_go(); hang()", "server": "listen(); hang()"}


@pytest.fixture
def testbed(tmp_path, monkeypatch):
    mocks = MockTestbed(tmp_path, monkeypatch)
    yield mocks
    mocks.close()


def ending(trial, side):
    return trial[side]["ready"], trial[side]["exit_code"], trial[side]["stopped"]


def hook(when, command):
    return {"hooks": {"before": [], "after": [], when: [["sh", "-c", command]]}}


def test_a_clean_slice_has_every_trial_in_order_and_each_on_its_own_port(testbed):
    trials = testbed.measure([cell(), "no such build"], [0, 1, 0], numbers=[4, 5, 9])
    assert [trial["trial"] for trial in trials] == [4, 5, 9]
    assert trials.pop(1) == {"trial": 5, "skipped": "no such build"}
    for trial, port in zip(trials, [23100, 23102], strict=True):
        for side in SIDES:
            assert ending(trial, side) == (True, 0, None)
            assert trial["port"] == trial[side]["report"]["port"] == port
            assert trial[side]["usage"]["wall_s"] < trial["elapsed_s"]
    for side in SIDES:
        read_back = testbed.orders[side].files.readings.read()
        assert (read_back.after, read_back.proven, read_back.disturbed) == (read_back.before, None, [])
        assert testbed.hosts[side].is_held
        assert list(testbed.hosts[side].directory.glob("run/processes/*")) == []
        assert list(testbed.hosts[side].directory.glob("shm/*/*")) == []


def test_each_trial_is_on_disk_before_the_next_begins(testbed, tmp_path):
    log = tmp_path / "client/state/runs/run/slice-0000/trials.jsonl"
    counting = f"await_go(); request(); say('result', lines=len(open({str(log)!r}).readlines()))"
    assert [trial["client"]["report"]["lines"] for trial in testbed.measure([cell(counting)], [0] * 3)] == [0, 1, 2]


def test_the_client_starts_only_when_the_server_is_ready(testbed):
    """A request that came before the server had its port would be lost."""
    (trial,) = testbed.measure([cell(server=f"time.sleep(0.3); {GOOD_SERVER}")])
    assert ending(trial, "client") == (True, 0, None)


@pytest.mark.parametrize(("crashing", "other"), [SIDES, SIDES[::-1]])
def test_a_crash_is_recorded_and_stops_the_other_side_and_the_slice_goes_on(testbed, crashing, other):
    crash = "print('oh', file=sys.stderr, flush=True); os.kill(os.getpid(), signal.SIGKILL)"
    code = {"client": f"await_go(); {crash}", "server": "listen(); hang()"}
    if crashing == "server":
        code = {"client": GOOD_CLIENT, "server": f"listen(); udp.recv(1); {crash}"}
    crashed, later = testbed.measure([cell(**code), cell()])
    assert (*ending(crashed, crashing), crashed[crashing]["stderr"]) == (True, -9, None, "oh\n")
    assert ending(crashed, other) == (True, -9, "peer")
    assert ending(later, "client") == ending(later, "server") == (True, 0, None)


def test_a_client_keeps_its_time_after_the_server_has_ended_well(testbed):
    (trial,) = testbed.measure([cell("await_go(); request(); time.sleep(0.5)")])
    assert ending(trial, "client") == (True, 0, None)


def test_at_the_deadline_both_sides_are_ended_with_their_children(testbed):
    forking = "if child := os.fork(): print(child, file=open(os.environ['PIDS'], 'a'), flush=True); listen()\nhang()"
    testbed.plan([cell(HANGING["client"], forking, deadline_s=0.1)])
    testbed.start()
    assert testbed.finish() == ""
    (trial,) = testbed.written()
    assert ending(trial, "client") == ending(trial, "server") == (True, -9, "deadline")
    assert len(testbed.endpoints_started()) == 3
    until(lambda: not testbed.endpoints_left())


def test_an_endpoint_can_report_when_its_input_is_closed_at_the_deadline(testbed, monkeypatch):
    monkeypatch.setattr(endpoint.RunningEndpoint, "seconds_to_report", LONG)
    giving_up = "sys.stdin.read(); say('result', error='no answer'); sys.exit(1)"
    (trial,) = testbed.measure([cell(f"await_go(); {giving_up}", f"listen(); {giving_up}", deadline_s=0.1)])
    for side in SIDES:
        assert (*ending(trial, side), trial[side]["report"]) == (True, 1, "deadline", {"error": "no answer"})


def test_a_cell_stops_after_three_identical_timeouts_even_in_a_later_slice(testbed):
    cells = [cell(**HANGING, deadline_s=0.05), cell()]
    assert [ending(trial, "client")[2] for trial in testbed.measure(cells, [0, 1, 0])] == ["deadline", None, "deadline"]
    third, fourth, other = testbed.measure(cells, [0, 0, 1], slice=1)
    assert ending(third, "client")[2] == "deadline"
    assert fourth["skipped"] == "the cell stopped after 3 identical timeouts"
    assert ending(other, "client") == (True, 0, None)


def test_a_server_that_never_gets_ready_misses_its_deadline_and_the_client_is_not_started(testbed):
    (trial,) = testbed.measure([cell("await_go(); sys.exit(3)", "hang()", on_server={"startup_s": 0.1})])
    assert ending(trial, "server") == (False, -9, "deadline")
    assert ending(trial, "client")[::2] == (True, "peer")
    assert trial["client"]["exit_code"] != 3


def test_a_client_that_never_gets_ready_ends_both_sides_at_its_deadline(testbed):
    (trial,) = testbed.measure([cell("hang()", on_client={"startup_s": 0.1})])
    assert (ending(trial, "client"), ending(trial, "server")) == ((False, -9, "deadline"), (True, -9, "deadline"))


def test_a_client_that_resumes_gets_its_ticket_before_the_server_gets_ready(testbed):
    client = f"await_go('waiting'); request(); {GOOD_CLIENT}"
    server = "listen('waiting'); respond(); input(); say('ready'); respond()"
    (trial,) = testbed.measure([cell(client, server, connects_twice=True)])
    assert ending(trial, "client") == ending(trial, "server") == (True, 0, None)


def test_a_server_never_gets_ready_if_the_client_has_no_ticket(testbed):
    server = "listen('waiting'); input(); say('ready'); hang()"
    (trial,) = testbed.measure([cell("await_go('waiting'); sys.exit(1)", server, connects_twice=True)])
    assert (ending(trial, "client"), ending(trial, "server")[::2]) == ((False, 1, None), (False, "peer"))


def test_the_clients_marks_give_both_sides_a_window(testbed):
    marking = "await_go(); say('measuring'); say('measured')"
    (trial,) = testbed.measure([cell(marking, HANGING["server"])])
    assert all(trial[side]["window"]["wall_s"] > 0 for side in SIDES)
    assert ending(trial, "server")[2] == "peer"


def test_hooks_run_around_each_trial_on_each_host(testbed, tmp_path):
    calls = tmp_path / "calls"
    both = {when: [["sh", "-c", f"echo $ROLE {when} $TRIAL $PORT >>{calls}"]] for when in ("before", "after")}
    testbed.measure([cell(hooks=both)], [0, 0])
    for side in SIDES:
        own = [line.partition(" ")[2] for line in calls.read_text().splitlines() if line.startswith(side)]
        assert own == ["before 0 23100", "after 0 23100", "before 1 23101", "after 1 23101"]


def test_a_hook_that_fails_gives_its_exit_code_to_its_trial(testbed):
    failed, later = testbed.measure([cell(on_server=hook("before", "exit 3")), cell()])
    assert "exited with 3" in failed["server"]["hook"]
    assert ending(later, "client") == (True, 0, None)


def test_a_hook_that_hangs_fails_only_its_trial(testbed, monkeypatch):
    monkeypatch.setattr(hooks, "HOOK_SECONDS", 0.1)
    before, after, later = testbed.measure(
        [cell(on_server=hook("before", "sleep 600")), cell(on_client=hook("after", "sleep 600")), cell()]
    )
    assert before["server"]["hook"] == "before the trial, `sh -c 'sleep 600'` took more than 0.1 s"
    assert (ending(before, "server")[0], ending(before, "client")[2]) == (False, "peer")
    assert after["client"]["hook"].startswith("after the trial")
    assert ending(later, "client") == (True, 0, None)


@pytest.mark.parametrize("side", SIDES)
def test_a_setting_that_has_changed_voids_the_trials_on_both_sides_of_its_reading(testbed, monkeypatch, side):
    changed = testbed.directory / side / "changed"
    monkeypatch.setattr(readings, "_INTERVAL_SECONDS", 0)
    monkeypatch.setattr(settings, "mtu", lambda _: 9000 if (host.STATE.parent / "changed").exists() else 1500)
    changing, restoring = ({f"on_{side}": hook("after", f"{command} {changed}")} for command in ("touch", "rm"))
    testbed.measure([cell(), cell(**changing), cell(**restoring), cell()])
    for name, order in testbed.orders.items():
        voided = [(span.first, span.end, span.what) for span in order.files.readings.read().disturbed]
        assert voided == ([(1, 3, "mtu was 9000, not 1500")] if name == side else [])


def test_a_port_that_no_packet_reaches_voids_the_trial_and_ends_the_slice(testbed, monkeypatch):
    monkeypatch.setattr(reachability, "echo", lambda *_: None)
    monkeypatch.setattr(reachability, "_ATTEMPT_SECONDS", 0.05)
    monkeypatch.setattr(reachability, "_PATIENCE_SECONDS", 0.2)
    testbed.plan([cell(), cell(**HANGING, deadline_s=0.05), cell()])
    testbed.start()
    assert f"The test link is blocked: no packet got over lo to UDP port 23101 of {ADDRESSES['server']}" in (
        testbed.finish()
    )
    assert len(testbed.written()) == 2
    (voided,) = testbed.orders["client"].files.readings.read().disturbed
    assert (voided.cause, voided.end) == ("link", 2)


@pytest.mark.parametrize(("dying", "other"), [SIDES, SIDES[::-1]])
def test_an_agent_that_dies_in_a_trial_ends_the_slice_and_the_watchdog_ends_its_endpoint(testbed, dying, other):
    killing = f"await_go(); os.kill({testbed.pid_of(dying)}, signal.SIGKILL); hang()"
    testbed.plan([cell(), cell(killing, HANGING["server"])])
    testbed.start()
    assert f"The connection to the {dying}'s runner broke" in testbed.finish()
    assert [trial["trial"] for trial in testbed.written()] == [0]
    testbed.await_restored(other)
    assert len(testbed.endpoints_left()) == 1
    # The dead agent has not concluded its readings, so they prove no trial that they have not seen.
    assert testbed.orders[dying].files.readings.read().proven in (0, 1)
    testbed.hosts[dying].enter()
    hold.abandon("ours")
    until(lambda: not testbed.endpoints_left())


def test_an_agent_that_falls_silent_in_a_trial_is_named(testbed):
    class Impatient(Channel):
        def send(self, **message):
            if message["step"] == "go":
                patience.HOOKS_SECONDS = patience.SLOW_EXIT_SECONDS = 0
                patience.SLACK_SECONDS = 0.5
            super().send(**message)

    stopping = f"await_go(); os.kill({testbed.pid_of('server')}, signal.SIGSTOP); request()"
    testbed.plan([cell(stopping)])
    testbed.start(channel_class=Impatient)
    error = testbed.finish(but="server")
    assert error.startswith("No message came from ")
    assert error.endswith("the server's runner for 0.5 s.")
    assert testbed.written() == []
    testbed.await_restored("client")


@pytest.mark.parametrize("lost", ["controller", "coordinator"])
def test_the_agents_clean_their_hosts_when_nobody_waits_for_the_slice(testbed, tmp_path, lost):
    testbed.plan([cell(), cell(f"await_go(); open({str(tmp_path / 'begun')!r}, 'w'); hang()", HANGING["server"])])
    testbed.start()
    until((tmp_path / "begun").exists)
    if lost == "controller":
        testbed.controller.close()
        assert testbed.finish() == "The controller has closed its connection."
    else:
        testbed.processes["coordinator"].kill()
        testbed.finish()
    assert testbed.endpoints_left() == []
    assert [trial["trial"] for trial in testbed.written()] == [0]
    assert [order.files.readings.read().proven for order in testbed.orders.values()] == [None, None]
    testbed.await_restored(*SIDES)


def test_an_agent_that_has_lost_its_hold_starts_nothing(testbed):
    testbed.plan([cell()])
    testbed.hosts["server"].release()
    testbed.start()
    assert testbed.finish().startswith("The server's runner failed: The run has lost its hold on this host")
    assert testbed.endpoints_started() == []
    testbed.await_restored("client")


def test_the_servers_task_fails_at_once_if_the_hold_is_lost(testbed):
    testbed.plan([cell()])
    testbed.hosts["server"].release()
    testbed.hosts["server"].enter()
    with pytest.raises(HostError, match="has lost its hold"):
        startup.leave_agent(testbed.orders["server"])


def test_an_endpoint_that_cannot_be_started_ends_the_slice_with_the_cause(testbed):
    testbed.plan([cell(on_client={"argv": ["/no/such/endpoint"]})])
    testbed.start()
    assert testbed.finish().startswith("cannot start /no/such/endpoint on the CPUs")
    assert testbed.endpoints_left() == []


def test_a_trial_that_no_longer_fits_on_the_disk_ends_the_slice_and_the_earlier_ones_stay(testbed):
    testbed.plan([cell(), cell(f"print('x' * 2000, file=sys.stderr); {GOOD_CLIENT}"), cell()])
    testbed.start(first=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)))
    assert "File too large" in testbed.finish()
    assert [trial["trial"] for trial in testbed.written()] == [0]
    assert len(testbed.endpoints_started()) == 4
    testbed.await_restored(*SIDES)


def test_a_full_disk_on_the_server_is_reported_and_leaves_the_last_trials_unproven(testbed):
    # The agent writes its readings under this name first.
    testbed.plan([cell(on_server=hook("after", "ln -s /dev/full $RESULTS/.settings.json.$PPID"))])
    testbed.start()
    assert testbed.finish().startswith("The server's runner failed: [Errno 28] No space left on device")
    assert testbed.orders["server"].files.readings.read().proven == 0
    testbed.await_restored("server")


def test_a_third_agent_takes_the_steps_of_all_hosts_and_can_end_the_slice(testbed):
    class Middle(agent.Agent):
        def _log(self, line):
            with (self._order.files.directory / "steps").open("a") as steps:
                print(line, file=steps)

        def on_trial(self, index):
            if index == 1:
                raise HostError("the bridge is gone")
            self._log(f"trial {index}")
            return super().on_trial(index)

        def on_mark(self):
            self._log("mark")

        def on_stop(self, why, after_s):
            self._log(f"stop {why}")

    marking = cell("await_go(); say('measuring'); say('measured')", HANGING["server"])
    testbed.plan([marking], [0, 0], sides=[*SIDES, "middle"])
    testbed.start({"middle": Middle})
    assert testbed.finish() == "The middle's runner failed: the bridge is gone"
    files = testbed.orders["middle"].files
    assert (files.directory / "steps").read_text().splitlines() == ["trial 0", "mark", "mark", "stop peer"]
    assert files.readings.read().after
    assert [ending(trial, "client") for trial in testbed.written()] == [(True, 0, None)]
    testbed.await_restored(*SIDES, "middle")


def test_an_agent_that_keeps_only_its_host_needs_no_steps_of_its_own(testbed):
    testbed.plan([cell()], sides=[*SIDES, "middle"])
    testbed.start({"middle": agent.Agent})
    assert testbed.finish() == ""
    assert [ending(trial, "server") for trial in testbed.written()] == [(True, 0, None)]


def line(secret=SECRET, **message):
    return json.dumps({"arguments": {}, "wants_answer": True, **message, "secret": secret}).encode() + b"\n"


@pytest.mark.parametrize(
    ("message", "complaint"),
    [
        (line("another secret", step="trial", arguments={"index": 0}), "lacks the run's secret"),
        (line(step="trial", arguments={"index": 0})[:-9], "the other end closed it"),
        (b"{not json\n", "is damaged"),
        (b"[1]\n", "is damaged"),
        (line(step="serve"), "has no step 'serve'"),
        (line(step="trial", arguments={"index": 1}), "has no trial 1"),
        (line(step="trial", arguments={"index": -2}), "has no trial -2"),
        (line(step="trial", arguments={"index": 0, "argv": ["true"]}), "unexpected keyword argument 'argv'"),
    ],
    ids=["secret", "cut", "not JSON", "no object", "step", "skipped trial", "index", "command"],
)
def test_an_agent_starts_nothing_for_a_bad_message(testbed, message, complaint):
    testbed.plan([cell(), "unsupported"], sides=["server"])
    connection = testbed.start_agent("server")
    connection.sendall(line(step="slice") + message)
    connection.shutdown(socket.SHUT_WR)
    to_agent = Channel(connection, SECRET, "the server's runner")
    assert to_agent.receive(LONG) == {"answer": None}
    with pytest.raises(HostError, match=complaint):
        to_agent.receive(LONG)
    assert testbed.endpoints_started() == []
    testbed.await_restored("server")


def test_an_answer_that_nobody_asked_for_ends_the_slice(testbed):
    class Talkative(agent.ServerAgent):
        def on_mark(self):
            self._channel.send(answer=True)

    testbed.plan([cell("await_go(); say('measuring'); hang()")])
    testbed.start({"server": Talkative})
    assert testbed.finish() == "A message from the server's runner came out of turn."


@pytest.fixture
def listening(testbed, monkeypatch):
    """Start the server's agent as its task does, and return where it listens."""
    monkeypatch.setattr(management, "address", lambda: None)
    # That check looks at every address of the machine, on which another checkout's tests may be running.
    monkeypatch.setattr(startup, "_require_free_ports", lambda order: None)
    testbed.plan([cell()])
    testbed.hosts["server"].enter()
    places = startup.leave_agent(testbed.orders["server"])
    testbed.hosts["client"].enter()
    return places


def test_a_caller_without_the_secret_is_turned_away_and_the_coordinator_still_gets_through(testbed, listening):
    with socket.create_connection((listening[0]["address"], listening[0]["port"]), LONG) as caller:
        caller.sendall(line("another secret"))
        assert caller.recv(1) == b""
    startup.coordinate(testbed.orders["client"], listening)
    assert [ending(trial, "server") for trial in testbed.written()] == [(True, 0, None)]
    assert testbed.orders["client"].files.control.read().on_test_link


def test_a_coordinator_that_cannot_reach_the_server_says_what_to_open(testbed, listening):
    with pytest.raises(HostError, match=r"Cannot reach the server's runner.*measure_runner_port"):
        startup.coordinate(replace(testbed.orders["client"], secret="of another run"), listening)
    testbed.await_restored("client")


def test_a_port_that_something_else_listens_on_is_refused(testbed):
    testbed.plan([cell()], [0, 0])
    with socket.socket(type=socket.SOCK_DGRAM) as other:
        other.bind((ADDRESSES["server"], 23101))
        with pytest.raises(HostError, match=r"already listens on the server's .*UDP port 23101"):
            startup.leave_agent(testbed.orders["server"])


@pytest.fixture
def service():
    """Yield the port of a server that answers every datagram."""
    with socket.socket(type=socket.SOCK_DGRAM) as port:
        port.bind((ADDRESSES["server"], 0))
        echo = "import socket\nudp = socket.socket(fileno=0)\nwhile True: udp.sendto(*udp.recvfrom(1))"
        server, number = subprocess.Popen([sys.executable, "-IS", "-c", echo], stdin=port), port.getsockname()[1]
    yield number
    assert server.poll() is None, "the service has not survived the slice"
    server.kill()
    server.wait()


def test_a_service_is_only_watched_and_the_trials_port_is_the_clients(testbed, service):
    client = "await_go(); request(); say('result', options=sys.argv[1:])"
    kinds = {"0": {"client": "Endpoint", "server": "Service"}}
    testbed.plan([cell(client, service_port=service)], peer_kinds=kinds)
    testbed.start()
    assert testbed.finish() == ""
    (trial,) = testbed.written()
    assert trial["client"]["report"]["options"] == ["--port", str(service), "--client-port", "23100"]
    assert (*ending(trial, "server"), trial["server"]["report"]["processes"]) == (True, 0, None, 1)
    assert list((testbed.hosts["server"].directory / "shm").iterdir()) == []
