"""These tests cover how the planner treats the axes `protocol` and `objects`."""

from collections import defaultdict

import pytest
from ansible_collections.quiclab.testbed.plugins.module_utils.model.errors import UserError
from ansible_collections.quiclab.testbed.plugins.plugin_utils.campaigns import rounds
from ansible_collections.quiclab.testbed.plugins.plugin_utils.inputs import experiment, stack_check, stack_file, stacks
from ansible_collections.quiclab.testbed.plugins.plugin_utils.peers import Installed
from ansible_collections.quiclab.testbed.plugins.plugin_utils.plan import from_cells, planner, request
from hypothesis import given, settings
from hypothesis import strategies as st
from plans import launcher, plan

ENDPOINT = "name: mine\nsource: {path: .}\nbuild: make\n"
SPEAKS = {
    "boringssl": {"h1", "h2"},
    "rustls": {"h1", "h2"},
    "quiche": {"h3"},
    "lsquic": {"h3"},
    "msquic": {"hq"},
    "openssl:nginx": {"h1", "h2"},
    "quiche:openssl": set(),
}


@pytest.fixture
def own_stack(tmp_path):
    """Return a function that makes the stack `mine` known until the test ends."""

    def register(text):
        (path := tmp_path / "mine.yml").write_text(ENDPOINT + text)
        return stacks.KNOWN[stack_file.register(path)]

    yield register
    stacks.KNOWN.pop("mine", None)


def spoken(made, cell):
    return f"{cell.impl} {made.protocol(cell).name}"


def ratios(made):
    """Return the runnable cells that have another cell as their reference, with that cell."""
    compared = [cell for cell in made.cells if not cell.unsupported and cell.reference not in (None, cell.id)]
    return {spoken(made, cell): spoken(made, made.cells[cell.reference]) for cell in compared}


def launch(made, cell, side):
    builds = defaultdict(lambda: Installed("/prefix"))
    return launcher(made, side, builds, defaultdict(lambda: "/certs")).launch(cell)


@pytest.mark.parametrize("more", [{}, {"measure": "goodput"}, {"measure": "load"}, {"service": "https://www.test/"}])
def test_without_impl_the_stack_follows_the_protocol(more):
    made = plan(protocol="h1,h2,h3", **more)
    assert [spoken(made, cell) for cell in made.cells] == ["boringssl h1", "boringssl h2", "quiche h3"]
    assert not any(cell.unsupported for cell in made.cells)
    assert ratios(made) == {"boringssl h2": "boringssl h1", "quiche h3": "boringssl h1"}


@pytest.mark.parametrize(("impl", "protocol"), [("quiche", "h3"), ("boringssl", "HTTP/1.1"), ("msquic", "hq")])
def test_naming_a_stacks_own_protocol_gives_the_cell_of_stored_histories(impl, protocol):
    (named,), (plain,) = plan(protocol=protocol).cells, plan(impl=impl).cells
    assert from_cells.identity(named) == from_cells.identity(plain)
    assert not {"protocol", "objects"} & {axis for axis, _ in from_cells.identity(plain)[1]}


@pytest.mark.parametrize(
    ("asked", "reason"),
    [
        ({"impl": "quiche", "protocol": "h2"}, "quiche has no protocol=h2, only h3"),
        ({"impl": "quiche:openssl", "protocol": "h3"}, "OpenSSL has no protocol=h3, only h1 and h2"),
        ({"impl": "quiche:openssl"}, "quiche speaks h3, and OpenSSL speaks h1 and h2"),
        ({"impl": "aioquic", "objects": 2}, "aioquic has no objects=2"),
        ({"impl": "nginx", "objects": 2}, "the client of nginx cannot pipeline, which a page over HTTP/1.1 needs"),
        ({"impl": "nginx", "objects": 2, "protocol": "h2"}, None),
        ({"impl": "openssl:nginx", "objects": 2}, None),
    ],
)
def test_a_pair_that_cannot_run_is_unsupported_with_its_reason(asked, reason):
    assert [cell.unsupported for cell in plan(**asked).cells] == [reason]


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        ({"protocol": "h3,h2,h1"}, {"boringssl h2": "quiche h3", "boringssl h1": "quiche h3"}),
        (
            {"protocol": "h1,h2,h3", "reference": "protocol:h2"},
            {"boringssl h1": "boringssl h2", "quiche h3": "boringssl h2"},
        ),
        (
            {"protocol": "h1,h2,h3", "reference": "impl:quiche"},
            {"boringssl h1": "quiche h3", "boringssl h2": "quiche h3"},
        ),
        (
            {"protocol": "h1,h2,h3", "impl": "quiche,openssl,rustls"},
            {"quiche h3": "openssl h1", "openssl h2": "openssl h1", "rustls h2": "rustls h1"},
        ),
        (
            {"protocol": "h2,h3", "impl": "chromium,firefox"},
            {"chromium:quiche h3": "chromium:boringssl h2", "firefox:quiche h3": "firefox:boringssl h2"},
        ),
    ],
)
def test_a_reference_is_on_another_stack_only_where_its_protocol_needs_one(asked, expected):
    assert ratios(plan(**asked)) == expected


def test_an_algorithm_is_compared_within_its_protocol():
    made = plan(protocol="h2,h3", kem="x25519mlkem768", classical=True)
    hybrids = [cell for cell in made.cells if cell.requested]
    assert [spoken(made, made.cells[cell.reference]) for cell in hybrids] == ["boringssl h2", "quiche h3"]


def subsets(values):
    return st.lists(st.sampled_from(sorted(values)), min_size=1, max_size=3, unique=True)


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(subsets(SPEAKS), subsets(["h1", "h2", "h3", "hq"]), subsets([1, 1000]))
def test_any_sweep_runs_what_its_stacks_speak_and_compares_protocols_under_equal_conditions(impls, protocols, sizes):
    made = plan(impl=",".join(impls), protocol=",".join(protocols), size=",".join(map(str, sizes)), reps=1)
    runnable = [cell for cell in made.cells if not cell.unsupported]
    expected = {f"{impl} {protocol}" for impl in impls for protocol in protocols if protocol in SPEAKS[impl]}
    assert {spoken(made, cell) for cell in runnable} == expected
    first = next((name for name in protocols if any(name in SPEAKS[impl] for impl in impls)), None)
    for cell in runnable:
        reference = made.cells[cell.reference]
        assert not reference.unsupported
        assert made.protocol(reference).name == first
        if made.protocol(cell).name != first:
            assert reference.axes["size"] == cell.axes["size"]
            assert (reference.impl == cell.impl) == (first in SPEAKS[cell.impl])


@pytest.mark.parametrize(
    ("asked", "metric"),
    [
        ({"protocol": "h2"}, "ttfb_ms"),
        ({"impl": "quiche,boringssl"}, "ttfb_ms"),
        ({"protocol": "h2,h3"}, "first_byte_ms"),
        ({"protocol": "h2,h3", "impl": "boringssl,aioquic"}, "ttfb_ms"),
        ({"objects": "1,30"}, "last_byte_ms"),
        ({"objects": 30, "metric": "p95"}, "last_byte_p95_ms"),
        ({"objects": 30, "measure": "goodput", "size": "1MiB"}, "goodput_mbps"),
    ],
)
def test_the_lead_metric_sees_what_is_compared(asked, metric):
    assert plan(**asked).scenario.metric.name == metric


def night(tmp_path, text):
    (path := tmp_path / "night.yml").write_text(f"{{measure: handshake, {text}}}")
    (part,) = experiment.load(path)
    return planner.plan(rounds.with_verdict(request.merge(part, {})))


@pytest.mark.parametrize(
    ("text", "metric"),
    [
        ("protocol: [h2, h3]", None),
        ("objects: [1, 30]", None),
        ("objects: [1, 30], resumption: 0rtt", "first_byte_ms"),
        ("objects: [10, 30]", "last_byte_ms"),
        ("objects: 30, service: 'https://www.test/'", "last_byte_ms"),
        ("objects: [1, 30], service: 'https://www.test/', metric: last_byte_ms", "last_byte_ms"),
    ],
)
def test_a_page_that_is_added_to_a_night_leaves_the_metric_of_the_other_cells(tmp_path, text, metric):
    assert night(tmp_path, text).metric == metric


def test_a_night_does_not_follow_a_services_page_by_its_handshake_alone(tmp_path):
    with pytest.raises(UserError, match=r"ttfb_ms would miss a slower page\. Give metric=last_byte_ms"):
        night(tmp_path, "objects: [1, 30], service: 'https://www.test/'")


def test_http2_can_be_added_to_the_preset_of_a_night_without_changing_its_other_cells():
    for part in experiment.load(experiment.locate("nightly")):
        usual, wider = (
            planner.plan(rounds.with_verdict(request.merge(part, given)))
            for given in ({}, {"protocol": ["default", "h2"]})
        )
        known = {from_cells.identity(cell) for cell in usual.cells}
        added = [cell for cell in wider.cells if from_cells.identity(cell) not in known]
        assert len(wider.cells) - len(added) == len(usual.cells)
        assert {(cell.server, cell.axes["protocol"]) for cell in added if not cell.unsupported} == {("nginx", "h2")}
        assert wider.metric == usual.metric


def test_a_page_has_the_deadline_and_the_estimate_of_all_its_bytes():
    page, file = plan(objects=100, size="1MiB", link="4g"), plan(size="100MiB", link="4g")
    assert page.cells[0].deadline_s == file.cells[0].deadline_s > 100 * 8 / 15
    assert [part.estimate_s for part in page.slices] == [part.estimate_s for part in file.slices]


def test_a_load_points_from_objects_to_streams():
    with pytest.raises(UserError, match=r"objects: a load has no pages.*workload=requests and streams=30"):
        plan("load", objects=30)


@pytest.mark.parametrize("side", ["client", "server"])
def test_every_protocol_gets_the_same_window_and_only_a_change_is_an_option(side):
    made = plan(protocol="h1,h2,h3", objects=30, link="geo")
    argvs = [launch(made, cell, side).argv for cell in made.cells]
    options = [dict(zip(argv[2::2], argv[3::2], strict=True)) for argv in argvs]
    assert [found.get("--protocol") for found in options] == [None, "h2", None]
    assert {found["--objects"] for found in options} == {"30"}
    assert len({found["--window"] for found in options}) == 1


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("supports: {protocol: [h2, h1]}", ["h2", "h1"]),
        ("alpn: http/1.1\nsupports: {protocol: [h2]}", ["h1", "h2"]),
        ("alpn: h2", ["h2"]),
    ],
)
def test_a_users_protocols_imply_the_transport_and_the_first_is_the_stacks_own(own_stack, text, names):
    stack = own_stack(text)
    assert ([protocol.name for protocol in stack.protocols], stack.transport) == (names, "tcp")
    made = plan(impl="mine:openssl")
    assert (made.cells[0].unsupported, made.protocol(made.cells[0]).name) == (None, names[0])


def test_a_program_gets_its_word_for_each_protocol(own_stack):
    own_stack("client: c $PROTOCOL\nserver: s\nsupports: {protocol: {h1: --http1.1, h2: --http2}}")
    made = plan(impl="mine", protocol="h1,h2")
    words = [launch(made, cell, "client").program.variables["PROTOCOL"] for cell in made.cells]
    assert words == ["--http1.1", "--http2"]


def test_the_check_of_a_stack_tries_each_protocol_and_a_page_in_both_directions(own_stack):
    own_stack("supports: {protocol: [h1, h2], objects: any, workload: any}")
    handshakes, *others = (planner.plan(request.merge(part, {})) for part in stack_check.parts("mine"))
    both_ways = {f"{impl} {name}" for impl in ("mine:openssl", "openssl:mine") for name in ("h1", "h2")}
    assert {spoken(handshakes, cell) for cell in handshakes.cells if cell.axes["objects"] == 30} == both_ways
    assert [made.measure for made in others] == ["goodput", "load"]
    for made in (handshakes, *others):
        assert {spoken(made, cell) for cell in made.cells if not cell.unsupported} >= both_ways


@pytest.mark.parametrize("given", [{}, {"service": ["https://www.test:443/"]}])
def test_the_preset_compares_two_protocols_with_http2_on_each_link(given):
    (part,) = experiment.load(experiment.locate("protocols"))
    made = planner.plan(request.merge(part, given))
    assert len([cell for cell in made.cells if not cell.unsupported]) == 9
    assert ratios(made) == {"boringssl h1": "boringssl h2", "quiche h3": "boringssl h2"}
    assert all(made.cells[cell.reference].block == cell.block for cell in made.cells)
    assert made.metric == "last_byte_ms"
