"""URLs as they may be stored and shown, which is without their secrets."""

import hashlib
import re
from urllib.parse import unquote

HIDDEN = "REDACTED"
_USER = re.compile(r"(?<=//)[^/?#\s]*@")
_PATH_PARAMETER = re.compile(r"(?<=;)([^=;/#\s]+)=([^;/#\s]*)")
_PARAMETER = re.compile(r"(?<=[?&#])(?:([^=&#\s]*)=)?([^&#\s]*)")
# As in next=/page?token=1, or in a query that has semicolons between its parameters.
_INNER_NAME = re.compile(r"[?;&]([^=?;&]*)=")
_CREDENTIAL = re.compile(
    r"token|secret|passw|passphrase|credential|session|signature$|authoriz|jwt|ticket|hmac|(api|access|auth|priv).*key"
    r"|(auth|sig|pass|pwd)([^a-z]|$)|^pw$",
    re.IGNORECASE,
)
# These names also stand for what is no secret, as in key=large.jpg.
_DOUBTFUL = re.compile(r"key([^a-z]|id|$)|^(code|sid)$", re.IGNORECASE)
_SHORTEST_TOKEN = 16


def without_secrets(url: str) -> str:
    """Hide the user and password, and each parameter's value that has a credential's name or a token's length.

    A credential becomes the same word whatever it was, so that a renewed one is still the same URL. A value that may
    be harmless keeps a short checksum, because it may be what tells two pages apart.
    """
    address, rest = re.split(r"(?=[?#])|$", _USER.sub(f"{HIDDEN}@", url), maxsplit=1)
    return _PATH_PARAMETER.sub(_without_credential, address) + _PARAMETER.sub(_without_secret, rest)


def has_hidden_secrets(url: str) -> bool:
    return bool(re.search(rf"(//|[=?&]){HIDDEN}", url))


def _without_credential(parameter: "re.Match[str]") -> str:
    name, value = parameter.groups()
    return f"{name}={HIDDEN}" if name and value and _CREDENTIAL.search(unquote(name)) else parameter[0]


def _without_secret(parameter: "re.Match[str]") -> str:
    name, value = parameter.groups()
    if not value or value.startswith(HIDDEN):
        return parameter[0]
    if name and _CREDENTIAL.search(unquote(name)):
        return f"{name}={HIDDEN}"
    names = [unquote(name or ""), *_INNER_NAME.findall(unquote(value))]
    if len(value) < _SHORTEST_TOKEN and not any(_CREDENTIAL.search(word) or _DOUBTFUL.search(word) for word in names):
        return parameter[0]
    hidden = f"{HIDDEN}-{hashlib.sha256(value.encode()).hexdigest()[:6]}"
    return hidden if name is None else f"{name}={hidden}"
