"""The planner asks a service for its protocols and its preferred group, and leaves the measured cells as they were."""

import random
import re
from collections import Counter, defaultdict

import pytest
from ansible_collections.quiclab.testbed.plugins.module_utils.model import codec
from ansible_collections.quiclab.testbed.plugins.module_utils.model.errors import UserError
from ansible_collections.quiclab.testbed.plugins.module_utils.model.records import Build, Host
from ansible_collections.quiclab.testbed.plugins.module_utils.model.scenarios.registry import MEASURES
from ansible_collections.quiclab.testbed.plugins.plugin_utils import peers
from ansible_collections.quiclab.testbed.plugins.plugin_utils.campaigns import resume
from ansible_collections.quiclab.testbed.plugins.plugin_utils.inputs import variables
from ansible_collections.quiclab.testbed.plugins.plugin_utils.inputs.experiment import Experiment
from ansible_collections.quiclab.testbed.plugins.plugin_utils.plan import (
    describe,
    inquiries,
    needs,
    planner,
    request,
    same_cells,
    schedule,
)
from plans import launcher, plan

URL = "https://www.test/"
TWO_GROUPS = "x25519,x25519mlkem768"


def asked(made):
    """Return the client of each protocol that the plan's inquiries ask for."""
    return {made.protocol(cell).name: cell.client for cell in made.cells if cell.is_inquiry}


@pytest.mark.parametrize(
    ("given", "clients"),
    [
        ({"impl": "openssl", "kem": "all"}, {"h1": "openssl", "h2": "openssl", "h3": "quiche"}),
        ({"kem": TWO_GROUPS}, {"h1": "boringssl", "h2": "boringssl", "h3": "quiche"}),
        ({"impl": "rustls,quinn", "kem": "any"}, {"h1": "rustls", "h2": "rustls", "h3": "quinn"}),
        ({"impl": "openssl", "kem": "all", "protocol": "h2"}, {"h1": "openssl", "h2": "openssl"}),
        ({"impl": "lsquic", "kem": "all", "protocol": "h3"}, {"h3": "lsquic"}),
    ],
)
def test_every_protocol_is_asked_with_both_offers_and_a_given_protocol_adds_no_client(given, clients):
    made = plan(service=URL, **given)
    assert asked(made) == clients
    offers = Counter(cell.axes["kem"] for cell in made.cells if cell.is_inquiry and not cell.unsupported)
    assert offers == {"any": len(clients), "any_classical_first": len(clients)}
    assert f"Inquiries by {clients[min(clients)]}" in describe.headline(made)


@pytest.mark.parametrize(
    "given",
    [
        {"service": URL},
        {"service": URL, "kem": "x25519mlkem768", "classical": True},
        {"service": URL, "kem": TWO_GROUPS, "measure": "load"},
        {"service": URL, "kem": TWO_GROUPS, "measure": "goodput"},
        {"service": URL, "kem": TWO_GROUPS, "duration": "1s"},
        {"service": URL, "kem": TWO_GROUPS, "fault": "each", "rtt": "20ms"},
        {"service": URL, "impl": "chromium"},
        {"kem": TWO_GROUPS},
    ],
)
def test_a_run_that_does_not_explore_a_services_groups_has_no_inquiry(given):
    assert asked(plan(**given)) == {}


@pytest.mark.parametrize("seed", range(20))
def test_inquiries_leave_the_measured_cells_and_the_hosts_settings_as_they_were(seed, monkeypatch):
    choices = {
        "service": [URL, f"{URL},https://www.test:8443/a", f"none,{URL}"],
        "impl": ["quiche", "openssl", "rustls,lsquic"],
        "kem": [TWO_GROUPS, "p256,p384"],
        "link": ["direct", "4g", "4g,fibre"],
        "mtu": ["1500", "1280,9000"],
        "resumption": ["none", "psk,none"],
        "cipher": ["aes128", "aes256,chacha20"],
        "reps": [1, 7],
        "classical": [False, True],
    }
    chance = random.Random(seed)
    given = {name: chance.choice(values) for name, values in choices.items()}
    made = plan(**given)
    monkeypatch.setattr(inquiries, "added", lambda unchanged, may_add_clients: unchanged)
    without = plan(**given)

    for field in ("blocks", "swept", "departures", "metric", "reps"):
        assert getattr(made, field) == getattr(without, field)
    assert codec.dump(made.cells[: len(without.cells)]) == codec.dump(without.cells)
    rounds, added = Counter(trial.cell for trial in made.trials), made.cells[len(without.cells) :]
    assert len(added) == 6 * given["service"].count("https")
    for cell in added:
        assert (cell.is_inquiry, cell.unsupported, cell.reference) == (True, None, None)
        assert (cell.axes["resumption"], cell.axes["cipher"]) == ("none", "default")
        assert (cell.link, cell.axes["mtu"]) == (made.blocks[cell.block].link, made.blocks[cell.block].mtu)
        assert rounds[cell.id] == min(given["reps"], 2)


def test_an_inquiry_avoids_a_lossy_link_and_is_not_profiled():
    made = plan(service=URL, kem=TWO_GROUPS, loss="5%,0%", rtt="20ms", perf=True)
    assert {made.blocks[cell.block].is_lossy for cell in made.cells if cell.is_inquiry} == {False}
    assert sorted(cell for planned in made.slices for cell in planned.profiles) == [0, 1, 2, 3]


def test_an_inquiry_has_the_shortest_deadline_of_its_service():
    made = plan(service=URL, impl="boringssl", protocol="h2", kem=TWO_GROUPS, objects="100,1")
    deadlines = {cell.deadline_s for cell in made.cells if not cell.is_inquiry}
    assert len(deadlines) == 2
    assert {cell.deadline_s for cell in made.cells if cell.is_inquiry} == {min(deadlines)}


@pytest.mark.parametrize(
    ("given", "optional"),
    [
        ({"impl": "openssl"}, {"quiche": "quiche"}),
        ({"impl": "quiche", "build": "native"}, {"boringssl_tcp+native": "boringssl_tcp"}),
        ({"impl": "openssl,quiche"}, {}),
    ],
)
def test_only_a_client_that_measures_nothing_may_fail_to_build(given, optional):
    needed = needs.of([plan(service=URL, kem=TWO_GROUPS, **given)])
    assert {name: build.role for name, build in needed.optional_builds.items()} == optional
    assert all(build in needed.builds for build in needed.optional_builds.values())


def test_a_client_that_another_part_measures_must_be_built():
    parts = [plan(service=URL, impl="openssl", kem=TWO_GROUPS), plan("goodput", service=URL, impl="quiche")]
    assert needs.of(parts).optional_builds == {}


def test_a_run_is_resumed_whether_an_inquirys_client_builds_or_not():
    def hosts(**builds):
        return {"a": Host("client", builds={"openssl_tcp": Build("first"), **builds})}

    failed = hosts(quiche=Build("", broken="quiche could not be built", optional=True))
    built = hosts(quiche=Build("second"), boringssl=Build("third"))
    assert [*resume._changes(failed, built), *resume._changes(built, failed)] == []
    assert len(list(resume._changes(hosts(), built))) == 2


def test_a_precision_adds_no_round_to_an_inquiry():
    made = plan(service=URL, kem=TWO_GROUPS, reps=6, precision="2%")
    grown = schedule.extended(made, {0: 4, 1: 4}, [0.1] * len(made.cells))
    assert {trial.cell for trial in grown.trials[len(made.trials) :]} == {0, 1}


@pytest.mark.parametrize("pairs", ["share", "repeat"])
def test_each_pair_of_hosts_asks_its_own_service(pairs):
    given = {name: variables.parse(name, [text]) for name, text in (("service", URL), ("kem", "any"), ("pairs", pairs))}
    made = planner.plan(request.merge(Experiment("test", MEASURES["handshake"]), given), ["a", "b"])
    asked_on = defaultdict(set)
    for planned in made.slices:
        for cell in (made.cells[made.trials[number].cell] for number in planned.trials):
            if cell.is_inquiry:
                assert cell.pair in (None, planned.pair)
                asked_on[planned.pair].add((made.protocol(cell).name, cell.axes["kem"]))
    assert {pair: len(questions) for pair, questions in asked_on.items()} == {"a": 6, "b": 6}


def test_a_stored_run_can_be_repeated_with_or_without_its_inquiries():
    made = plan(service=URL, impl="openssl", kem=TWO_GROUPS)
    for stored in (made, inquiries.left_out(made)):
        assert same_cells.find(stored, {}, ()).differences == ()


@pytest.mark.parametrize("client", ["quiche", "lsquic", "quinn", "boringssl", "openssl", "rustls"])
def test_an_offer_reaches_the_client_without_a_group_and_loads_no_library(client):
    made = plan(service=URL, impl=client, kem="any", liboqs="always")
    builds = {made.build_name(made.cells[0], "client"): peers.Installed("/stack")}
    builds |= dict.fromkeys(made.stacks[client].libraries, peers.Installed("/library"))
    argv = launcher(made, "client", builds, {}).launch(made.cells[0]).argv
    assert argv[argv.index("--kem") + 1] == "any"
    assert not {"--group-id", "--kem-library", "--key-share"} & set(argv)
    assert "liboqs" not in [build.role for build in needs.of([made]).builds]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"kem": "any"}, "kem: any lets a service pick the group. Add service="),
        ({"service": URL, "kem": "any", "key_share": "p256"}, "kem=any sends key shares of its own"),
        ({"service": URL, "key_share": "any"}, "key_share: 'any' is a value of kem"),
    ],
)
def test_a_misplaced_offer_is_named(given, message):
    with pytest.raises(UserError, match=re.escape(message)):
        plan(**given)


def test_an_offer_is_unsupported_by_a_server_of_quiclabs_and_is_not_among_all_groups():
    own, service = inquiries.left_out(plan(service=f"none,{URL}", kem="any")).cells
    assert ("only for a service" in own.unsupported, service.unsupported) == (True, None)
    assert all(cell.chooses("kem") for cell in inquiries.left_out(plan(service=URL, kem="all")).cells)
