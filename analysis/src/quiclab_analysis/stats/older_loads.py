"""Migrates a load's trials.csv that lacks `error_percent`, since retention may have removed the raw files."""

from collections.abc import Sequence

import pandas as pd

from ..evidence.scenarios.load import MOST_ERROR_PERCENT, latencies_invalidated_by
from ..model.causes import Cause
from ..model.metrics import METRICS
from ..model.records import Cell

COLUMNS = ("cell", "status", "reason", "cause", "errors", "error_causes", "responses", "unsent")
_NEED_A_WORKING_SERVER = ("limited_by", *(column for column in METRICS if "_cpu_ms_per_" in column))
_RATES = ("handshakes_per_s", "requests_per_s", "responses_per_s")
# The client warms up for a fifth of the window, and for a second at most.
_WARM_UP_SHARE, _LONGEST_WARM_UP_SECONDS = 0.2, 1


def with_todays_rules(frame: pd.DataFrame, cells: Sequence[Cell]) -> pd.DataFrame:
    """Return the table with the failed requests taken into account."""
    if "errors" not in frame:
        return frame
    frame = frame.astype(dict.fromkeys(["status", "reason", "cause"], object)).assign(error_percent=float("nan"))
    for index in frame.index[(frame["status"] == "ok") & frame["responses"].notna()]:
        row = frame.loc[index]
        cell = cells[int(row["cell"])]
        share = frame.loc[index, "error_percent"] = _error_percent(cell, row)
        emptied = latencies_invalidated_by(share)
        if share > MOST_ERROR_PERCENT:
            emptied += _NEED_A_WORKING_SERVER
            if not cell.arrival:
                emptied += _RATES
        frame.loc[index, [column for column in emptied if column in frame]] = None
        if " payload (" in str(row["error_causes"]):
            cause, reason = Cause.MISMATCH, f"some payloads were wrong: {row['error_causes']}"
        elif share > MOST_ERROR_PERCENT and not cell.arrival:
            cause, reason = Cause.ERROR, f"{share:.3g}% of the requests failed: {row['error_causes']}"
        else:
            continue
        frame.loc[index, ["status", "reason", "cause"]] = cause.status.value, reason, cause.value
    return frame


def _error_percent(cell: Cell, row: pd.Series) -> float:
    """Estimate the share of errors. The table's errors include those of the warm-up, and its responses do not."""
    errors, responses, unsent = (0 if pd.isna(row[name]) else row[name] for name in ("errors", "responses", "unsent"))
    warm_up = min(_WARM_UP_SHARE, _LONGEST_WARM_UP_SECONDS / cell.duration_s)
    return float(errors * 100 / (errors + responses * (1 + warm_up) + unsent)) if errors else 0
