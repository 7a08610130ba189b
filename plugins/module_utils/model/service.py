"""The URL of a server that quiclab does not start."""

import ipaddress
import re
from typing import NamedTuple, Optional
from urllib.parse import quote, urlsplit

from .errors import UserError
from .urls import without_secrets

_FORM = "Give https://NAME:PORT/PATH, with the NAME that its certificate has."
_NAME = re.compile(r"(?!.{254})[a-z0-9_]([a-z0-9_-]{0,62})(\.[a-z0-9_][a-z0-9_-]{0,62})*")
_LONGEST = 2000


class Location(NamedTuple):
    name: str
    port: int
    path: str

    @classmethod
    def of(cls, url: str) -> "Location":
        try:
            parts = urlsplit(url)
            name, port = (parts.hostname or "").removesuffix(".").encode("idna").decode(), parts.port
        except ValueError as error:
            raise UserError(f"cannot read {without_secrets(url)!r}: {error}. {_FORM}") from None
        if parts.username is not None:
            raise UserError(f"a URL with a user or password would be recorded with the results. {_FORM}")
        if parts.scheme != "https" or port == 0 or not (_NAME.fullmatch(name) or _is_address(name)):
            raise UserError(f"cannot use {without_secrets(url)!r}. {_FORM}")
        if _is_address(name):
            raise UserError(f"{name} is an address. The client always connects to the inventory's server. {_FORM}")
        target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        return cls(name, port or 443, quote(target, safe="%/?:@!$&'()*+,;=~"))


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


def parse(text: str) -> Optional[str]:
    """Return the URL as plans and tables have it."""
    url = whole_url(text)
    return url and without_secrets(url)


def whole_url(text: str) -> Optional[str]:
    """Return the URL in its one spelling, with its secrets."""
    if text.strip().lower() == "none":
        return None
    if len(text) > _LONGEST or not text.strip().isprintable():
        raise UserError(f"a URL has up to {_LONGEST} printable characters.")
    return "https://{}:{}{}".format(*Location.of(text.strip()))
