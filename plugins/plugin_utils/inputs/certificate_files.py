"""Reads the certificates in a file."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

# ansible-core requires cryptography, but ansible-test imports every plugin without it.
with contextlib.suppress(ImportError):
    from cryptography import x509
    from cryptography.hazmat.primitives import serialization

from ...module_utils.model.errors import UserError
from . import der, pem

_LABELS = ("CERTIFICATE", "X509 CERTIFICATE", "TRUSTED CERTIFICATE")
_UNREADABLE = (ValueError, KeyError, TypeError, IndexError, StopIteration)
_ODD_EXTENSIONS = (ValueError, KeyError, TypeError)
_Extension = TypeVar("_Extension", bound="x509.ExtensionType")


@dataclass(frozen=True)
class Bundle:
    certificates: Sequence[x509.Certificate]
    unreadable: Sequence[str]
    """Each sentence says why one of the file's other certificates was left out."""


def bundle(path: Path) -> Bundle:
    """Read a file of CAs. A system's bundle has unreadable members, which matter only to a chain that needs them."""
    data = pem.content(path)
    blocks = list(pem.blocks(data))
    members = [block for block in blocks if block.label in _LABELS]
    if not members:
        raise pem.lacks("certificate", data, path)
    if any(block.label == "PKCS7" for block in blocks):
        raise UserError("some of its certificates are in a PKCS#7 block. `openssl pkcs7 -print_certs` converts that.")
    certificates, unreadable = [], []
    for number, block in enumerate(members, 1):
        try:
            certificates.append(_parsed(block))
        except (*_UNREADABLE, x509.InvalidVersion):
            fault = "is cut off before its line END" if block.body is None else "is not a valid X.509 certificate"
            unreadable.append(f"its certificate number {number} {fault}")
    if not certificates:
        raise UserError(f"{unreadable[0]}.")
    return Bundle(certificates, unreadable)


def chain(path: Path) -> list[x509.Certificate]:
    """Read a file that a server sends, of which nothing may be left out."""
    found = bundle(path)
    if found.unreadable:
        raise UserError(f"{found.unreadable[0]}.")
    # A block whose first line is lost would pass for text between the blocks.
    if pem.content(path).count(b"END CERTIFICATE") > len(found.certificates):
        raise UserError("one of its certificates lacks the line -----BEGIN CERTIFICATE-----.")
    return list(found.certificates)


def as_pem(certificates: Sequence[x509.Certificate]) -> str:
    return "".join(certificate.public_bytes(serialization.Encoding.PEM).decode() for certificate in certificates)


def subject(certificate: x509.Certificate) -> str:
    return repr(certificate.subject.rfc4514_string())


def extension(certificate: x509.Certificate, kind: type[_Extension]) -> _Extension | None:
    """Return None also for a certificate whose extensions cryptography refuses, as it does those of some old roots."""
    try:
        return certificate.extensions.get_extension_for_class(kind).value
    except (x509.ExtensionNotFound, *_ODD_EXTENSIONS, x509.DuplicateExtension, x509.UnsupportedGeneralNameType):
        return None


def why_no_extensions(certificate: x509.Certificate) -> str | None:
    try:
        __ = certificate.extensions
    except (*_ODD_EXTENSIONS, x509.DuplicateExtension, x509.UnsupportedGeneralNameType) as error:
        return str(error)
    return None


def _parsed(block: pem.PemBlock) -> x509.Certificate:
    # A TRUSTED CERTIFICATE has OpenSSL's settings after the certificate.
    first = der.element(*next(der.elements(block.decoded())))
    with warnings.catch_warnings():
        # Public roots have the serial number 0, and names that are too long.
        warnings.simplefilter("ignore")
        certificate = x509.load_der_x509_certificate(first)
        # cryptography parses a field only when it is asked for.
        __ = certificate.subject, certificate.issuer, certificate.not_valid_before_utc, certificate.not_valid_after_utc
    return certificate
