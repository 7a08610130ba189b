"""Decides each trial's status and reason from the plan and the raw evidence. Nothing else does."""

from ..model.axes import BUILD, MTU, SIDES
from ..model.causes import Cause, Status
from ..model.records import Cell
from ..model.trials import Recorded, Skipped, Trial
from . import load, on_the_wire, read_back, service
from .capture.slices import SliceCapture
from .conditions import Conditions
from .failures import QUOTE_LIMIT, Outcome, because, declined, failure, last_words
from .run import Run


def classify_trial(
    run: Run, cell: Cell, trial: Recorded, conditions: Conditions, capture: SliceCapture | None
) -> Outcome:
    if cell.unsupported:
        return Outcome(Status.UNSUPPORTED, cell.unsupported)
    if isinstance(trial, Skipped):
        why = trial.skipped.partition("\n")[0][:QUOTE_LIMIT]
        return because(Cause.NOT_STARTED, f"not started: {why}")
    return (
        _failed_hook(trial)
        or _unsupported(run, cell, trial)
        # Even a timeout says nothing about the link or the settings that were asked for.
        or _spoiled(conditions.during(trial.trial))
        or _oversized(cell, trial, capture)
        or load.wrong_payload(trial)
        or service.ending(run, cell, trial)
        or load.breakdown(cell, trial)
        or failure(cell, trial)
        or load.too_many_errors(cell, trial)
        or _not_as_asked(run, cell, trial, capture)
        or Outcome(Status.OK)
    )


def _failed_hook(trial: Trial) -> Outcome | None:
    for name in SIDES:
        if hook := trial.side(name).hook:
            return because(Cause.HOOK, f"a hook of the {name} failed: {hook}"[:QUOTE_LIMIT])
    return None


def _unsupported(run: Run, cell: Cell, trial: Trial) -> Outcome | None:
    for name in SIDES:
        if declined(side := trial.side(name)):
            return Outcome(Status.UNSUPPORTED, f"the {name} cannot do it: {last_words(side) or 'no reason given'}")
    for name in SIDES if cell[BUILD] == "native" else ():
        if (build := run.builds.get(run.plan.build_name(cell, name))) and build.native_code is False:
            return Outcome(Status.UNSUPPORTED, f"the build of the {name} took none of the flags of build=native")
    return None


def _spoiled(conditions: Conditions) -> Outcome | None:
    if conditions.link_faults:
        return because(Cause.LINK, "; ".join(conditions.link_faults))
    return because(conditions.cause, "; ".join(conditions.settings_faults)) if conditions.settings_faults else None


def _oversized(cell: Cell, trial: Trial, capture: SliceCapture | None) -> Outcome | None:
    """QUIC forbids fragments. A handshake that gets by with smaller packets has first waited for a timeout."""
    if capture is None or not (side := capture.oversized.get(trial.port)):
        return None
    return because(Cause.ERROR, f"the {side} sent a packet that does not fit mtu={cell[MTU]}")


def _not_as_asked(run: Run, cell: Cell, trial: Trial, capture: SliceCapture | None) -> Outcome | None:
    faults = {Cause.MISMATCH: list(read_back.faults(run, cell, trial))}
    if capture is not None and (run.switches.capture or run.plan.has_program(cell)):
        for cause, found in on_the_wire.faults_by_cause(run, cell, trial, capture).items():
            faults[cause] = [*faults.get(cause, []), *found]
    first = next((cause for cause, found in faults.items() if found), None)
    return because(first, "; ".join(fault for found in faults.values() for fault in found)) if first else None
