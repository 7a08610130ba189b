"""Reads from a run's trials which protocols a service speaks, and which of several groups it picks."""

from collections import Counter
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

import pandas as pd

from ..evidence.peers.service import PASSES_OVER_PROTOCOL, REFUSES_GROUP, REFUSES_PROTOCOL
from ..evidence.run import Run
from ..evidence.text import Json
from ..model.axes import KEM
from ..model.causes import OF_THE_TESTBED, Cause, Status
from ..model.protocols import Protocol
from ..model.records import Cell

_COLUMNS = (
    *("cell", "status", "reason", "cause", "negotiated_protocol", "negotiated_kem"),
    *("offered_groups", "offered_key_shares", "hello_retry"),
)


class Answer(StrEnum):
    """An answer is what a service did with a protocol or a group. The values appear in the report."""

    ACCEPTED = "accepted"
    REFUSED = "refused"
    FALLS_BACK = "falls back"
    NOT_LISTENING = "nothing listens"
    SILENT = "no answer"
    FAILED = "failed"
    INVALID = "invalid"
    CLIENT_LACKS = "the client lacks it"
    UNKNOWN = "not known"
    NOT_RUN = "not run"


_PROTOCOL_BY_REASON = {
    REFUSES_PROTOCOL: Answer.REFUSED,
    PASSES_OVER_PROTOCOL: Answer.FALLS_BACK,
    "nothing listens on": Answer.NOT_LISTENING,
}


class Pick(NamedTuple):
    """A pick is the group that a service took from an offer. The offer is empty if the client did not report it."""

    group: str
    offered: tuple[str, ...]
    key_shares: tuple[str, ...]
    hello_retry: bool | None


class Answers:
    """Holds the trials of some cells of a run's services. The cells may be measured ones or inquiries."""

    def __init__(self, run: Run, cells: Sequence[Cell], frames: Sequence[pd.DataFrame]) -> None:
        self.run, self.cells = run, cells
        self._trials: dict[int, list[Json]] = {cell.id: [] for cell in self.cells}
        for frame in frames:
            own = frame[frame["cell"].isin(self._trials)].reindex(columns=list(_COLUMNS)).astype(object)
            for values in own.where(own.notna(), None).itertuples(index=False, name=None):
                trial = dict(zip(_COLUMNS, values, strict=True))
                self._trials[trial["cell"]].append(trial)

    def trials(self, cells: Sequence[Cell]) -> list[Json]:
        return [trial for cell in cells for trial in self._trials[cell.id]]

    def failures(self, cells: Sequence[Cell]) -> list[Json]:
        """Return the trials that were started and failed, without those that the testbed is to blame for."""
        failed = [trial for trial in self.trials(cells) if trial["status"] == Status.FAILED]
        return [trial for trial in failed if trial["cause"] not in (*OF_THE_TESTBED, Cause.NOT_STARTED)]

    def commonest_reason(self, cells: Sequence[Cell]) -> str:
        reasons = Counter(trial["reason"] for trial in self.trials(cells) if trial["reason"])
        return str(reasons.most_common(1)[0][0]) if reasons else "its trials left no record"

    def to_protocol(self, protocol: Protocol, cells: Sequence[Cell]) -> Answer:
        """Return what the service did when these cells offered the protocol."""
        trials = self.trials(cells)
        if any(trial["status"] == Status.OK or trial["negotiated_protocol"] == protocol.name for trial in trials):
            return Answer.ACCEPTED
        if all(cell.unsupported for cell in cells):
            return Answer.CLIENT_LACKS
        for beginning, answer in _PROTOCOL_BY_REASON.items():
            if any((trial["reason"] or "").startswith(beginning) for trial in trials):
                return answer
        # A browser offers HTTP/1.1 too, so the service can select that.
        if any(trial["negotiated_protocol"] for trial in trials):
            return Answer.FALLS_BACK
        if failures := self.failures(cells):
            return Answer.SILENT if all(trial["cause"] == Cause.TIMEOUT for trial in failures) else Answer.FAILED
        return Answer.UNKNOWN if trials else Answer.NOT_RUN

    def to_group(self, cells: Sequence[Cell]) -> Answer:
        """Return what the service did when these cells offered their group, or their several groups."""
        trials = self.trials(cells)
        statuses = {trial["status"] for trial in trials}
        if Status.OK in statuses:
            return Answer.ACCEPTED
        if all(cell.unsupported for cell in cells):
            return Answer.CLIENT_LACKS
        # A trial that ended because of its protocol says nothing about its group.
        about_group = [trial for trial in trials if not (trial["reason"] or "").startswith(tuple(_PROTOCOL_BY_REASON))]
        for answer in (Answer.INVALID, Answer.FAILED):
            if any(trial["status"] == answer for trial in about_group):
                return answer
        if any((trial["reason"] or "").startswith(REFUSES_GROUP) for trial in trials):
            return Answer.REFUSED
        return Answer.UNKNOWN if trials else Answer.NOT_RUN

    def picks(self, cells: Sequence[Cell]) -> list[Pick]:
        """Return each distinct pick in the `ok` trials of these cells."""
        found = []
        for trial in self.trials(cells):
            if trial["status"] == Status.OK and trial["negotiated_kem"]:
                offered, shares = (
                    tuple((trial[name] or "").split()) for name in ("offered_groups", "offered_key_shares")
                )
                found.append(Pick(trial["negotiated_kem"], offered, shares, trial["hello_retry"]))
        return list(dict.fromkeys(found))

    def label(self, group: str) -> str:
        """Return a group's label. The catalogue may lack a group that a browser offers."""
        known = self.run.manifest.algorithms[KEM.name]
        return known[group].label if group in known else f"the group {group}"

    def is_classical(self, group: str) -> bool:
        known = self.run.manifest.algorithms[KEM.name]
        return group in known and known[group].family == "ecdh"
