"""A table of shaded tiles."""

import matplotlib as mpl
import pandas as pd
from matplotlib import colors, ticker
from matplotlib.figure import Figure

from .page import LOG_SCALE_SPAN, NUMBERS, Page, drawing, log_ticks

_SMALLEST_POINTS = 4.5


@drawing
def heat(
    page: Page, frame: pd.DataFrame, label: str, x_label: str = "", y_label: str = "", signed: bool = False
) -> Figure:
    """A tile for each `row` and `column` with its `text`, shaded by any `value`, in a panel for each `panel`."""
    frame = frame.astype({"value": float})
    groups = list(frame.groupby("panel", sort=False))
    most = max(group["column"].nunique() for _, group in groups)
    width = min(4 + 1.1 * most, page.widest)
    room = width * 0.3
    names = page.wrapped_apart(frame["row"], room, 6)
    tile = (width - room - (0.3 if page.is_narrow else 1.2)) / most
    frame["text"] = frame["text"].str.replace(" ± ", "\n± ") if page.is_narrow else frame["text"]
    longest = max(len(line) for text in frame["text"] for line in text.split("\n"))
    points = max(min(page.points - 1, page.points * page.characters(tile) / (longest + 0.5)), _SMALLEST_POINTS)
    lines = 1.6 + max(text.count("\n") for text in (*frame["text"], *names.values()))
    upright = max(len(word) for column in frame["column"] for word in column.split()) > page.characters(tile * 0.95)
    heads = page.wrapped_apart(frame["column"], 1.3 if upright else tile * 0.95)
    below = 1 if upright else page.height(1 + max(each.count("\n") for each in heads.values()))
    heights = [below + page.height(3.5 + lines * group["row"].nunique()) for _, group in groups]
    figure = page.figure(width, sum(heights) + 0.2 * page.is_narrow)

    low, high = (frame["value"].min(), frame["value"].max()) if frame["value"].notna().any() else (0, 1)
    norm: colors.Normalize = colors.Normalize(min(low, 0), high)
    if signed:
        norm = colors.CenteredNorm(halfrange=max(-low, high) or 1)
    elif low > 0 and high > low * LOG_SCALE_SPAN:
        norm = colors.LogNorm(low, high)
    palette = mpl.colormaps["RdBu" if signed else "YlGnBu"].with_extremes(bad="#eceef1")
    panels = figure.subplots(len(groups), squeeze=False, height_ratios=heights)[:, 0]
    for axes, (title, group) in zip(panels, frame.groupby("panel", sort=False), strict=True):
        rows, columns = list(dict.fromkeys(group["row"])), list(dict.fromkeys(group["column"]))
        values = group.pivot_table("value", "row", "column", dropna=False).reindex(index=rows, columns=columns)
        image = axes.imshow(values.to_numpy(dtype=float), palette, norm, aspect="auto")
        dark = image.to_rgba(values.to_numpy(dtype=float))[..., :3].mean(axis=-1) < 0.5
        for row, column, text in zip(group["row"], group["column"], group["text"], strict=True):
            x, y = columns.index(column), rows.index(row)
            axes.text(x, y, text, color="w" if dark[y, x] else "#111", ha="center", va="center", fontsize=points)
        axes.set_xticks(range(len(columns)), [heads[each] for each in columns], rotation=90 * upright)
        axes.set_yticks(range(len(rows)), [names[each] for each in rows])
        axes.set(title=page.wrapped(title, tile * most * 0.85), xlabel=x_label, ylabel=y_label)
        axes.grid(visible=False)
    if page.is_narrow:
        # The tiles have their numbers.
        figure.supxlabel(page.wrapped(label, width), size=page.points)
        return figure
    scale = figure.colorbar(image, ax=panels, label=label, format=NUMBERS, aspect=6 * sum(heights)).ax.yaxis
    if isinstance(norm, colors.LogNorm):
        log_ticks(scale, page, sum(heights) * 0.7, low, high)
    else:
        scale.set_major_locator(ticker.MaxNLocator(4, integer=(frame["value"].dropna() % 1 == 0).all()))
    return figure
