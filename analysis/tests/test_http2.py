"""These tests cover what a capture of HTTP/2 has beyond one of HTTP/1.1."""

import subprocess
from itertools import accumulate, pairwise
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st
from quiclab_analysis.evidence.capture import contents, crossings, frames, http2, packet_words
from quiclab_analysis.evidence.capture.connections import Connection
from quiclab_analysis.evidence.capture.handshake import observe
from quiclab_analysis.evidence.capture.http2 import Http2Frame
from quiclab_analysis.evidence.capture.tshark import Packet

DATA, HEADERS, SETTINGS, WINDOW_UPDATE = 0, 1, 4, 8
CLIENT, SERVER = ("198.19.0.1", 40000), ("198.19.0.2", 443)
FRAMES = st.builds(Http2Frame, st.integers(9, 40), st.sampled_from([DATA, HEADERS, SETTINGS, WINDOW_UPDATE]))


@given(st.lists(FRAMES, max_size=8), st.lists(st.integers(1, 60), max_size=8))
def test_a_record_is_control_if_each_of_its_bytes_is_in_a_whole_control_frame(sent, record_sizes):
    is_control = [frame.kind in (SETTINGS, WINDOW_UPDATE) for frame in sent for _ in range(frame.size)]
    is_control += [False] * sum(record_sizes)
    expected = [all(is_control[start:end]) for start, end in pairwise(accumulate(record_sizes, initial=0))]
    assert http2.only_control(record_sizes, sent) == expected


def test_a_real_clients_preface_and_acknowledgement_are_not_its_request(tmp_path):
    capture, copy = Path(__file__).parent / "captures/chromium_tcp.pcap", tmp_path / "copy.pcap"
    subprocess.run(["editcap", "-Fnsecpcap", capture, copy], check=True)
    every = list(frames.read(copy))
    port = every[0].destination_port
    first = [frame for frame in every if port in (frame.source_port, frame.destination_port)]
    (held,) = contents.read([first], capture.with_suffix(".keylog"), range(port, port + 1), tmp_path)
    own = [(frame, content) for frame, content in zip(first, held, strict=True) if frame.destination_port == port]
    sent = crossings.as_sent("client", [frame for frame, _ in own])
    packet_words.describe("client", sent, [content for _, content in own])
    control = "control frames (HTTP/2)"
    words = [crossing.words for crossing in sent if crossing.frame.size]
    assert words == ["ClientHello", "Finished", control, "request", control]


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
