"""These functions escape text for Markdown. Jinja does the same for HTML."""

import re

from ..evidence.text import as_text

_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~$#!@]|:(?=//)|(?<=www)\.")
# Between two letters or digits, an underscore is not markup.
_IN_A_WORD = re.compile(r"(?<=[^\W_])\\_(?=[^\W_])")
# GitHub and GitLab look for mentions, references, addresses and emoji in the rendered text, where no backslash is left.
_LINKED = re.compile(
    r"""[@#!&~$%^](?=[\w"\[])|:(?=//)|(?<![\w:]):(?=[\w+-]+:)|\b(?:www(?=\.)|gh(?=-\d))""", re.IGNORECASE
)
_WORD_JOINER = "\u2060"


def for_markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", as_text(text))


def for_comment(text: str) -> str:
    """Return Markdown that a pull request's comment shows as this text, without mentioning or linking anything."""
    return _IN_A_WORD.sub("_", for_markdown(_LINKED.sub(rf"\g<0>{_WORD_JOINER}", as_text(text))))
