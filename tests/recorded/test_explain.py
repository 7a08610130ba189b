"""`quiclab-analyze explain` on real handshakes at rtt=100ms."""

import re

import pytest
from quiclab_analysis.cli import main

ROUND_TRIP_MS = 100


def gap_ms(line):
    """Return the gap before a packet, which is the last column but one. Other lines have none."""
    columns = re.search(r"([\d.]+) +[\d,]+$", line)
    return float(columns[1]) if columns else 0


@pytest.mark.parametrize(
    ("which", "cause"),
    [
        ("client == 'quiche' and cert_padding == 3000", "the amplification limit"),
        ("client == 'lsquic' and cert_padding == 3000", "the amplification limit"),
        ("client == 'boringssl' and cert_padding == 15000", "the congestion window"),
        ("client == 'openssl' and cert_padding == 15000", "the congestion window"),
        ("client == 'quiche' and hello_retry and resumption == 'none'", "HelloRetryRequest"),
    ],
)
def test_explain_names_the_cause_of_a_second_round_trip(recorded, capsys, which, cause):
    run = recorded("deployed")
    trials = run.results.trials
    trial = trials.astype({"cert_padding": float}).query(which).trial.iloc[0]
    assert main(["explain", str(run.output), str(trial)]) == 0
    lines = capsys.readouterr().out.splitlines()
    long_gaps = [line for line in lines if gap_ms(line) > ROUND_TRIP_MS / 2]
    assert ["round trip" in line for line in long_gaps] == [True, True]
    assert sum(cause in line for line in long_gaps) == 1
    assert any("2 round trips" in line for line in lines)


@pytest.mark.parametrize(
    ("name", "trial", "phrase"), [("deployed", 9999, "the trials 0 to"), ("transfers", 0, "no capture")]
)
def test_a_trial_that_cannot_be_explained_says_why(recorded, capsys, name, trial, phrase):
    assert main(["explain", str(recorded(name).output), str(trial)]) == 2
    assert phrase in capsys.readouterr().err
