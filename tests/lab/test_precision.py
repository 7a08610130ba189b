"""Runs with a precision and with counted instructions. benchmarks/precision.py measures how fast intervals narrow."""

import pytest


@pytest.fixture(scope="module")
def exact(lab):
    return lab.run("run_pq.yml -e kem=kyber768 -e reps=6 -e precision=50% -e instructions=true").succeeded()


def test_rounds_are_added_until_the_interval_is_narrow_enough(exact):
    assert "The widest, Kyber768, has no interval yet. Adding " in exact.text
    row = exact.table("summary").query("kem == 'kyber768' and metric == 'ttfb_ms'").iloc[0]
    assert row.ratio * 0.5 <= row.ratio_ci_low < row.ratio_ci_high <= row.ratio * 1.5
    assert row.pairs == row.ok == len(exact.trials) / 2 > 6


def test_each_side_has_the_count_of_its_exchange_without_its_warm_up(exact):
    counts = exact.table("instructions").query("kem == 'x25519'")
    assert len(counts) == 6
    # Only the server signs with RSA. The client signs in its warm-up, so counting that would make them about even.
    assert counts.server_instructions.min() > 1.5 * counts.client_instructions.min() > 1_000_000
    folded = next(exact.output.glob("raw/lab-server/*/instructions-0.folded")).read_text().splitlines()
    assert sum(int(line.rpartition(" ")[2]) for line in folded) == counts.server_instructions.sum()


def test_a_resumed_run_that_has_no_time_left_says_what_it_reached_and_needs(lab, exact):
    trials = exact.trials
    said = lab.play(f"run_pq.yml -e resume={exact.output} -e precision=0.1% -e time_limit=1s").succeeded().text
    assert "Kyber768 missed precision=0.1%: its interval reaches " in said
    assert exact.trials.equals(trials)
