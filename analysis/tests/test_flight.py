"""The server's flight by its parts, and reports about another metric."""

import pytest
from quiclab_analysis.cli import main
from quiclab_analysis.report.sections import findings
from quiclab_analysis.stats.flight import AMPLIFICATION, CERTIFICATE, KEY_SHARE, SIGNATURE, WINDOW, Flight, Piece
from synthetic import Synthetic, cell

PIECES = [Piece(KEY_SHARE, "the share", 1000), Piece(CERTIFICATE, "the leaf", 2600), Piece(SIGNATURE, "the proof", 400)]


@pytest.mark.parametrize(
    ("limits", "surplus", "said"),
    [
        ({AMPLIFICATION: 4000}, 0, []),
        ({AMPLIFICATION: 3600}, 0, ["passes the amplification limit of 3,600 B by 400 B, in the proof"]),
        ({AMPLIFICATION: 3599}, 0, ["passes the amplification limit of 3,599 B by 401 B, in the leaf"]),
        ({WINDOW: 4000}, 1, ["fits the initial window in bytes, but passes it by 1 of its short segments"]),
    ],
)
def test_the_part_that_passes_a_limit_is_named(limits, surplus, said):
    assert list(Flight(PIECES, limits, surplus).crossings()) == said


def test_the_findings_are_about_the_metric_that_was_chosen(tmp_path):
    run = Synthetic(tmp_path, metric="last_byte_ms")
    for number, milliseconds in enumerate((10, 50)):
        for record in run.of_cell(number):
            record["client"]["report"]["last_byte_ms"] = milliseconds
    assert findings.headlines(run.results())[0].startswith("Kyber768: 5.0")
    assert main(["report", str(tmp_path)]) == 0
    assert "until the last byte of the response" in (tmp_path / "report.html").read_text()


def test_a_metric_that_no_trial_has_gives_no_finding(tmp_path):
    (said,) = findings.headlines(Synthetic(tmp_path, metric="last_byte_ms").results())
    assert said.startswith("No trial has a value for last_byte_ms")


@pytest.mark.parametrize(
    ("axes", "reported", "reason"),
    [
        ({"resumption": "psk"}, {"resumed": False}, "reports resumed false, not true"),
        ({"resumption": "0rtt"}, {"resumed": True, "early_data": False}, "reports early_data false, not true"),
        ({"resumption": "psk"}, {"resumed": True, "early_data": True}, "reports early_data, which was not asked for"),
        ({}, {"hello_retry": True}, "reports hello_retry, which was not asked for"),
    ],
)
def test_another_kind_of_handshake_than_was_asked_for_is_invalid(tmp_path, axes, reported, reason):
    run = Synthetic(tmp_path, [cell(**axes)], reps=1)
    run.records[0]["server"]["report"] |= reported
    (trial,) = run.results().trials.itertuples()
    assert trial.status == "invalid"
    assert f"the server {reason}" in trial.reason
