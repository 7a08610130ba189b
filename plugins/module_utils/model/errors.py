"""The errors that a user can fix, and the wording that goes with them."""

from __future__ import annotations

import difflib
from collections.abc import Iterable


class UserError(Exception):
    """Something that the user gave or left out. The message names the cause and the way out."""


class StoreError(UserError):
    """A run's file is missing, damaged or of another format. The message names it."""


def suggestion(word: str, choices: Iterable[str]) -> str:
    """Return " Did you mean 'x'?" for the choice nearest to the word, or nothing if none is near."""
    by_letters = {choice: sorted(choice) for choice in choices}
    # difflib ranks swapped letters, the commonest slip, no higher than a different word.
    swapped = [choice for choice, letters in by_letters.items() if letters == sorted(word)]
    nearest = swapped or difflib.get_close_matches(word, by_letters, n=1, cutoff=0.6)
    return f" Did you mean '{nearest[0]}'?" if nearest else ""
