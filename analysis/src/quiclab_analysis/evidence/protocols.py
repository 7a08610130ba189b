"""Reads back which application protocol a trial's peers agreed on."""

from collections.abc import Iterator, Sequence

from ..model.axis import SIDES
from ..model.causes import Cause
from ..model.protocols import H2, with_alpn
from ..model.records import Cell
from ..model.trials import Trial
from .capture.handshake import CapturedHandshake
from .failures import QUOTE_LIMIT, TrialOutcome, because
from .run import Run
from .text import as_text

COLUMN = "negotiated_protocol"


def negotiated(run: Run, cell: Cell, trial: Trial, wires: Sequence[CapturedHandshake]) -> str | None:
    """Return the protocol that the peers or the capture show. If only one departs from the plan, that one is shown."""
    planned = run.plan.protocol(cell)
    observed = [*(side.said("alpn") for side in trial.sides), *(wire.alpn for wire in wires)]
    names = [with_alpn(_quoted(alpn), planned.transport).name for alpn in observed if alpn]
    return min(names, key=lambda name: name == planned.name, default=None)


def fallback(run: Run, cell: Cell, trial: Trial) -> TrialOutcome | None:
    """Invalidate a trial that failed after its peers had agreed on another protocol, since that explains the failure.

    A trial that finished is compared with its cell as a whole.
    """
    if all(side.exit_code in (0, None) for side in trial.sides):
        return None
    protocol = run.plan.protocol(cell)
    for name in SIDES:
        if (alpn := trial.side(name).said("alpn")) and alpn != protocol.alpn:
            return because(Cause.MISMATCH, f"the {name} reports alpn {_quoted(alpn)}, not {protocol.alpn}")
    # A server over TCP that knows nothing of ALPN finishes the handshake, and goes on with HTTP/1.1.
    has_sent_finished = trial.client.number("ttfb_ms") is not None
    if protocol == H2 and has_sent_finished and not trial.client.said("alpn"):
        return because(Cause.MISMATCH, f"the server selected no protocol by ALPN, and not {protocol.alpn}")
    return None


def _quoted(alpn: object) -> str:
    return as_text(alpn)[:QUOTE_LIMIT]


def wire_faults(run: Run, cell: Cell, wire: CapturedHandshake) -> Iterator[str]:
    wanted = run.plan.protocol(cell).alpn
    if wire.alpn not in (None, wanted):
        yield f"the capture shows alpn {_quoted(wire.alpn)}, not {wanted}"
