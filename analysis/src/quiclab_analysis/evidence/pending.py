"""Lists what a resumed run has to measure: whatever is missing, or was invalidated by a fault of the testbed."""

from ..model.causes import OF_THE_TESTBED, Cause
from .instructions import Instructions
from .profile.profiles import Profiles
from .profile.rules import Rules
from .run import Run
from .text import Json
from .trials import ATTEMPT, classify_what_is_there


def pending(run: Run) -> Json:
    with classify_what_is_there(run) as rows:
        settled = {row["trial"] for row in rows if _is_settled(row)}
    return {
        "trials": [trial for trial in range(len(run.plan.trials)) if trial not in settled],
        "profiles": Profiles(run, Rules()).to_repeat,
        "counted": Instructions(run).to_repeat,
    }


def _is_settled(row: Json) -> bool:
    """Return whether a trial need not be repeated. One that was skipped after its cell's timeouts is repeated."""
    return "slice" in row and not row[ATTEMPT] and row["cause"] not in (*OF_THE_TESTBED, Cause.NOT_STARTED)
