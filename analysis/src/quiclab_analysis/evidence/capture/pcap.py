"""Implements `quiclab-analyze pcap`, which writes a row of CSV for each handshake in any capture."""

import csv
import re
from dataclasses import asdict
from pathlib import Path
from typing import TextIO

from ...model import limits
from ...model.errors import UserError
from ..text import for_csv
from . import names, reading

COLUMNS = (
    *("protocol", "client_address", "client_port", "server_address", "server_port"),
    *("group", "group_id", "offered_group_id", "cipher", "cipher_id"),
    *("ch_to_sh_ms", "sh_to_finished_ms", "ch_to_finished_ms", "retry", "hello_retry"),
    *("client_packets", "server_packets", "client_bytes", "server_bytes"),
    *("round_trips", "retransmissions", "amplification_stall", "stall_ms", "tcp_handshake_ms"),
    *("resumed", "early_data", "tls_version", "quic_version", "sig", "sig_id"),
)
_AES_CCM = (0x1304, 0x1305)
_SECRET = re.compile(rb"[A-Z][A-Z0-9_]+ [0-9a-fA-F]{16,} [0-9a-fA-F]{32,}")


def write_handshakes(capture: Path, keylog: Path | None, output: TextIO) -> list[str]:
    """Write the rows and return warnings. If the file breaks off, write the rows before the break and then raise."""
    _check(capture, keylog)
    handshakes, damage = reading.handshakes(capture, keylog)
    if damage and not handshakes:
        raise damage

    named = names.CodePointNames()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(COLUMNS)
    for handshake in handshakes:
        row = asdict(handshake)
        row["group"] = named.of("kem", handshake.group_id)
        row["cipher"] = named.of("cipher", handshake.cipher_id)
        row["sig"], row["sig_id"] = named.of("sig", handshake.signature_id), handshake.signature_id
        row["tls_version"] = names.tls_version(handshake.tls_version)
        row["quic_version"] = names.quic_version(handshake.quic_version)
        writer.writerow(for_csv(row[column]) for column in COLUMNS)
    if damage:
        raise UserError(f"{damage}. The rows above cover the capture up to that point.")
    if not handshakes:
        return [f"{capture} has no ClientHello of QUIC or TLS."]
    if keylog and all(handshake.ch_to_finished_ms is None for handshake in handshakes):
        warning = f"no client's Finished could be read. Does {keylog} belong to this capture?"
        if any(handshake.cipher_id in _AES_CCM for handshake in handshakes):
            warning += " If so, AES-CCM needs tshark 4.0 or later."
        return [warning]
    return []


def _check(capture: Path, keylog: Path | None) -> None:
    """Refuse an empty capture and a missing key log, both of which tshark would accept silently."""
    for path in filter(None, (capture, keylog)):
        if not path.is_file():
            raise UserError(f"{path} is not a file" if path.exists() else f"{path} does not exist")
    if not limits.CAPTURE.checked(capture).stat().st_size:
        raise UserError(f"{capture} is empty: expected pcap or pcapng")
    if keylog:
        with limits.KEY_LOG.checked(keylog).open("rb") as lines:
            if not any(map(_SECRET.search, lines)):
                raise UserError(f"{keylog} holds no TLS secret: expected the format of SSLKEYLOGFILE")
