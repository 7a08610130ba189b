"""An HTTP/3 client and server on aioquic, which read the variables of docs/own-stack.md."""

# aioquic is installed on the hosts only.
# mypy: disable-error-code="import-not-found"

import asyncio
import sys
from os import environ
from pathlib import Path
from typing import Any, BinaryIO

from aioquic import tls
from aioquic.asyncio import QuicConnectionProtocol, connect, serve
from aioquic.h3.connection import H3_ALPN, H3Connection
from aioquic.h3.events import DataReceived, HeadersReceived
from aioquic.quic.configuration import QuicConfiguration
from aioquic.quic.events import ConnectionTerminated, ProtocolNegotiated, QuicEvent

CHUNK = 1 << 20
CERTS, PORT = Path(environ["CERTS"]), int(environ["PORT"])


class OneGroup(tls.Context):
    """aioquic has no setting for the key exchange."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._supported_groups = [int(environ["GROUP_ID"])]


class Server(QuicConnectionProtocol):
    http: H3Connection | None = None
    file: BinaryIO | None = None
    stream = 0

    def quic_event_received(self, event: QuicEvent) -> None:
        if isinstance(event, ProtocolNegotiated):
            self.http = H3Connection(self._quic)
        for http_event in self.http.handle_event(event) if self.http else ():
            if isinstance(http_event, HeadersReceived) and self.http:
                name = Path(dict(http_event.headers)[b":path"].decode()).name
                self.file, self.stream = Path(environ["WWW"], name).open("rb"), http_event.stream_id  # noqa: SIM115
                self.http.send_headers(self.stream, [(b":status", b"200")])

    def transmit(self) -> None:
        """aioquic takes whatever it is given, so the file is handed over only as fast as it leaves."""
        if (
            self.file
            and self.http
            and self.file.tell() - self._quic._streams[self.stream].sender.highest_offset < CHUNK
        ):
            data = self.file.read(CHUNK)
            self.http.send_data(self.stream, data, end_stream=len(data) < CHUNK)
            if len(data) < CHUNK:
                self.file = None
        super().transmit()


class Client(QuicConnectionProtocol):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.http, self.done = H3Connection(self._quic), asyncio.get_running_loop().create_future()
        self.file = Path(environ["DOWNLOADS"], environ["FILE"]).open("wb")  # noqa: SIM115

    def quic_event_received(self, event: QuicEvent) -> None:
        if isinstance(event, ConnectionTerminated) and not self.done.done():
            sys.exit(f"the connection closed with error {event.error_code:#x}: {event.reason_phrase}")
        for http_event in self.http.handle_event(event):
            if isinstance(http_event, DataReceived):
                self.file.write(http_event.data)
            if getattr(http_event, "stream_ended", False):
                self.file.close()
                self.done.set_result(None)


async def main() -> None:
    tls.Context = OneGroup
    configuration = QuicConfiguration(
        is_client=environ["ROLE"] == "client",
        alpn_protocols=H3_ALPN,
        cipher_suites=[tls.CipherSuite(int(environ["CIPHER_ID"]))],
        congestion_control_algorithm=environ["CC"] or "cubic",
    )
    if not configuration.is_client:
        configuration.load_cert_chain(CERTS / "cert.pem", CERTS / "priv.key")
        retry = environ["RETRY"] == "true"
        print(f"quiclab: cc={configuration.congestion_control_algorithm}", flush=True)
        await serve(environ["IP"], PORT, configuration=configuration, create_protocol=Server, retry=retry)
        await asyncio.Future()
    configuration.load_verify_locations(str(CERTS / "ca.pem"))
    with Path(environ["SSLKEYLOGFILE"]).open("a") as configuration.secrets_log_file:
        async with connect(environ["SERVERNAME"], PORT, configuration=configuration, create_protocol=Client) as client:
            request = {
                "method": "GET",
                "scheme": "https",
                "authority": environ["SERVERNAME"],
                "path": f"/{environ['FILE']}",
            }
            headers = [(f":{name}".encode(), value.encode()) for name, value in request.items()]
            client.http.send_headers(client._quic.get_next_available_stream_id(), headers, end_stream=True)
            client.transmit()
            await client.done


asyncio.run(main())
