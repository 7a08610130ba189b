from collections import Counter, defaultdict

import pytest
from ansible_collections.quiclab.testbed.plugins.module_utils import probe_plan
from ansible_collections.quiclab.testbed.plugins.module_utils.model.errors import UserError
from ansible_collections.quiclab.testbed.plugins.module_utils.model.scenarios.registry import MEASURES
from ansible_collections.quiclab.testbed.plugins.plugin_utils import peers
from ansible_collections.quiclab.testbed.plugins.plugin_utils.inputs import variables
from ansible_collections.quiclab.testbed.plugins.plugin_utils.inputs.experiment import Experiment
from ansible_collections.quiclab.testbed.plugins.plugin_utils.plan import describe, needs, planner, schedule
from ansible_collections.quiclab.testbed.plugins.plugin_utils.plan.request import merge
from hypothesis import given
from hypothesis import strategies as st
from plans import launcher, plan
from quiclab_analysis.model.probes import loss_chance


def argv(made, cell, side="client"):
    builds = defaultdict(lambda: peers.Installed("/prefix"))
    host = launcher(made, side, builds, {cell.certificate: "/certificate"})
    return host.launch(cell).argv


def some(*values):
    return st.lists(st.sampled_from(values), min_size=1, unique=True).map(",".join)


REQUESTS = st.fixed_dictionaries(
    {
        "impl": some("quiche", "lsquic:quiche", "msquic", "nginx"),
        "kem": some("x25519", "kyber768", "hqc256"),
        "mtu": some("1500", "3000", "6000"),
        "size": st.sampled_from(["1", "4GiB"]),
        "reps": st.integers(1, 30),
        "seed": st.integers(0, 2**32),
    }
)


@given(REQUESTS)
def test_every_cell_has_each_repetition_once(request):
    made = plan(**request)
    expected = [(cell.id, rep + 1) for cell in made.cells for rep in range(request["reps"])]
    assert sorted((cell, rep) for cell, rep, _ in made.trials) == expected


@given(REQUESTS)
def test_slices_cover_the_trials_in_order_and_keep_to_one_block(request):
    made, covered = plan(**request), 0
    for part in made.slices:
        trials = made.trials[covered : covered + part.count]
        assert part.first == covered
        assert 0 < part.count <= schedule.SLICE_TRIALS
        assert {made.cells[cell].block for cell, _, _ in trials} == {part.block}
        covered += part.count
    assert covered == len(made.trials)


@given(REQUESTS)
def test_a_round_ends_before_the_next_of_its_block_and_a_pass_visits_every_block(request):
    made = plan(**request)
    blocks = [cell.block for cell in made.cells]
    for block in set(blocks):
        order = [(visit, rep) for cell, rep, visit in made.trials if blocks[cell] == block]
        assert order == sorted(order)
    visits = Counter(visit for visit, _ in {(visit, blocks[cell]) for cell, _, visit in made.trials})
    assert set(visits.values()) == {len(set(blocks))}


def test_the_seed_decides_the_order():
    first, again, other = (plan(kem="all", seed=seed).trials for seed in (1, 1, 2))
    assert first == again != other
    rounds = {tuple(cell for cell, rep, _ in first if rep == number) for number in range(1, 26)}
    assert len(rounds) == 25


def test_run_pq_adds_the_classical_cell_once():
    cells = plan(classical=True, kem="kyber768,hqc128", sig="falcon512,dilithium3").cells
    (added,) = (cell for cell in cells if not cell.requested)
    assert (added.axes["kem"], added.axes["sig"]) == ("x25519", "rsa2048")
    assert [cell.reference for cell in cells] == [added.id] * 5
    assert [cell.requested for cell in plan(classical=True, kem="kyber768,x25519").cells] == [True, True]


def against(made):
    """Return for each cell the axes in which its reference differs."""
    pairs = ((cell.axes, made.cells[cell.reference].axes) for cell in made.cells)
    return [{axis for axis in own if own[axis] != other[axis]} for own, other in pairs]


@given(
    st.booleans(),
    st.sampled_from(["rsa2048,falcon512", "falcon512,dilithium2,ecdsap256"]),
    st.fixed_dictionaries(
        {
            "link": some("direct", "5g"),
            "rtt": some("10ms", "200ms"),
            "size": some("1B", "1MB"),
            "retry": some("no", "yes"),
        }
    ),
)
def test_a_ratio_keeps_its_conditions_and_has_one_subject(classical, sig, others):
    made = plan(classical=classical, sig=sig, reps=1, **others)
    differences = against(made)
    assert all(
        differing in ({"retry"}, set()) or {"sig"} <= differing <= {"sig", "liboqs"} for differing in differences
    )
    assert differences.count(set()) == len({(c.axes["link"], c.axes["rtt"], c.axes["size"]) for c in made.cells})


def test_conditions_are_the_subject_if_nothing_else_is_swept_or_the_reference_says_so():
    assert against(plan(classical=True, rtt="10ms,200ms")) == [set(), {"rtt"}]
    assert against(plan(rtt="10ms,200ms", sig="rsa2048,ed25519", reference="rtt:10ms")) == [set(), {"rtt"}] * 2


def test_the_printed_plan_has_every_value_that_is_not_the_default():
    made = plan("goodput", rtt="0.2s", size="1500MB", kem="x25519", cc="cubic,bbr", reps=3, deadline="2min", qlog="yes")
    assert (
        describe.headline(made).splitlines()[1]
        == "With size=1500MB cc=cubic,bbr rtt=200ms reps=3 deadline=120s qlog=true"
    )
    assert "\n" not in describe.headline(plan())


@given(st.integers(2, 500), st.integers(0, 2000), st.sampled_from(["default", "1Mbit", "1Gbit"]))
def test_a_probe_tells_any_loss_from_none(tenths, rtt_ms, rate):
    (block,) = plan(loss=f"{tenths / 10}%", rtt=f"{rtt_ms}ms", rate=rate, reps=1).blocks
    probe = probe_plan.Counting.of(block.link, 1500)
    assert loss_chance(0, probe.packets * probe.rounds, tenths / 1000) < 1e-6


def test_a_loss_that_no_probe_could_show_is_refused():
    with pytest.raises(UserError, match=r"loss: verifying 0\.0001% of loss"):
        plan(loss="0.0001%")


def test_a_reference_stays_within_its_stack():
    cells = plan("goodput", impl="quiche,nginx", cipher="noop,aes128", reference="cipher:aes128").cells
    assert [cell.reference for cell in cells] == [1, 1, 3, 3]
    with pytest.raises(UserError, match="no cell has cipher:aes256"):
        plan(reference="cipher:aes256")


def test_an_axis_that_a_stack_ignores_makes_no_further_cell_and_no_option():
    made = plan("goodput", impl="nginx", rcvbuf="208KiB,416KiB", io="plain,batched")
    (cell,) = made.cells
    assert cell.axes["rcvbuf"] is None
    assert not {"--rcvbuf", "--io", "None"} & set(argv(made, cell))


@pytest.mark.parametrize(
    ("asked", "why"),
    [
        ({"impl": "quiche", "cipher": "noenc"}, "quiche has no cipher=noenc"),
        ({"impl": "lsquic", "cc": "reno"}, "LSQUIC has no cc=reno"),
        ({"impl": "msquic:quiche"}, "MsQuic speaks hq, and quiche speaks h3"),
        ({"impl": "openssl:boringssl", "flush": "early"}, "BoringSSL has no flush=early"),
        ({"impl": "quiche", "duration": "1s"}, "quiche has no duration=1s"),
        ({"impl": "quiche:ngtcp2", "kem": "kyber768"}, "ngtcp2 has no kem=kyber768"),
        ({"impl": "quic-go", "hp": "off"}, "quic-go has no hp=off"),
        ({"impl": "quic-go", "build": "native"}, "quic-go has no build=native"),
        ({"impl": "quiche:aioquic", "build": "native"}, "aioquic has no build=native"),
        ({"impl": "picoquic", "io": "plain"}, "picoquic has no io=plain"),
        ({"impl": "picoquic:quiche", "io": "plain"}, "picoquic has no io=plain"),
        ({"impl": "quiche:quic-go", "cc": "bbr"}, "quic-go has no cc=bbr"),
        ({"impl": "ngtcp2", "rcvbuf": "64KiB"}, "ngtcp2 has no rcvbuf=64KiB"),
        ({"kem": "mlkem768", "liboqs": "0.8.0"}, "liboqs 0.8.0 has no mlkem768"),
    ],
)
def test_what_cannot_run_is_marked_and_needs_no_build(asked, why):
    made = plan(**asked)
    assert [cell.unsupported for cell in made.cells] == [why]
    assert [build.role for build in needs.of([made]).builds] == ["certgen"]


def test_only_the_builds_of_the_plan_are_needed():
    builds = needs.of([plan(impl="lsquic", kem="mlkem768", sig="falcon512", build="native")]).builds
    assert {(build.role, build.release, build.flavor) for build in builds} == {
        ("lsquic", "", "native"),
        ("liboqs", "0.8.0", "native"),
        ("liboqs", "0.13.0", "native"),
        ("liboqs", "0.8.0", "generic"),
        ("certgen", "", "generic"),
    }


def test_a_capture_turns_the_offloads_off_and_refuses_to_have_them_on():
    assert [block.offload for block in plan().blocks] == ["none"]
    assert [block.offload for block in plan(capture=False).blocks] == ["default"]
    with pytest.raises(UserError, match="capture=false"):
        plan(offload="gso")


def test_profiles_come_after_every_measured_trial_and_keep_to_their_block():
    made = plan("goodput", cipher="aes128,noop,noenc", mtu="1500,6000", perf=True)
    kinds = [bool(part.profiles) for part in made.slices]
    assert kinds == sorted(kinds)
    profiled = sorted((cell, part.block) for part in made.slices for cell in part.profiles)
    assert profiled == [(cell.id, cell.block) for cell in made.cells if not cell.unsupported]


@given(REQUESTS, st.sampled_from(["share", "repeat"]), st.integers(2, 4))
def test_a_round_and_a_ratio_stay_on_one_pair(request, how, count):
    wanted, pairs = Experiment("test", MEASURES["handshake"]), [f"p{number}" for number in range(count)]
    parsed = {name: variables.parse(name, [str(text)]) for name, text in {**request, "pairs": how}.items()}
    made = planner.plan(merge(wanted, parsed), pairs)
    places = {
        (cell, rep): part.pair
        for part in made.slices
        for cell, rep, _ in made.trials[part.first : part.first + part.count]
    }
    assert len(places) == len(made.trials) == len(made.cells) * request["reps"]
    for (cell, rep), pair in places.items():
        assert places.get((made.cells[cell].reference, rep), pair) == pair
    assert len(set(places.values())) == (count if how == "repeat" else min(count, request["reps"]))


def test_a_part_of_a_link_overrides_its_profile_and_equal_links_share_a_block():
    made = plan(link="lte_m,high_loss", rtt="0ms", rate="1Mbit")
    assert [block.link for block in made.blocks] == [{"rtt_ms": None, "loss": 0.1, "rate_bps": 1_000_000}]
    assert len(made.cells) == 2


def test_under_loss_one_trial_is_enough_unless_min_ok_is_given():
    assert [cell.min_ok for cell in plan(loss="0%,5%", reps=20).cells] == [0.9, 0.05]
    assert [cell.min_ok for cell in plan(loss="0%,5%", min_ok="50%").cells] == [0.5, 0.5]


@given(st.integers(0, 2000), st.integers(1, 2000), st.integers(1, 10**9))
def test_a_deadline_leaves_room_for_the_link(rtt_ms, rate_mbit, size):
    (cell,) = plan("goodput", rtt=f"{rtt_ms}ms", rate=f"{rate_mbit}Mbit", size=size).cells
    assert cell.deadline_s > 2 * (size * 8 / rate_mbit / 1e6 + 4 * rtt_ms / 1000)


def test_openssl_has_ml_kem_by_itself_and_its_peer_from_liboqs():
    alone, mixed = plan(impl="openssl,boringssl:openssl", kem="mlkem768", sig="mldsa65").cells
    assert (alone.kem_provider, mixed.kem_provider) == ("builtin", "liboqs 0.13.0")
    assert alone.certificate == mixed.certificate == "mldsa65"
