"""Algorithms and categories of CPU time have fixed colours, so that the figures of two runs can be compared."""

import colorsys
import zlib
from collections.abc import Iterable, Mapping
from itertools import cycle
from typing import TypeVar

import numpy as np
from matplotlib.colors import to_hex, to_rgb

from ...model.records import Algorithm
from .page import sns

Colour = str
"""A colour is written as #rrggbb."""

PALETTE: list[Colour] = sns.color_palette("colorblind").as_hex()
"""These colours are for whatever no algorithm tells apart."""

# The shades of a colour reach this share of the way to white and to black.
_SHADE_RANGE = 0.45
Point = TypeVar("Point")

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
    "waiting": "#f3c9c9",
    "idle": "#eceef1",
}


def colour(algorithm: Algorithm) -> Colour:
    """The family gives the hue, a higher level is darker, and a hybrid is greyer."""
    # The name's checksum shifts the colour a little, which tells two algorithms of one family and level apart.
    digest = zlib.crc32(algorithm.name.encode())
    family = algorithm.family or algorithm.name
    hue = _HUES.get(family, zlib.crc32(family.encode()) % 360) + digest % 17 - 8
    lightness = 0.76 - 0.06 * (algorithm.level or 3) + (digest // 17 % 9 - 4) / 100
    saturation = 0.28 if algorithm.classical else 0.62
    return to_hex(colorsys.hls_to_rgb(hue % 360 / 360, lightness, saturation))


def by_line(lines: Mapping[Point, str]) -> dict[Point, Colour]:
    """Return a colour for each point, given the name of its line.

    Each line has a colour of the palette, and its points have shades of that, from light to dark. The points of a
    single line have the whole palette.
    """
    points_of: dict[str, list[Point]] = {}
    for point, line in lines.items():
        points_of.setdefault(line, []).append(point)
    if len(points_of) == 1:
        return dict(zip(lines, cycle(PALETTE)))
    colours: dict[Point, Colour] = {}
    for points, base in zip(points_of.values(), cycle(PALETTE)):
        colours.update(zip(points, _shades(base, len(points)), strict=True))
    return colours


def _shades(base: Colour, count: int) -> list[Colour]:
    if count == 1:
        return [base]
    hue, usual, saturation = colorsys.rgb_to_hls(*to_rgb(base))
    lightnesses = np.linspace(usual + (1 - usual) * _SHADE_RANGE, usual * (1 - _SHADE_RANGE), count)
    return [to_hex(colorsys.hls_to_rgb(hue, lightness, saturation)) for lightness in lightnesses]


def mixed(colours: Iterable[Colour]) -> Colour:
    red, green, blue = np.mean([to_rgb(shade) for shade in colours], axis=0)
    return to_hex((red, green, blue))
