"""Usage: browsers.py OUTPUT [--reps N] [--lab DIR]

Measures X25519MLKEM768 handshakes of both browsers over HTTP/2 and HTTP/3 in a lab with Debian 13, and keeps the runs
in OUTPUT. It prints a row for each browser and protocol. It exits with 1 unless, in every row, all trials are ok, the
two clocks are at most 2 ms apart at the median, and a further trial takes at most 2 s with its capture and analysis.
"""

import argparse
import itertools
import sys
from pathlib import Path

import pandas as pd
from product import DEFAULT_LAB, play, show, variables

_GROUP = "x25519mlkem768"
_BROWSERS, _PROTOCOLS = ("chromium", "firefox"), ("h2", "h3")
_MOST_CLOCK_DIFFERENCE_MS, _LONGEST_TRIAL_SECONDS = 2, 2


def measure(output: Path, reps: int, lab: str) -> tuple[float, pd.DataFrame]:
    """Return the seconds of the whole command, and its trials."""
    cells = variables(impl=",".join(_BROWSERS), protocol=",".join(_PROTOCOLS), kem=_GROUP, reference="none", reps=reps)
    place = variables(output=output, lab_dir=lab, lab_suite="trixie")
    seconds, said = play("run_pq.yml", *cells, *place, may_fail=True)
    if not (output / "trials.csv").is_file():
        sys.exit(said)
    return seconds, pd.read_csv(output / "trials.csv")


def show_cell(name: str, trials: pd.DataFrame, reps: int, overhead_s: float) -> bool:
    """Print a cell's row, and return whether it meets the bounds. `overhead_s` is a trial's time off the hosts."""
    verified = trials[(trials.status == "ok") & (trials.negotiated_kem == _GROUP)]
    difference_ms = (verified.browser_ttfb_ms - verified.ttfb_ms).abs().median(skipna=False)
    trial_s = trials.elapsed_s.mean() + overhead_s
    figures = [f"{figure:.2f}" for figure in (verified.ttfb_ms.median(), difference_ms, trial_s)]
    show(f"| {name} | {len(verified)} of {reps} | {' | '.join(figures)} |")
    for reason, count in trials.reason.value_counts().items():
        show(f"    {count} times: {reason}")
    is_within_bounds = difference_ms <= _MOST_CLOCK_DIFFERENCE_MS and trial_s <= _LONGEST_TRIAL_SECONDS
    return len(verified) == len(trials) == reps and bool(is_within_bounds)


def main() -> int:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--reps", type=int, default=100)
    parser.add_argument("--lab", default=f"{DEFAULT_LAB}-browsers")
    arguments = parser.parse_args()
    if arguments.reps < 2:
        parser.error("--reps: the time of a further trial needs at least 2")
    output = arguments.output.absolute()
    if output.exists():
        parser.error(f"{output} exists, and its trials would be taken for new ones")
    # The first run installs and builds, so that the other two differ only in their number of trials.
    measure(output / "first", 1, arguments.lab)
    short_seconds, few = measure(output / "short", 1, arguments.lab)
    long_seconds, trials = measure(output / "long", arguments.reps, arguments.lab)

    further_s = long_seconds - short_seconds
    on_the_hosts_s = trials.elapsed_s.sum() - few.elapsed_s.sum()
    overhead_s = max(further_s - on_the_hosts_s, 0) / (len(trials) - len(few))
    show("| Browser | Verified | TTFB [ms] | Between the clocks [ms] | A further trial [s] |")
    are_good = []
    for browser, protocol in itertools.product(_BROWSERS, _PROTOCOLS):
        own = trials[(trials.client == browser) & (trials.protocol == protocol)]
        are_good.append(show_cell(f"{browser} over {protocol}", own, arguments.reps, overhead_s))
    return 0 if all(are_good) else 1


if __name__ == "__main__":
    sys.exit(main())
