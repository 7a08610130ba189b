"""From a capture's file to its handshakes."""

import tempfile
from pathlib import Path

from . import tshark
from .connections import Connections
from .handshake import Handshake, observe

Found = tuple[list[Handshake], tshark.UnreadableError | None]
"""The handshakes, and why the file broke off after them."""


def handshakes(capture: Path, keylog: Path | None, quic_ports: range | None = None, pause_ms: float = 0) -> Found:
    found, damage = _read(capture, keylog, quic_ports, pause_ms)
    if damage or not keylog or not any(each.retry and each.ch_to_finished_ms is None for each in found):
        return found, damage
    # Some clients answer a Retry with a new ClientHello. tshark looks for the secrets under the first one's random.
    others = {random: each - {random} for each in tshark.hello_randoms(capture, quic_ports) for random in each}
    lines = [words for line in keylog.read_text(errors="replace").splitlines() if len(words := line.split()) == 3]
    with tempfile.NamedTemporaryFile("w") as both:
        for label, random, secret in lines:
            both.writelines(f"{label} {each} {secret}\n" for each in (random, *others.get(random.lower(), ())))
        both.flush()
        return _read(capture, Path(both.name), quic_ports, pause_ms)


def _read(capture: Path, keylog: Path | None, quic_ports: range | None, pause_ms: float) -> Found:
    connections, damage = Connections(), None
    try:
        connections.take(tshark.read(capture, keylog, quic_ports))
    except tshark.UnreadableError as error:
        damage = error
    return [observe(connection, pause_ms) for connection in connections], damage
