"""This module has what all figures share: the page that they are drawn for, the style, scales, legends and files."""

import functools
import importlib
import math
import os
import sys
import textwrap
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from itertools import pairwise
from pathlib import Path
from types import ModuleType
from typing import Any, Concatenate, NamedTuple, ParamSpec

import matplotlib as mpl
from matplotlib import ticker
from matplotlib.artist import Artist
from matplotlib.axis import Axis, XAxis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from ...evidence.text import as_text

Parameters = ParamSpec("Parameters")

DOT: dict[str, Any] = {"edgecolors": "#333", "linewidths": 0.6, "zorder": 5}
NUMBERS = "{x:,.10g}"
LOG_SCALE_SPAN = 10
# These measures of DejaVu Sans are fractions of the font size.
_CHARACTER_WIDTH = 0.58
_LINE_HEIGHT = 1.3


def _load_seaborn() -> ModuleType:
    """Import seaborn without its optional SciPy parts, whose import would take a third of a usual report's time."""
    hidden = [name for name in ("scipy.stats", "scipy.cluster") if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        return importlib.import_module("seaborn")
    finally:
        for name in hidden:
            del sys.modules[name]


sns = _load_seaborn()


@dataclass(frozen=True)
class Page:
    inches: float
    """A figure with one panel has this width."""
    widest: float
    points: float
    """The text has this font size."""

    @property
    def is_narrow(self) -> bool:
        return self == COLUMN

    def figure(self, width: float, height: float) -> Figure:
        figure = Figure(figsize=(min(width, self.widest), height), layout="constrained")
        FigureCanvasAgg(figure)
        return figure

    def characters(self, inches: float) -> int:
        return max(int(inches * 72 / self.points / _CHARACTER_WIDTH), 4)

    def height(self, lines: float) -> float:
        return lines * self.points * _LINE_HEIGHT / 72

    def wrapped(self, text: object, inches: float, most_lines: int = 4) -> str:
        width = self.characters(inches)
        words = (word.replace("=", "= ") if len(word) > width else word for word in as_text(text).split())
        return textwrap.fill(" ".join(words), width, max_lines=most_lines, placeholder="…", break_on_hyphens=False)

    def wrapped_apart(self, names: Iterable[object], inches: float, most_lines: int = 4) -> dict[object, str]:
        """Wrap each name. Names that would be cut off before they differ lose the middle of their common start."""
        texts = {name: as_text(name) for name in names}
        kept = self.characters(inches) // 2
        while True:
            alike: dict[str, list[object]] = {}
            for name, text in texts.items():
                alike.setdefault(self.wrapped(text, inches, most_lines), []).append(name)
            shorter: dict[object, str] = {}
            for group in alike.values():
                cut = len(os.path.commonprefix([texts[name] for name in group])) - kept  # noqa: RUF071
                if len(group) > 1 and cut > kept + 1:
                    shorter |= {name: f"{texts[name][:kept]}…{texts[name][cut:]}" for name in group}
            if not shorter:
                return {name: wrapped for wrapped, group in alike.items() for name in group}
            texts |= shorter

    def legend(self, figure: Figure, handles: Sequence[Artist], labels: Sequence[object]) -> None:
        """Put a legend above the panels, in as many columns as fit, and make the figure taller by its height."""
        room, handle = figure.get_figwidth(), self.height(3.4)
        wrapped = self.wrapped_apart(labels, room - handle)
        texts = [wrapped[label] for label in labels]
        longest = max(len(line) for text in texts for line in text.split("\n"))
        entry_inches = longest * room / self.characters(room) + handle
        columns = max(min(int(room / entry_inches), len(texts)), 1)
        lines = sum(text.count("\n") + 1.25 for text in texts) / columns
        figure.set_figheight(figure.get_figheight() + self.height(lines + 1))
        figure.legend(handles, texts, loc="outside upper center", ncols=columns, frameon=False, columnspacing=1)


SCREEN = Page(inches=8, widest=10.5, points=9)
COLUMN = Page(inches=3.3, widest=3.3, points=7)
"""This page is one column of a two-column paper. It suits a phone too."""


@dataclass(frozen=True)
class Drawing:
    draw: Callable[[Page], Figure]

    @contextmanager
    def on(self, page: Page) -> Iterator[Figure]:
        with mpl.rc_context({"font.size": page.points, "axes.titlesize": page.points + (0 if page.is_narrow else 2)}):
            figure = self.draw(page)
            yield figure
            figure.clear()


def drawing(draw: Callable[Concatenate[Page, Parameters], Figure]) -> Callable[Parameters, Drawing]:
    """Turn a function that draws for a page into one that returns a Drawing, so that the page is chosen later."""

    @functools.wraps(draw)
    def later(*arguments: Parameters.args, **named: Parameters.kwargs) -> Drawing:
        return Drawing(lambda page: draw(page, *arguments, **named))

    return later


@contextmanager
def style() -> Iterator[None]:
    """Apply the settings under which figures are drawn and saved. No label is read as mathtext or TeX."""
    own = {"text.parse_math": False, "text.usetex": False, "font.family": "DejaVu Sans", "pdf.fonttype": 42}
    # The PDF reuses the PNG's layout, and a PDF's letters are never hinted.
    own["text.hinting"] = "no_hinting"
    settings = sns.axes_style("whitegrid") | own | {"grid.color": "#e3e6eb", "hatch.linewidth": 0.4}
    with mpl.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        # seaborn 0.13 still passes `vert` to matplotlib.
        warnings.filterwarnings("ignore", "vert: bool")
        yield


class Images(NamedTuple):
    """A figure is kept as two PNGs, one for a screen and one for a column. `inches` is the width of the first."""

    wide: bytes
    inches: float
    narrow: bytes


def save(picture: Drawing, stem: Path | None) -> Images:
    """Return the figure's PNGs. Given a `stem`, also write STEM.png for a screen and STEM.pdf for one column."""
    wide, narrow, pdf = BytesIO(), BytesIO(), BytesIO()
    with picture.on(SCREEN) as figure:
        figure.savefig(wide, dpi=150)
        inches = figure.get_figwidth()
    with picture.on(COLUMN) as figure:
        figure.savefig(narrow, dpi=200)
        if stem:
            figure.set_layout_engine("none")
            # matplotlib does not write the file itself, because it would hide a full disk behind an error of its own.
            figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
            stem.with_name(f"{stem.name}.pdf").write_bytes(pdf.getvalue())
            stem.with_name(f"{stem.name}.png").write_bytes(wide.getvalue())
    return Images(wide.getvalue(), inches, narrow.getvalue())


def linear_ticks(axis: Axis, page: Page, inches: float, highest: float) -> None:
    widest_label = f"{highest:,.3g}" if highest < 100 else f"{highest:,.0f}"
    labels = page.characters(inches) // (len(widest_label) + 3)
    axis.set_major_locator(ticker.MaxNLocator(min(max(labels, 2), 9), steps=[1, 2, 5, 10]))
    axis.set_major_formatter(NUMBERS)


def log_ticks(axis: Axis, page: Page, inches: float, low: float, high: float) -> None:
    """Set as many ticks between `low` and `high` as have room on an axis of this length."""
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    is_horizontal = isinstance(axis, XAxis)
    label_inches = (len(f"{high:,.0f}") + 3) * inches / page.characters(inches) if is_horizontal else page.height(2)
    least_factor = (high / low) ** (label_inches / inches)

    def ticks_at(*digits: int) -> list[float]:
        ticks = [digit * 10.0**power for power in decades for digit in digits]
        return [tick for tick in ticks if low <= tick <= high]

    def have_room(ticks: list[float]) -> bool:
        return len(ticks) > 1 and all(upper / lower >= least_factor for lower, upper in pairwise(ticks))

    densest = ticks_at(1, 2, 5)
    choices = [densest, ticks_at(1, 3), *(ticks_at(1)[::step] for step in range(1, len(decades)))]
    # The last choice is the two outermost ticks, which say more than a single one.
    choices.append(densest[:: max(len(densest) - 1, 1)])
    single = densest[:1] or [float(f"{math.sqrt(low * high):.2g}")]
    fitting = (ticks for ticks in choices if have_room(ticks))
    axis.set_major_locator(ticker.FixedLocator(next(fitting, single)))
    axis.set_minor_locator(ticker.NullLocator())
    axis.set_major_formatter(NUMBERS)
