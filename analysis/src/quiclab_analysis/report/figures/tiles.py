"""This figure is a table of shaded tiles."""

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
    """Draw a tile with its `text` for each `row` and `column` of each `panel`. A `value` gives the tile its shade."""
    frame = frame.astype({"value": float})
    groups = list(frame.groupby("panel", sort=False))
    most_columns = max(group["column"].nunique() for _, group in groups)
    width = min(4 + 1.1 * most_columns, page.widest)
    room = width * 0.3
    names = page.wrapped_apart(frame["row"], room, 6)
    tile_inches = (width - room - (0.3 if page.is_narrow else 1.2)) / most_columns
    if page.is_narrow:
        frame["text"] = frame["text"].str.replace(" ± ", "\n± ")
    longest = max(len(line) for text in frame["text"] for line in text.split("\n"))
    points = max(min(page.points - 1, page.points * page.characters(tile_inches) / (longest + 0.5)), _SMALLEST_POINTS)
    lines = 1.6 + max(text.count("\n") for text in (*frame["text"], *names.values()))
    longest_word = max(len(word) for column in frame["column"] for word in column.split())
    upright = longest_word > page.characters(tile_inches * 0.95)
    heads = page.wrapped_apart(frame["column"], 1.3 if upright else tile_inches * 0.95)
    below = 1 if upright else page.height(1 + max(head.count("\n") for head in heads.values()))
    heights = [below + page.height(3.5 + lines * group["row"].nunique()) for _, group in groups]
    figure = page.figure(width, sum(heights) + (0.2 if page.is_narrow else 0))

    low, high = (frame["value"].min(), frame["value"].max()) if frame["value"].notna().any() else (0, 1)
    norm: colors.Normalize = colors.Normalize(min(low, 0), high)
    if signed:
        norm = colors.CenteredNorm(halfrange=max(-low, high) or 1)
    elif low > 0 and high > low * LOG_SCALE_SPAN:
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
            axes.text(x, y, text, color="w" if dark[y, x] else "#111", ha="center", va="center", fontsize=points)
        axes.set_xticks(range(len(columns)), [heads[column] for column in columns], rotation=90 if upright else 0)
        axes.set_yticks(range(len(rows)), [names[row] for row in rows])
        axes.set(title=page.wrapped(title, tile_inches * most_columns * 0.85), xlabel=x_label, ylabel=y_label)
        axes.grid(visible=False)
    if page.is_narrow:
        # A column has no room for a colour bar, and each tile shows its number anyway.
        figure.supxlabel(page.wrapped(label, width), size=page.points)
        return figure
    bar_label = page.wrapped(label, sum(heights) * 0.8)
    scale = figure.colorbar(image, ax=panels, label=bar_label, format=NUMBERS, aspect=6 * sum(heights)).ax.yaxis
    if isinstance(norm, colors.LogNorm):
        log_ticks(scale, page, sum(heights) * 0.7, low, high)
    else:
        scale.set_major_locator(ticker.MaxNLocator(4, integer=(frame["value"].dropna() % 1 == 0).all()))
    return figure
