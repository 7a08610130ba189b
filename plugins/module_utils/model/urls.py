"""URLs as they may be stored and shown, which is without their secrets."""

import hashlib
import re
from urllib.parse import unquote

HIDDEN = "REDACTED"
_USER = re.compile(r"(?<=//)[^/?#\s]*@")
_PARAMETER = re.compile(r"(?<=[?&;])(?:([^=&;#\s]*)=)?([^&;#\s]*)")
_CREDENTIAL = re.compile(r"token|secret|pass|pwd|key|auth|sig|credential|session|jwt|ticket|hmac|^(code|sid)$", re.I)
# No service accepts a random token that is shorter.
_SHORTEST_TOKEN = 16


def without_secrets(url: str) -> str:
    """Hide the user and password, and each value in the query that has a credential's name or a token's length.

    A credential becomes the same word whatever it was, so that a renewed one is still the same URL. A value that is
    only long keeps a short checksum, because it may be what tells two pages apart.
    """
    address, mark, query = _USER.sub(f"{HIDDEN}@", url).partition("?")
    return address + _PARAMETER.sub(_without_secret, mark + query)


def has_hidden_secrets(url: str) -> bool:
    return HIDDEN in url.partition("?")[2] or f"//{HIDDEN}@" in url


def _without_secret(parameter: "re.Match[str]") -> str:
    name, value = parameter.groups()
    prefix = "" if name is None else f"{name}="
    if not value or value.startswith(HIDDEN):
        return parameter[0]
    if name and _CREDENTIAL.search(unquote(name)):
        return prefix + HIDDEN
    if len(value) >= _SHORTEST_TOKEN:
        return f"{prefix}{HIDDEN}-{hashlib.sha256(value.encode()).hexdigest()[:6]}"
    return parameter[0]
