"""This module decides whether a run as a whole is acceptable, and what else its reader must know."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from ..evidence import peers
from ..evidence.run import Run
from ..evidence.text import as_text, counted, listed
from ..model.axis import CLIENT
from ..model.causes import Cause
from ..model.peers import CAPTURE
from ..model.progress import CellTally
from ..model.records import USUAL_MIN_OK, Cell, default_min_ok
from ..stats.cases import unmeasured_trials, unsupported_cells
from ..stats.doubts import doubts
from ..stats.estimates import FEWEST_FOR_INTERVAL
from ..stats.results import Results
from . import precision
from .papers import known, paper_of


def problems(results: Results) -> list[str]:
    """Return one sentence for each reason to exit with 1."""
    return [as_text(sentence) for sentence in _problems(results)]


def warnings(results: Results) -> list[str]:
    sentences = list(_warnings(results.ordinary))
    if failing := [results.run.title(cell) for cell in _untried(results) if results.count(cell, "failed")]:
        sentences.append(f"No fault was tried, because the handshake fails without one: {listed(failing)}.")
    return [as_text(sentence) for sentence in sentences]


def _problems(results: Results) -> Iterator[str]:
    run = results.run
    if run.manifest.error:
        yield f"The run ended early: {run.manifest.error}"
    yield from run.broken_builds
    if results.missing:
        yield f"The run is partial: {results.missing:,} of {counted(results.planned.total(), 'trial')} left no record."
    invalid_trials = results.trials[results.trials["status"] == "invalid"]
    invalidated = int((~invalid_trials["cause"].isin([Cause.MISMATCH, Cause.NOT_REACHED])).sum())
    # A night is judged as a whole, and cannot be resumed.
    if invalidated and not run.files.is_of_a_night:
        way_out = f"Measure them again with -e resume={run.directory}"
        yield f"The testbed invalidated {counted(invalidated, 'trial')}. {way_out}"
    yield from _cell_problems(results.ordinary)
    yield from _case_problems(results)
    yield from results.ordinary.profiles.problems
    yield from results.ordinary.instructions.problems
    unsupported = unsupported_cells(run, results.trials)
    if not any(_ran(results, cell) for cell in run.cells if cell.requested and cell not in unsupported):
        yield "No cell that was asked for ran."


def _cell_problems(results: Results) -> Iterator[str]:
    run = results.run
    for cell in run.cells:
        total = results.count(cell)
        if invalid := results.count(cell, "invalid"):
            cause = _commonest_reason(results, cell, "invalid")
            yield f"{run.title(cell)}: {invalid} of {counted(total, 'trial')} invalid: {cause}"
        elif run.plan.name == "check_stack" and not cell.unsupported and results.count(cell, "unsupported"):
            # The message is about a stack's file, so it names the cell in the words of that file.
            title = run.names.typed_title(cell)
            yield f"{title}: its file says that it can, but {_commonest_reason(results, cell, 'unsupported')}"
        elif _misses_min_ok(results, cell) and not cell.expect_failure:
            yield (
                f"{run.title(cell)}: {results.count(cell, 'ok')} of {counted(total, 'trial')} ok, below min_ok "
                f"{cell.min_ok * 100:g}%: {_commonest_reason(results, cell, 'failed', 'unsupported')}"
            )
        elif _breaks_under_loss(results, cell) and not cell.expect_failure:
            broken = results.unexplained_failures(cell)
            yield (
                f"{run.title(cell)}: {len(broken)} of {counted(total, 'trial')} failed, which loss does not explain: "
                f"{broken.mode().iloc[0]}"
            )


def _case_problems(results: Results) -> Iterator[str]:
    """A hang, an abort and a packet that was never sent are findings. A trial that proves none of them is a problem."""
    run = results.run
    for cell, trials in unmeasured_trials(run, results.trials).items():
        [(reason, _)] = Counter(trial.reason for trial in trials).most_common(1)
        yield f"{run.title(cell)}: {len(trials)} of {counted(results.count(cell), 'trial')} not measured: {reason}"
    way_out = "" if run.files.is_of_a_night else f" Try them with -e resume={run.directory}"
    for cell in _untried(results):
        ok = results.count(cell, "ok")
        if ok and cell.meets_min_ok(ok, results.count(cell, "ok", "failed")):
            yield f"The run is partial: the faults of {run.title(cell)} were not tried.{way_out}"
    if not results.missing and (unfinished := _cut_short(results)):
        yield f"The run is partial: the last trials of {counted(len(unfinished), 'fault')} were not begun.{way_out}"


def _cut_short(results: Results) -> list[Cell]:
    """Return the faults of `fault=each` to which the run's next step would have added trials."""
    run, untried, found = results.run, _untried(results), []
    not_reached = Counter(results.trials["cell"][results.trials["cause"] == Cause.NOT_REACHED])
    for cell in run.case_cells:
        clean = run.reference(cell)
        if cell.fault and clean and clean.tries_each_fault and clean not in untried:
            tally = CellTally(results.count(cell, "ok"), results.count(cell, "failed"), not_reached[cell.id])
            if tally.further_rounds(results.planned[cell.id], run.plan.reps):
                found.append(cell)
    return found


def _untried(results: Results) -> list[Cell]:
    run = results.run
    return [cell for cell in run.cells if run.lacks_its_faults(cell, results.planned[cell.id])]


def _warnings(results: Results) -> Iterator[str]:
    run = results.run
    if run.plan.beside and not paper_of(run):
        yield (
            f"beside: there are no published figures named {run.plan.beside} for {run.plan.measure} runs. "
            f"All names: {', '.join(known())}."
        )
    if count := len(results.attempts):
        yield f"The testbed invalidated {counted(count, 'earlier attempt')}, which attempts.csv keeps."
    yield from precision.missed(results)
    yield from _host_warnings(run)
    yield from _timing_warnings(results)
    cells: dict[str, list[str]] = defaultdict(list)
    for cell in run.cells:
        for remark in _remarks(results, cell):
            cells[remark].append(run.title(cell))
    for cell, remark in (*results.profiles.remarks, *results.instructions.remarks):
        cells[remark].append(run.title(cell))
    for remark, names in cells.items():
        yield f"{remark}: {listed(names)}."


def _timing_warnings(results: Results) -> Iterator[str]:
    run = results.run
    captured = [cell for cell in results.measured_cells if run.timing(cell) == CAPTURE]
    if len(captured) == len(results.measured_cells):
        return
    labels: dict[str, list[str]] = defaultdict(list)
    for cell in captured:
        labels[peers.at(run, cell, CLIENT).timing_remark].append(run.stacks[cell.client].label)
    for remark, names in labels.items():
        yield (
            f"The timing methods differ. The clients of {listed(list(dict.fromkeys(names)))} {remark}, "
            "while the other clients time themselves. Compare the two kinds with care."
        )


def _host_warnings(run: Run) -> Iterator[str]:
    for name, host in run.hosts.items():
        for manager in host.managers:
            yield f"{manager} runs on {name}, and may change its test interface or its interrupts at any time."
        stuck = [
            feature.removeprefix("offload.")
            for feature, is_on in host.fixed_offloads.items()
            if any(block.settings.get(feature, is_on) != is_on for block in run.plan.blocks)
        ]
        if stuck:
            yield f"The network card of {name} cannot turn {listed(stuck)} off, so a batch of packets may count as one."


def _remarks(results: Results, cell: Cell) -> Iterator[str]:
    if not _ran(results, cell):
        spoken = [set(stack.protocols) for stack in results.run.plan.stacks_of(cell).values()]
        if not set.intersection(*spoken):
            yield "Unsupported (client and server share no protocol)"
        elif results.count(cell):
            client = peers.at(results.run, cell, CLIENT)
            yield f"Unsupported ({client.refusal_in_brief(_commonest_reason(results, cell, 'unsupported'))})"
        return
    if cell.expect_failure:
        yield "Failed as expected" if _misses_min_ok(results, cell) else "Expected to fail, but did not"
    elif results.count(cell, "failed") and not _misses_min_ok(results, cell):
        if results.failures_from_loss(cell):
            yield "Some trials did not finish under loss, and count as the slowest"
        if len(broken := results.unexplained_failures(cell)) and not _breaks_under_loss(results, cell):
            why = f" ({broken.mode().iloc[0]})" if results.run.is_lossy(cell) else ""
            yield f"Some trials failed, within min_ok{why}"
    headline = results.medians(cell)
    if headline["n"] and results.run.reference(cell) and headline.get("pairs", 0) < FEWEST_FOR_INTERVAL:
        yield f"No interval from fewer than {FEWEST_FOR_INTERVAL} pairs"
    if headline["n"]:
        yield from doubts(results, cell)


def _ran(results: Results, cell: Cell) -> bool:
    return results.count(cell, "ok", "failed", "invalid") > 0


def _misses_min_ok(results: Results, cell: Cell) -> bool:
    return _ran(results, cell) and not cell.meets_min_ok(results.count(cell, "ok"), results.count(cell))


def _breaks_under_loss(results: Results, cell: Cell) -> bool:
    """Return whether too many trials broke. Under loss `min_ok` defaults to one trial, which excuses only timeouts."""
    lenient = results.run.is_lossy(cell) and cell.min_ok <= default_min_ok(results.run.plan.reps, lossy=True)
    return (
        lenient and results.count(cell) - len(results.unexplained_failures(cell)) < results.count(cell) * USUAL_MIN_OK
    )


def _commonest_reason(results: Results, cell: Cell, *statuses: str) -> str:
    """Return the most frequent reason. Trials that started come first, since skipped ones only follow from them."""
    trials = results.not_ok(cell, *statuses)
    started = trials[trials["port"].notna()]
    return str((started if len(started) else trials)["reason"].mode().iloc[0])
