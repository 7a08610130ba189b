"""An emulated link: from a profile and the axes that override it, to numbers."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils.model import values
from .. import paths

PARTS = {
    "rtt": values.Quantity({"s": 1000, "ms": 1}, "200ms", 0, 10_000),
    "loss": values.Quantity({"%": 1}, "10%", 0, 50),
    "rate": values.Quantity({"Gbit": 10**9, "Mbit": 10**6, "kbit": 1000}, "1Mbit", 100_000, 10**10),
}


def spelled_out(asked: Mapping[str, Any]) -> dict[str, str | None]:
    """Return each part as it was given, else as the profile has it."""
    profile = paths.data("links")[asked["link"]]
    return {part: profile.get(part) if asked[part] == "default" else asked[part] for part in PARTS}


def target(axes: Mapping[str, Any]) -> dict[str, Any] | None:
    """Return the link of a cell's axes as the hosts take it, or None for a direct one."""
    rtt, loss, rate = (parse.number(axes[part]) if axes[part] else 0 for part, parse in PARTS.items())
    link = {"rtt_ms": rtt or None, "loss": loss / 100 or None, "rate_bps": round(rate) or None}
    return link if any(link.values()) else None
