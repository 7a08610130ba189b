"""Usage: .venv/bin/python benchmarks/links.py

Probes every link profile six times, and counts the round trips of three certificates over TCP at 200 ms.
"""

import tempfile
from pathlib import Path

import pandas as pd
from product import play, show, variables

ROUND_TRIPS = {"sig": "rsa2048,dilithium5,sphincssha2128f", "flush": "default,early", "initcwnd": "default,40"}


def measure(output: Path, **asked: object) -> pd.DataFrame:
    play("run_pq.yml", *variables(impl="openssl", reference="none", output=output, **asked))
    return pd.read_csv(output / "trials.csv")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        trials = measure(Path(scratch, "links"), link="high_loss,low_bandwidth,high_delay,lte_m,5g", reps=6)
        show(Path(scratch, "links/tables/links.md").read_text())
        invalid = (trials["status"] == "invalid").sum()
        show(f"Trials whose link was outside its tolerance: {invalid} of {len(trials)}")
        trials = measure(Path(scratch, "trips"), rtt="200ms", reps=2, **ROUND_TRIPS)
        columns = ["round_trips", "ttfb_ms", "server_flight_packets"]
        show(trials.groupby(list(ROUND_TRIPS))[columns].median().to_string())


if __name__ == "__main__":
    main()
