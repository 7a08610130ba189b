"""Plans with browsers, and how their cells are launched."""

from collections import defaultdict

import pytest
from ansible_collections.quiclab.testbed.plugins.module_utils.model import codec
from ansible_collections.quiclab.testbed.plugins.module_utils.model.errors import UserError
from ansible_collections.quiclab.testbed.plugins.module_utils.model.records import Plan
from ansible_collections.quiclab.testbed.plugins.plugin_utils.peers import Installed
from plans import launcher, plan

SERVICE = "https://www.test:8443/page?a=1"


def launches(made, side="client"):
    builds = defaultdict(lambda: Installed("/prefix"))
    certificates = {cell.certificate: f"/certs/{cell.certificate}" for cell in made.cells}
    return [launcher(made, side, builds, certificates).launch(cell) for cell in made.cells]


def test_a_browsers_server_follows_the_protocol():
    made = plan(impl="chromium,firefox:lsquic", protocol="h2,h3")
    runnable = [(cell.impl, made.protocol(cell).name) for cell in made.cells if not cell.unsupported]
    assert sorted(runnable) == [("chromium:boringssl", "h2"), ("chromium:quiche", "h3"), ("firefox:lsquic", "h3")]
    usual = plan(impl="firefox")
    assert [(cell.impl, usual.protocol(cell).name) for cell in usual.cells] == [("firefox:boringssl", "h2")]


@pytest.mark.parametrize("impl", ["quiche:chromium", "chromium:firefox", "all:firefox"])
def test_a_browser_is_no_server(impl):
    with pytest.raises(UserError, match="is only a client"):
        plan(impl=impl)


@pytest.mark.parametrize("impl", ["all", "all:all", "all:quiche"])
def test_all_names_no_browser(impl):
    assert {"chromium", "firefox"}.isdisjoint(plan(impl=impl).stacks)


def test_the_planner_does_not_guess_which_algorithms_a_browser_lacks():
    made = plan(impl="chromium", kem="hqc128", sig="falcon512", cipher="noop", liboqs="always")
    (cell,) = made.cells
    assert cell.unsupported is None
    assert (cell.loads["client"], set(cell.loads["server"])) == ({}, {"kem", "sig"})


@pytest.mark.parametrize(
    ("asked", "reason"),
    [
        ({"hp": "off"}, "Chromium has no hp=off"),
        ({"initial_size": "2400"}, "Chromium has no initial_size"),
        ({"rcvbuf": "1MiB"}, "Chromium has no rcvbuf"),
        ({"io": "plain"}, "Chromium has no io=plain"),
        ({"aes_ni": "false"}, "Chromium has no aes_ni=false"),
        ({"key_share": "p256"}, "Chromium has no key_share=p256"),
        ({"client_sig": "ecdsap256"}, "Chromium has no client_sig=ecdsap256"),
        ({"build": "native"}, "Chromium has no build=native"),
        ({"protocol": "h2", "duration": "1s"}, "Chromium has no duration"),
        ({"protocol": "h1", "objects": "2"}, "pipeline"),
        ({"measure": "load"}, "Chromium has no workload"),
        ({"measure": "goodput", "direction": "upload"}, "Chromium has no direction=upload"),
        ({"measure": "goodput", "objects": "3"}, "Chromium keeps the payload in memory"),
    ],
)
def test_what_a_browser_cannot_apply_is_unsupported(asked, reason):
    (cell,) = plan(**{"impl": "chromium", "protocol": "h3", **asked}).cells
    assert reason in cell.unsupported


@pytest.mark.parametrize("asked", [{"retry": "true"}, {"cc": "bbr"}, {"initcwnd": "20"}, {"measure": "goodput"}])
def test_what_the_server_applies_alone_is_supported(asked):
    (cell,) = plan(impl="chromium", protocol="h3", **asked).cells
    assert cell.unsupported is None


@pytest.mark.parametrize("switch", ["perf", "instructions"])
def test_a_browser_is_neither_profiled_nor_counted(switch):
    with pytest.raises(UserError, match=f"{switch}: .*a browser"):
        plan(impl="chromium", **{switch: "true"})


def test_a_service_picks_from_all_that_a_browser_offers():
    made = plan(impl="chromium", service=SERVICE, kem="p256", cipher="aes256")
    assert [(cell.axes["kem"], cell.axes["cipher"]) for cell in made.cells] == [("any", "default")]
    (launch,) = launches(made)
    assert (launch.browser.server_name, launch.page.path, launch.service_port) == ("www.test", "/page?a=1", 8443)
    assert launch.browser.roots_file == "/etc/ssl/certs/ca-certificates.crt"
    assert (launch.connects_twice, launch.warms_up_by_trial) == (False, True)


def test_only_psk_towards_a_service_turns_early_data_off():
    def sends_early_data(**asked):
        made = plan(impl="firefox", resumption="none,psk,0rtt", **asked)
        return [launch.browser.sends_early_data for launch in launches(made)]

    assert sends_early_data(service=SERVICE) == [True, False, True]
    assert sends_early_data() == [True] * 3


def test_cells_share_a_browser_unless_their_protocol_or_root_differs():
    made = plan(impl="chromium", protocol="h2,h3", kem="x25519,p256", sig="rsa2048,ecdsap256")
    assert len({launch.browser for launch in launches(made)}) == 4
    assert len({launch.page.exchange for launch in launches(made)}) == 8


def test_a_fault_shares_the_warm_up_of_its_clean_cell():
    made = plan(impl="chromium", fault="drop:server:1")
    assert len(made.cells) == 2
    assert len({launch.page.exchange for launch in launches(made)}) == 1


def test_every_host_knows_of_the_warm_up_so_that_no_capture_has_it():
    made = plan(impl="chromium")
    assert [launches(made, side)[0].warms_up_by_trial for side in ("client", "server", "middle")] == [True] * 3


def test_a_stored_plan_keeps_its_browser():
    made = plan(impl="firefox")
    stored = codec.load(Plan, codec.dump(made)).stacks["firefox"]
    assert (type(stored).__name__, stored.browser) == ("Browser", "firefox")
