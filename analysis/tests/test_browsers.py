"""What the capture shows of Chromium 156, which met nginx and a BoringSSL server that compresses its certificate."""

import random
from functools import cache
from pathlib import Path

import pytest
from quiclab_analysis.evidence.capture import names, padding, reading
from quiclab_analysis.evidence.capture.frames import Frame
from quiclab_analysis.evidence.capture.tshark import FIELDS, parse

HYBRID, X25519, P256, P384, BROTLI = 0x11EC, 29, 23, 24, 2
PLAIN, RETRYING, REFUSING = ("quic", 5000), ("quic", 5002), ("quic", 5004)
OVER_TCP = {PLAIN: ("tcp", 5010), RETRYING: ("tcp", 5012), REFUSING: ("tcp", 5014)}
COMPRESSING = ("tcp", 5013)


@cache
def handshakes(transport):
    capture = Path(__file__).with_name("captures") / f"chromium_{transport}.pcap"
    found, damage = reading.handshakes(capture, capture.with_suffix(".keylog"))
    assert damage is None
    return {handshake.server_port: handshake for handshake in found}


def seen(server):
    transport, port = server
    return handshakes(transport)[port]


@pytest.mark.parametrize("server", [*OVER_TCP, *OVER_TCP.values(), COMPRESSING])
def test_the_offer_is_that_of_the_first_client_hello_without_grease(server):
    offer = seen(server).offer
    assert (offer.groups, offer.key_shares) == ((HYBRID, X25519, P256, P384), (HYBRID, X25519))
    assert (offer.ciphers[:3], offer.cert_compression) == ((0x1301, 0x1302, 0x1303), (BROTLI,))
    assert names.of_all("sig", offer.signatures)[0] == {"tcp": "mldsa44", "quic": "ecdsap256"}[server[0]]


@pytest.mark.parametrize("server", [PLAIN, OVER_TCP[PLAIN], COMPRESSING])
def test_the_sizes_are_those_of_the_negotiated_algorithms(server):
    wire = seen(server)
    assert (wire.group_id, wire.signature_id, wire.hello_retry) == (HYBRID, 0x0804, False)
    assert (wire.key_share_bytes, wire.ciphertext_bytes, wire.signature_bytes) == (1216, 1120, 256)
    assert (wire.certificates, wire.client_alert, wire.server_alert) == ((812,), None, None)
    assert names.cert_compression(wire.cert_compression) == ("brotli" if server == COMPRESSING else "none")


@pytest.mark.parametrize("server", [RETRYING, OVER_TCP[RETRYING]])
def test_after_a_hello_retry_request_the_share_is_that_of_the_second_client_hello(server):
    wire = seen(server)
    assert (wire.hello_retry, wire.group_id, wire.key_share_bytes, wire.round_trips) == (True, P256, 65, 2)


@pytest.mark.parametrize("server", [REFUSING, OVER_TCP[REFUSING]])
def test_a_refusal_has_the_servers_alert(server):
    wire = seen(server)
    assert (wire.server_alert, wire.client_alert, wire.finished_at, wire.cert_compression) == (40, None, None, None)


@pytest.mark.parametrize(
    ("extensions", "sizes", "schemes"),
    [("34,0,13", "4,2", "0x0403,0x0503,0x0804"), ("13,34", "2,4", "0x0804,0x0403,0x0503")],
)
def test_the_signatures_for_delegated_credentials_are_no_part_of_the_offer(extensions, sizes, schemes):
    fields = {"frame.time_epoch": "1", "tcp.srcport": "1", "tcp.dstport": "2", "tcp.len": "9"}
    hello = {"type": "1", "extension.type": extensions, "sig_hash_alg_len": sizes, "sig_hash_alg": schemes}
    fields |= {f"tls.handshake.{name}": value for name, value in hello.items()}
    assert parse("\t".join(fields.get(name, "") for name in FIELDS)).offer.signatures == (0x0804,)


def udp_length_for_tshark(payload):
    data = bytes(4) + (8 + len(payload)).to_bytes(2) + bytes(2) + payload
    return int.from_bytes(padding.hidden(Frame(0, data, 1, 2, True, slice(8, len(data)))).data[4:6]) - 8


@pytest.mark.parametrize("seed", range(20))
def test_only_zeros_after_the_last_packet_are_hidden_even_if_that_packet_ends_in_zeros(seed):
    chance = random.Random(seed)

    def counted(most, width):
        size = chance.randint(0, most)
        return (size | (0x4000 if width == 2 else 0)).to_bytes(width) + chance.choice([chance.randbytes, bytes])(size)

    version_1 = (1).to_bytes(4)
    initial = b"\xc1" + version_1 + counted(20, 1) + counted(20, 1) + counted(63, 1) + counted(500, 2)
    packets = initial + b"\xe0" + version_1 + counted(20, 1) + counted(20, 1) + counted(500, 2)
    assert udp_length_for_tshark(packets + bytes(chance.randint(0, 600))) == len(packets)
    for unpadded in (packets + b"\x41" + bytes(30), packets[: chance.randint(0, len(packets))], bytes(40)):
        assert udp_length_for_tshark(unpadded) == len(unpadded)
