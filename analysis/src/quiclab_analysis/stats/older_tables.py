"""Migrates an older trials.csv, since retention may have removed the raw files to write it from again."""

import re
from collections.abc import Collection

import pandas as pd

from ..evidence.failures import GAVE_UP
from ..evidence.run import Run
from ..model.causes import Cause
from ..model.metrics import ERROR_SHARE, FIRST_BYTE, LAST_BYTE
from . import older_loads

MARK = ERROR_SHARE.column
"""A table without this column counts response times from the ClientHello, and ignores a load's errors."""
_CONNECT = "connect_ms"
_FROM_THE_FIRST_PACKET = (FIRST_BYTE.column, LAST_BYTE.column)

_REASONS = {
    Cause.NOT_STARTED: "^not started",
    Cause.HOOK: "^a hook of",
    Cause.CRASH: r"^the \w+ (was killed|failed \(exit code (101|129|1[3-9]\d)\))",
    Cause.TIMEOUT: rf"^the deadline|^the \w+ failed.*({GAVE_UP.pattern})",
    Cause.ERROR: "",
    Cause.LINK: "^the link |was not seen to emulate",
    Cause.SETTINGS: r"the slice, \S+ had ",
    Cause.EVIDENCE: "were not read back|capture.pcap|tcpdump dropped|no readable Finished",
    Cause.MISMATCH: "",
}


def cause_of(status: str, reason: str) -> str | None:
    """Return the cause that a table without that column implies by a trial's status and reason."""
    for cause, pattern in _REASONS.items():
        if cause.status == status and re.search(pattern, reason, re.IGNORECASE):
            return str(cause)
    return None


def inputs(run: Run, columns: Collection[str]) -> list[str]:
    """Return the further columns that are needed to migrate `columns`, or nothing if they need no migration."""
    needed = list(older_loads.COLUMNS) if _is_of_loads(run) else []
    if _over_tcp(run) and not set(columns).isdisjoint(_FROM_THE_FIRST_PACKET):
        needed.append(_CONNECT)
    return needed


def migrated(run: Run, trials: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of a table without MARK as the analysis would write them from raw/."""
    over_tcp = trials["cell"].isin(_over_tcp(run))
    for column in _FROM_THE_FIRST_PACKET:
        if column in trials and over_tcp.any():
            trials = trials.assign(**{column: trials[column].mask(over_tcp, trials[column] + trials[_CONNECT])})
    return older_loads.with_todays_rules(trials, run.cells) if _is_of_loads(run) else trials


def _is_of_loads(run: Run) -> bool:
    """The stored tables that need this migration are those of this one measure, whatever scenarios are added."""
    return run.plan.measure == "load"


def _over_tcp(run: Run) -> list[int]:
    return [cell.id for cell in run.cells if not run.is_quic(cell)]
