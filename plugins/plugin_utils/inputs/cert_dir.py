"""Reads the user's own ca.pem, cert.pem and priv.key. The hosts check the chain's signatures before any trial."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization

from ...module_utils.model import values
from ...module_utils.model.axes import CHAIN, ISSUER_SIG, NONE, ROOT_SIG, SIG, Values
from ...module_utils.model.errors import UserError
from ...module_utils.model.records import SERVER_NAME, Algorithm
from . import private_keys
from .algorithms import catalogue
from .nodes import errors_of

_LARGEST_FILE = 4 << 20
_LONGEST_CHAIN = 8
_HOST_NAME = re.compile(r"(\*\.)?[A-Za-z0-9_]([A-Za-z0-9_.-]{0,240})")


@dataclass(frozen=True)
class OwnChain:
    name: str
    """Changes with the certificates."""
    server_name: str
    axes: Values
    """The values that it has for the axes which describe a chain."""
    certificates: str
    """In PEM, those that are sent and then those that are trusted."""
    key: private_keys.PrivateKey


def parse(text: str) -> str | None:
    if text.strip().lower() == NONE:
        return None
    directory = Path(values.path(text)).expanduser().resolve()
    if not directory.is_dir():
        raise UserError(f"{directory} is no directory. It must hold ca.pem, cert.pem and priv.key.")
    load(str(directory))
    return str(directory)


def parse_authorities(text: str) -> str | None:
    if text.strip().lower() == NONE:
        return None
    path = Path(values.path(text)).expanduser().resolve()
    if not path.is_file():
        raise UserError(f"the controller has no file {path}.")
    authorities(str(path))
    return str(path)


def authorities(file: str) -> str:
    """Return a file's certificates in PEM, and nothing else of it."""
    with errors_of(Path(file)):
        return _as_pem(_certificates(Path(file)))


def _as_pem(certificates: Sequence[x509.Certificate]) -> str:
    return "".join(each.public_bytes(serialization.Encoding.PEM).decode() for each in certificates)


@functools.cache
def load(directory: str) -> OwnChain:
    ca_file, cert_file, key_file = (Path(directory, name) for name in ("ca.pem", "cert.pem", "priv.key"))
    with errors_of(ca_file):
        roots = _certificates(ca_file)
    with errors_of(cert_file), _damage():
        sent = _certificates(cert_file)
        trusted = _trusted(sent, roots)
        path = list(dict.fromkeys([*sent, *trusted]))
        for certificate in path:
            _check_dates(certificate)
        server_name, algorithms = _server_name(sent[0]), [_algorithm(each) for each in path]
        leaf, issuer, root = algorithms[0], algorithms[min(1, len(path) - 1)], algorithms[-1]
        for further in (each for each in algorithms if each.provider != "builtin" and each not in (leaf, issuer, root)):
            raise UserError(
                f"only the leaf, its issuer and the root can bring a post-quantum algorithm like {further.label}."
            )
    with errors_of(key_file):
        key = private_keys.read(_content(key_file), sent[0], leaf)
    text = _as_pem([*sent, *trusted])
    axes = {SIG.name: leaf.name, ISSUER_SIG.name: issuer.name, ROOT_SIG.name: root.name}
    name = f"own+{hashlib.sha256(text.encode()).hexdigest()[:16]}"
    return OwnChain(name, server_name, {**axes, CHAIN.name: len(sent)}, text, key)


def _content(path: Path) -> bytes:
    with path.open("rb") as file:
        content = file.read(_LARGEST_FILE + 1)
    if len(content) > _LARGEST_FILE:
        raise UserError(f"it is larger than {_LARGEST_FILE >> 20} MiB.")
    return content


def _certificates(path: Path) -> list[x509.Certificate]:
    with _damage():
        return x509.load_pem_x509_certificates(_content(path))


@contextlib.contextmanager
def _damage() -> Iterator[None]:
    """cryptography parses a certificate's fields only when they are asked for."""
    try:
        yield
    except (ValueError, KeyError, TypeError, UnsupportedAlgorithm, x509.InvalidVersion, x509.DuplicateExtension):
        raise UserError("it has no certificate in PEM, or a damaged one. `openssl x509` converts DER.") from None


def _subject(certificate: x509.Certificate) -> str:
    return repr(certificate.subject.rfc4514_string())


def _trusted(sent: Sequence[x509.Certificate], authorities: Sequence[x509.Certificate]) -> list[x509.Certificate]:
    """Return those in ca.pem that lead from the chain's end to its root."""
    if len(sent) > _LONGEST_CHAIN:
        raise UserError(f"it has {len(sent)} certificates, and the limit is {_LONGEST_CHAIN}.")
    for certificate, following in zip(sent, sent[1:]):
        if certificate.issuer != following.subject:
            raise UserError(
                f"{_subject(following)} did not issue {_subject(certificate)}. List the leaf, then each issuer."
            )
    found: list[x509.Certificate] = []
    while not found or found[-1].issuer != found[-1].subject:
        last = (found or sent)[-1]
        issuers = [each for each in authorities if each.subject == last.issuer and each not in found]
        if not issuers:
            raise UserError(
                f"neither it nor ca.pem has {last.issuer.rfc4514_string()!r}, the issuer of {_subject(last)}."
            )
        found.append(max(issuers, key=lambda each: (each.issuer == each.subject, each.not_valid_after_utc)))
    return found


def _check_dates(certificate: x509.Certificate) -> None:
    now = datetime.now(timezone.utc)
    if certificate.not_valid_after_utc < now:
        raise UserError(f"{_subject(certificate)} expired on {certificate.not_valid_after_utc:%Y-%m-%d}.")
    if certificate.not_valid_before_utc > now:
        raise UserError(
            f"{_subject(certificate)} is not valid before {certificate.not_valid_before_utc:%Y-%m-%d %H:%M} UTC."
        )


def _server_name(leaf: x509.Certificate) -> str:
    """The client only checks it, and never resolves it."""
    alternatives = (each.value for each in leaf.extensions if isinstance(each.value, x509.SubjectAlternativeName))
    names = [name for each in alternatives for name in each.get_values_for_type(x509.DNSName)]
    if not (names := list(filter(_HOST_NAME.fullmatch, names))):
        raise UserError(
            f"{_subject(leaf)} has no DNS name in its subjectAltName for the client to check. Add one, such as "
            f"DNS:{SERVER_NAME}."
        )
    return SERVER_NAME if SERVER_NAME in names else names[0].replace("*", "quiclab")


def _algorithm(certificate: x509.Certificate) -> Algorithm:
    oid = certificate.public_key_algorithm_oid.dotted_string
    entries = [entry for entry in catalogue(SIG.name).values() if entry.other.get("oid") == oid]
    size = ""
    if entries and entries[0].key_bits:
        key = certificate.public_key()
        bits, curve = getattr(key, "key_size", None), getattr(getattr(key, "curve", None), "name", None)
        entries = [entry for entry in entries if entry.key_bits == bits and curve in (None, f"secp{bits}r1")]
        size = f" on {curve}" if curve else f" of {bits} bits"
    if not entries or (entries[0].provider != "builtin" and entries[0].family not in ("mldsa", "slhdsa")):
        raise UserError(
            f"{_subject(certificate)} has a key of type {oid}{size}. It must be one of RSA, ECDSA, Ed25519, ML-DSA and "
            "SLH-DSA in docs/algorithms.md."
        )
    return entries[0]
