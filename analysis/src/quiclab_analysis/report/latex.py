"""This module writes LaTeX. Its tables compile without any package, and fit a paper with two columns."""

import re
import textwrap
import unicodedata
from collections.abc import Sequence

from ..evidence.text import as_text

_SPECIAL = {
    **{character: "\\" + character for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "±": r"$\pm$",
    "µ": r"$\mu$",
    # At the start of a row, these would be read as arguments of the line break before it.
    "[": "{[}",
    "*": "{*}",
}
_ACCENTS = {"\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0308": '"'}
# This is the mean width of a character in each font size, in points.
_CHARACTER_POINTS = {"small": 4.9, "footnotesize": 4.5, "scriptsize": 4.2}
# The column and the page are the narrowest of the usual document classes.
_COLUMN_POINTS, _PAGE_POINTS, _GAP_POINTS = 229, 469, 6
_LINES_PER_PAGE = 48
_NARROWEST_TEXT = 9
_LONGEST_WORD = 24
_PIECE_OF_A_WORD = re.compile(r"[^/?&=_.,-]{1,12}[/?&=_.,-]{0,3}|[/?&=_.,-]")
# A browser names its errors in capitals, of which fewer fit on a line.
_NAME_IN_CAPITALS, _SHARE_OF_CAPITALS_THAT_FIT = re.compile(r"[A-Z_]{20}"), 0.7
_MOST_WAITING_FLOATS = 60
CLEAR_PAGE = r"\clearpage"


def _character(character: str) -> str:
    if character in _SPECIAL or character.isascii():
        return _SPECIAL.get(character, character)
    base, *marks = list(unicodedata.normalize("NFKD", character))
    if base.isascii() and base.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return rf"\{_ACCENTS[marks[0]]}{{{base}}}"
    # pdflatex has no glyph for this character, and would stop.
    return f"{{[}}U+{ord(character):04X}]"


def escaped(text: str) -> str:
    return "".join(map(_character, as_text(text))).replace("--", "-{}-")


def prose(text: str) -> str:
    """Return escaped text in which a URL, a path or another long word can be broken at the end of a line."""

    def breakable(word: str) -> str:
        if len(word) <= _LONGEST_WORD:
            return escaped(word)
        return r"\allowbreak{}".join(map(escaped, _PIECE_OF_A_WORD.findall(word)))

    return " ".join(map(breakable, as_text(text).split(" ")))


def _number(text: str) -> str:
    return re.sub(r"(?<![\w}-])-(?=\d)", "$-$", escaped(text))


def _layout(header: Sequence[str], rows: Sequence[Sequence[str]], labels: int) -> tuple[str, int, list[int]]:
    """Return the font size, the room in points, and each column's width in characters."""
    longest_words = [max(map(len, head.split()), default=0) for head in header]
    widths = [max([least, *(len(row[place]) for row in rows)]) for place, least in enumerate(longest_words)]

    def fits(size: str, room: int) -> bool:
        return sum(widths) * _CHARACTER_POINTS[size] + _GAP_POINTS * len(header) <= room

    for room in (_COLUMN_POINTS, _PAGE_POINTS):
        for size in _CHARACTER_POINTS:
            if fits(size, room):
                return size, room, widths
    # The table is too wide for a page, so the columns of words are wrapped, the widest first.
    while not fits("scriptsize", _PAGE_POINTS):
        widest = max(widths[:labels], default=0)
        if widest <= _NARROWEST_TEXT:
            return "tiny", _PAGE_POINTS, widths
        widths[widths.index(widest)] -= 1
    return "scriptsize", _PAGE_POINTS, widths


def _wrapped(text: str, width: int) -> list[str]:
    if _NAME_IN_CAPITALS.search(text):
        width = int(width * _SHARE_OF_CAPITALS_THAT_FIT)
    return textwrap.wrap(text, max(width, 1))


def table(caption: str, name: str, header: Sequence[str], rows: Sequence[Sequence[str]], labels: int) -> str:
    """Return a table whose first `labels` columns hold words. A table that is longer than a page becomes several."""
    size, room, widths = _layout(header, rows, labels)

    def field(place: int, text: str) -> str:
        lines = _wrapped(text, widths[place]) or [""]
        side, spelled = ("l", escaped) if place < labels else ("r", _number)
        inner = r"\\".join(map(spelled, lines))
        return inner if len(lines) == 1 else rf"\begin{{tabular}}[t]{{@{{}}{side}@{{}}}}{inner}\end{{tabular}}"

    def line(row: Sequence[str]) -> str:
        return " & ".join(field(place, as_text(text)) for place, text in enumerate(row)) + r" \\"

    pages: list[list[str]] = [[]]
    used = 0
    for row in rows:
        height = max(len(_wrapped(text, width)) for text, width in zip(row, widths, strict=True))
        if used + height > _LINES_PER_PAGE and pages[-1]:
            pages.append([])
            used = 0
        pages[-1].append(line(row))
        used += height
    environment = "table*" if room == _PAGE_POINTS else "table"
    columns = ("l" * labels).ljust(len(header), "r")
    first_label = re.sub(r"\W", "_", name, flags=re.ASCII)
    text = []
    for number, body in enumerate(pages, 1):
        label = first_label if number == 1 else f"{first_label}_{number}"
        text += [
            rf"\begin{{{environment}}}[tp]",
            rf"\centering\{size}\setlength{{\tabcolsep}}{{{_GAP_POINTS // 2}pt}}",
            rf"\caption{{{escaped(caption) if number == 1 else 'Continued.'}}}\label{{tab:{label}}}\smallskip",
        ]
        text += [rf"\begin{{tabular}}{{{columns}}}", r"\hline", line(header), r"\hline", *body, r"\hline"]
        text += [r"\end{tabular}", rf"\end{{{environment}}}"]
    return "\n".join([*text, ""])


def heading(title: str) -> str:
    return rf"\section{{{prose(title)}}}"


def bullets(title: str, lines: Sequence[str]) -> str:
    items = (rf"\item[$\bullet$] {prose(line)}" for line in lines)
    return "\n".join(
        [rf"\subsubsection*{{\raggedright {prose(title)}}}", r"\begin{itemize}\itemsep0pt", *items, r"\end{itemize}"]
    )


def figure(name: str, caption: str) -> str:
    return (
        rf"\begin{{figure}}[tp]\centering\includegraphics[width=\columnwidth,height=0.85\textheight,keepaspectratio]"
        rf"{{figures/{name}.pdf}}\caption{{{escaped(caption)}}}\label{{fig:{name}}}\end{{figure}}"
    )


def table_input(name: str) -> str:
    return rf"\input{{tables/{name}.tex}}"


def article(title: str, blocks: Sequence[str]) -> str:
    """Return a document in two columns. Each block is LaTeX already, and may include figures/ and tables/."""
    body, floats = [], 0
    for block in blocks:
        # LaTeX holds a limited number of floats until it finds pages for them.
        if floats >= _MOST_WAITING_FLOATS:
            body.append(CLEAR_PAGE)
            floats = 0
        if block.startswith((r"\begin{figure}", r"\input")):
            floats += 1
        body.append(block)
    preamble = [
        r"\documentclass[twocolumn]{article}",
        r"\usepackage{graphicx}",
        r"\extrafloats{500}\sloppy",
        rf"\title{{{escaped(title)}}}\author{{}}\date{{}}",
        r"\begin{document}",
        r"\maketitle",
    ]
    return "\n".join([*preamble, "\n\n".join(body), r"\end{document}", ""])
