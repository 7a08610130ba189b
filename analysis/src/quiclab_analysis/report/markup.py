"""Keeps text as text in Markdown. Jinja does the same for HTML."""

import re

from ..evidence.text import as_text

_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~$#!@]|:(?=//)|(?<=www)\.")


def for_markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", as_text(text))
