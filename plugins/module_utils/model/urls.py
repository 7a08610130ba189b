"""URLs as they may be stored and shown, which is without their secrets."""

import hashlib
import re
from urllib.parse import unquote

HIDDEN = "REDACTED"
_USER = re.compile(r"(?<=//)[^/?#\s]*@")
_PARAMETER = re.compile(r"(?<=[?&;])(?:([^=&;#\s]*)=)?([^&;#\s]*)")
_PATH_PARAMETER = re.compile(r"(?<=;)([^=;/#\s]+)=([^;/#\s]*)")
_CREDENTIAL = re.compile(
    r"token|secret|passw|passphrase|credential|session|signature|authoriz|jwt|ticket|hmac"
    r"|(key|auth|sig|pass|pwd)([^a-z]|id|$)|^(code|sid)$",
    re.IGNORECASE,
)
# No service accepts a random token that is shorter.
_SHORTEST_TOKEN = 16


def without_secrets(url: str) -> str:
    """Hide the user and password, and each value in the query that has a credential's name or a token's length.

    A credential becomes the same word whatever it was, so that a renewed one is still the same URL. A value that is
    only long keeps a short checksum, because it may be what tells two pages apart.
    """
    address, mark, query = _USER.sub(f"{HIDDEN}@", url).partition("?")
    address = _PATH_PARAMETER.sub(
        lambda found: _without_secret(found) if _is_credential(found[1]) else found[0], address
    )
    return address + _PARAMETER.sub(_without_secret, mark + query)


def has_hidden_secrets(url: str) -> bool:
    return HIDDEN in url.partition("?")[2] or f"={HIDDEN}" in url or f"//{HIDDEN}@" in url


def _is_credential(name: str) -> bool:
    return bool(_CREDENTIAL.search(unquote(name)))


def _without_secret(parameter: "re.Match[str]") -> str:
    name, value = parameter.groups()
    prefix = "" if name is None else f"{name}="
    if not value or value.startswith(HIDDEN):
        return parameter[0]
    if name and _is_credential(name):
        return prefix + HIDDEN
    if len(value) >= _SHORTEST_TOKEN:
        return f"{prefix}{HIDDEN}-{hashlib.sha256(value.encode()).hexdigest()[:6]}"
    return parameter[0]
