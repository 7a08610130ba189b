"""This module explains one trial in words, with its packets on a timeline."""

from collections.abc import Sequence
from pathlib import Path

from ..evidence import injection
from ..evidence.capture.handshake import CapturedHandshake
from ..evidence.capture.phases import PHASES
from ..evidence.capture.steps import TimedPacket
from ..evidence.run import Run
from ..evidence.text import as_text, counted
from ..evidence.trials import handshakes_of
from ..model.axes import KEM
from ..model.errors import UserError
from ..model.metrics import METRICS
from ..model.own_files import OwnFiles
from ..model.trials import Skipped
from . import fault_timeline, figures
from .document import decimal
from .sections import timelines


def explain(run: Run, number: int, figure: Path | None) -> str:
    if number not in range(len(run.plan.trials)):
        raise UserError(f"the run has the trials 0 to {len(run.plan.trials) - 1}, in the column `trial` of trials.csv.")
    if run.files.pruned.exists():
        raise UserError(f"retention has removed the captures of {run.directory}.")
    recorded = [
        (stored_slice, trial)
        for stored_slice in run.slices()
        for found, trial in stored_slice.proven_trials()
        if found == number
    ]
    if not recorded:
        raise UserError(f"trial {number} was not run.")
    stored_slice, trial = recorded[-1]
    if isinstance(trial, Skipped):
        raise UserError(f"trial {number} was not started: {as_text(trial.skipped)}")
    if not run.is_captured(stored_slice):
        raise UserError("the run has no capture. Measure with capture=true.")
    cell = run.cell_of(number)
    steps: Sequence[TimedPacket]
    if cell.may_hang and run.block_of(cell).injects_faults:
        if not (steps := injection.timelines_of(run, stored_slice, [trial]).get(number, [])):
            raise UserError(
                f"the captures do not show the packets of trial {number}. Its reason is in trials.csv. A connection "
                "that only warms a service up is not captured, so give warmup=false if that one may have failed."
            )
        listing = fault_timeline.listing(run, number, steps)
        body = [listing.table.text(), "", *listing.remarks]
    else:
        if not (handshakes := handshakes_of(run, stored_slice.planned.id).get(trial.port)):
            raise UserError(f"the capture has no ClientHello of trial {number}. Its reason is in trials.csv.")
        steps, body = handshakes[0].steps, _of_a_handshake(handshakes[0])
    if cell.is_inquiry:
        name = f"an inquiry with kem={cell[KEM]} over {run.plan.protocol(cell).label}"
    else:
        name = run.variant(cell)
    lines = [f"Trial {number}: {name} on {run.stack_label(cell)}.", "", *body]
    if figure:
        with OwnFiles(figure.parent, f"figure {figure.name}").replacing() as draft, figures.style():
            figures.save(timelines.drawing(steps), draft / figure.name)
        lines.append(f"Figure: {figure}.png and {figure}.pdf")
    return "\n".join(lines)


def _of_a_handshake(handshake: CapturedHandshake) -> list[str]:
    lines = [timelines.table(handshake.steps).text(), ""]
    if handshake.round_trips is None:
        lines.append("The capture has no Finished from the client.")
    else:
        phases = ", ".join(f"{METRICS[name].label.lower()} {decimal(getattr(handshake, name))} ms" for name in PHASES)
        lines.append(
            f"{decimal(handshake.ch_to_finished_ms)} ms and {counted(handshake.round_trips, 'round trip')}: {phases}."
        )
    if handshake.tcp_handshake_ms is not None:
        lines.append(f"TCP's own handshake came before that, and took {decimal(handshake.tcp_handshake_ms)} ms.")
    return lines
