"""Usage: .venv/bin/python benchmarks/verdicts.py [--only WORD] [--share PERCENT] NIGHT...

Counts the verdicts of nights that are generated from fixed seeds. Each NIGHT is a real night of the preset `nightly`,
with a baseline and no `sources`, from which the noise is taken. Unless a case says otherwise, the host's speed drifts
by 10%, with a correlation of 0.9 from night to night. Each cell drifts on its own, which gives more chances of a false
alarm than one drift for all would. A harmful change hits only one cell.
"""

import argparse
import statistics
import zlib
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from generated_nights import Effect, Pool, Trials, first_rounds, judged, pools_of
from product import show
from quiclab_analysis.model.metrics import METRICS
from quiclab_analysis.model.nights import CANDIDATE
from quiclab_analysis.regression.entries import Entry
from quiclab_analysis.regression.verdict import Verdict

DRIFT, CORRELATION = 0.1, 0.9
HARMLESS_NIGHTS, HARMFUL_NIGHTS, NIGHTS_PER_HISTORY = 2000, 400, 50
# A trial of the preset's load makes this many requests, including its warm-up.
REQUESTS = 120

TrialChange = Callable[[Pool, Trials, np.random.Generator], None]


def slower(share: float) -> TrialChange:
    def change(pool: Pool, trials: Trials, chance: np.random.Generator) -> None:
        for column in pool.times:
            trials[column] *= 1 + share * METRICS[column].sign

    return change


def stalling(share: float, delay_ms: float = 0) -> TrialChange:
    def change(pool: Pool, trials: Trials, chance: np.random.Generator) -> None:
        stalls = np.where(chance.random(len(trials["failed"])) < share, 200, 0)
        for column in pool.times:
            trials[column] += stalls + delay_ms
        trials["elapsed_s"] += (stalls + delay_ms) / 1000

    return change


def late(pool: Pool, trials: Trials, chance: np.random.Generator) -> None:
    for column in ("first_byte_ms", "last_byte_ms"):
        trials[column] += 25


def failing_requests(pool: Pool, trials: Trials, chance: np.random.Generator) -> None:
    trials["error_percent"] = chance.binomial(REQUESTS, 0.01, len(trials["failed"])) * 100 / REQUESTS


def crashing(pool: Pool, trials: Trials, chance: np.random.Generator) -> None:
    trials["failed"] |= chance.random(len(trials["failed"])) < 0.05


@dataclass(frozen=True)
class Case:
    name: str
    """The name is also the seed, so another name gives other counts."""
    change: TrialChange | None = None
    """The last night's candidate does this to the cell that is hit."""
    column: str | None = None
    """Only a cell that has this column can be hit."""
    earlier: TrialChange | None = None
    """The candidates of the eleven nights before the last do this to the cell."""
    both: TrialChange | None = None
    """This happens to both builds of the cell in every night."""
    failing: float = 0
    """The share of trials that fail in both builds."""
    has_sources: bool = True
    is_step: bool = False
    """Whether the change hits both builds, in the last three of thirty nights."""
    drift: float = DRIFT


_STEP = Case("A step of 40%, without sources", slower(0.4), "ttfb_ms", has_sources=False, is_step=True)
CASES = (
    Case("Harmless"),
    *(Case(f"Harmless, and 1 trial in {count:,} fails", failing=1 / count) for count in (10_000, 1000, 100)),
    Case("Harmless, without sources", has_sources=False),
    Case("5% of handshakes stall for 200 ms", stalling(0.05), "ttfb_ms"),
    Case("5% more stall, on a link where 1% did", stalling(0.05), "ttfb_ms", both=stalling(0.01, 20)),
    Case("5% of handshakes fail", crashing, "ttfb_ms"),
    Case("1% of a load's requests fail", failing_requests, "latency_p50_ms"),
    Case("The response comes 25 ms later", late, "ttfb_ms"),
    Case("A gain of 30% is lost", slower(-0.02), earlier=slower(-0.3)),
    Case("A gain of 10% is lost", slower(0), earlier=slower(-0.1)),
    Case("3% slower handshakes", slower(0.03), "ttfb_ms"),
    Case("7% slower", slower(0.07)),
    Case("10% slower", slower(0.1)),
    Case("20% slower", slower(0.2)),
    _STEP,
    replace(_STEP, name=f"{_STEP.name} or drift", drift=0),
)


def drifting(drift: float, cells: int, chance: np.random.Generator) -> Iterator[np.ndarray]:
    speeds = chance.normal(0, drift, cells)
    while True:
        yield np.exp(speeds)
        speeds = CORRELATION * speeds + chance.normal(0, drift * np.sqrt(1 - CORRELATION**2), cells)


def effect_of(
    case: Case, drift: np.ndarray, change: TrialChange | None, hit: int, chance: np.random.Generator
) -> Effect:
    def effect(pool: Pool, number: int, build: str, trials: Trials) -> None:
        for column in pool.times:
            trials[column] *= drift[number] ** METRICS[column].sign
        trials["failed"] |= chance.random(len(trials["failed"])) < case.failing
        if case.both and number == hit:
            case.both(pool, trials, chance)
        if change and number == hit and (build == CANDIDATE or case.is_step):
            change(pool, trials, chance)

    return effect


def changes_of(case: Case) -> list[tuple[TrialChange | None, bool]]:
    """Return what happens in each night of one history, and whether that night is judged."""
    if not case.change:
        return [(None, False), *[(None, True)] * NIGHTS_PER_HISTORY]
    if case.is_step:
        return [*[(None, False)] * 27, (case.change, False), (case.change, False), (case.change, True)]
    if case.earlier:
        return [(None, False), *[(case.earlier, False)] * 11, (case.change, True)]
    return [(None, False), (case.change, True)]


def exit_code_for(verdict: Verdict, number: int) -> int:
    """Return the exit code for one cell alone, because a regression in another cell does not catch the change."""
    cell = list(verdict.rows.values())[number].measured
    if any(finding.measured is cell for finding in verdict.regressions):
        return verdict.exit_code
    if any(finding.measured is cell for finding in verdict.undecided):
        return 2
    return 0


def history(case: Case, pools: Sequence[Pool], chance: np.random.Generator) -> Iterator[tuple[int, float]]:
    """Generate one history, and yield each judged night's exit code and the seconds of its further rounds."""
    eligible = [pool for pool in pools if case.column is None or case.column in pool.times]
    hit = chance.choice([number for pool in eligible for number in pool.pairs])
    drifts = drifting(case.drift, max(pools[-1].pairs) + 1, chance)
    nights: list[Entry] = []
    for day, (change, is_judged) in enumerate(changes_of(case)):
        effect = effect_of(case, next(drifts), change, hit, chance)
        nights.append(first_rounds(day, pools, effect, chance))
        if is_judged:
            verdict, seconds = judged(nights, pools, effect, chance)
            code = exit_code_for(verdict, hit) if case.change else verdict.exit_code
            yield code, seconds


def run(case: Case, real_nights: Sequence[Path], share: float) -> None:
    chance = np.random.default_rng(zlib.crc32(case.name.encode()))
    pools_by_night = deque(pools_of(night, case.has_sources) for night in real_nights)
    wanted = round((HARMFUL_NIGHTS if case.change else HARMLESS_NIGHTS) * share)
    outcomes: list[tuple[int, float]] = []
    while len(outcomes) < wanted:
        pools_by_night.rotate(-1)
        outcomes += history(case, pools_by_night[0], chance)
    codes = Counter(code for code, _ in outcomes)
    minutes = statistics.median(seconds for _, seconds in outcomes) / 60
    show(
        f"{case.name}: {codes[0]}, {codes[1]} and {codes[2]} of {len(outcomes)} nights exit with 0, 1 and 2, "
        f"after {minutes:.1f} min of further rounds"
    )


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("nights", type=Path, nargs="+")
    parser.add_argument("--only", default="", help="run only the cases whose name has this word")
    parser.add_argument("--share", type=float, default=100, help="the percentage of the usual number of nights")
    arguments = parser.parse_args()
    for case in CASES:
        if arguments.only in case.name:
            run(case, [night.absolute() for night in arguments.nights], arguments.share / 100)


if __name__ == "__main__":
    main()
