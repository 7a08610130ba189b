"""The application protocols, which are the values of the axis `protocol`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Protocol:
    name: str
    label: str
    alpn: str
    transport: str

    @property
    def is_quic(self) -> bool:
        return self.transport == "udp"

    @property
    def needs_alpn(self) -> bool:
        """Whether the peers must agree on the protocol in their handshake. Over TCP, silence means HTTP/1.1."""
        return self.is_quic or self == H2


H1 = Protocol("h1", "HTTP/1.1", "http/1.1", "tcp")
H2 = Protocol("h2", "HTTP/2", "h2", "tcp")
H3 = Protocol("h3", "HTTP/3", "h3", "udp")
HQ = Protocol("hq", "HTTP/0.9 over QUIC", "hq-interop", "udp")
PROTOCOLS = {protocol.name: protocol for protocol in (H1, H2, H3, HQ)}


def with_alpn(alpn: str, transport: str) -> Protocol:
    """Return the protocol that a stack's file describes. A user's stack may have one that quiclab has no name for."""
    for protocol in PROTOCOLS.values():
        if (protocol.alpn, protocol.transport) == (alpn, transport):
            return protocol
    return Protocol(alpn, alpn, alpn, transport)
