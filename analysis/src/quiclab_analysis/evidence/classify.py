"""Decides each trial's status and reason from the plan and the raw evidence."""

from collections.abc import Iterator
from itertools import chain

from ..model.axes import BUILD, MTU
from ..model.axis import CLIENT, SERVER, SIDES
from ..model.causes import Cause, Status
from ..model.records import Cell
from ..model.trials import Recorded, Skipped, Trial
from . import injection, on_the_wire, peers, protocols
from .capture.slices import SliceCapture
from .conditions import Conditions
from .failures import QUOTE_LIMIT, TrialOutcome, because, declined, last_words
from .run import Run


def classify_trial(
    run: Run, cell: Cell, trial: Recorded, conditions: Conditions, capture: SliceCapture | None
) -> TrialOutcome:
    if cell.unsupported:
        return TrialOutcome(Status.UNSUPPORTED, cell.unsupported)
    if isinstance(trial, Skipped):
        why = trial.skipped.partition("\n")[0][:QUOTE_LIMIT]
        return because(Cause.NOT_STARTED, f"not started: {why}")
    scenario, client = run.scenario_of(cell), peers.at(run, cell, CLIENT)
    wires = capture.connections.get(trial.port, []) if capture else []
    return (
        _failed_hook(trial)
        or _unsupported(run, cell, trial)
        # The conditions come before any failure, since even a timeout means nothing on the wrong link or settings.
        or _wrong_conditions(conditions.during(trial.trial))
        or injection.unproven(run, cell, trial, capture)
        or _oversized(cell, trial, capture)
        or scenario.false_result(trial)
        or client.client_ending(trial, wires)
        or peers.at(run, cell, SERVER).ending(client.completed(trial, wires))
        or protocols.fallback(run, cell, trial)
        or scenario.failure(cell, trial)
        or _not_as_asked(run, cell, trial, capture)
        or injection.not_reached(cell, trial, capture)
        or TrialOutcome(Status.OK)
    )


def _failed_hook(trial: Trial) -> TrialOutcome | None:
    for name in SIDES:
        if hook := trial.side(name).hook:
            return because(Cause.HOOK, f"a hook of the {name} failed: {hook}"[:QUOTE_LIMIT])
    return None


def _unsupported(run: Run, cell: Cell, trial: Trial) -> TrialOutcome | None:
    for name in SIDES:
        if declined(side := trial.side(name)):
            return TrialOutcome(Status.UNSUPPORTED, f"the {name} cannot do it: {last_words(side) or 'no reason given'}")
    if cell[BUILD] != "native":
        return None
    for name in cell.stack_names:
        build = run.builds.get(run.plan.build_name(cell, name))
        if build and build.native_code is False:
            return TrialOutcome(Status.UNSUPPORTED, f"the build of the {name} took none of the flags of build=native")
    return None


def _wrong_conditions(conditions: Conditions) -> TrialOutcome | None:
    if conditions.link_faults:
        return because(Cause.LINK, "; ".join(conditions.link_faults))
    return because(conditions.cause, "; ".join(conditions.settings_faults)) if conditions.settings_faults else None


def _oversized(cell: Cell, trial: Trial, capture: SliceCapture | None) -> TrialOutcome | None:
    """Fail a trial with a packet above the MTU. QUIC forbids fragments, so the handshake has waited for a timeout."""
    if capture is None or not (side := capture.oversized.get(trial.port)):
        return None
    return because(Cause.ERROR, f"the {side} sent a packet that does not fit mtu={cell[MTU]}")


def _not_as_asked(run: Run, cell: Cell, trial: Trial, capture: SliceCapture | None) -> TrialOutcome | None:
    faults = {Cause.MISMATCH: list(_result_faults(run, cell, trial))}
    if capture is not None and (run.switches.capture or run.plan.needs_capture(cell)):
        for cause, found in on_the_wire.faults_by_cause(run, cell, trial, capture).items():
            faults[cause] = [*faults.get(cause, []), *found]
    causes = [cause for cause, found in faults.items() if found]
    return because(causes[0], "; ".join(chain.from_iterable(faults.values()))) if causes else None


def _result_faults(run: Run, cell: Cell, trial: Trial) -> Iterator[str]:
    """Compare what the peers report with what their cell asks for."""
    expected = {side: peers.at(run, cell, side).expected(trial) for side in cell.stack_names}
    for side in SIDES:
        yield from peers.at(run, cell, side).result_faults(trial, expected.get(side, {}))
    yield from run.scenario_of(cell).faults(run.plan, cell, trial, expected)
