"""Figures. Each function takes a frame and returns a figure."""

import colorsys
import importlib
import math
import sys
import textwrap
import warnings
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import cycle
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import matplotlib as mpl
import pandas as pd
from matplotlib import colors, dates, ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from ..evidence.text import as_text
from ..model.records import Algorithm

Colour = tuple[float, float, float]
Gaps = dict[tuple[str, str], str]
"""By panel and row, why nothing is drawn there."""

_HUES = {"ecdh": 212, "kyber": 135, "bike": 28, "hqc": 285, "mlkem": 178, "frodo": 5}
_HUES |= {"rsa": 228, "ecc": 195, "dilithium": 95, "falcon": 48, "sphincs": 345, "mldsa": 160, "slhdsa": 310}
_HUES |= {"aes128": 212, "aes256": 265, "chacha20": 28, "noop": 135, "noenc": 345}
CATEGORY_COLOURS = {
    "packet_protection": "#e8825a",
    "header_protection": "#f5c84c",
    "key_exchange": "#6cbf84",
    "signature": "#d97fb3",
    "tls_other": "#b39ddb",
    "packet_io": "#5b9bd5",
    "file_io": "#4db6ac",
    "connection": "#b5d3ee",
    "harness": "#c9b79c",
    "uncategorized": "#8a8f98",
    "idle": "#eceef1",
}
_PART_SHADES = ("#2b3340", "#7c8798", "#c3cad5", "#e0a100")
_DOT: dict[str, Any] = {"edgecolors": "#333", "linewidths": 0.6, "zorder": 5}
_NUMBERS = "{x:,.10g}"
_ROW_INCHES = 0.27
_LABEL_LIMIT = 70
_LOG_SCALE_SPAN = 10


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


def colour(algorithm: Algorithm) -> Colour:
    """The same in every run: the family gives the hue, a higher level is darker, and a hybrid is greyer."""
    digest = zlib.crc32(algorithm.name.encode())
    family = algorithm.family or algorithm.name
    hue = _HUES.get(family, zlib.crc32(family.encode()) % 360) + digest % 17 - 8
    lightness = 0.76 - 0.06 * (algorithm.level or 3) + (digest // 17 % 9 - 4) / 100
    return colorsys.hls_to_rgb(hue % 360 / 360, lightness, 0.28 if algorithm.classical else 0.62)


@contextmanager
def style() -> Iterator[None]:
    """The setting in which figures are drawn and saved. No label is read as mathtext or TeX."""
    own = {"text.parse_math": False, "text.usetex": False, "font.family": "DejaVu Sans", "pdf.fonttype": 42}
    settings = sns.axes_style("whitegrid") | own | {"font.size": 9, "grid.color": "#e3e6eb"}
    with mpl.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        # seaborn 0.13 still passes `vert` to matplotlib.
        warnings.filterwarnings("ignore", "vert: bool")
        yield


def save(figure: Figure, stem: Path) -> Path:
    """Writes the PNG and the PDF, and returns the PNG's path."""
    png = stem.with_suffix(".png")
    figure.savefig(png, dpi=150)
    figure.set_layout_engine("none")
    figure.savefig(stem.with_suffix(".pdf"), metadata={"CreationDate": None})
    figure.clear()
    return png


def _figure(width: float, height: float) -> Figure:
    figure = Figure(figsize=(width, height), layout="constrained")
    FigureCanvasAgg(figure)
    return figure


def _grouped(frame: pd.DataFrame, rows: list[str], gaps: Gaps) -> tuple[Figure, list[tuple[Axes, pd.DataFrame]]]:
    """A titled panel for each `panel`, with its part of the frame."""
    groups = list(frame.groupby("panel", sort=False))
    figure = _figure(8 if len(groups) == 1 else 10.5, 1.3 + _ROW_INCHES * len(rows))
    panels = []
    for axes, (title, group) in zip(figure.subplots(1, len(groups), squeeze=False)[0], groups, strict=True):
        axes.set_title(as_text(title))
        for position, row in enumerate(rows):
            if words := gaps.get((str(title), row)):
                axes.text(0.02, position, words, color="#777", va="center", transform=axes.get_yaxis_transform())
        panels.append((axes, group))
    return figure, panels


def _label_rows(panels: list[Axes], labels: list[str]) -> None:
    short = [label if len(label) <= _LABEL_LIMIT else label[: _LABEL_LIMIT - 1] + "…" for label in map(as_text, labels)]
    panels[0].set_yticks(range(len(labels)), short)
    for axes in panels:
        axes.set(ylim=(len(labels) - 0.5, -0.5), ylabel="")
        axes.grid(visible=False, axis="y")
        for row in range(1, len(labels), 2):
            axes.axhspan(row - 0.5, row + 0.5, color="#f4f6f9", zorder=0, linewidth=0)
    for axes in panels[1:]:
        axes.set_yticks([])


def _scale(axes: Axes, low: float, high: float, label: str) -> None:
    if low > 0 and high > low * _LOG_SCALE_SPAN:
        axes.set(xscale="log", xlim=(low / 1.2, high * 1.2), xlabel=f"{label}, log scale")
        _log_ticks(axes.xaxis, high / low, narrow=len(axes.figure.axes) > 2)
    else:
        axes.set(xlim=(0, high * 1.05 or 1), xlabel=label)
        axes.xaxis.set_major_locator(ticker.MaxNLocator("auto", steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_formatter(_NUMBERS)


def _log_ticks(axis: Axis, span: float, narrow: bool = False) -> None:
    axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if span < (20 if narrow else 300) else (1,)))
    axis.set_minor_locator(ticker.NullLocator())
    axis.set_major_formatter(_NUMBERS)


def boxes(frame: pd.DataFrame, colours: dict[str, Colour], label: str, gaps: Gaps) -> Figure:
    """A box of `value` for each `row` that has a colour, in a panel for each `panel`."""
    figure, panels = _grouped(frame, list(colours), gaps)
    for axes, group in panels:
        sns.boxplot(
            group,
            x="value",
            y="row",
            order=list(colours),
            orient="y",
            width=0.7,
            linewidth=0.8,
            linecolor="#333",
            flierprops={"marker": ".", "markersize": 3},
            ax=axes,
        )
        # A `hue` would do this too, at the price of one pass over the data for each box.
        present = set(group["row"])
        for box, row in zip(axes.patches, (row for row in colours if row in present), strict=True):
            box.set_facecolor(colours[row])
        # A narrow box is all outline, so its colour needs a place of its own.
        medians = group.groupby("row", sort=False)["value"].median()
        positions = [list(colours).index(str(row)) for row in medians.index]
        axes.scatter(medians, positions, 22, [colours[str(row)] for row in medians.index], **_DOT)
    for axes, _ in panels:
        _scale(axes, frame["value"].min(), frame["value"].max(), label)
    _label_rows([axes for axes, _ in panels], list(colours))
    return figure


def bars(frame: pd.DataFrame, colours: dict[str, Colour], label: str, digits: int = 0) -> Figure:
    """A bar of `value` for each `row`, with its number, in a panel for each `panel`."""
    rows = list(colours)
    figure, panels = _grouped(frame, rows, {})
    for axes, group in panels:
        drawn = axes.barh(group["row"].map(rows.index), group["value"], 0.7, color=list(group["row"].map(colours)))
        axes.bar_label(drawn, fmt=f"{{:,.{digits}f}}", padding=3, fontsize=8)
        axes.set(xlim=(0, frame["value"].max() * 1.15), xlabel=label)
        axes.xaxis.set_major_formatter(_NUMBERS)
    _label_rows([axes for axes, _ in panels], rows)
    return figure


def shares(
    frame: pd.DataFrame,
    rows: list[str],
    parts: dict[str, str],
    label: str,
    gaps: Gaps,
    shades: Sequence[str] = _PART_SHADES,
) -> Figure:
    """For each `row` a bar that the columns in `parts` divide, in a panel for each `panel`."""
    figure, panels = _grouped(frame, rows, gaps)
    for axes, group in panels:
        percent = group[list(parts)].div(group[list(parts)].sum(axis="columns"), axis="index") * 100
        _stack(axes, percent, group["row"].map(rows.index), parts, shades)
        axes.set(xlim=(0, 100), xlabel=label)
    return _with_legend(figure, [axes for axes, _ in panels], rows)


def scatter(frame: pd.DataFrame, colours: dict[str, Colour], x_label: str, y_label: str) -> Figure:
    """A point at `x` and `y` for each `row`, on equal log scales, in a panel for each `panel`."""
    groups = list(frame.groupby("panel", sort=False))
    figure = _figure(3 + 3.8 * len(groups), 4.6)
    values = frame[["x", "y"]].to_numpy(dtype=float)
    low, high = values.min() / 1.4, values.max() * 1.4
    markers = dict(zip(colours, cycle("os^Dv"), strict=False))
    handles = {}
    for axes, (title, group) in zip(figure.subplots(1, len(groups), squeeze=False)[0], groups, strict=True):
        axes.plot([low, high], [low, high], color="#999", linewidth=0.8, linestyle="--")
        for row, x, y in zip(group["row"], group["x"], group["y"], strict=True):
            handles[row] = axes.scatter(x, y, 34, color=colours[row], marker=markers[row], **_DOT)
        axes.set(title=as_text(title), xlim=(low, high), ylim=(low, high), xscale="log", yscale="log")
        axes.set(xlabel=f"{x_label}, log scale", ylabel=f"{y_label}, log scale")
        for axis in (axes.xaxis, axes.yaxis):
            _log_ticks(axis, high / low)
    figure.legend(
        [handles[row] for row in colours],
        list(map(as_text, colours)),
        loc="outside right upper",
        frameon=False,
        fontsize=8,
    )
    return figure


def heat(frame: pd.DataFrame, label: str, x_label: str = "", y_label: str = "", signed: bool = False) -> Figure:
    """A tile for each `row` and `column` with its `text`, shaded by any `value`, in a panel for each `panel`."""
    frame = frame.astype({"value": float})
    groups = list(frame.groupby("panel", sort=False))
    shapes = [(group["row"].nunique(), group["column"].nunique()) for _, group in groups]
    lines = 1 + frame["text"].str.count("\n").max()
    heights = [1.2 + (0.12 + 0.16 * lines) * rows for rows, _ in shapes]
    figure = _figure(min(4 + 1.1 * max(columns for _, columns in shapes), 13), sum(heights))
    low, high = (frame["value"].min(), frame["value"].max()) if frame["value"].notna().any() else (0, 1)
    norm: colors.Normalize = colors.Normalize(min(low, 0), high)
    if signed:
        norm = colors.CenteredNorm(halfrange=max(-low, high) or 1)
    elif low > 0 and high > low * _LOG_SCALE_SPAN:
        norm = colors.LogNorm(low, high)
    palette = mpl.colormaps["RdBu" if signed else "YlGnBu"].with_extremes(bad="#eceef1")
    panels = figure.subplots(len(groups), squeeze=False, height_ratios=heights)[:, 0]
    for axes, (title, group) in zip(panels, groups, strict=True):
        rows, columns = list(dict.fromkeys(group["row"])), list(dict.fromkeys(group["column"]))
        values = group.pivot_table("value", "row", "column", dropna=False).reindex(index=rows, columns=columns)
        image = axes.imshow(values.to_numpy(dtype=float), palette, norm, aspect="auto")
        dark = image.to_rgba(values.to_numpy(dtype=float))[..., :3].mean(axis=-1) < 0.5
        for row, column, text in zip(group["row"], group["column"], group["text"], strict=True):
            x, y = columns.index(column), rows.index(row)
            axes.text(x, y, text, color="w" if dark[y, x] else "#111", ha="center", va="center", fontsize=8)
        slanted = max(map(len, columns)) > 14
        axes.set_xticks(
            range(len(columns)), map(as_text, columns), rotation=25 * slanted, ha="right" if slanted else "center"
        )
        axes.set_yticks(range(len(rows)), map(as_text, rows))
        axes.set(title=as_text(title), xlabel=x_label, ylabel=y_label)
        axes.grid(visible=False)
    scale = figure.colorbar(image, ax=panels, label=label, format=_NUMBERS, aspect=6 * sum(heights)).ax.yaxis
    if isinstance(norm, colors.LogNorm):
        _log_ticks(scale, high / low)
    elif (frame["value"].dropna() % 1 == 0).all():
        scale.set_major_locator(ticker.MaxNLocator(5, integer=True))
    return figure


def stacked(frame: pd.DataFrame, rows: list[str], parts: dict[str, str], label: str) -> Figure:
    """For each `row` a bar of the columns in `parts`, end to end, in a panel for each `panel`."""
    figure, panels = _grouped(frame, rows, {})
    for axes, group in panels:
        _stack(axes, group[list(parts)], group["row"].map(rows.index), parts, _PART_SHADES[1:3])
        axes.set(xlim=(0, frame[list(parts)].sum(axis="columns").max() * 1.05), xlabel=label)
    return _with_legend(figure, [axes for axes, _ in panels], rows)


def pieces(
    frame: pd.DataFrame, limits: pd.DataFrame, shades: dict[str, str], kinds: Sequence[str], label: str
) -> Figure:
    """For each `row` its pieces of `size` end to end, and a mark `at` each limit, in a panel for each `panel`."""
    rows = list(dict.fromkeys(frame["row"]))
    figure, panels = _grouped(frame, rows, {})
    figure.set_figheight(figure.get_figheight() + 0.3)
    marks: dict[str, dict[str, Any]] = dict(
        zip(kinds, ({"color": "#b3261e"}, {"color": "#111", "linestyles": (0, (1, 0.7))}), strict=True)
    )
    widest = max([frame.groupby(["panel", "row"])["size"].sum().max(), *limits["at"]])
    for axes, group in panels:
        left = group.groupby("row")["size"].cumsum() - group["size"]
        shade = list(group["kind"].map(shades))
        axes.barh(group["row"].map(rows.index), group["size"], 0.66, left, color=shade, edgecolor="w", linewidth=0.4)
        for kind, own in limits[limits["panel"] == group["panel"].iloc[0]].groupby("kind"):
            at = own["row"].map(rows.index)
            axes.vlines(own["at"], at - 0.5, at + 0.5, linewidth=1.6, **marks[str(kind)])
        axes.set(xlim=(0, widest * 1.04), xlabel=label)
        axes.xaxis.set_major_locator(ticker.MaxNLocator(8 // len(panels) + 1, steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_formatter(_NUMBERS)
    legend: list[Artist] = [
        Patch(color=shade, label=kind) for kind, shade in shades.items() if kind in set(frame["kind"])
    ]
    legend += [
        LineCollection([], label=kind.capitalize(), **marks[kind]) for kind in kinds if kind in set(limits["kind"])
    ]
    figure.legend(handles=legend, loc="outside upper center", ncols=4, frameon=False)
    _label_rows([axes for axes, _ in panels], rows)
    return figure


def lines(frame: pd.DataFrame, x_label: str, y_label: str, base: float | None, log: bool = True) -> Figure:
    """For each `line` its `y` over `x`, in a band from `low` to `high`, with a ring around a point that is `ringed`.

    The scale of `y` takes in `base`, and without one is logarithmic. With `log`, that of `x` may be.
    """
    frame = frame.astype(dict.fromkeys(["x", "y", "low", "high"], float)).sort_values("x", kind="stable")
    figure = _figure(8, 4.2)
    axes, groups = figure.subplots(), frame.groupby("line", sort=False)
    shades = sns.color_palette("colorblind", len(groups))
    for (name, line), shade, marker in zip(groups, shades, cycle("os^Dv"), strict=False):
        axes.plot(line["x"], line["y"], marker=marker, markersize=3.5, linewidth=1.2, color=shade, label=as_text(name))
        axes.fill_between(line["x"], line["low"], line["high"], color=shade, alpha=0.2, linewidth=0)
        if "ringed" in line:
            ringed = line[line["ringed"]]
            axes.scatter(ringed["x"], ringed["y"], 130, facecolors="none", edgecolors=[shade], zorder=5)
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.xaxis.set_major_formatter(_NUMBERS)
    axes.yaxis.set_major_formatter(_NUMBERS)
    if base is None:
        axes.set(yscale="log", ylabel=f"{y_label}, log scale")
        _log_ticks(axes.yaxis, frame["y"].max() / frame["y"].min())
    else:
        axes.axhline(base, color="#999", linewidth=0.8)
    low, high = frame["x"].min(), frame["x"].max()
    if log and low > 0 and high > low * _LOG_SCALE_SPAN * 2:
        axes.set(xscale="log", xlabel=f"{x_label}, log scale")
        _log_ticks(axes.xaxis, high / low)
    figure.legend(loc="outside upper center", ncols=2 if frame["line"].str.len().max() > 20 else 4, frameon=False)
    return figure


def _stack(axes: Axes, widths: pd.DataFrame, at: pd.Series, parts: dict[str, str], shades: Sequence[str]) -> None:
    left = widths.cumsum(axis="columns") - widths
    for (column, name), shade in zip(parts.items(), shades, strict=True):
        axes.barh(at, widths[column], 0.7, left[column], color=shade, label=name)


def _with_legend(figure: Figure, panels: list[Axes], rows: list[str]) -> Figure:
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=6, frameon=False)
    _label_rows(panels, rows)
    return figure


class Trend(NamedTuple):
    title: str
    times: list[datetime]
    values: list[float]
    candidates: list[float | None]
    steps: list[int]


def trends(series: list[Trend]) -> Figure:
    """A panel for each series."""
    columns = min(len(series), 3)
    rows = -(-len(series) // columns)
    figure = _figure(10.5, 0.3 + 2 * rows)
    for position, trend in enumerate(series, 1):
        axes, times = figure.add_subplot(rows, columns, position), dates.date2num(trend.times)
        axes.plot(times, trend.values, ".-", color="#2b3340", linewidth=0.8, markersize=4)
        axes.plot(times, [value or math.nan for value in trend.candidates], "x", color="#d9622b", markersize=4)
        for step in trend.steps:
            axes.axvline(times[step], color="#b3261e", linewidth=1, linestyle="--")
        axes.set_title(textwrap.fill(as_text(trend.title), 48), fontsize=8.5)
        axes.set_ylim(0, max(filter(None, [*trend.values, *trend.candidates])) * 1.15)
        room = max((times[-1] - times[0]) * 0.04, 1 / 1440)
        axes.set_xlim(times[0] - room, times[-1] + room)
        locator = dates.AutoDateLocator(minticks=2, maxticks=5)
        axes.xaxis.set(major_locator=locator, major_formatter=dates.ConciseDateFormatter(locator))
        axes.yaxis.set_major_formatter(_NUMBERS)
    return figure
