"""The WebSocket client, against frames as RFC 6455 lays them out."""

import random
import socket
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest
from ansible_collections.quiclab.testbed.plugins.module_utils.runner.browsers.webdriver import AutomationError
from ansible_collections.quiclab.testbed.plugins.module_utils.runner.browsers.websocket import WebSocket

LENGTHS = [0, 1, 125, 126, 127, 65535, 65536]


@pytest.fixture
def worker():
    with ThreadPoolExecutor(1) as executor:
        yield executor


@pytest.fixture
def ends(worker):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        connecting = worker.submit(WebSocket, listener.getsockname()[1], "/path")
        server = listener.accept()[0]
    with server, server.makefile("rb") as incoming:
        assert incoming.readline() == b"GET /path HTTP/1.1\r\n"
        while incoming.readline().strip():
            pass
        server.sendall(b"HTTP/1.1 101 Switching\r\nUpgrade: websocket\r\n\r\n")
        yield connecting.result(), server, incoming
        connecting.result().close()


def frame(first, payload):
    if len(payload) < 126:
        return bytes([first, len(payload)]) + payload
    if len(payload) < 65536:
        return struct.pack("!BBH", first, 126, len(payload)) + payload
    return struct.pack("!BBQ", first, 127, len(payload)) + payload


def read_masked(incoming):
    first, second = incoming.read(2)
    assert second & 0x80
    extended = {126: 2, 127: 8}.get(second & 0x7F)
    length = int.from_bytes(incoming.read(extended)) if extended else second & 0x7F
    mask = incoming.read(4)
    return first, bytes(byte ^ mask[at % 4] for at, byte in enumerate(incoming.read(length)))


@pytest.mark.parametrize("length", LENGTHS)
def test_a_message_of_any_length_goes_both_ways(ends, worker, length):
    client, server, incoming = ends
    worker.submit(client.send, "x" * length)
    assert read_masked(incoming) == (0x81, b"x" * length)
    worker.submit(server.sendall, frame(0x81, b"y" * length))
    assert client.receive() == "y" * length


@pytest.mark.parametrize("seed", range(5))
def test_fragments_are_joined_and_a_ping_between_them_is_answered(ends, seed):
    client, server, incoming = ends
    text = "größe " * 40
    cut = random.Random(seed).randrange(len(text.encode()))
    server.sendall(frame(0x01, text.encode()[:cut]) + frame(0x89, b"?") + frame(0x80, text.encode()[cut:]))
    assert client.receive() == text
    assert read_masked(incoming) == (0x8A, b"?")


@pytest.mark.parametrize("last_bytes", [b"", frame(0x88, b""), frame(0x81, b"whole")[:-1]])
def test_a_browser_that_hangs_up_is_an_error(ends, last_bytes):
    client, server, __ = ends
    server.sendall(last_bytes)
    server.shutdown(socket.SHUT_WR)
    with pytest.raises(AutomationError, match="has closed its WebSocket"):
        client.receive()
