"""What the analysis reads from the captures of real handshakes."""

import pytest
from quiclab_analysis.report.sections import added_round_trips


def test_quic_packets_that_share_a_datagram_are_each_counted(recorded):
    """quiche's second datagram has an Initial packet that acknowledges, and a Handshake packet with the Finished."""
    trials = recorded("deployed").trials
    shortest = trials.query("client == 'quiche' and client_packets == 2")
    assert set(shortest.client_quic_packets) == {3}
    assert trials.query("client == 'openssl'").server_quic_packets.isna().all()


def test_the_time_that_is_read_from_a_capture_is_the_one_that_the_endpoint_reported(recorded):
    trials = recorded("clocks").trials.query("sig == 'rsa2048'")
    assert (trials.ttfb_ms - trials.ch_to_finished_ms).abs().median() < 0.1


def test_a_wait_for_the_amplification_limit_is_recognised_although_a_direct_link_has_no_delay(recorded):
    trials = recorded("clocks").trials.query("sig == 'dilithium3'")
    assert {(row.retry, row.initial_size, row.amplification_stall, row.round_trips) for row in trials.itertuples()} == {
        (False, "default", True, 2),
        (True, "default", False, 2),
        (False, "4800", False, 1),
    }


def test_a_trial_with_more_handshakes_than_are_read_from_its_capture_is_ok(recorded):
    trials = recorded("duration").trials.query("handshakes > 100")
    assert list(trials.status) == ["ok"] * 2


@pytest.mark.parametrize(
    ("stack", "paddings"),
    [
        ("quiche", (2000, 3000)),
        ("lsquic", (2000, 3000)),
        ("boringssl", (13_000, 14_000)),
        ("openssl", (12_000, 13_000)),
    ],
)
def test_the_two_cells_between_which_a_flight_costs_a_round_trip_are_found(recorded, stack, paddings):
    (step,) = (step for step in added_round_trips.find(recorded("deployed").results) if step.after.client == stack)
    assert (step.before.axes["cert_padding"], step.after.axes["cert_padding"]) == paddings


def test_the_headlines_name_each_step_and_its_cause(recorded):
    headlines = added_round_trips.headlines(recorded("deployed").results)
    assert [line.partition(",")[0] for line in headlines] == ["quiche", "LSQUIC", "BoringSSL", "OpenSSL"]
    assert ["amplification limit" in line for line in headlines] == [True, True, False, False]
    assert ["initial window" in line for line in headlines] == [False, False, True, True]
