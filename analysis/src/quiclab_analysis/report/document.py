"""The parts that a report is made of. They hold plain text; each format escapes it as it writes."""

import math
from dataclasses import dataclass, field
from typing import ClassVar

from matplotlib.figure import Figure
from tabulate import tabulate

from ..evidence.profile.flame import Box
from ..evidence.text import as_text
from .markup import for_latex, for_markdown


@dataclass
class Table:
    kind: ClassVar[str] = "table"
    caption: str
    header: list[str]
    rows: list[list[str]]
    name: str | None = None
    """With a name, the table is also written to tables/."""
    labels: int = 1
    """How many columns hold words and are set flush left. Those after them hold numbers."""

    def text(self) -> str:
        rows = [[as_text(value) for value in row] for row in (self.header, *self.rows)]
        alignment = ["left" if index < self.labels else "right" for index in range(len(self.header))]
        return tabulate(rows, tablefmt="plain", colalign=alignment, disable_numparse=True)

    def markdown(self) -> str:
        header, *rows = ([for_markdown(value) for value in row] for row in (self.header, *self.rows))
        rule = ["---" if index < self.labels else "--:" for index in range(len(header))]
        lines = (f"| {' | '.join(row)} |" for row in (header, rule, *rows))
        return "\n".join([for_markdown(self.caption), "", *lines, ""])

    def latex(self) -> str:
        header, *rows = (" & ".join(map(for_latex, row)) + r" \\" for row in (self.header, *self.rows))
        columns = ("l" * self.labels).ljust(len(self.header), "r")
        opening = [r"\begin{table*}", r"\centering\small", rf"\caption{{{for_latex(self.caption)}}}"]
        body = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}"]
        return "\n".join([*opening, *body, r"\end{table*}", ""])


@dataclass
class Picture:
    kind: ClassVar[str] = "picture"
    name: str
    caption: str
    figure: Figure


@dataclass
class Paragraph:
    kind: ClassVar[str] = "paragraph"
    text: str


@dataclass
class Bullets:
    kind: ClassVar[str] = "bullets"
    heading: str
    lines: list[str]


@dataclass
class Flame:
    kind: ClassVar[str] = "flame"
    name: str
    caption: str
    boxes: list[Box]
    colours: dict[str, str]
    """By category."""


Part = Table | Picture | Paragraph | Bullets | Flame


@dataclass
class Section:
    title: str
    parts: list[Part] = field(default_factory=list)
    gist: list[str] = field(default_factory=list)
    """Sentences that open the section, and that the terminal shows too."""


def decimal(value: float | None, digits: int = 2) -> str:
    return "" if value is None or math.isnan(value) else f"{value:,.{digits}f}"


def whole(value: float | None) -> str:
    """A count. The median of counts may end in a half."""
    return decimal(value, 1).removesuffix(".0")


def signed(value: float | None, digits: int = 2) -> str:
    text = decimal(value, digits)
    if not text.strip("-0."):
        return text.removeprefix("-")
    return text if text.startswith("-") else f"+{text}"


def both(first: str, second: str, between: str = " / ") -> str:
    return f"{first or '?'}{between}{second or '?'}" if first or second else ""
