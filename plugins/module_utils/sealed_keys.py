"""Receives a user's private key, encrypted for a one-time key pair whose secret half never leaves this host's memory.

Ansible may write a module's arguments to the disks of both ends, and its result to a log, and sudo may record standard
input. So only the public half and the encrypted key travel. `openssl` comes with the package ca-certificates.
"""

from __future__ import annotations

from pathlib import Path

from . import host, memory


def offer(name: str) -> str:
    """Make the key pair, and return a certificate with its public half."""
    opener = _private_file(f"{name}.opener")
    return host.run(
        *("openssl", "req", "-x509", "-newkey", "rsa:3072", "-nodes", "-subj", "/CN=quiclab", "-keyout", str(opener))
    )


def receive(name: str, envelope: str) -> None:
    """Decrypt a CMS envelope into the key's file, and forget the key pair."""
    opener, key = memory.keys() / f"{name}.opener", _private_file(name)
    try:
        decrypt = ("openssl", "cms", "-decrypt", "-binary", "-inform", "PEM")
        host.run(*decrypt, "-inkey", str(opener), "-out", str(key), stdin=envelope)
    finally:
        opener.unlink(missing_ok=True)


def _private_file(name: str) -> Path:
    """Make an empty file for openssl to fill, so that its mode does not depend on the umask."""
    path = memory.keys() / name
    path.touch(mode=0o600)
    return path
