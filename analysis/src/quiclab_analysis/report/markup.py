"""Keeps text as text in Markdown and LaTeX. Jinja does the same for HTML."""

import re

from ..evidence.text import as_text

_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~$#!@]|:(?=//)|(?<=www)\.")
_LATEX = str.maketrans(
    {
        **{character: "\\" + character for character in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # At the start of a row, these would be read as arguments of the line break before it.
        "[": "{[}",
        "*": "{*}",
    }
)


def for_markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", as_text(text))


def for_latex(text: str) -> str:
    return as_text(text).translate(_LATEX)
