"""A site that answers each path in another way, the same over HTTP/1.1 and HTTP/3.

It runs on the lab's server with aioquic's Python, as `odd_site.py ADDRESS PORT`, beside cert.pem and key.pem.
"""

import asyncio
import itertools
import os
import ssl
import sys
from dataclasses import dataclass, field

from aioquic.asyncio import QuicConnectionProtocol, serve
from aioquic.buffer import encode_uint_var
from aioquic.h3.connection import H3_ALPN, FrameType, H3Connection, encode_frame
from aioquic.h3.events import HeadersReceived
from aioquic.quic.configuration import QuicConfiguration
from aioquic.quic.events import ProtocolNegotiated
from aioquic.tls import CipherSuite

REQUESTS = itertools.count()


@dataclass
class Answer:
    status: int = 200
    body: bytes = b"hello"
    length: int | None = 5
    fields: list = field(default_factory=list)
    interim: tuple = ()
    has_trailers: bool = False
    is_last: bool = False
    is_cut_off: bool = False

    def head(self):
        declared = [] if self.length is None else [("content-length", str(self.length))]
        return [*declared, *self.fields]


def answer_to(path):
    answers = {
        "/moved": Answer(301, fields=[("location", "/")]),
        "/random": Answer(body=os.urandom(5)),
        "/empty": Answer(body=b"", length=0),
        "/unchanged": Answer(304, body=b""),
        "/hints": Answer(interim=(100, 103)),
        "/fields": Answer(
            fields=[("set-cookie", "c" * 30_000), *((f"x-{number}", "v" * 100) for number in range(500))]
        ),
        "/trailers": Answer(length=None, has_trailers=True),
        "/last": Answer(length=None, is_last=True),
        "/busy": Answer(503),
        "/half-busy": Answer(503 if next(REQUESTS) % 2 else 200),
        "/short": Answer(length=9),
        "/long": Answer(length=2),
        "/cut": Answer(length=9, is_cut_off=True),
    }
    return answers.get(path, Answer())


async def speak_http1(reader, writer):
    try:
        while True:
            path = (await reader.readuntil(b"\r\n\r\n")).split()[1].decode()
            answer = answer_to(path)
            lines = [f"HTTP/1.1 {status} Wait\r\n" for status in answer.interim]
            lines.append(f"HTTP/1.{0 if answer.is_last else 1} {answer.status} So")
            lines += [f"{name}: {value}" for name, value in answer.head()]
            body = answer.body
            if answer.has_trailers:
                lines.append("transfer-encoding: chunked")
                body = b"%x\r\n%s\r\n0\r\nx-sum: 1\r\n\r\n" % (len(body), body)
            writer.write("\r\n".join([*lines, "", ""]).encode() + body)
            if answer.is_last or answer.is_cut_off or path == "/short":
                break
    except (asyncio.IncompleteReadError, OSError):
        pass
    writer.close()


class Http3(QuicConnectionProtocol):
    http = None

    def quic_event_received(self, event):
        if isinstance(event, ProtocolNegotiated):
            self.http = H3Connection(self._quic)
        for request in self.http.handle_event(event) if self.http else ():
            if isinstance(request, HeadersReceived):
                fields = dict(request.headers)
                is_head = fields[b":method"] == b"HEAD"
                self.answer(request.stream_id, Answer(body=b"") if is_head else answer_to(fields[b":path"].decode()))

    def section(self, fields):
        """Return a HEADERS frame. aioquic's own encoder takes neither interim heads nor large ones."""
        block = b"\0\0"
        for name, value in fields:
            block += prefixed(0x20, 3, name.encode()) + prefixed(0, 7, value.encode())
        return encode_frame(FrameType.HEADERS, block)

    def answer(self, stream, answer):
        frames = [self.section([(":status", str(status))]) for status in answer.interim]
        frames.append(self.section([(":status", str(answer.status)), *answer.head()]))
        if answer.body:
            frames.append(encode_frame(FrameType.DATA, answer.body))
        if answer.has_trailers:
            frames.append(self.section([("x-sum", "1")]))
        self._quic.send_stream_data(stream, b"".join(frames), end_stream=not answer.is_cut_off)
        if answer.is_last:
            goaway = encode_frame(FrameType.GOAWAY, encode_uint_var(stream + 4))
            self._quic.send_stream_data(self.http._local_control_stream_id, goaway)
        if answer.is_cut_off:
            self.transmit()
            self.close()


def prefixed(pattern, bits, text):
    """Return a string of QPACK after its length, which begins in the low bits of the pattern (RFC 7541, 5.1)."""
    most = (1 << bits) - 1
    if len(text) < most:
        return bytes([pattern | len(text)]) + text
    digits, rest = [pattern | most], len(text) - most
    while rest >= 128:
        digits.append(rest % 128 + 128)
        rest //= 128
    return bytes([*digits, rest]) + text


async def main(address, port):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("cert.pem", "key.pem")
    configuration = QuicConfiguration(
        is_client=False, alpn_protocols=H3_ALPN, cipher_suites=[CipherSuite.CHACHA20_POLY1305_SHA256]
    )
    configuration.load_cert_chain("cert.pem", "key.pem")
    await serve(address, port, configuration=configuration, create_protocol=Http3)
    server = await asyncio.start_server(speak_http1, address, port, ssl=context)
    print("listening", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], int(sys.argv[2])))
