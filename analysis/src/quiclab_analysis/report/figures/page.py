"""Where a figure is drawn, and what all figures share: the style, scales, legends and files."""

import functools
import importlib
import math
import sys
import textwrap
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from itertools import pairwise, takewhile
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
# DejaVu Sans, as a share of the size.
_CHARACTER_WIDTH = 0.58
_LINE_HEIGHT = 1.3


def _load_seaborn() -> ModuleType:
    """Without the optional parts that need SciPy, which would take a third of a usual report's time to load."""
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
    """The width of a figure with one panel."""
    widest: float
    points: float
    """The size of the letters."""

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
        """Wrap each name. Those that would be cut off before they differ lose the middle of what they share."""
        texts, kept = {name: as_text(name) for name in names}, self.characters(inches) // 2
        while True:
            alike: dict[str, list[object]] = {}
            for name, text in texts.items():
                alike.setdefault(self.wrapped(text, inches, most_lines), []).append(name)
            shorter: dict[object, str] = {}
            for group in (group for group in alike.values() if len(group) > 1):
                letters = zip(*(texts[name] for name in group), strict=False)
                cut = len(list(takewhile(lambda column: len(set(column)) == 1, letters))) - kept
                if cut > kept + 1:
                    shorter |= {name: f"{texts[name][:kept]}…{texts[name][cut:]}" for name in group}
            if not shorter:
                return {name: wrapped for wrapped, group in alike.items() for name in group}
            texts |= shorter

    def legend(self, figure: Figure, handles: Sequence[Artist], labels: Sequence[object]) -> None:
        """Above the panels, in as many columns as fit. The figure grows by it."""
        room, handle = figure.get_figwidth(), self.height(3.4)
        texts = list(map(self.wrapped_apart(labels, room - handle).__getitem__, labels))
        longest = max(len(line) for text in texts for line in text.split("\n"))
        columns = max(min(int(room / (longest * room / self.characters(room) + handle)), len(texts)), 1)
        lines = sum(text.count("\n") + 1.25 for text in texts) / columns
        figure.set_figheight(figure.get_figheight() + self.height(lines + 1))
        figure.legend(handles, texts, loc="outside upper center", ncols=columns, frameon=False, columnspacing=1)


SCREEN = Page(inches=8, widest=10.5, points=9)
COLUMN = Page(inches=3.3, widest=3.3, points=7)
"""That of a paper with two. It suits a phone too."""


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
    @functools.wraps(draw)
    def later(*arguments: Parameters.args, **named: Parameters.kwargs) -> Drawing:
        return Drawing(lambda page: draw(page, *arguments, **named))

    return later


@contextmanager
def style() -> Iterator[None]:
    """The setting in which figures are drawn and saved. No label is read as mathtext or TeX."""
    own = {"text.parse_math": False, "text.usetex": False, "font.family": "DejaVu Sans", "pdf.fonttype": 42}
    # A PDF's letters are not hinted, and its layout is that of a PNG.
    own["text.hinting"] = "no_hinting"
    settings = sns.axes_style("whitegrid") | own | {"grid.color": "#e3e6eb", "hatch.linewidth": 0.4}
    with mpl.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        # seaborn 0.13 still passes `vert` to matplotlib.
        warnings.filterwarnings("ignore", "vert: bool")
        yield


class Images(NamedTuple):
    """As PNG."""

    wide: bytes
    inches: float
    narrow: bytes


def save(picture: Drawing, stem: Path | None) -> Images:
    """With a `stem`, also writes the PNG for a screen and the PDF for one column."""
    with picture.on(SCREEN) as figure:
        figure.savefig(wide := BytesIO(), dpi=150)
        inches = figure.get_figwidth()
    with picture.on(COLUMN) as figure:
        figure.savefig(narrow := BytesIO(), dpi=200)
        if stem:
            figure.set_layout_engine("none")
            # Written apart, because matplotlib hides a full disk behind an error of its own.
            figure.savefig(pdf := BytesIO(), format="pdf", metadata={"CreationDate": None})
            stem.with_name(f"{stem.name}.pdf").write_bytes(pdf.getvalue())
            stem.with_name(f"{stem.name}.png").write_bytes(wide.getvalue())
    return Images(wide.getvalue(), inches, narrow.getvalue())


def linear_ticks(axis: Axis, page: Page, inches: float, highest: float) -> None:
    labels = page.characters(inches) // (len(f"{highest:,.3g}" if highest < 100 else f"{highest:,.0f}") + 3)
    axis.set_major_locator(ticker.MaxNLocator(min(max(labels, 2), 9), steps=[1, 2, 5, 10]))
    axis.set_major_formatter(NUMBERS)


def log_ticks(axis: Axis, page: Page, inches: float, low: float, high: float) -> None:
    """As many between `low` and `high` as have room on an axis of that length."""
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    is_level = isinstance(axis, XAxis)
    room = (len(f"{high:,.0f}") + 3) * inches / page.characters(inches) if is_level else page.height(2)
    least = (high / low) ** (room / inches)
    ladders = [[digit * 10.0**power for power in decades for digit in digits] for digits in ((1, 2, 5), (1, 3), (1,))]
    within = [[tick for tick in ladder if low <= tick <= high] for ladder in ladders]
    # Two that are far apart say more than one.
    choices = [
        *within[:2],
        *(within[2][::step] for step in range(1, len(decades))),
        within[0][:: max(len(within[0]) - 1, 1)],
    ]
    fitting = (ticks for ticks in choices if len(ticks) > 1 and all(b / a >= least for a, b in pairwise(ticks)))
    axis.set_major_locator(ticker.FixedLocator(next(fitting, within[0][:1] or [float(f"{(low * high) ** 0.5:.2g}")])))
    axis.set_minor_locator(ticker.NullLocator())
    axis.set_major_formatter(NUMBERS)
