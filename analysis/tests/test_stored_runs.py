"""Real runs of each format version, which every later release must open whole."""

import pytest
from quiclab_analysis.cli import main
from synthetic import read_csv


@pytest.mark.parametrize(
    ("name", "trials", "metric"),
    [("handshake", 12, "ch_to_finished_ms"), ("goodput", 4, "goodput_mbps"), ("link", 6, "link_rtt_ms")],
)
def test_a_stored_run_opens_whole(stored_run, name, trials, metric):
    run = stored_run(name)
    assert main(["report", str(run)]) == 0
    rows = read_csv(run / "trials.csv")
    assert [row["status"] for row in rows] == ["ok"] * trials
    assert all(float(row[metric]) > 0 for row in rows)
    assert (run / "profile.csv").exists() == (name == "goodput")
