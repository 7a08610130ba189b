"""A link counts only if it was what was asked for, and a trial that it kept from finishing is data."""

import pytest
from quiclab_analysis.cli import main
from synthetic import Synthetic, cell, fail, read_csv


@pytest.fixture
def run(tmp_path):
    lossy = {"link": "lte_m", "plan": {"min_ok": 0.05}}
    run = Synthetic(tmp_path, [cell(ttfb_ms=200, **lossy), cell(kem="kyber768", ttfb_ms=220, **lossy)], reps=20)
    run.manifest["plan"]["blocks"][0]["link"] = {"rtt_ms": 200, "loss": 0.1, "rate_bps": 1_000_000}
    run.probe = {"rtt_ms": 203.9, "sent": 2000, "lost": [230, 170], "rate_bps": [951_000, 1_049_000]}
    for reading in run.settings["beta"].values():
        reading["link"] = "netem"
    return run


def time_out(records):
    for record in records:
        fail(record["client"], stopped="deadline")


@pytest.mark.parametrize(
    ("probed", "phrase"),
    [
        ({"rtt_ms": 204.1}, "round trip was 204.1 ms, not 200"),
        ({"rtt_ms": None}, "round trip was unknown"),
        ({"lost": [200, 100]}, "lost 100 of 2000 packets to the client, not 10%"),
        ({"lost": [300, 200]}, "lost 300 of 2000 packets to the server"),
        ({"rate_bps": [949_000, 1_000_000]}, "carried 0.949 Mbit/s to the server, not 1"),
    ],
)
def test_a_link_that_misses_its_target_makes_every_trial_invalid(run, probed, phrase):
    assert set(run.results().trials["status"]) == {"ok"}
    run.probe |= probed
    time_out(run.records[:1])
    trials = run.results().trials
    assert set(trials["status"]) == {"invalid"}
    assert all(phrase in reason for reason in trials["reason"])


def test_a_link_that_was_not_probed_or_that_went_away_is_invalid(run):
    run.probe, run.settings["beta"]["after"]["link"] = None, "direct"
    (reason,) = set(run.results().trials["reason"])
    assert reason == "the server was not seen to emulate the link throughout the slice; the link was not probed"


def test_unfinished_trials_are_the_tail_and_move_the_median(run):
    for rank, record in enumerate(run.of_cell(1), 1):
        record["client"]["report"]["ttfb_ms"] = rank * 100
    time_out(run.of_cell(1)[:2])
    assert main(["report", str(run.write())]) == 0
    row = next(
        row for row in read_csv(run.directory / "summary.csv") if (row["cell"], row["metric"]) == ("1", "ttfb_ms")
    )
    # The survivors' median is 1150.
    assert [float(row[key]) for key in ("median", "completion_percent", "p90", "pairs")] == [1250, 90, 2000, 20]
    assert row["p95"] == row["mean"] == row["max"] == ""


@pytest.mark.parametrize("cells", [[0], [1], [0, 1]])
def test_there_is_no_median_and_no_ratio_where_half_did_not_finish(run, cells):
    for number in cells:
        time_out(run.of_cell(number)[:10])
    assert main(["report", str(run.write())]) == 0
    rows = [row for row in read_csv(run.directory / "summary.csv") if row["metric"] == "ttfb_ms"]
    assert [number for number, row in enumerate(rows) if not row["median"]] == cells
    assert rows[1]["ratio"] == ""
    assert "unfinished" in (run.directory / "report.html").read_text()
    assert main(["compare", str(run.directory), str(run.directory)]) != 1
