"""This section shows how much of a transfer's time each side worked, beside the time in which it did not."""

from collections.abc import Iterator

from ...evidence.profile.profiles import Profile
from ...evidence.profile.rules import CATEGORIES
from ...stats.results import Results
from ..document import InStudy, Section
from .cpu import bars

IN_STUDY = InStudy.TABLES_AND_FIGURES


def sections(results: Results) -> Iterator[Section]:
    caption = "Each side's time by category, with the time in which it was idle or other work had its CPU."
    pictures = bars(results.profiles, _percentages, "cpu_with_idle", "Share of the transfer's time [%]", caption)
    if results.profiles.by_cell:
        yield Section("Busy and idle time", [*pictures])


def _percentages(profile: Profile) -> dict[str, float]:
    busy = {category: profile.percent(category) * profile.busy_share for category in CATEGORIES}
    return busy | {"waiting": profile.waiting_share * 100, "idle": profile.idle_share * 100}
