"""Reads a directory with the user's own certificates and key, and the file of a service's CA."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import re
import ssl
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

# ansible-core requires cryptography, but ansible-test imports every plugin without it.
with contextlib.suppress(ImportError):
    from cryptography import x509
    from cryptography.exceptions import UnsupportedAlgorithm

from ...module_utils.model import values
from ...module_utils.model.axes import CHAIN, ISSUER_SIG, NONE, ROOT_SIG, SIG
from ...module_utils.model.axis import Values
from ...module_utils.model.errors import UserError
from ...module_utils.model.records import SERVER_NAME, Algorithm
from . import certificate_files, private_keys, trust_path
from .algorithms import catalogue
from .certificate_files import Bundle, as_pem, extension, subject
from .nodes import errors_of

_LONGEST_CHAIN = 8
_HOST_NAME = re.compile(r"(\*\.)?[A-Za-z0-9_]([A-Za-z0-9_.-]{0,240})")
_KEY_FILES = ("priv.key", "privkey.pem")
_CONTENTS = "It must hold the chain as fullchain.pem or cert.pem, and the key as privkey.pem or priv.key."
# A Python that brings its own OpenSSL does not know where Debian and Red Hat keep theirs.
_SYSTEM_BUNDLES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt")
_CERTGEN_ROOT = "CN=quiclab CA"
_OTHER_KEY_TYPES = {
    "1.2.840.10040.4.1": "DSA",
    "1.2.840.113549.1.1.10": "RSA-PSS",
    "1.3.101.110": "X25519",
    "1.3.101.113": "Ed448",
}


@dataclass(frozen=True)
class OwnChain:
    digest: str
    """The digest covers the certificates, but not which of them are sent and which are trusted."""
    server_name: str
    axes: Values
    """The chain's values of the axes that describe a chain."""
    certificates: str
    """The certificates in PEM: first the ones that the server sends, and then the ones that the client trusts."""
    key: private_keys.PrivateKey

    @property
    def name(self) -> str:
        """Two directories have the same name only if a server and a client would get the same files from them."""
        return f"{self.digest}+chain{self.axes[CHAIN.name]}" + ("+expanded" if self.key.lacks_seed else "")


def parse(text: str) -> str | None:
    if text.strip().lower() == NONE:
        return None
    directory = Path(values.path(text)).expanduser().resolve()
    load(str(directory))
    return str(directory)


def parse_authorities(text: str) -> str | None:
    if text.strip().lower() == NONE:
        return None
    path = Path(values.path(text)).expanduser().resolve()
    with errors_of(path):
        is_there = path.exists()
    if not is_there:
        raise UserError(f"the controller has no file {path}.")
    authorities(str(path))
    return str(path)


def authorities(file: str) -> str:
    """Return a file's certificates in PEM, and nothing else of it."""
    with errors_of(file):
        return as_pem(certificate_files.bundle(Path(file)).certificates)


@functools.cache
def load(directory: str) -> OwnChain:
    files = _files(Path(directory))
    chain_file, sent = _sent(files)
    with errors_of(chain_file):
        _check_leaf_is_first(sent)
        server_name, leaf = _server_name(sent[0]), _algorithm(sent[0])
    origin, trusted = _authorities(files, sent)
    with errors_of(chain_file):
        try:
            path = trust_path.build(sent, trusted.certificates, server_name)
        except trust_path.GapError as gap:
            raise UserError(_about_gap(gap.last, sent, origin, trusted)) from None
        issuer, root = _check_path(path)
    key = _key([files[name] for name in _KEY_FILES if name in files], sent[0], leaf, chain_file.name)
    # A root is trusted even if it is sent too.
    text = as_pem([*sent, *(certificate for certificate in path[:-1] if certificate not in sent), path[-1]])
    digest = f"own+{hashlib.sha256(text.encode()).hexdigest()[:16]}"
    algorithms = {SIG.name: leaf.name, ISSUER_SIG.name: issuer.name, ROOT_SIG.name: root.name}
    return OwnChain(digest, server_name, {**algorithms, CHAIN.name: len(sent)}, text, key)


def _files(directory: Path) -> dict[str, Path]:
    try:
        files = {path.name: path for path in directory.iterdir()}
    except (FileNotFoundError, NotADirectoryError):
        raise UserError(f"{directory} is not a directory. {_CONTENTS}") from None
    except PermissionError:
        raise UserError(f"this user may not read {directory}. Run as a user who may.") from None
    except OSError as error:
        raise UserError(f"cannot read {directory}: {error.strerror}.") from None
    if files.keys() & {"fullchain.pem", "cert.pem"}:
        if not files.keys() & _KEY_FILES:
            raise UserError(f"{directory}/priv.key: No such file, and no privkey.pem. One must hold the leaf's key.")
        return files
    if inner := sorted(path for path in files.values() if os.path.lexists(path / "fullchain.pem")):
        raise UserError(f"{directory} holds a directory for each certificate. Name one, such as {inner[0]}.")
    listed = ", ".join(sorted(files)[:10]) or "nothing"
    raise UserError(f"{directory} holds {listed}. {_CONTENTS}")


def _chain(path: Path) -> list[x509.Certificate]:
    with errors_of(path):
        return certificate_files.chain(path)


def _sent(files: dict[str, Path]) -> tuple[Path, list[x509.Certificate]]:
    """Return the leaf's file and all that a server sends, in the order of the files."""
    if "fullchain.pem" in files:
        path = files["fullchain.pem"]
        sent = _chain(path)
        if "cert.pem" in files and _chain(files["cert.pem"])[0] not in sent:
            raise UserError(f"{path} and cert.pem beside it have different leaves. Remove the one that is not in use.")
    else:
        path = files["cert.pem"]
        sent = _chain(path)
        if len(sent) == 1 and "chain.pem" in files:
            sent += [certificate for certificate in _chain(files["chain.pem"]) if certificate != sent[0]]
    if len(sent) > _LONGEST_CHAIN:
        raise UserError(f"{path}: the chain has {len(sent)} certificates, and the limit is {_LONGEST_CHAIN}.")
    return path, sent


def _check_leaf_is_first(sent: Sequence[x509.Certificate]) -> None:
    """A server takes the first certificate as its own, and does not start if its key is another's."""
    leaf = next(filter(_names, sent), sent[0])
    if leaf != sent[0]:
        raise UserError(f"{subject(sent[0])} comes before {subject(leaf)}. List the leaf, then each issuer.")


def _authorities(files: dict[str, Path], sent: Sequence[x509.Certificate]) -> tuple[str, Bundle]:
    """Return where the roots come from, and the roots."""
    if "ca.pem" in files:
        with errors_of(files["ca.pem"]):
            return "ca.pem", certificate_files.bundle(files["ca.pem"])
    own = list(filter(trust_path.is_root, sent))
    for file in filter(None, (ssl.get_default_verify_paths().cafile, *_SYSTEM_BUNDLES)):
        if Path(file).is_file():
            with errors_of(file):
                system = certificate_files.bundle(Path(file))
            return f"the controller's {file}", Bundle([*own, *system.certificates], system.unreadable)
    return "the controller", Bundle(own, [])


def _about_gap(last: x509.Certificate, sent: Sequence[x509.Certificate], origin: str, trusted: Bundle) -> str:
    if trust_path.is_root(last):
        return f"{subject(last)} is self-signed, and {origin} does not have it. Add it there."
    issuer = repr(last.issuer.rfc4514_string())
    namesakes = [other for other in (*sent, *trusted.certificates) if other.subject == last.issuer and other != last]
    roots = [other for other in namesakes if trust_path.is_root(other) and trust_path.has_issued(other, last)]
    if any(not trust_path.has_issued(root, root) for root in roots):
        return (
            f"one {issuer} in it is signed by another key of that name, and has no key identifiers, so BoringSSL takes "
            "it for a root. Put it in ca.pem, or issue it again with a subject and an authority key identifier."
        )
    if not namesakes:
        message = f"neither it nor {origin} has {issuer}, the issuer of {subject(last)}."
    elif roots:
        message = f"it ends in the root {issuer}, which {origin} does not have."
    else:
        message = (
            f"the chain of {_server_name(sent[0])} does not verify: certificate signature failure. No {issuer} in it "
            f"or in {origin} has signed {subject(last)}."
        )
    message += " Add an intermediate to the chain, or put the root in ca.pem beside it."
    for access in extension(last, x509.AuthorityInformationAccess) or ():
        if access.access_method == x509.OID_CA_ISSUERS:
            message += f" The CA publishes that issuer at {access.access_location.value!r}."
    if origin == "ca.pem":
        message += " Without a ca.pem, the controller's own roots are used."
    if trusted.unreadable:
        message += f" In {origin}, {trusted.unreadable[0].removeprefix('its ')}."
    return message


def _check_path(path: Sequence[x509.Certificate]) -> tuple[Algorithm, Algorithm]:
    """Return the algorithms of the leaf's issuer and of the root."""
    for certificate in path:
        if reason := trust_path.why_not_current(certificate):
            raise UserError(reason)
    if path[-1].subject.rfc4514_string() == _CERTGEN_ROOT:
        raise UserError(
            f"its root is named {_CERTGEN_ROOT!r}, and a client could not tell it from the root that quiclab makes for "
            "the warm-up. For a chain of quiclab's, give sig, issuer_sig, root_sig and chain in place of cert_dir."
        )
    algorithms = [_algorithm(certificate) for certificate in path]
    leaf, issuer, root = algorithms[0], algorithms[min(1, len(path) - 1)], algorithms[-1]
    for algorithm in algorithms:
        if algorithm.provider != "builtin" and algorithm not in (leaf, issuer, root):
            raise UserError(
                f"only the leaf, its issuer and the root can bring a post-quantum algorithm like {algorithm.label}."
            )
    return issuer, root


def _key(
    paths: Sequence[Path], leaf: x509.Certificate, algorithm: Algorithm, leaf_file: str
) -> private_keys.PrivateKey:
    """Return the first key that belongs to the leaf. A copy named priv.key goes stale when certbot renews."""
    faults = []
    for path in paths:
        try:
            with errors_of(path):
                return private_keys.read(path, leaf, algorithm, leaf_file)
        except UserError as fault:
            faults.append(str(fault))
    raise UserError(" ".join(faults))


def _names(certificate: x509.Certificate) -> list[str]:
    alternatives = extension(certificate, x509.SubjectAlternativeName)
    return list(filter(_HOST_NAME.fullmatch, alternatives.get_values_for_type(x509.DNSName))) if alternatives else []


def _server_name(leaf: x509.Certificate) -> str:
    """Return the name that the client expects in the certificate. The client never resolves it."""
    if fault := certificate_files.why_no_extensions(leaf):
        raise UserError(f"the extensions of {subject(leaf)} are not valid X.509: {fault}")
    if not (names := _names(leaf)):
        raise UserError(
            f"{subject(leaf)} has no DNS name in its subjectAltName for the client to check. Add one, such as "
            f"DNS:{SERVER_NAME}."
        )
    return SERVER_NAME if SERVER_NAME in names else names[0].replace("*", "quiclab")


def _algorithm(certificate: x509.Certificate) -> Algorithm:
    oid = certificate.public_key_algorithm_oid.dotted_string
    entries = [entry for entry in catalogue(SIG.name).values() if entry.other.get("oid") == oid]
    kind = f"a key of type {entries[0].label if entries else _OTHER_KEY_TYPES.get(oid, oid)}"
    if entries and entries[0].key_bits:
        try:
            key = certificate.public_key()
        except (UnsupportedAlgorithm, ValueError) as error:
            entries, kind = [], f"a key that cannot be used ({error})"
        else:
            bits, curve = getattr(key, "key_size", None), getattr(getattr(key, "curve", None), "name", None)
            entries = [entry for entry in entries if entry.key_bits == bits and curve in (None, f"secp{bits}r1")]
            kind = f"an ECDSA key on {curve}" if curve else f"an RSA key of {bits} bits"
    if not entries or (entries[0].provider != "builtin" and entries[0].family not in ("mldsa", "slhdsa")):
        raise UserError(
            f"{subject(certificate)} has {kind}. It must be one of RSA, ECDSA, Ed25519, ML-DSA and SLH-DSA in "
            "docs/algorithms.md."
        )
    return entries[0]
