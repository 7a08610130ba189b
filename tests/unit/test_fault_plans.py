"""What the planner makes of a fault, a narrow path and the preset `survival`."""

import pytest
from ansible_collections.quiclab.testbed.plugins.module_utils.model.errors import UserError
from ansible_collections.quiclab.testbed.plugins.plugin_utils.inputs import experiment, stacks, variables
from ansible_collections.quiclab.testbed.plugins.plugin_utils.plan import describe, planner
from ansible_collections.quiclab.testbed.plugins.plugin_utils.plan.request import merge
from hypothesis import given
from hypothesis import strategies as st
from plans import plan


def of_file(name, **texts):
    (part,) = experiment.load(experiment.locate(str(name)))
    return planner.plan(merge(part, {key: variables.parse(key, [str(text)]) for key, text in texts.items()}))


@pytest.fixture
def written(tmp_path):
    def planned(text):
        (tmp_path / "mine.yml").write_text(f"measure: handshake\n{text}")
        return of_file(tmp_path / "mine.yml")

    return planned


def test_a_named_fault_is_compared_with_its_clean_cell_and_that_with_the_classical_one():
    made = plan(classical=True, kem="x25519mlkem768", fault="drop-server-2")
    assert [(cell.axes["kem"], cell.axes["fault"], cell.reference, cell.requested) for cell in made.cells] == [
        ("x25519", "none", 0, False),
        ("x25519mlkem768", "none", 0, False),
        ("x25519mlkem768", "drop-server-2", 1, True),
    ]
    assert [cell.may_hang for cell in made.cells] == [False, False, True]


@pytest.mark.parametrize("fault", ["each,drop-client-1", "drop-client-1,each", "none,drop-client-1,each"])
def test_each_is_one_clean_cell_wherever_it_stands_in_a_list(fault):
    clean, named = plan(fault=fault).cells
    assert (clean.axes["fault"], clean.tries_each_fault, clean.requested) == ("none", True, True)
    assert (named.reference, named.tries_each_fault) == (clean.id, False)


def some_of(*values):
    return st.lists(st.sampled_from(values), min_size=1, unique=True).map(",".join)


@given(
    fault=some_of("none", "each", "drop-server-2", "late-client-1", "split-client-9"),
    impl=some_of("quiche", "openssl", "msquic"),
    kem=some_of("x25519", "x25519mlkem768"),
    rtt=some_of("0ms", "20ms"),
    reference=st.sampled_from([{}, {"reference": "none"}]),
    classical=st.booleans(),
)
def test_a_fault_differs_from_its_reference_in_nothing_else(reference, **asked):
    made = plan(reps=1, **asked, **reference)
    for cell in (cell for cell in made.cells if not cell.unsupported):
        other = cell if cell.reference is None else made.cells[cell.reference]
        assert made.blocks[cell.block].injects_faults == made.blocks[other.block].injects_faults
        assert other.fault is None
        assert cell.may_hang == bool(cell.fault)
        if cell.fault:
            assert (other.impl, other.axes) == (cell.impl, {**cell.axes, "fault": "none"})
            assert (other.block, other.deadline_s) == (cell.block, cell.deadline_s)
        if cell.fault or cell.tries_each_fault:
            assert made.blocks[cell.block].injects_faults
            assert "fault" in made.swept


def test_only_the_blocks_of_a_fault_and_of_its_ratios_pass_the_injector(written):
    sweeps = "sweeps: [{rtt: 20ms, fault: each}, {rtt: 40ms}, {rtt: 60ms, kem: p256}]\n"
    assert [block.injects_faults for block in written(sweeps + "reference: none").blocks] == [True, False, False]
    assert [block.injects_faults for block in written(sweeps + "reference: {rtt: 20ms}").blocks] == [True, True, False]
    assert not any(block.injects_faults for block in plan(rtt="20ms,40ms").blocks)


def test_the_wide_path_that_a_narrow_one_is_measured_from_passes_the_injector_without_a_reference():
    made = plan(rtt="20ms", path_mtu="default,1280", reference="none")
    assert [block.injects_faults for block in made.blocks] == [True, True]


def test_only_one_handshake_on_a_narrow_path_may_hang():
    assert [cell.may_hang for cell in plan(path_mtu="1280,1500").cells] == [True, False]
    assert not plan("goodput", path_mtu=1280).cells[0].may_hang
    assert not plan(loss="10%", path_mtu=1280).cells[0].may_hang
    assert not plan(impl="openssl", duration="1s", path_mtu=1280).cells[0].may_hang
    assert [plan(path_mtu=1280, capture=capture).blocks[0].injects_faults for capture in (True, False)] == [True, False]


@pytest.mark.parametrize(("impl", "first_timeout_s"), [("quiche", 1), ("openssl", 0.26)])
def test_the_deadline_outlasts_four_timeouts_and_not_five(impl, first_timeout_s):
    for asked in ({"fault": "each"}, {"fault": "drop-client-1"}, {"path_mtu": 1280}):
        for cell in plan(impl=impl, rtt="20ms", **asked).cells:
            assert 15 * first_timeout_s < cell.deadline_s < 31 * first_timeout_s
    assert {cell.deadline_s for cell in plan(impl=impl, fault="drop-client-1", deadline="2s").cells} == {2}


def test_a_split_over_quic_is_unsupported_and_needs_no_clean_cell():
    made = plan(impl="quiche,openssl", fault="split-client-1")
    assert [(cell.impl, cell.axes["fault"], cell.unsupported) for cell in made.cells] == [
        ("quiche", "split-client-1", "only a ClientHello over TCP can be split"),
        ("openssl", "none", None),
        ("openssl", "split-client-1", None),
    ]


def test_instructions_are_counted_only_without_a_fault():
    made = plan(fault="drop-client-1", instructions=True)
    assert [cell for planned in made.slices for cell in planned.counted] == [0]


@pytest.mark.parametrize("fault", ["each", "drop-client-1"])
@pytest.mark.parametrize(
    ("asked", "phrase"),
    [
        ({"measure": "goodput"}, "fault: it hits one packet of a single handshake"),
        ({"measure": "load"}, "fault: it hits one packet of a single handshake"),
        ({"impl": "openssl", "duration": "default,1s"}, "give no cell a `duration`"),
        ({"capture": False}, "Give capture=true"),
        ({"perf": True}, "Give perf=false"),
        ({"loss": "1%"}, "Give loss=0%"),
        ({"up_loss": "1%"}, "up_loss=0%"),
        ({"link": "lte_m"}, "Give loss=0%"),
        ({"reference": "fault:drop-client-1"}, "always compared with its clean handshake"),
    ],
)
def test_a_fault_that_could_not_be_judged_is_refused(fault, asked, phrase):
    with pytest.raises(UserError, match=phrase):
        plan(fault=fault, **asked)


def test_a_fault_of_each_cannot_be_excluded(written):
    with pytest.raises(UserError, match="List the faults that you want"):
        written("fault: each\nexclude: [{fault: drop-client-1}]")
    elsewhere = "sweeps: [{fault: each}, {kem: p256, fault: [drop-client-1, drop-client-2]}]\n"
    assert len(written(elsewhere + "exclude: [{kem: p256, fault: drop-client-1}]").cells) == 3


@pytest.mark.parametrize("asked", [{"reps": 50_000}, {"impl": "ngtcp2", "size": "10MiB", "reps": 1}])
def test_each_is_refused_at_once_if_its_faults_would_pass_a_limit(asked):
    with pytest.raises(UserError, match="`each` would make about"):
        plan(fault="each", **asked)


def test_a_dry_run_says_what_each_will_add():
    made = plan(impl="quiche,msquic", kem="x25519mlkem768", fault="each")
    assert "fault=each then adds a cell for each fault, roughly " in describe.headline(made)
    assert describe.details(made).count("then each fault") == 1
    assert "adds" not in describe.headline(plan(fault="drop-client-1"))


ALL_THREE = ["classical", "hybrid", "post-quantum"]
HANDSHAKES = {
    **dict.fromkeys(["quiche", "lsquic", "quinn", "nginx", "boringssl", "openssl", "rustls"], ALL_THREE),
    **dict.fromkeys(["picoquic", "quic-go", "aioquic", "ngtcp2"], ALL_THREE[:2]),
    "msquic": ALL_THREE[:1],
    # Only a browser's own refusal makes its cell unsupported.
    **dict.fromkeys(["chromium", "firefox"], ALL_THREE),
}


@pytest.mark.parametrize("impl", stacks.BUILT_IN)
def test_survival_runs_every_handshake_that_a_stack_has(impl):
    runnable = [cell for cell in of_file("survival", impl=impl).cells if not cell.unsupported]
    assert [cell.label for cell in runnable if cell.tries_each_fault] == HANDSHAKES[impl]
    assert [cell.label for cell in runnable if cell.may_hang] == HANDSHAKES[impl]


def test_survival_leaves_a_service_its_own_certificate():
    made = of_file("survival", service="https://www.test/")
    assert not any(cell.unsupported or cell.certificate for cell in made.cells)
    assert [(cell.label, cell.impl) for cell in made.cells if cell.tries_each_fault] == [
        (label, impl) for label in ALL_THREE[:2] for impl in ("quiche", "openssl")
    ]


def test_survival_keeps_its_labels_with_a_named_fault():
    made = of_file("survival", impl="quiche", fault="drop-server-2")
    assert {(cell.label, cell.axes["fault"]) for cell in made.cells} == {
        (label, fault) for label in ALL_THREE for fault in ("none", "drop-server-2")
    }


@pytest.mark.parametrize(
    ("asked", "labels"),
    [({"path_mtu": 1280}, ALL_THREE), ({"path_mtu": "default"}, ALL_THREE), ({"chain": 1}, [None] * 6)],
)
def test_survival_loses_its_labels_only_to_an_axis_that_they_stand_for(asked, labels):
    assert [cell.label for cell in of_file("survival", impl="quiche", **asked).cells] == labels


@pytest.mark.parametrize(("asked", "rtt_ms"), [({}, 20), ({"rtt": "50ms"}, 50), ({"link": "geo"}, 630)])
def test_survival_keeps_the_round_trip_of_a_link_that_is_given(asked, rtt_ms):
    assert {block.link.rtt_ms for block in of_file("survival", **asked).blocks} == {rtt_ms}
