import pytest
from quiclab_analysis.report.acceptance import warnings


def test_the_endpoint_and_the_capture_see_the_same_time(recorded):
    trials = recorded("clocks").trials.query("sig == 'rsa2048'")
    assert (trials.ttfb_ms - trials.ch_to_finished_ms).abs().median() < 0.1


def test_the_amplification_limit_shows_on_a_direct_link(recorded):
    trials = recorded("clocks").trials.query("sig == 'dilithium3'")
    assert {(row.retry, row.initial_size, row.amplification_stall, row.round_trips) for row in trials.itertuples()} == {
        (False, "default", True, 2),
        (True, "default", False, 2),
        (False, "4800", False, 1),
    }


def test_a_duration_counts_more_handshakes_than_it_captures(recorded):
    trials = recorded("duration").trials
    assert list(trials.status) == ["ok"] * 2
    assert (trials.handshakes > 100).all()


def test_packets_fill_a_larger_mtu(recorded):
    sizes = recorded("buffers").trials.query("mtu == 6000").server_mean_packet_bytes
    assert list(sizes > 5000) == [True] * 4


def test_a_small_receive_buffer_gives_counted_drops(recorded):
    small = recorded("buffers").trials.query("rcvbuf == 16384")
    assert (small[["client_rcvbuf_errors", "server_packets_lost"]] > 0).values.tolist() == [[True, True]] * 2
    assert any("receive buffer overflowed" in each for each in warnings(recorded("buffers").results))


def test_a_link_has_its_round_trip_and_its_rate(recorded):
    trials = recorded("links").trials
    assert set(trials.status) == {"ok"}
    assert list(trials.query("loss == '10%'").link_rate_mbps) == pytest.approx([2, 2], abs=0.1)


def test_ratios_stay_within_their_link_and_computing_does_not_grow_with_it(recorded):
    summary = recorded("links").table("summary").query("rtt.notna()").set_index(["metric", "sig", "rtt"]).sort_index()
    assert list(summary.reference["ttfb_ms", "sphincssha2128f"]) == list(summary.cell["ttfb_ms", "rsa2048"])
    for side in ("server", "client"):
        near, far = (summary["median"][f"{side}_compute_ms"].xs(rtt, level="rtt") for rtt in ("10ms", "200ms"))
        assert (far < 2 * near + 1).all()
