"""The whole URL of a service, for as long as the playbook runs. A plan has it without its secrets."""

from __future__ import annotations

import hashlib
from pathlib import Path

from ansible import constants

from ..module_utils.model import service, urls
from ..module_utils.model.errors import UserError


def _file(hidden: str) -> Path:
    """Return the file that passes the URL between tasks. Ansible's temporary directory is private and short-lived."""
    return Path(constants.DEFAULT_LOCAL_TMP, f"service-{hashlib.sha256(hidden.encode()).hexdigest()}")


def parse(text: str) -> str | None:
    """Return the URL without its secrets, and keep the whole one for the client."""
    url = service.whole_url(text)
    if not url:
        return None
    hidden = urls.without_secrets(url)
    if hidden != url:
        if _file(hidden).exists() and _file(hidden).read_text() != url:
            raise UserError(
                f"two URLs differ only in a secret, so the results would call both {hidden}. "
                "Tell them apart with a further parameter, such as &case=2."
            )
        _file(hidden).write_text(url)
    return hidden


def whole(hidden: str) -> str:
    """Return the URL that the client asks for."""
    if not urls.has_hidden_secrets(hidden):
        return hidden
    if not _file(hidden).exists():
        raise UserError(f"service: the secrets of {hidden} are not stored. Give the whole URL again with -e service=.")
    return _file(hidden).read_text()
