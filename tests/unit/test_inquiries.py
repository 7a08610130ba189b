"""The planner asks a service for its protocols and its preferred group, and leaves the measured cells as they were."""

import random
import re
from collections import Counter

import pytest
from ansible_collections.quiclab.testbed.plugins.module_utils.model import codec
from ansible_collections.quiclab.testbed.plugins.module_utils.model.errors import UserError
from ansible_collections.quiclab.testbed.plugins.plugin_utils import peers
from ansible_collections.quiclab.testbed.plugins.plugin_utils.plan import describe, inquiries, needs, same_cells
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
        assert rounds[cell.id] == min(given["reps"], 3)


def test_an_inquiry_avoids_a_lossy_link_and_is_not_profiled():
    made = plan(service=URL, kem=TWO_GROUPS, loss="5%,0%", rtt="20ms", perf=True)
    assert {made.blocks[cell.block].is_lossy for cell in made.cells if cell.is_inquiry} == {False}
    assert sorted(cell for planned in made.slices for cell in planned.profiles) == [0, 1, 2, 3]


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
