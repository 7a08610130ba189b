"""These figures have numbers on both axes."""

import math
from collections.abc import Iterator, Mapping
from datetime import datetime
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from .colours import PALETTE, Colour, mixed
from .page import DOT, LOG_SCALE_SPAN, NUMBERS, Page, drawing, linear_ticks, log_ticks

_MARKERS = "os^DvP"
_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1, 1, 1)), (0, (2, 2.5)))


def _line_styles(page: Page) -> Iterator[dict[str, Any]]:
    """Yield a style for each line. Markers and dashes tell lines apart that share a colour or are printed in grey."""
    for shade, marker, dashes in zip(cycle(PALETTE), cycle(_MARKERS), cycle(_DASHES)):
        yield {
            "color": shade,
            "marker": marker,
            "linestyle": dashes,
            "markersize": page.points * 0.45,
            "linewidth": 1.3,
        }


def _plot(page: Page, x_label: str, y_label: str) -> tuple[Figure, Axes]:
    height = page.inches * (0.62 if page.is_narrow else 0.48)
    figure = page.figure(page.inches, height)
    axes = figure.subplots()
    axes.set(xlabel=page.wrapped(x_label, page.inches * 0.8), ylabel=page.wrapped(y_label, height * 0.8))
    axes.yaxis.set_major_formatter(NUMBERS)
    return figure, axes


def _scale_x(page: Page, axes: Axes, values: pd.Series, log: bool = True) -> None:
    low, high = values.min(), values.max()
    if log and low > 0 and high > low * LOG_SCALE_SPAN * 2:
        axes.set(xscale="log", xlabel=f"{axes.get_xlabel()}, log scale")
        log_ticks(axes.xaxis, page, page.inches * 0.8, *axes.get_xlim())
    else:
        linear_ticks(axes.xaxis, page, page.inches * 0.8, high)


@drawing
def lines(page: Page, frame: pd.DataFrame, x_label: str, y_label: str, base: float | None, log: bool = True) -> Figure:
    """Draw each `line`'s `y` over `x` in a band from `low` to `high`, and put a ring around a point that is `ringed`.

    Where the points have a `colour`, each is drawn in its own, and their line in the mixture of them. The
    y axis includes `base`, and is logarithmic if there is none. `log` allows a logarithmic x axis.
    """
    frame = frame.astype(dict.fromkeys(["x", "y", "low", "high"], float))
    figure, axes = _plot(page, x_label, f"{y_label}, log scale" if base is None else y_label)
    legend = {}
    for (name, line), style in zip(frame.groupby("line", sort=False), _line_styles(page), strict=False):
        line = line.sort_values("x")
        if "colour" in line:
            style["color"] = mixed(line["colour"])
        if "colour" in line and line["colour"].nunique() > 1:
            axes.scatter(line["x"], line["y"], page.points**2 / 3, list(line["colour"]), marker=style["marker"], **DOT)
        (legend[name],) = axes.plot(line["x"], line["y"], **style)
        axes.fill_between(line["x"], line["low"], line["high"], color=style["color"], alpha=0.2, linewidth=0)
        if "ringed" in line:
            ringed = line[line["ringed"]]
            axes.scatter(ringed["x"], ringed["y"], page.points**2 * 1.5, facecolors="none", edgecolors=[style["color"]])
    if base is None:
        axes.set_yscale("log")
        log_ticks(axes.yaxis, page, figure.get_figheight() * 0.8, *axes.get_ylim())
    else:
        axes.axhline(base, color="#999", linewidth=0.8)
    _scale_x(page, axes, frame["x"], log)
    page.legend(figure, list(legend.values()), list(legend))
    return figure


@drawing
def distributions(
    page: Page,
    samples: dict[str, np.ndarray],
    label: str,
    more_is_better: bool,
    colours: Mapping[str, Colour] | None = None,
) -> Figure:
    """Draw the share of each sample that is at least as good as each value. An unfinished trial is never as good."""
    figure, axes = _plot(page, label, f"Trials at or {'above' if more_is_better else 'below'} [%]")
    finished = {name: np.sort(values[np.isfinite(values)]) for name, values in samples.items()}
    pooled = pd.Series(np.concatenate(list(finished.values())))
    worst = pooled.min() if more_is_better else pooled.max()
    handles = []
    for (name, values), style in zip(finished.items(), _line_styles(page), strict=False):
        if colours:
            style["color"] = colours[name]
        ordered = values[::-1] if more_is_better else values
        best = ordered[0] if len(ordered) else worst
        shares = np.arange(len(values) + 1) * 100 / len(samples[name])
        x, y = [best, *ordered, worst], [*shares, shares[-1]]
        handles += axes.step(x, y, where="post", markevery=[len(x) // 2], **style)
    axes.set_ylim(-2, 102)
    _scale_x(page, axes, pooled)
    page.legend(figure, handles, list(samples))
    return figure


@drawing
def scatter(page: Page, frame: pd.DataFrame, x_label: str, y_label: str) -> Figure:
    """Draw each `row` of each `panel` as a point at `x` and `y` in its `colour`, on equal logarithmic scales."""
    groups = list(frame.groupby("panel", sort=False))
    shape = (len(groups), 1) if page.is_narrow else (1, len(groups))
    figure = page.figure(max(4.4 * len(groups), page.inches), 2.6 * len(groups) if page.is_narrow else 4.2)
    values = frame[["x", "y"]].to_numpy(dtype=float)
    low, high = values.min() / 1.4, values.max() * 1.4
    rows = list(dict.fromkeys(frame["row"]))
    markers, handles = dict(zip(rows, cycle(_MARKERS + "X<>*"), strict=False)), {}
    for axes, (title, group) in zip(figure.subplots(*shape, squeeze=False).flat, groups, strict=True):
        axes.plot([low, high], [low, high], color="#999", linewidth=0.8, linestyle="--")
        for row, x, y, colour in group[["row", "x", "y", "colour"]].itertuples(index=False):
            handles[row] = axes.scatter(x, y, page.points**2 * 0.4, color=colour, marker=markers[row], **DOT)
        axes.set(title=page.wrapped(title, 2.6), xlim=(low, high), ylim=(low, high), xscale="log", yscale="log")
        axes.set(xlabel=f"{x_label}, log scale", ylabel=f"{y_label}, log scale")
        for axis in (axes.xaxis, axes.yaxis):
            log_ticks(axis, page, 2 if page.is_narrow else 3.2, low, high)
    page.legend(figure, [handles[row] for row in rows], rows)
    return figure


@drawing
def timeline(page: Page, packets: pd.DataFrame, gaps: pd.DataFrame) -> Figure:
    """Draw the `bytes` that each `side` had sent by each `time`, over a band from `start` to `end` for each gap."""
    figure, axes = _plot(page, "Time since the ClientHello, at the client [ms]", "Bytes sent so far")
    legend: dict[str, Any] = {}
    for (side, sent), style in zip(packets.groupby("side"), _line_styles(page), strict=False):
        (legend[f"The {side}'s packets"],) = axes.step(sent["time"], sent["bytes"].cumsum(), where="post", **style)
    for number, gap in enumerate(gaps.to_dict("records"), 1):
        shade = "#e9edf3" if number % 2 else "#f6eedb"
        axes.axvspan(gap["start"], gap["end"], color=shade, zorder=0, linewidth=0)
        axes.text((gap["start"] + gap["end"]) / 2, 0.93, str(number), ha="center", transform=axes.get_xaxis_transform())
        text = f"{gap['end'] - gap['start']:,.1f} ms for {gap['cause']}"
        legend[f"{number}: {text}"] = Line2D([], [], linewidth=6, color=shade)
    axes.set_ylim(0, packets.groupby("side")["bytes"].sum().max() * 1.15)
    axes.grid(visible=False, axis="x")
    _scale_x(page, axes, packets["time"], log=False)
    page.legend(figure, list(legend.values()), list(legend))
    return figure


class Trend(NamedTuple):
    title: str
    times: list[datetime]
    values: list[float | None]
    candidates: list[float | None]
    steps: list[int]
    from_zero: bool = True
    """If this is false, the scale fits the values, so that a change of one percent shows."""


@drawing
def trends(page: Page, series: list[Trend]) -> Figure:
    """Draw each series over time in a panel of its own."""
    columns = 1 if page.is_narrow else min(len(series), 3)
    rows = math.ceil(len(series) / columns)
    figure = page.figure(page.widest, 0.3 + 2 * rows)
    for position, trend in enumerate(series, 1):
        axes, times = figure.add_subplot(rows, columns, position), dates.date2num(trend.times)
        values, candidates = (np.array(side, dtype=float) for side in (trend.values, trend.candidates))
        axes.plot(times, values, ".-", color="#2b3340", linewidth=0.8, markersize=4)
        axes.plot(times, candidates, "x", color="#d9622b", markersize=4)
        for step in trend.steps:
            axes.axvline(times[step], color="#b3261e", linewidth=1, linestyle="--")
        axes.set_title(page.wrapped(trend.title, page.widest / columns * 0.85), fontsize=page.points)
        axes.margins(y=0.15)
        if trend.from_zero:
            highest = np.nanmax([*values, *candidates]) or 1
            axes.set_ylim(-highest * 0.04, highest * 1.15)
        room = max((times[-1] - times[0]) * 0.04, 1 / 1440)
        axes.set_xlim(times[0] - room, times[-1] + room)
        locator = dates.AutoDateLocator(minticks=2, maxticks=5)
        axes.xaxis.set(major_locator=locator, major_formatter=dates.ConciseDateFormatter(locator))
        axes.yaxis.set_major_formatter(NUMBERS)
    return figure
