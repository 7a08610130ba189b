"""Reads back which application protocol a trial's peers agreed on."""

from collections.abc import Iterator, Sequence

from ..model.axis import SIDES
from ..model.causes import Cause
from ..model.protocols import with_alpn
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
    names = [with_alpn(as_text(alpn)[:QUOTE_LIMIT], planned.transport).name for alpn in observed if alpn]
    return min(names, key=lambda name: name == planned.name, default=None)


def fallback(run: Run, cell: Cell, trial: Trial) -> TrialOutcome | None:
    """Invalidate a trial that failed after its peers had agreed on another protocol, since that explains the failure.

    A trial that finished is compared with its cell as a whole.
    """
    if all(side.exit_code in (0, None) for side in trial.sides):
        return None
    wanted = run.plan.protocol(cell).alpn
    for name in SIDES:
        if (alpn := trial.side(name).said("alpn")) not in (None, wanted):
            return because(
                Cause.MISMATCH, f"the {name} reports alpn {as_text(alpn)[:QUOTE_LIMIT] or 'none'}, not {wanted}"
            )
    return None


def wire_faults(run: Run, cell: Cell, wire: CapturedHandshake) -> Iterator[str]:
    wanted = run.plan.protocol(cell).alpn
    if wire.alpn not in (None, wanted):
        yield f"the capture shows alpn {as_text(wire.alpn)[:QUOTE_LIMIT]}, not {wanted}"
