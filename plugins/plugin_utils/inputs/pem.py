"""Reads the blocks of a PEM file, and says what a file is when it has another form."""

from __future__ import annotations

import base64
import codecs
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ...module_utils.model import limits
from ...module_utils.model.errors import UserError
from . import der

_BEGIN = re.compile(rb"-----BEGIN ([A-Z0-9#. ]{1,40})-----")
_PKCS7_OID = bytes.fromhex("2a864886f70d010702")
_PKCS7 = "`openssl pkcs7 -print_certs -in {file}` converts it"
_REQUEST = "a certificate signing request (CSR). Give what the CA has issued for it"
_PUBLIC_KEY = "a public key"
_CERTIFICATE = "a certificate"
_PRIVATE_KEY = "a private key"

_BY_LABEL = {
    "CERTIFICATE": _CERTIFICATE,
    "CERTIFICATE REQUEST": _REQUEST,
    "NEW CERTIFICATE REQUEST": _REQUEST,
    "PKCS7": f"a PKCS#7 bundle. {_PKCS7}",
    "PUBLIC KEY": _PUBLIC_KEY,
    "RSA PUBLIC KEY": _PUBLIC_KEY,
    "X509 CRL": "a certificate revocation list (CRL)",
    "TSS2 PRIVATE KEY": "a key that stays in a TPM. The server needs the key itself",
    "PKCS#11 PROVIDER URI": "the address of a key in a PKCS#11 token. The server needs the key itself",
}
_KEYSTORE = "a Java keystore. `keytool -importkeystore -deststoretype pkcs12` and `openssl pkcs12 -nodes` convert it"
_BY_START = {
    (b"\xfe\xed\xfe\xed", b"\xce\xce\xce\xce"): _KEYSTORE,
    (b"PuTTY-User-Key-File",): "a PuTTY key. `puttygen {file} -O private-openssh -o NEW` converts it",
    (b"ssh-", b"ecdsa-sha2-"): "an OpenSSH public key or certificate",
    (b"LS0tLS1CRUdJT",): "PEM in base64, as in a Kubernetes secret. `base64 --decode {file}` converts it",
    (b"MII", b"MIG", b"MHc", b"MC4"): "base64 without the lines BEGIN and END. `base64 --decode {file}` gives its DER",
    (b"{",): "JSON, such as a JSON Web Key",
    (b"<",): "HTML or XML, such as the page of a download that failed",
    (b"\x1f\x8b", b"PK\x03\x04"): "a compressed archive. Unpack it",
}
# These are the tags of the first elements in the outermost sequence.
_BY_DER_TAGS = {
    (der.INTEGER, der.SEQUENCE, der.OCTET_STRING): "a private key in DER",
    (der.INTEGER, der.INTEGER): "a private key in DER",
    (der.INTEGER, der.OCTET_STRING): "a private key in DER",
    (der.SEQUENCE, der.OCTET_STRING): "an encrypted private key in DER",
}


@dataclass(frozen=True)
class PemBlock:
    label: str
    body: bytes | None = field(repr=False)
    """This is None if the line END is missing."""

    def decoded(self) -> bytes:
        """Return the block's DER, or raise ValueError."""
        if self.body is None:
            raise ValueError
        # A value that was copied out of JSON has its line breaks spelled out.
        words = self.body.replace(b"\\r", b"").replace(b"\\n", b"").split()
        return base64.b64decode(b"".join(words), validate=True)


def content(path: Path) -> bytes:
    """Return a file's bytes, with UTF-16 turned into UTF-8."""
    try:
        if path.is_symlink() and not path.exists():
            raise UserError(f"it is a link to {path.readlink()}, which is missing. `cp -L` copies what a link names.")
        data = limits.PEM.read(path)
    except PermissionError:
        raise UserError("this user may not read it. Run as a user who may.") from None
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", errors="replace").encode()
    return data


def blocks(data: bytes) -> Iterator[PemBlock]:
    """Yield the blocks, and pass over any text between them."""
    __, *parts = _BEGIN.split(data)
    for label, rest in zip(parts[::2], parts[1::2]):
        body, end, __ = rest.partition(b"-----END " + label + b"-----")
        yield PemBlock(label.decode(), body if end else None)


def lacks(wanted: str, data: bytes, path: Path) -> UserError:
    """Return the error for a file that does not hold what is wanted. It quotes nothing of a key."""
    form = _form(data)
    if not form:
        return UserError(f"it has no {wanted} in PEM, whose lines begin with -----BEGIN and -----END.")
    return UserError(f"it has no {wanted} in PEM. It is {form.replace('{file}', shlex.quote(str(path)))}.")


def _form(data: bytes) -> str | None:
    text = data.removeprefix(codecs.BOM_UTF8).lstrip()
    if not text:
        return "empty"
    for block in blocks(data):
        if block.label in _BY_LABEL:
            return _BY_LABEL[block.label]
        if block.label.endswith("PRIVATE KEY"):
            return _PRIVATE_KEY
        if not block.label.endswith("PARAMETERS"):
            return f"PEM of the type {block.label}"
    for starts, form in _BY_START.items():
        if text.startswith(starts):
            return form
    return _der_form(data) if data[0] == der.SEQUENCE else None


def _der_form(data: bytes) -> str | None:
    # Windows and Java write these two with indefinite lengths, so only their first bytes are looked at.
    if _PKCS7_OID in data[:20]:
        return f"a PKCS#7 bundle in DER. {_PKCS7.replace('-in', '-inform DER -in')}"
    if b"\x02\x01\x03\x30" in data[:10]:
        return "a PKCS#12 (PFX) archive. `openssl pkcs12 -nodes -in {file}` converts it"
    try:
        parts = list(der.elements(der.contents(data)[0]))
        tags = tuple(tag for tag, __ in parts)
        if tags == (der.SEQUENCE, der.SEQUENCE, der.BIT_STRING):
            return _signed_form(parts[0][1])
    except (ValueError, IndexError):
        return None
    if tags == (der.SEQUENCE, der.BIT_STRING):
        return _PUBLIC_KEY
    for first_tags, form in _BY_DER_TAGS.items():
        if tags[: len(first_tags)] == first_tags:
            return f"{form}. `openssl pkey -inform DER -in {{file}}` converts it"
    return None


def _signed_form(signed: bytes) -> str:
    tags = [tag for tag, __ in der.elements(signed)]
    if tags.count(der.SEQUENCE) >= 5:
        return "a certificate in DER. `openssl x509 -inform DER -in {file}` converts it"
    return _BY_LABEL["X509 CRL"] if der.UTC_TIME in tags else _REQUEST
