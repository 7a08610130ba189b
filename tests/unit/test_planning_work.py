"""The work of planning grows in step with the experiment. It is counted in calls, which no busy machine changes."""

import sys

import pytest
from ansible_collections.quiclab.testbed.plugins.plugin_utils.inputs import experiment
from ansible_collections.quiclab.testbed.plugins.plugin_utils.plan import cells, planner, request
from hypothesis import given
from hypothesis import strategies as st

SHAPES = {
    "labels": lambda numbers: "sweeps:" + "".join(f"\n- {{label: L{n}, cert_padding: {n}}}" for n in numbers),
    "exclude": lambda numbers: (
        f"cert_padding: {numbers}\nexclude:" + "".join(f"\n- {{cert_padding: {n}, kem: p256}}" for n in numbers)
    ),
    "expect_failure": lambda numbers: (
        f"cert_padding: {numbers}\nexpect_failure:" + "".join(f"\n- {{cert_padding: {n}}}" for n in numbers)
    ),
    "reference": lambda numbers: f"cert_padding: {numbers}\nreference: cert_padding:1",
    "blocks": lambda numbers: f"mtu: {[1300 + n for n in numbers]}\nperf: true\ninstructions: true",
}


def calls_to_plan(path, text):
    path.write_text(f"measure: handshake\nreps: 1\n{text}")
    count = 0

    def note(*_):
        nonlocal count
        count += 1

    sys.setprofile(note)
    try:
        planner.plan(request.merge(*experiment.load(path), {}))
    finally:
        sys.setprofile(None)
    return count


@pytest.mark.parametrize("shape", SHAPES)
def test_each_further_cell_takes_as_many_calls(tmp_path, shape):
    # The first plan fills the caches.
    _, few, more, most = (
        calls_to_plan(tmp_path / "x.yml", SHAPES[shape](list(range(1, size + 1)))) for size in (2, 10, 60, 110)
    )
    assert most - more < 1.01 * (more - few)


VALUES = st.sampled_from(["a", "b", 1, None])
AXES = st.sampled_from(["kem", "sig", "mtu"])


@given(
    st.lists(st.fixed_dictionaries({"kem": VALUES, "sig": VALUES, "mtu": VALUES}), max_size=70),
    st.lists(st.dictionaries(AXES, st.lists(VALUES, min_size=1), min_size=1), max_size=4),
)
def test_a_pattern_matches_a_cell_that_has_one_of_its_values_on_each_axis(asked, patterns):
    expected = [any(all(cell[axis] in pattern[axis] for axis in pattern) for pattern in patterns) for cell in asked]
    assert cells.matching(asked, patterns) == expected


def test_a_cell_has_the_label_of_the_first_labelled_sweep_that_has_it(tmp_path):
    sweeps = "[{kem: [x25519, p256]}, {label: A, kem: [p256, p384]}, {label: B, kem: [p384, p521]}]"
    (path := tmp_path / "x.yml").write_text(f"measure: handshake\nsweeps: {sweeps}")
    assert [cell.label for cell in planner.plan(request.merge(*experiment.load(path), {})).cells] == [None, *"AAB"]
