"""What is read from a connection's packets."""

from dataclasses import asdict, replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from quiclab_analysis.evidence.capture import reading
from quiclab_analysis.evidence.capture.connections import Connections
from quiclab_analysis.evidence.capture.handshake import observe
from quiclab_analysis.evidence.capture.phases import capped
from quiclab_analysis.evidence.capture.timeline import DIRECT_LINK, LinkTiming
from quiclab_analysis.evidence.capture.tshark import FIELDS, Packet, parse

CLIENT, SERVER = ("198.19.0.1", 50000), ("198.19.0.2", 4433)


def packet(source, ms, size=1200, data=True, **flags):
    ends = (source, SERVER if source == CLIENT else CLIENT)
    return Packet(round(ms * 1e6), *ends, size, opens=data, handshake_data=data, **flags)


def hello(ms=0, **flags):
    return packet(CLIENT, ms, client_hello=True, group_id=29, **flags)


def answer(ms):
    return packet(SERVER, ms, server_hello=True, group_id=29, cipher_id=4865)


def flight(ms, count):
    return [packet(SERVER, ms + number / 100) for number in range(count)]


def ack(ms):
    return packet(CLIENT, ms, 50, data=False, acknowledges=True)


def finished(ms):
    return packet(CLIENT, ms, 100, finished=True)


def handshakes(*packets, link_timing=DIRECT_LINK):
    connections = Connections()
    connections.take(packets)
    return [observe(connection, link_timing) for connection in connections]


def test_counts_end_at_the_clients_finished_and_totals_do_not():
    (seen,) = handshakes(hello(), answer(2), *flight(2.01, 1), finished(3), packet(SERVER, 4, data=False))
    assert (seen.client_packets, seen.server_packets, seen.client_bytes, seen.server_bytes) == (2, 2, 1300, 2400)
    assert (seen.client_packets_total, seen.server_packets_total) == (2, 3)
    assert (seen.ch_to_sh_ms, seen.sh_to_finished_ms, seen.ch_to_finished_ms) == (2, 1, 3)
    assert (seen.server_compute_ms, seen.client_compute_ms, seen.sending_ms, seen.waiting_ms) == (2, 0.99, 0.01, 0)


@pytest.mark.parametrize(("rest", "stalled"), [(0, False), (1, True)])
def test_a_server_stalls_only_beyond_three_times_the_first_flight(rest, stalled):
    (seen,) = handshakes(hello(), answer(10), *flight(10, 2), ack(10.1), *flight(20.01, rest), finished(21))
    assert (seen.amplification_stall, seen.round_trips) == (stalled, 1 + stalled)
    assert (seen.stall_ms, seen.waiting_ms) == ((10, 9.91) if stalled else (None, 0))


def test_a_server_that_does_not_count_the_padding_of_its_first_acknowledgement_stalls_later():
    padded_ack = packet(SERVER, 9, data=False, acknowledges=True, long_headers=1, beyond_long_headers=1148)
    rest = [*flight(10, 1), packet(SERVER, 10.05, 1148), ack(10.1), *flight(20.05, 1)]
    (seen,) = handshakes(hello(), padded_ack, answer(10), *rest, finished(21))
    assert (seen.amplification_stall, seen.round_trips, seen.stall_ms) == (True, 2, 10)


def test_early_data_that_follows_the_server_hello_does_not_hide_the_finished():
    accepting = packet(SERVER, 2.01, encrypted_extensions=True, early_data=True)
    early = packet(CLIENT, 3, data=False, protected_data=True)
    (seen,) = handshakes(hello(early_data=True), answer(2), accepting, early, finished(4))
    assert seen.ch_to_finished_ms == 4


def test_a_padded_first_flight_lifts_the_limit():
    (seen,) = handshakes(hello(), packet(CLIENT, 0, data=False), answer(1), ack(1), *flight(1, 5), finished(2))
    assert (seen.amplification_stall, seen.round_trips) == (False, 1)


def test_a_retry_costs_a_round_trip_lifts_the_limit_and_is_no_retransmission():
    again = [packet(SERVER, 10, 100, data=False, retry=True), packet(CLIENT, 10.1, repeated=True)]
    (seen,) = handshakes(hello(), *again, answer(21), ack(21), *flight(21, 8), finished(22))
    assert (seen.retry, seen.amplification_stall, seen.round_trips, seen.retransmissions) == (True, False, 2, 0)
    assert seen.waiting_ms == 10.1


def test_a_full_congestion_window_costs_a_round_trip():
    opening = [hello(), answer(10), *flight(10, 2), ack(10.1)]
    (seen,) = handshakes(*opening, *flight(20, 12), ack(20.2), *flight(30, 5), finished(31))
    assert seen.round_trips == 3


@pytest.mark.parametrize(("window", "sent", "trips"), [(10, 10, 2), (10, 9, 1), (2, 2, 2), (40, 9, 1)])
def test_short_segments_and_a_small_window_count_too(window, sent, trips):
    first = [answer(10), *(packet(SERVER, 10, 900) for _ in range(sent - 1))]
    packets = [hello(), *first, ack(10.1), *flight(20, 1), finished(21)]
    (seen,) = handshakes(*(replace(sent, is_udp=False) for sent in packets), link_timing=LinkTiming(window=window))
    assert seen.round_trips == trips


def test_a_probe_during_the_wait_does_not_hide_it():
    probe = packet(SERVER, 2000, repeated=True)
    packets = [*[hello()] * 7, *flight(1000, 13), ack(1001), probe, ack(2000.1), answer(2002), finished(2003)]
    (seen,) = handshakes(*packets, link_timing=LinkTiming(pause_ms=250))
    assert seen.round_trips == 2


def test_a_server_that_signs_after_its_hello_is_computing_and_not_waiting():
    (seen,) = handshakes(hello(), answer(1), ack(1.1), *flight(200, 2), finished(201))
    assert (seen.round_trips, seen.waiting_ms, seen.server_compute_ms) == (1, 0, 199.9)


@pytest.mark.parametrize(("rest", "proof", "stalled"), [(5, False, False), (6, False, True), (9, True, False)])
def test_what_the_client_sends_while_a_slow_server_signs_raises_the_limit(rest, proof, stalled):
    padded_ack = packet(CLIENT, 1.1, data=False, acknowledges=True, proves_address=proof)
    packets = [hello(), answer(1), padded_ack, *flight(40, 2), ack(40.02), *flight(40.03, rest - 2), finished(41)]
    (seen,) = handshakes(*packets)
    assert seen.amplification_stall == stalled


@pytest.mark.parametrize("rtt", [10, 200])
def test_a_links_delay_is_not_computing(rtt):
    first = [hello(), answer(rtt + 20), *flight(rtt + 20, 2), ack(rtt + 20.5)]
    packets = [*first, *flight(2 * rtt + 20.01, 12), ack(2 * rtt + 20.2), *flight(3 * rtt + 20.12, 1)]
    (seen,) = handshakes(*packets, finished(3 * rtt + 22.12), link_timing=LinkTiming(rtt / 4, rtt_ms=rtt))
    assert (seen.round_trips, seen.server_compute_ms, seen.client_compute_ms) == pytest.approx((3, 20, 2.49))
    assert seen.waiting_ms == pytest.approx(3 * rtt, abs=0.5)


@pytest.mark.parametrize(("up_rate_bps", "hello_ms"), [(1e6, 9.936), (1e5, 99.36), (1e7, 0.9936)])
def test_a_links_rates_are_not_computing(up_rate_bps, hello_ms):
    # A packet of 1200 bytes takes 9.936 ms towards the client.
    packets = [hello(), answer(hello_ms + 11.936), packet(SERVER, hello_ms + 21.872), finished(hello_ms + 22.872)]
    (seen,) = handshakes(*packets, link_timing=LinkTiming(18, rtt_ms=0, rate_bps=1e6, up_rate_bps=up_rate_bps))
    spent = (seen.server_compute_ms, seen.client_compute_ms, seen.sending_ms)
    assert spent == pytest.approx((2, 1, hello_ms + 2 * 9.936))


def test_the_wait_for_a_lost_hello_is_not_computing():
    packets = [hello(), packet(CLIENT, 1000, repeated=True), answer(1202), finished(1203)]
    (seen,) = handshakes(*packets, link_timing=LinkTiming(50, rtt_ms=200))
    spent = capped(asdict(seen) | {"server_cpu_ms": 2.5, "client_cpu_ms": 2})
    assert spent == {"server_compute_ms": 2.5, "client_compute_ms": 1, "sending_ms": 0, "waiting_ms": 1199.5}


def test_a_hello_that_is_sent_again_is_a_retransmission():
    (seen,) = handshakes(hello(), packet(CLIENT, 150, repeated=True), answer(300), finished(301))
    assert (seen.retransmissions, seen.round_trips, seen.server_compute_ms) == (1, 1, 300)


def test_what_a_broken_off_handshake_does_not_show_is_unknown():
    (seen,) = handshakes(hello())
    assert seen.offered_group_id == 29
    assert (seen.group_id, seen.ch_to_sh_ms, seen.retry, seen.client_packets, seen.round_trips) == (None,) * 5


def test_a_port_that_is_used_again_has_two_connections():
    first = [hello(), answer(1), finished(2)]
    assert [seen.ch_to_sh_ms for seen in handshakes(*first, hello(10, stream="1"), answer(13))] == [1, 3]


def test_a_dialogue_with_a_proxy_is_no_part_of_the_handshake():
    packets = [packet(CLIENT, 0), packet(SERVER, 5), hello(6), answer(8)]
    for sent in packets:
        sent.is_udp = False
    assert [seen.ch_to_sh_ms for seen in handshakes(*packets)] == [2]


FLAGS = ("client_hello", "server_hello", "hello_retry", "finished", "retry", "repeated", "protected_data")
steps = st.tuples(st.sampled_from([CLIENT, SERVER]), st.floats(0, 3), st.booleans(), st.sets(st.sampled_from(FLAGS)))


@given(
    st.lists(steps, max_size=12),
    st.lists(steps, max_size=12),
    st.sampled_from([DIRECT_LINK, LinkTiming(1, 10, 2, 1e7)]),
)
def test_any_order_of_packets_is_read_and_the_parts_add_up_to_the_whole(before, after, link_timing):
    packets, now = [], 0
    given_steps = [(CLIENT, 0, True, {"client_hello"}), *before, (SERVER, 1, True, {"server_hello"}), *after]
    for source, gap, data, flags in [*given_steps, (CLIENT, 1, True, {"finished"})]:
        now += gap
        packets.append(packet(source, now, data=data, **dict.fromkeys(flags, True)))
    (seen,) = handshakes(*packets, link_timing=link_timing)
    if seen.ch_to_finished_ms is not None:
        parts = seen.server_compute_ms + seen.client_compute_ms + seen.sending_ms + seen.waiting_ms
        assert parts == pytest.approx(seen.ch_to_finished_ms)
        assert min(seen.server_compute_ms, seen.client_compute_ms, seen.sending_ms, seen.waiting_ms) >= 0
        assert seen.round_trips >= 1
        assert seen.retransmissions >= 0
    assert seen.client_packets_total + seen.server_packets_total == len(packets)


def line(fields):
    return "\t".join(str(fields.get(name, "")) for name in FIELDS) + "\n"


@given(st.integers(0, 2**62), st.integers(0, 65527), st.ip_addresses())
def test_a_line_of_tshark_keeps_every_nanosecond(time_ns, size, address):
    network = "ip" if address.version == 4 else "ipv6"
    fields = {"frame.time_epoch": f"{time_ns // 10**9}.{time_ns % 10**9:09d}", "udp.length": size + 8}
    fields |= {f"{network}.src": address, f"{network}.dst": address, "udp.srcport": 1, "udp.dstport": 2}
    assert parse(line(fields)) == Packet(time_ns, (str(address), 1), (str(address), 2), size)


@pytest.mark.parametrize("frames", ["2,6", "0x0000000000000002,0x0000000000000006"])
def test_frame_types_are_read_in_decimal_and_in_hexadecimal(frames):
    fields = {"frame.time_epoch": "1.0", "udp.length": 9, "udp.srcport": 1, "udp.dstport": 2}
    assert parse(line(fields | {"quic.frame_type": frames})).acknowledges


def test_a_packet_that_was_cut_inside_its_header_is_left_out():
    assert parse(line({"frame.time_epoch": "1.0", "ip.src": "10.0.0.1", "tcp.srcport": 1})) is None


def test_a_second_retry_after_the_client_has_answered_the_first_is_counted_and_hides_nothing():
    # quic-go's ClientHello for X25519MLKEM768 spans two packets, and aioquic answers each.
    capture = Path(__file__).with_name("captures") / "two_retries.pcap"
    (seen,), _ = reading.handshakes(capture, capture.with_suffix(".keylog"), range(24068, 24069))
    assert (seen.retry, seen.group_id, seen.signature_id, seen.alpn) == (True, 0x11EC, 0x0804, "h3")
    assert (seen.round_trips, seen.server_packets) == (2, 6)


def test_a_longer_client_hello_after_a_retry_hides_nothing():
    # picoquic makes a new one for ngtcp2, and sends its second packet twice.
    capture = Path(__file__).with_name("captures") / "new_hello.pcap"
    (seen,), _ = reading.handshakes(capture, capture.with_suffix(".keylog"), range(24050, 24051))
    assert (seen.retry, seen.round_trips, seen.retransmissions, seen.client_packets) == (True, 2, 1, 6)
    assert seen.ch_to_finished_ms == pytest.approx(8.213, abs=0.001)


def test_bare_acknowledgements_around_a_hello_retry_request_do_not_take_the_time_of_the_next_packet():
    first_try = [hello(), packet(SERVER, 8, 0, data=False), packet(SERVER, 10, 100, hello_retry=True), ack(10.01)]
    packets = [replace(sent, is_udp=False) for sent in (*first_try, hello(15), answer(24), finished(26))]
    (seen,) = handshakes(*packets, link_timing=LinkTiming(2, rtt_ms=8))
    assert [step.cause for step in seen.steps[1:]] == [
        "the first round trip, with the server's computing",
        "the server's computing",
        "sending",
        "the client's computing",
        "a further round trip, with the server's computing",
        "the client's computing",
    ]
    assert (seen.waiting_ms, seen.server_compute_ms, seen.client_compute_ms) == pytest.approx((23, 1, 2))
