"""A browser's trials, with the real coordinator and agents."""

import base64
import json
import os
import signal
from types import SimpleNamespace

import pytest
from ansible_collections.quiclab.testbed.plugins.module_utils import confinement, host
from ansible_collections.quiclab.testbed.plugins.module_utils.runner import capture
from ansible_collections.quiclab.testbed.plugins.module_utils.runner.browsers import pool
from ansible_collections.quiclab.testbed.plugins.module_utils.runner.browsers.automation import Automation
from ansible_collections.quiclab.testbed.plugins.module_utils.runner.order import BrowserLaunch
from mock_browser import MockBrowsers, browser_cell
from mock_hosts import GOOD_CLIENT, MockTestbed, cell, is_running, until

REAL_ADMIT = confinement.Confinement.admit
SILENT_SERVER = "listen(); hang()"
RESUMING_SERVER = "listen('waiting'); respond(); input(); say('ready'); respond()"


@pytest.fixture
def testbed(tmp_path, monkeypatch):
    mocks = MockTestbed(tmp_path, monkeypatch)
    yield mocks
    mocks.close()


@pytest.fixture
def browsers(testbed, monkeypatch):
    monkeypatch.setattr(pool, "_MEMORY_FOR_ANOTHER", 0)
    return MockBrowsers(testbed, monkeypatch)


def said(trials, key):
    return [trial["client"]["report"].get(key) for trial in trials]


def admissions(browsers):
    return [line for line in browsers.journal if line.startswith("admit 2")]


def test_one_browser_serves_a_slice_and_leaves_nothing(testbed, browsers):
    trials = browsers.measure([browser_cell(objects=3)], [0, 0, 0])
    assert [(trial["client"]["exit_code"], trial["server"]["exit_code"]) for trial in trials] == [(0, 0)] * 3
    assert (said(trials, "objects"), said(trials, "ttfb_ms")) == ([3] * 3, [3] * 3)
    (driver,) = browsers.started
    assert not is_running(driver)
    assert list(testbed.hosts["client"].directory.glob("run/processes/*")) == []
    assert list(testbed.hosts["client"].directory.glob("shm/*/*")) == []


def test_each_exchange_is_warmed_up_once_from_the_port_that_is_not_captured(testbed, browsers):
    trials = browsers.measure([browser_cell(), browser_cell(), browser_cell(exchange="other")], [0, 1, 2, 2])
    assert said(trials, "warmed") == [True] * 4
    assert admissions(browsers) == [
        *("admit 23100 from 65000", "admit 23100 from None", "admit 23101 from None"),
        *("admit 23102 from 65000", "admit 23102 from None", "admit 23103 from None"),
    ]
    assert "not dst portrange 65000-65001" in capture.trials_filter(testbed.orders["client"], [])


def test_without_a_warm_up_each_trial_has_a_new_browser(browsers):
    trials = browsers.measure([browser_cell(warms_up_by_trial=False)], [0, 0])
    assert said(trials, "warmed") == [False, False]
    assert said(trials, "browser_version") == list(map(str, browsers.started))
    assert len(set(browsers.started)) == 2


def test_a_warm_up_that_failed_is_not_repeated(browsers):
    trials = browsers.measure([browser_cell("/refuse", SILENT_SERVER)], [0, 0], may_hang=[0])
    assert said(trials, "error") == ["TypeError: Failed to fetch"] * 2
    assert said(trials, "warmed") == [False, False]
    assert admissions(browsers) == ["admit 23100 from 65000", "admit 23100 from None", "admit 23101 from None"]
    assert len(browsers.started) == 1


def test_a_warm_up_that_one_browser_failed_is_still_made_by_another(browsers):
    cells = [browser_cell("/refuse", SILENT_SERVER), browser_cell(roots="other")]
    assert said(browsers.measure(cells, may_hang=[0]), "warmed") == [False, True]


def test_the_server_is_reachable_only_while_the_page_fetches_and_closes(browsers):
    (trial,) = browsers.measure([browser_cell(server=RESUMING_SERVER, connects_twice=True, warms_up_by_trial=False)])
    assert trial["client"]["exit_code"] == 0
    assert browsers.journal == [
        *("admit nothing", "open", "admit 23100 from 65000", "close connections"),
        *("admit 23100 from None", "close", "admit nothing"),
    ]


def test_the_two_connections_of_a_warm_up_that_resumes_have_different_ports(browsers):
    browsers.measure([browser_cell(server=RESUMING_SERVER, connects_twice=True)])
    assert [line.split()[-1] for line in admissions(browsers)] == ["65001", "65000", "65000", "None"]


@pytest.mark.parametrize(("path", "size", "watched"), [("/", None, 1), ("/moved", None, 3), ("/1", 1, 0)])
def test_a_browser_watches_for_redirects_only_while_a_service_may_send_one(browsers, path, size, watched):
    browsers.measure([browser_cell(path, size=size)], [0, 0])
    assert browsers.journal.count("expect redirects") == watched


def test_a_browser_distrusts_the_public_roots_that_the_run_does_not_have(tmp_path, monkeypatch):
    def pem(*names):
        encoded = (base64.b64encode(name).decode() for name in names)
        return "".join(f"-----BEGIN CERTIFICATE-----\n{text}\n-----END CERTIFICATE-----\n" for text in encoded)

    (tmp_path / "public.pem").write_text(pem(b"public", b"both"))
    monkeypatch.setattr(pool, "BrowserProcess", lambda automation, *_: automation)
    monkeypatch.setattr(pool.memory, "scratch", lambda: tmp_path)
    wanted = BrowserLaunch("chromium", "/", "h2", "www.test", "", pem(b"both", b"own"), str(tmp_path / "public.pem"))
    order = SimpleNamespace(server_address="127.0.0.1", launches={}, ports=[1], cpus=[])
    folders = pool.BrowserPool(order)._start(wanted, 0).write_files()
    policies = json.loads((folders["/etc/chromium"] / "policies/managed/quiclab.json").read_text())
    assert list(map(base64.b64decode, policies["CACertificates"])) == [b"both", b"own"]
    assert list(map(base64.b64decode, policies["CADistrustedCertificates"])) == [b"public"]


def test_a_browser_whose_start_fails_unexpectedly_ends_before_the_firewall_goes(testbed, browsers, monkeypatch):
    def remove():
        browsers.note(f"remove with {len(list(filter(is_running, browsers.started)))} running")

    monkeypatch.setattr(Automation, "started", lambda _: int("no port"))
    monkeypatch.setattr(pool, "confinement", SimpleNamespace(Confinement=confinement.Confinement, remove=remove))
    browsers.plan([browser_cell()])
    testbed.start()
    assert "ValueError" in testbed.finish()
    assert browsers.journal[-1] == "remove with 0 running"


def test_cells_with_other_roots_do_not_share_a_browser(browsers):
    trials = browsers.measure([browser_cell(), browser_cell(roots="other")], [0, 1, 0, 1])
    assert said(trials, "browser_version") == list(map(str, browsers.started)) * 2


def test_a_host_that_is_short_of_memory_keeps_one_browser(browsers, monkeypatch):
    monkeypatch.setattr(pool, "_MEMORY_FOR_ANOTHER", 1 << 60)
    trials = browsers.measure([browser_cell(), browser_cell(roots="other")], [0, 1, 0])
    assert len(set(said(trials, "browser_version"))) == 3
    assert said(trials, "warmed") == [True] * 3


def test_a_browser_is_stopped_during_the_trial_of_another_cell(testbed, browsers):
    stat = f"open('/proc/' + open({str(testbed.directory / 'browsers')!r}).read().strip() + '/stat').read()"
    awaiting_stop = f"await_go()\nwhile {stat}.split()[2] != 'T': time.sleep(0.01)\nrequest()"
    trials = browsers.measure([browser_cell(), cell(awaiting_stop), cell(GOOD_CLIENT)], [0, 1, 0, 2])
    assert [trial["client"]["exit_code"] for trial in trials] == [0] * 4


def test_a_browser_that_hangs_or_crashes_fails_only_its_trial(browsers):
    hanging = browser_cell("/hang", SILENT_SERVER, deadline_s=0.2, warms_up_by_trial=False)
    crashing = browser_cell("/crash", SILENT_SERVER, exchange="crash")
    hung, crashed, good = browsers.measure([hanging, crashing, browser_cell()], may_hang=[0, 1])
    assert (hung["client"]["stopped"], hung["client"]["exit_code"]) == ("deadline", 1)
    assert crashed["client"]["report"]["error"].startswith("the browser could not be driven")
    assert good["client"]["exit_code"] == 0
    assert list(filter(is_running, browsers.started)) == []


def test_each_secret_reaches_the_key_log_once(testbed, browsers, monkeypatch):
    monkeypatch.setattr("ansible_collections.quiclab.testbed.plugins.module_utils.runner.injector.disarm", id)
    browsers.measure([browser_cell()], [0, 0], injects_faults=True)
    logged = testbed.orders["client"].files.key_log.read_text().splitlines()
    assert logged == ["SECRET 23100", "SECRET 23100", "SECRET 23101"]


def test_a_driver_that_does_not_start_ends_the_run_with_its_words(testbed, browsers):
    browsers.driver = "print('libnss3.so is missing')"
    browsers.plan([browser_cell()])
    testbed.start()
    assert "did not start: its driver does not listen. libnss3.so is missing" in testbed.finish()


def test_no_browser_starts_without_its_firewall(testbed, browsers, monkeypatch):
    def run_without_nft(*argv, **_):
        raise host.HostError(f"cannot run {argv[0]}")

    monkeypatch.setattr(confinement.Confinement, "admit", REAL_ADMIT)
    monkeypatch.setattr(host, "run", run_without_nft)
    browsers.plan([browser_cell()])
    testbed.start()
    assert testbed.finish() == "No browser runs without its firewall, which needs nftables: cannot run nft"
    assert not (testbed.directory / "browsers").exists()


def test_the_hold_ends_a_browser_whose_agent_was_killed(testbed, browsers):
    browsers.plan([browser_cell("/hang", SILENT_SERVER)])
    testbed.start()
    until(lambda: admissions(browsers))
    os.kill(testbed.processes["client"].pid, signal.SIGKILL)
    (driver,) = browsers.started
    assert is_running(driver)
    testbed.hosts["client"].release()
    assert not is_running(driver)
    assert list(testbed.hosts["client"].directory.glob("shm/*")) == []
