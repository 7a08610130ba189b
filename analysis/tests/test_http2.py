"""These tests cover what a capture of HTTP/2 has beyond one of HTTP/1.1."""

from itertools import accumulate, pairwise

from hypothesis import given
from hypothesis import strategies as st
from quiclab_analysis.evidence.capture import http2
from quiclab_analysis.evidence.capture.connections import Connection
from quiclab_analysis.evidence.capture.handshake import observe
from quiclab_analysis.evidence.capture.http2 import Http2Frame
from quiclab_analysis.evidence.capture.tshark import Packet

DATA, HEADERS, SETTINGS, WINDOW_UPDATE = 0, 1, 4, 8
CLIENT, SERVER = ("198.19.0.1", 40000), ("198.19.0.2", 443)
FRAMES = st.builds(Http2Frame, st.integers(9, 40), st.sampled_from([DATA, HEADERS, SETTINGS, WINDOW_UPDATE]))


@given(st.lists(FRAMES, max_size=8), st.lists(st.integers(1, 60), max_size=8))
def test_a_record_is_control_if_each_of_its_bytes_is_in_a_whole_control_frame(frames, record_sizes):
    is_control = [frame.kind in (SETTINGS, WINDOW_UPDATE) for frame in frames for _ in range(frame.size)]
    is_control += [False] * sum(record_sizes)
    expected = [all(is_control[start:end]) for start, end in pairwise(accumulate(record_sizes, initial=0))]
    assert http2.only_control(record_sizes, frames) == expected


def flight_bytes(alpn):
    """Return the size of the flight in a handshake whose server sends 60 bytes of data before the client's Finished."""
    sent = [
        (CLIENT, 300, {"opens": True, "client_hello": True}),
        (SERVER, 1400, {"opens": True, "server_hello": True}),
        (SERVER, 500, {"opens": True, "alpn": alpn, "finished": True}),
        (SERVER, 60, {"protected_data": True}),
        (CLIENT, 64, {"opens": True, "finished": True}),
    ]
    connection = Connection("0")
    for time_ns, (source, size, fields) in enumerate(sent):
        destination = SERVER if source == CLIENT else CLIENT
        connection.add(Packet(time_ns, source, destination, size, is_udp=False, handshake_data=True, **fields))
    return observe(connection).server_flight_bytes


def test_settings_before_the_clients_finished_are_no_part_of_the_flight():
    assert (flight_bytes("h2"), flight_bytes("http/1.1")) == (1900, 1960)
