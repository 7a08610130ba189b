"""This section sets the gain in goodput from the cipher noop beside the gain that the profiles predict."""

from collections.abc import Iterator

from ...evidence.profile.profiles import Profile
from ...model.axis import SIDES
from ...stats.results import Results
from ..document import Section, Table, decimal, joined, signed

_PROTECTION = ("packet_protection", "header_protection")


def _predicted_gain(sides: dict[str, Profile]) -> float:
    """Return the factor by which goodput would rise if protection cost nothing and the busier side set the pace."""
    before = max(profile.busy_share for profile in sides.values())
    after = max(profile.busy_share * (1 - profile.percent(*_PROTECTION) / 100) for profile in sides.values())
    return before / after


def sections(results: Results) -> Iterator[Section]:
    run, rows = results.run, []
    for cell, sides in results.profiles.by_cell.items():
        noop_axes = {**cell.axes, "cipher": "noop"}
        noop = next((other for other in run.cells if other.impl == cell.impl and other.axes == noop_axes), None)
        if noop and cell.axes["cipher"] not in ("noop", "noenc"):
            found = results.compare(noop, cell, results.measure.metric.column)
            measured, low, high = (
                signed((found[key] - 1) * 100, 1) if key in found else ""
                for key in ("ratio", "ratio_ci_low", "ratio_ci_high")
            )
            shares = joined(*(decimal(sides[side].percent(*_PROTECTION), 1) for side in SIDES))
            predicted = signed((_predicted_gain(sides) - 1) * 100, 1)
            rows.append([run.title(cell), shares, predicted, measured, joined(low, high, " to ")])
    if rows:
        table = Table(
            "The gain in goodput from noop. The prediction takes packet and header protection out of both sides' "
            "CPU time, and lets the busier side set the pace. It is an upper bound, since noop still copies the data.",
            ["From", "Protection, client / server [%]", "Predicted gain [%]", "Measured gain [%]", "95% interval"],
            rows,
            name="noop_gain",
        )
        yield Section("The gain from noop", [table])
