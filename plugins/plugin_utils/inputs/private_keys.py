"""Reads a user's private key, checks it against its certificate, and puts it in a form that every stack reads."""

from __future__ import annotations

import base64
import contextlib
import hashlib
import shlex
import textwrap
from dataclasses import dataclass, field
from pathlib import Path

# ansible-core requires cryptography, but ansible-test imports every plugin without it.
with contextlib.suppress(ImportError):
    from cryptography import x509
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives import serialization
    from cryptography.hazmat.primitives.serialization import pkcs7

from ...module_utils.model.errors import UserError
from ...module_utils.model.records import Algorithm
from . import der, pem

_SEED = 0x80
# FIPS 204's k and l, and the size of an expanded key.
_ML_DSA = {"mldsa44": (4, 4, 2560), "mldsa65": (6, 5, 4032), "mldsa87": (8, 7, 4896)}
_PKCS8, _ENCRYPTED, _OPENSSH = "PRIVATE KEY", "ENCRYPTED PRIVATE KEY", "OPENSSH PRIVATE KEY"
_LABELS = (_PKCS8, _ENCRYPTED, _OPENSSH, "RSA PRIVATE KEY", "EC PRIVATE KEY", "DSA PRIVATE KEY")
_OPENSSH_IN_THE_CLEAR = b"openssh-key-v1\0\0\0\0\4none"


@dataclass(frozen=True)
class PrivateKey:
    pem: str = field(repr=False)
    lacks_seed: bool = False
    """Whether this is an expanded ML-DSA key without its seed, which BoringSSL's own code does not read."""

    def sealed_for(self, recipient: str) -> str:
        """Return the key in a CMS envelope that only the holder of this certificate's key can open."""
        builder = pkcs7.PKCS7EnvelopeBuilder().set_data(self.pem.encode())
        builder = builder.add_recipient(x509.load_pem_x509_certificate(recipient.encode()))
        return builder.encrypt(serialization.Encoding.PEM, [pkcs7.PKCS7Options.Binary]).decode()


class _MismatchError(Exception):
    """The key is whole, and belongs to another certificate."""


def read(path: Path, leaf: x509.Certificate, algorithm: Algorithm, leaf_file: str) -> PrivateKey:
    """Return the file's first key. No message quotes it."""
    data = pem.content(path)
    block = next((block for block in pem.blocks(data) if block.label in _LABELS), None)
    if not block:
        raise pem.lacks("private key", data, path)
    try:
        _refuse_encrypted(block, shlex.quote(str(path)))
        if block.label == _PKCS8 and _key_type(block.decoded()) != _public_key(leaf)[0]:
            raise _MismatchError
        if algorithm.provider == "builtin":
            return _classical(block, leaf)
        if block.label != _PKCS8:
            raise _MismatchError
        return _post_quantum(block.decoded(), leaf, algorithm)
    except (_MismatchError, UnsupportedAlgorithm):
        raise UserError(f"it is not the key of the first certificate in {leaf_file}.") from None
    except (ValueError, IndexError):
        raise UserError(f"it is damaged: its block {block.label} is cut off or has been changed.") from None


def _refuse_encrypted(block: pem.PemBlock, file: str) -> None:
    if block.label == _ENCRYPTED or b"Proc-Type: 4,ENCRYPTED" in (block.body or b""):
        raise UserError(f"it is encrypted. `openssl pkey -in {file}` writes a copy that is not.")
    if block.label == _OPENSSH and not block.decoded().startswith(_OPENSSH_IN_THE_CLEAR):
        raise UserError("it is an encrypted OpenSSH key. `ssh-keygen -p -N '' -f COPY` decrypts a copy of it.")


def _key_type(pkcs8: bytes) -> bytes:
    """Return the object identifier of a key's algorithm."""
    return der.contents(der.contents(der.contents(pkcs8)[0])[1])[0]


def _public_key(leaf: x509.Certificate) -> tuple[bytes, bytes]:
    """Return the object identifier of the algorithm, and the key."""
    # A certificate of version 3 has its key in the seventh place. The bit string begins with its unused bits.
    identifier, public = der.contents(der.contents(der.contents(leaf.tbs_certificate_bytes)[0])[6])
    return der.contents(identifier)[0], public[1:]


def _armoured(label: str, data: bytes) -> str:
    lines = textwrap.wrap(base64.b64encode(data).decode(), 64)
    return "\n".join([f"-----BEGIN {label}-----", *lines, f"-----END {label}-----", ""])


def _classical(block: pem.PemBlock, leaf: x509.Certificate) -> PrivateKey:
    load = serialization.load_ssh_private_key if block.label == _OPENSSH else serialization.load_pem_private_key
    key = load(_armoured(block.label, block.decoded()).encode(), None)
    if key.public_key() != leaf.public_key():
        raise _MismatchError
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    return PrivateKey(key.private_bytes(*form).decode())


def _post_quantum(pkcs8: bytes, leaf: x509.Certificate, algorithm: Algorithm) -> PrivateKey:
    """Check a key by hand, because cryptography reads only ML-DSA's seeds, and only in its latest versions."""
    version, identifier, private = der.contents(der.contents(pkcs8)[0])[:3]
    __, public = _public_key(leaf)
    lacks_seed = False
    if algorithm.name in _ML_DSA:
        private, lacks_seed = _ml_dsa(private, public, *_ML_DSA[algorithm.name])
    elif not private.endswith(public):
        raise _MismatchError
    parts = (der.INTEGER, version), (der.SEQUENCE, identifier), (der.OCTET_STRING, private)
    whole = der.element(der.SEQUENCE, b"".join(der.element(*part) for part in parts))
    return PrivateKey(_armoured(_PKCS8, whole), lacks_seed)


def _ml_dsa(private: bytes, public: bytes, rows: int, columns: int, expanded_size: int) -> tuple[bytes, bool]:
    """Read a key in any form of RFC 9881, and return it together with whether it lacks its seed.

    The result is the seed if there is one, or else the expanded key followed by the public key, as liboqs needs it.
    """
    ((tag, contents),) = der.elements(private)
    if tag == der.SEQUENCE:
        seed, expanded = der.contents(contents)
    elif tag == _SEED:
        seed, expanded = contents, b""
    else:
        seed, expanded = b"", contents
    if (seed and len(seed) != 32) or (tag != _SEED and len(expanded) < expanded_size):
        raise ValueError
    # A public key begins with the start of its seed's hash, and an expanded key holds the public one's hash.
    if seed and hashlib.shake_256(seed + bytes([rows, columns])).digest(32) != public[:32]:
        raise _MismatchError
    if expanded and expanded[64:128] != hashlib.shake_256(public).digest(64):
        raise _MismatchError
    if seed:
        return der.element(_SEED, seed), False
    return der.element(der.OCTET_STRING, expanded[:expanded_size] + public), True
