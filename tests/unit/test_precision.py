from collections import Counter

import pytest
from ansible_collections.quiclab.testbed.plugins.module_utils.model.errors import UserError
from ansible_collections.quiclab.testbed.plugins.module_utils.model.progress import RunProgress, Shortfall
from ansible_collections.quiclab.testbed.plugins.plugin_utils.campaigns import precision
from ansible_collections.quiclab.testbed.plugins.plugin_utils.inputs import experiment
from ansible_collections.quiclab.testbed.plugins.plugin_utils.plan import describe, planner, schedule
from ansible_collections.quiclab.testbed.plugins.plugin_utils.plan.request import merge
from hypothesis import given
from hypothesis import strategies as st
from plans import plan


def grown(made, shortfalls, left_s=600):
    found = precision.fitted({"run": made}, {"run": RunProgress(shortfalls, [0.02] * len(made.cells))}, left_s)
    return found.get("run")


def test_only_the_cells_that_are_not_exact_enough_get_more_rounds_beside_their_reference():
    made = plan(kem="x25519,kyber768,hqc128", precision="2%")
    more = grown(made, [Shortfall(1, "kyber768", 0.04, 25, 100)])
    assert (more.trials[:75], more.slices[: len(made.slices)]) == (made.trials, made.slices)
    rounds = {cell: [trial.rep for trial in more.trials[75:] if trial.cell == cell] for cell in range(3)}
    assert rounds[0] == rounds[1] == list(range(26, 26 + len(rounds[1])))
    assert (len(rounds[1]) >= 100, rounds[2]) == (True, [])


@given(st.integers(1, 10**7), st.floats(-5, 2000))
def test_a_batch_fits_the_time_that_is_left(wanted, left_s):
    made = plan(kem="x25519,kyber768", precision="2%", reps=1000)
    if more := grown(made, [Shortfall(1, "kyber768", 0.04, 1000, wanted)], left_s):
        assert 0 < describe.seconds(schedule.in_parallel(more.slices[len(made.slices) :])) <= left_s
    else:
        assert left_s < 10


def test_a_ratio_across_blocks_gets_more_passes():
    made = plan(mtu="1500,9000", precision="2%")
    more = grown(made, [Shortfall(1, "mtu=9000", 0.04, 25, 50)])
    assert len({trial.pass_number for trial in more.trials}) >= 3 * schedule.PASSES


@pytest.mark.parametrize(("kem", "passes"), [("x25519,kyber768", 1), ("x25519", schedule.PASSES)])
def test_links_take_turns_only_if_a_ratio_compares_them(kem, passes):
    assert len({trial.pass_number for trial in plan(kem=kem, link="5g,lte_m").trials}) == passes


def test_instructions_are_counted_once_for_each_endpoints_cell_and_after_all_trials():
    made = plan(impl="quiche,msquic,picoquic", kem="x25519,kyber768", instructions=True, precision="2%")
    counted = Counter(
        (made.cells[cell].client, made.cells[cell].axes["kem"]) for planned in made.slices for cell in planned.counted
    )
    assert counted == dict.fromkeys([("quiche", "x25519"), ("quiche", "kyber768"), ("msquic", "x25519")], 1)
    assert [bool(planned.counted) for planned in made.slices] == sorted(not planned.count for planned in made.slices)
    added = grown(made, [Shortfall(1, "kyber768", 0.04, 25, 100)]).slices[len(made.slices) :]
    assert not any(planned.counted for planned in added)


@pytest.mark.parametrize(
    ("asked", "phrase"),
    [
        ({"precision": "2"}, "precision: "),
        ({"precision": "0%"}, "precision: "),
        ({"time_limit": "1min"}, "Add one, as in precision=2%"),
        ({"precision": "2%", "time_limit": "10"}, "time_limit: "),
        ({"instructions": True, "build": "native"}, "AVX-512"),
        ({"instructions": True, "size": "1GiB"}, "size=64MiB or less"),
        ({"instructions": True, "impl": "openssl", "duration": "1s"}, "more than one exchange"),
    ],
)
def test_what_cannot_be_had_is_refused(asked, phrase):
    with pytest.raises(UserError, match=phrase):
        plan(**asked)


def test_the_nightly_preset_still_runs_what_it_cannot_count():
    handshakes = experiment.load(experiment.locate("nightly"))[0]
    made = planner.plan(merge(handshakes, {"build": ["generic", "native"]}))
    assert {made.cells[cell].axes["build"] for planned in made.slices for cell in planned.counted} == {"generic"}
    assert not any(planned.counted for planned in planner.plan(merge(handshakes, {"build": ["native"]})).slices)
