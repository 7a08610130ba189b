"""Usage: browsers.py OUTPUT [--reps N] [--lab DIR]

Measures X25519MLKEM768 handshakes of both browsers over HTTP/2 and HTTP/3 in a lab with Debian 13, and keeps the runs
in OUTPUT. It prints the rows of the table in docs/browsers.md, and the wall time of a further trial with its analysis.
It exits with 1 unless all trials are ok, the two clocks agree within 2 ms, and a further trial takes at most 2 s.
"""

import argparse
import sys
from pathlib import Path

import pandas as pd
from product import DEFAULT_LAB, play, show, variables

_GROUP = "x25519mlkem768"
_MOST_CLOCK_DIFFERENCE_MS, _LONGEST_TRIAL_SECONDS = 2, 2


def measure(output: Path, reps: int, lab: str) -> tuple[float, pd.DataFrame]:
    """Return the seconds of the whole command, and its trials."""
    cells = variables(impl="chromium,firefox", protocol="h2,h3", kem=_GROUP, reference="none", reps=reps)
    place = variables(output=output, lab_dir=lab, lab_suite="trixie")
    seconds, said = play("run_pq.yml", *cells, *place, may_fail=True)
    if not (output / "trials.csv").is_file():
        sys.exit(said)
    return seconds, pd.read_csv(output / "trials.csv")


def show_cell(name: str, trials: pd.DataFrame) -> bool:
    """Print a cell's row, and return whether it meets the bounds."""
    verified = trials[(trials.status == "ok") & (trials.negotiated_kem == _GROUP)]
    difference_ms = (verified.browser_ttfb_ms - verified.ttfb_ms).median()
    fields = [f"{len(verified)} of {len(trials)}", f"{verified.ttfb_ms.median():.2f}", f"{difference_ms:+.2f}"]
    show(f"| {name} | {' | '.join(fields)} | {trials.elapsed_s.median():.2f} |")
    for reason, count in trials.reason.value_counts().items():
        show(f"    {count} times: {reason}")
    return len(verified) == len(trials) and bool(abs(difference_ms) <= _MOST_CLOCK_DIFFERENCE_MS)


def main() -> int:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--reps", type=int, default=100)
    parser.add_argument("--lab", default=f"{DEFAULT_LAB}-browsers")
    arguments = parser.parse_args()
    if arguments.reps < 2:
        parser.error("--reps: the time of a further trial needs at least 2")
    output = arguments.output.absolute()
    # The first run installs and builds, so that the other two differ only in their number of trials.
    measure(output / "first", 1, arguments.lab)
    short_seconds, few = measure(output / "short", 1, arguments.lab)
    long_seconds, trials = measure(output / "long", arguments.reps, arguments.lab)

    show("| Browser | Verified | TTFB [ms] | Browser minus capture [ms] | A trial on the hosts [s] |")
    cells = trials.groupby(["client", "protocol"])
    are_good = [show_cell(f"{browser} over {protocol}", own) for (browser, protocol), own in cells]
    trial_seconds = (long_seconds - short_seconds) / (len(trials) - len(few))
    show(f"A further trial takes {trial_seconds:.2f} s, with its capture and analysis.")
    return 0 if all(are_good) and trial_seconds <= _LONGEST_TRIAL_SECONDS else 1


if __name__ == "__main__":
    sys.exit(main())
