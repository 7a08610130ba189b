"""Reads a user's private key, checks it against its certificate, and puts it in a form that every stack reads."""

from __future__ import annotations

import base64
import hashlib
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization

from ...module_utils.model.errors import UserError
from ...module_utils.model.records import Algorithm

_SEQUENCE, _OCTET_STRING, _SEED = 0x30, 0x04, 0x80
# FIPS 204's k and l, and the size of an expanded key.
_ML_DSA = {"mldsa44": (4, 4, 2560), "mldsa65": (6, 5, 4032), "mldsa87": (8, 7, 4896)}
_MISMATCH = "it is not the key of the first certificate in cert.pem."
_PEM = re.compile(rb"-----BEGIN ([A-Z ]*PRIVATE KEY)-----(.*?)-----END \1-----", re.DOTALL)


@dataclass(frozen=True)
class PrivateKey:
    pem: str = field(repr=False)
    lacks_seed: bool = False
    """An ML-DSA key that is only expanded, which BoringSSL's own code does not read."""


def read(data: bytes, leaf: x509.Certificate, algorithm: Algorithm) -> PrivateKey:
    """No message quotes the key."""
    if not (found := _PEM.search(data)):
        raise UserError("it has no private key in PEM. `openssl pkey -inform DER` converts one.")
    if b"ENCRYPTED" in found[0]:
        raise UserError("it is encrypted. `openssl pkey` writes a copy that is not.")
    try:
        if algorithm.provider == "builtin":
            return _classical(found[0], leaf)
        der = base64.b64decode(found[2])
        return _post_quantum(der, leaf, algorithm)
    except UnsupportedAlgorithm:
        raise UserError(_MISMATCH) from None
    except (ValueError, IndexError):
        raise UserError(f"it is damaged, or no key of {algorithm.label}, which the certificate has.") from None


def _classical(pem: bytes, leaf: x509.Certificate) -> PrivateKey:
    key = serialization.load_pem_private_key(pem, None)
    if key.public_key() != leaf.public_key():
        raise UserError(_MISMATCH)
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    return PrivateKey(key.private_bytes(*form).decode())


def _post_quantum(der: bytes, leaf: x509.Certificate, algorithm: Algorithm) -> PrivateKey:
    """cryptography reads only ML-DSA's seeds, and only in its latest versions."""
    version, identifier, private = _contents(_contents(der)[0])[:3]
    # A certificate of version 3 has its key in the seventh place. The bit string begins with its unused bits.
    own_identifier, public = _contents(_contents(_contents(leaf.tbs_certificate_bytes)[0])[6])
    public = public[1:]
    if identifier != own_identifier:
        raise UserError(_MISMATCH)
    lacks_seed = False
    if algorithm.name in _ML_DSA:
        private, lacks_seed = _ml_dsa(private, public, *_ML_DSA[algorithm.name])
    elif not private.endswith(public):
        raise UserError(_MISMATCH)
    whole = _element(
        _SEQUENCE, _element(2, version) + _element(_SEQUENCE, identifier) + _element(_OCTET_STRING, private)
    )
    lines = textwrap.wrap(base64.b64encode(whole).decode(), 64)
    return PrivateKey("\n".join(["-----BEGIN PRIVATE KEY-----", *lines, "-----END PRIVATE KEY-----", ""]), lacks_seed)


def _ml_dsa(private: bytes, public: bytes, rows: int, columns: int, expanded_size: int) -> tuple[bytes, bool]:
    """Takes the forms of RFC 9881. Returns the seed if there is one, or else the pair that liboqs needs."""
    ((tag, contents),) = _elements(private)
    seed, expanded = _contents(contents) if tag == _SEQUENCE else (contents, b"") if tag == _SEED else (b"", contents)
    if (seed and len(seed) != 32) or (tag != _SEED and len(expanded) < expanded_size):
        raise ValueError
    # A public key begins with the start of its seed's hash, and an expanded key holds the public one's hash.
    if seed and hashlib.shake_256(seed + bytes([rows, columns])).digest(32) != public[:32]:
        raise UserError(_MISMATCH)
    if expanded and expanded[64:128] != hashlib.shake_256(public).digest(64):
        raise UserError(_MISMATCH)
    if seed:
        return _element(_SEED, seed), False
    return _element(_OCTET_STRING, expanded[:expanded_size] + public), True


def _elements(der: bytes) -> Iterator[tuple[int, bytes]]:
    while der:
        width = der[1] & 0x7F if der[1] & 0x80 else 0
        length = int.from_bytes(der[2 : 2 + width], "big") if width else der[1]
        start, end = 2 + width, 2 + width + length
        if end > len(der):
            raise ValueError
        yield der[0], der[start:end]
        der = der[end:]


def _contents(der: bytes) -> list[bytes]:
    return [contents for _, contents in _elements(der)]


def _element(tag: int, contents: bytes) -> bytes:
    length = len(contents).to_bytes((len(contents).bit_length() + 7) // 8, "big")
    return bytes([tag, *([] if len(contents) < 0x80 else [0x80 | len(length)])]) + length + contents
