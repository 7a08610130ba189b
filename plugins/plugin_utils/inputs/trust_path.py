"""Finds the path from a leaf to a root. BoringSSL verifies the result on a host, before any trial."""

from __future__ import annotations

import contextlib
from collections import deque
from collections.abc import Sequence
from datetime import datetime, timezone

# ansible-core requires cryptography, but ansible-test imports every plugin without it.
with contextlib.suppress(ImportError):
    from cryptography import x509
    from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
    from cryptography.x509 import verification

from ...module_utils.model.errors import UserError
from .certificate_files import extension, subject

Certificates = Sequence["x509.Certificate"]
_MOST_INTERMEDIATES = 50


class GapError(Exception):
    """No path leads to a root. `last` is the certificate at which the longest one ends."""

    def __init__(self, last: x509.Certificate) -> None:
        self.last = last


def build(sent: Certificates, authorities: Certificates, server_name: str) -> Certificates:
    """Return the leaf and then each one's issuer, up to a root among the authorities.

    A cross-signed chain may lead to two roots. The path with more of what is sent wins, so that the whole is verified.
    """
    leaf, known = sent[0], _related(sent, authorities)
    trusted = set(authorities)
    roots = [certificate for certificate in known if certificate in trusted and is_root(certificate)]
    intermediates = [certificate for certificate in known if not is_root(certificate)]
    if len(intermediates) > _MOST_INTERMEDIATES:
        raise UserError(f"{len(intermediates)} intermediates could be in its path. The limit is {_MOST_INTERMEDIATES}.")
    paths = [path for root in roots if (path := _by_web_pki(leaf, intermediates, root, server_name))]
    if not paths:
        paths = _link_by_link(leaf, intermediates, roots)
    return max(paths, key=lambda path: (_count(sent, path), -len(path), path[-1].not_valid_after_utc))


def is_root(certificate: x509.Certificate) -> bool:
    """Return whether the certificate issued itself. Names do not tell, since a CA may keep its name for a new key."""
    return _may_have_issued(certificate, certificate)


def _related(sent: Certificates, authorities: Certificates) -> Certificates:
    """Return the certificates whose names can be in the path. Few of a system's bundle can."""
    by_name: dict[x509.Name, list[x509.Certificate]] = {}
    for certificate in dict.fromkeys([*sent[1:], *authorities]):
        by_name.setdefault(certificate.subject, []).append(certificate)
    found, names = [], [sent[0].issuer]
    while names:
        named = by_name.pop(names.pop(), [])
        found += named
        names += [certificate.issuer for certificate in named]
    return found


def _by_web_pki(leaf: x509.Certificate, intermediates: Certificates, root: x509.Certificate, name: str) -> Certificates:
    """Return the path that cryptography builds by the rules of the web's PKI, or nothing."""
    try:
        verifier = verification.PolicyBuilder().store(verification.Store([root]))
        return verifier.build_server_verifier(x509.DNSName(name)).verify(leaf, list(intermediates))
    except (verification.VerificationError, UnsupportedAlgorithm, ValueError):
        return []


def _link_by_link(leaf: x509.Certificate, intermediates: Certificates, roots: Certificates) -> list[Certificates]:
    """Return the shortest path to each root, or raise with what is in the way.

    The web's rules refuse much that TLS libraries accept: Ed25519, SLH-DSA, a self-signed leaf, and a private CA's
    certificates without the usual extensions. Nor does their verifier say which certificate is at fault.
    """
    if is_root(leaf):
        if leaf not in roots:
            raise GapError(leaf)
        return [[leaf]]
    found: list[Certificates] = []
    # An expired issuer is tried last. It stays a candidate, so that the error can name it.
    for is_strict in (True, False):
        unused = [issuer for issuer in (*roots, *intermediates) if not (is_strict and why_not_current(issuer))]
        paths = deque([[leaf]])
        while paths:
            path = paths.popleft()
            for issuer in [issuer for issuer in unused if has_issued(issuer, path[-1])]:
                unused.remove(issuer)
                if is_root(issuer):
                    found.append([*path, issuer])
                else:
                    paths.append([*path, issuer])
        if found:
            return found
    raise GapError(path[-1])


def _may_have_issued(issuer: x509.Certificate, certificate: x509.Certificate) -> bool:
    """Compare the names, and the key identifiers if both have one."""
    if issuer.subject != certificate.issuer:
        return False
    own = extension(issuer, x509.SubjectKeyIdentifier)
    wanted = extension(certificate, x509.AuthorityKeyIdentifier)
    return not own or not wanted or wanted.key_identifier in (None, own.key_identifier)


def has_issued(issuer: x509.Certificate, certificate: x509.Certificate) -> bool:
    if not _may_have_issued(issuer, certificate):
        return False
    # A signature that cryptography cannot check is left to the host.
    with contextlib.suppress(UnsupportedAlgorithm, TypeError, ValueError):
        try:
            certificate.verify_directly_issued_by(issuer)
        except InvalidSignature:
            return False
    return True


def _count(sent: Certificates, path: Certificates) -> int:
    return sum(certificate in path for certificate in sent)


def why_not_current(certificate: x509.Certificate) -> str | None:
    now = datetime.now(timezone.utc)
    if certificate.not_valid_after_utc < now:
        return f"{subject(certificate)} expired on {certificate.not_valid_after_utc:%Y-%m-%d}."
    if certificate.not_valid_before_utc > now:
        return f"{subject(certificate)} is not valid before {certificate.not_valid_before_utc:%Y-%m-%d %H:%M} UTC."
    return None
