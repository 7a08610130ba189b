"""Figures. Each function takes a frame, and returns a Drawing that lays it out for a screen or for one column."""

from .colours import CATEGORY_COLOURS, Colour, colour
from .curves import Trend, distributions, lines, scatter, timeline, trends
from .page import COLUMN, SCREEN, Drawing, Images, save, style
from .rows import Gaps, bars, boxes, intervals, pieces, shares, stacked
from .tiles import heat

__all__ = [
    "CATEGORY_COLOURS",
    "COLUMN",
    "SCREEN",
    "Colour",
    "Drawing",
    "Gaps",
    "Images",
    "Trend",
    "bars",
    "boxes",
    "colour",
    "distributions",
    "heat",
    "intervals",
    "lines",
    "pieces",
    "save",
    "scatter",
    "shares",
    "stacked",
    "style",
    "timeline",
    "trends",
]
