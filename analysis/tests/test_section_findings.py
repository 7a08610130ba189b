"""A section's own sentence claims no more than a headline may."""

from quiclab_analysis.report.sections import added_round_trips, capacity, independence, instructions
from synthetic import Synthetic, cell
from test_load import load, loaded


def test_cells_that_take_the_same_cores_have_no_extreme(tmp_path):
    signatures = ["rsa2048", "ed25519", "ecdsap256", "mldsa44", "mldsa65", "falcon512"]
    results = load(tmp_path, [loaded(sig=sig) for sig in signatures]).results()
    overview, _ = next(capacity.sections(results)).summary
    assert overview.endswith("of all 5 cells and of X25519 and RSA-2048 is the same.")


def test_instructions_that_differ_by_chance_are_no_change(tmp_path):
    run = Synthetic(tmp_path)
    counts = [1e6 * (1 + 0.002 * number) for number in range(6)]
    run.count(0, [{"client": count, "server": count} for count in counts], {})
    run.count(1, [{"client": count + 500, "server": count * 1.05} for count in reversed(counts)], {})
    (section,) = instructions.sections(run.results())
    assert "(the same within 0.7%) on the client" in section.summary[1]
    assert "(+5.0%) on the server" in section.summary[1]


def test_flushing_early_is_faster_only_where_the_trials_show_it(tmp_path):
    cells = [
        cell("openssl", 1 if (flush, sig) == ("early", "mldsa65") else 2, flush=flush, sig=sig)
        for flush in ("default", "early")
        for sig in ("rsa2048", "ed25519", "ecdsap256", "mldsa44", "mldsa65")
    ]
    run = Synthetic(tmp_path, cells, reps=25, beside="sosnowski_figure_3")
    for number, planned in enumerate(cells):
        for record in run.of_cell(number):
            record["server"]["report"]["flush"] = planned["axes"]["flush"]
    (section,) = independence.sections(run.results())
    assert "is shown to be faster in 1 of 4 combinations, most clearly with X25519, ML-DSA-65" in section.summary[0]


def test_a_round_trip_that_comes_and_goes_is_no_step(tmp_path):
    run = Synthetic(tmp_path, [cell(size=size, rtt="50ms") for size in (1, 2, 3, 4)], reps=9)
    results = run.results()
    usual_trips = {0: [1] * 5 + [2] * 4, 1: [1] * 4 + [2] * 5, 2: [2] * 9, 3: [3] * 9}
    for number, trips in usual_trips.items():
        results.trials.loc[results.trials["cell"] == number, "round_trips"] = trips
    assert [(step.before.id, step.after.id) for step in added_round_trips.find(results)] == [(2, 3)]


def test_a_round_trip_for_another_key_share_is_not_put_down_to_the_flight(tmp_path):
    results = Synthetic(tmp_path, [cell(size=size, rtt="50ms") for size in (1, 2, 3, 4)], reps=9).results()
    is_retried = results.trials["cell"] == 3
    results.trials.loc[:, "round_trips"], results.trials.loc[:, "hello_retry"] = 1 + is_retried, is_retried
    (sentence,) = added_round_trips.headlines(results)
    assert sentence.endswith("The server asks for another key share with a HelloRetryRequest.")
