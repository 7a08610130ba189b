"""What the analysis asks of a peer. Each other module here overrides what differs for its kind of peer."""

from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar, NamedTuple

from ...model.axes import CODE_POINT_KEYS, RETRY
from ...model.records import Cell
from ...model.trials import Trial
from .. import handshake_kind
from ..capture.handshake import CapturedHandshake
from ..failures import QUOTE_LIMIT, TrialOutcome
from ..run import Run
from ..scenarios.base import CellResults
from ..text import Json, as_text

NO_FINISHED = "the capture has no readable Finished. Does the client write its secrets to SSLKEYLOGFILE?"
# Acknowledgements in a flight vary by a few bytes.
FLIGHT_TOLERANCE = 32
_FEWEST_FOR_EXACT_SIZES = 6


class CompletedTrial(NamedTuple):
    """A trial with whatever the capture tells in place of its client."""

    cell: Cell
    pair: str
    trial: Trial
    wires: Sequence[CapturedHandshake]


class PeerAnalysis:
    """An instance stands for the peer on one side of one cell."""

    sections: ClassVar[Sequence[str]] = ()
    """These modules of report/sections come before the scenario's."""
    why_no_baseline: ClassVar[str | None] = None
    """The reason why quiclab can neither run an earlier build of the peer, nor tell that its build has changed."""
    symbols_remark: ClassVar[str | None] = None
    """With this remark, a profile that lacks the peer's symbols is kept. Without one, it is refused."""
    has_own_port: ClassVar[bool] = False
    """Whether this server listens on the same port in every trial, so that the trial's port is the client's."""
    compares_trials: ClassVar[bool] = False
    """Whether each of this peer's trials is checked against its other trials in the run."""
    timing_remark: ClassVar[str] = "start cold, write a file and are timed from the capture"
    """How a client that the capture times differs from an endpoint, in words that follow "The clients of NAMES"."""
    method_remark: ClassVar[str | None] = None
    """A report's paragraph on the method has this sentence about the client."""

    def __init__(self, run: Run, cell: Cell, side: str) -> None:
        self.run, self.cell, self.side = run, cell, side

    # What the peer can prove.

    def ending(self, trial: Trial) -> TrialOutcome | None:
        """Return why nothing was measured, where only this kind of peer can be the cause."""
        return None

    def client_ending(self, trial: Trial, wires: Sequence[CapturedHandshake]) -> TrialOutcome | None:
        """Return why nothing was measured, where only the capture shows that this client was the cause."""
        return None

    def expected(self, trial: Trial) -> dict[str, object]:
        """Return what the peer's result must say."""
        return {}

    def result_faults(self, trial: Trial, expected: Mapping[str, object]) -> Iterator[str]:
        """Yield each way in which the peer's result is not as `expected`."""
        name, result = self.side, trial.side(self.side)
        if not result.report:
            yield f"the {name} gave no result"
            return
        for key, value in expected.items():
            if (said := result.said(key)) is None:
                yield f"the {name} did not report {key}"
            elif said != value or isinstance(said, bool) != isinstance(value, bool):
                yield f"the {name} reports {key} {show(self.run, key, said)}, not {show(self.run, key, value)}"
        allowed = {*expected, *handshake_kind.not_judged(self.run, self.cell)}
        for key in ("noenc", "early_data", "hello_retry"):
            if result.said(key) and key not in allowed:
                yield f"the {name} reports {key}, which was not asked for"

    def client_wire_faults(self, trial: Trial, wire: CapturedHandshake, server: "PeerAnalysis") -> Iterator[str]:
        """Yield what the capture fails to prove in place of this client."""
        return iter(())

    def server_wire_faults(self, wire: CapturedHandshake) -> Iterator[str]:
        """Yield what the capture fails to prove in place of this server, if the client proves nothing either."""
        return iter(())

    def retry_faults(self, wire: CapturedHandshake) -> Iterator[str]:
        if bool(wire.retry) != self.cell[RETRY] and RETRY.name not in handshake_kind.left_to_the_peers(self.cell):
            yield "the capture shows a Retry that was not asked for" if wire.retry else "the capture shows no Retry"

    def datagram_faults(self, trial: Trial, captured: int) -> Iterator[str]:
        """Yield how the number of the peer's datagrams in the capture differs from the peer's own count."""
        return iter(())

    def why_no_cpu_time(self, trial: Trial) -> str | None:
        """Return why the CPU time that was measured is not the peer's, or None if it is."""
        return None

    # A trial's row in trials.csv.

    def completed(self, trial: Trial, wires: Sequence[CapturedHandshake]) -> Trial:
        """Return the trial with whatever the capture tells in place of this client's result."""
        return trial

    def client_columns(self, trial: Trial, wires: Sequence[CapturedHandshake]) -> Json:
        """Return the columns that this client adds to the row of a trial that it has `completed`."""
        return {}

    def signature_provider(self) -> str | None:
        """Return whose code makes this server's signature."""
        return self.cell.sig_provider

    def server_columns(self, trial: Trial, row: Json) -> Json:
        """Return the columns that this server adds to the `row`, or replaces in it."""
        return {}

    def redacted_columns(self) -> Json:
        """Return the columns in which an older table may have a secret, with the manifest's values for them."""
        return {}

    # Warnings and tolerances.

    def refusal_in_brief(self, reason: str) -> str:
        """Return what a warning says of the reason why this client's trials are unsupported."""
        return reason

    def client_doubts(self, results: CellResults) -> Iterator[str]:
        """Yield warnings about this client."""
        return iter(())

    def server_doubts(self, results: CellResults) -> Iterator[str]:
        """Yield warnings about this server."""
        return iter(())

    def window_doubt(self, results: CellResults) -> str | None:
        """Return a warning if this server's window may have limited the result."""
        return None

    def size_allowance(self, column: str, size: float, trials: int) -> float:
        """Return by how many bytes a size in a handshake with this server may change between two runs."""
        return FLIGHT_TOLERANCE if "flight" in column or trials < _FEWEST_FOR_EXACT_SIZES else 0


def show(run: Run, key: str, value: object) -> str:
    """Return a value as text, with the name of its algorithm if it is the code point of exactly one."""
    kinds = (run.manifest.algorithms[axis] for axis, name in CODE_POINT_KEYS.items() if name == key)
    names = [entry.name for entries in kinds for entry in entries.values() if entry.code_point == value]
    return f"{value} ({names[0]})" if len(names) == 1 else as_text(value)[:QUOTE_LIMIT]
