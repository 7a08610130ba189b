"""What a returning client saves, and the sizes at which a flight costs a round trip."""

import pytest
from quiclab_analysis.report.sections import added_round_trips


def test_the_first_byte_takes_its_round_trips_whatever_the_signature(recorded):
    trials = recorded("deployed").trials.query("kem == 'x25519mlkem768'")
    expected = 2 - (trials.resumption == "0rtt") + (trials.key_share == "x25519")
    assert expected.value_counts().to_dict() == {1: 12, 2: 12, 3: 8}
    # TCP's own handshake comes first.
    expected += trials.client.isin(["boringssl", "openssl"])
    assert list(trials.first_byte_ms / 100) == pytest.approx(list(expected), abs=0.1)


def test_quic_packets_that_share_a_datagram_count_each(recorded):
    """quiche's second datagram has an Initial that acknowledges, and a Handshake packet with the Finished."""
    trials = recorded("deployed").trials
    shortest = trials.query("client == 'quiche' and client_packets == 2")
    assert set(shortest.client_quic_packets) == {3}
    assert trials.query("client == 'openssl'").server_quic_packets.isna().all()


def around_its_step(results, stack, column):
    (step,) = (step for step in added_round_trips.find(results) if step.after.client == stack)
    return [results.median(cell, column) for cell in (step.before, step.after)]


@pytest.mark.parametrize("stack", ["quiche", "lsquic"])
def test_quics_step_is_at_three_times_the_first_flight(recorded, stack):
    results = recorded("deployed").results
    before, after = around_its_step(results, stack, "server_flight_bytes")
    assert before <= 3 * around_its_step(results, stack, "first_flight_bytes")[1] < after < before + 1200


@pytest.mark.parametrize("stack", ["boringssl", "openssl"])
def test_tcps_step_is_after_ten_segments(recorded, stack):
    assert around_its_step(recorded("deployed").results, stack, "server_flight_packets") == [10, 11]


@pytest.mark.parametrize("stack", ["quiche", "lsquic", "boringssl", "openssl"])
def test_a_step_takes_one_round_trip(recorded, stack):
    before, after = around_its_step(recorded("deployed").results, stack, "ttfb_ms")
    assert after - before == pytest.approx(100, abs=10)


def test_the_report_begins_with_the_steps_and_their_causes(recorded):
    said = added_round_trips.headlines(recorded("deployed").results)
    assert [line.partition(",")[0] for line in said] == ["quiche", "LSQUIC", "BoringSSL", "OpenSSL"]
    assert ["amplification limit" in line for line in said] == [True, True, False, False]
    assert ["initial window" in line for line in said] == [False, False, True, True]
