"""Usage: .venv/bin/python benchmarks/nightly.py LIBOQS_SOURCE instructions|time PERCENT

Counts how many of 20 nights catch a commit that costs the server PERCENT more instructions or time. LIBOQS_SOURCE is a
directory with liboqs 0.8.0. For instructions, 20 nights with a harmless commit come first, and a process keeps one core
busy throughout.
"""

import argparse
import contextlib
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from product import play, read_json, show, variables
from slowed import Liboqs, pinned_median

NIGHTS = 20
EXPERIMENTS = {"instructions": "reps: 25, instructions: true", "time": "reps: 200, precision: 1.5%, time_limit: 4min"}


@contextlib.contextmanager
def busy_core() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


def nights(liboqs: Liboqs, work: Path, count: int = NIGHTS) -> list[dict[str, Any]]:
    """Run the nights, and return their verdicts. Each verdict also has the `seconds` that its night took."""
    asked = variables(history=work / "history", experiment=work / "night.yml", sources=liboqs.sources)
    verdicts = []
    for _ in range(count):
        seconds, _ = play("playbooks/nightly.yml", *asked, may_fail=True)
        verdict = read_json(work / "history/verdict.json")
        findings = " ".join(finding["text"][:70] for finding in verdict["regressions"])
        show(f"{seconds:.0f} s: {verdict['headline']} {findings}")
        verdicts.append(verdict | {"seconds": seconds})
    return verdicts


def is_caught(verdict: dict[str, Any], kind: str) -> bool:
    return any(finding["kind"] == kind for finding in verdict["regressions"])


def add_instructions(liboqs: Liboqs, work: Path, share: float) -> None:
    added = pinned_median("server_instructions", work, reps=1, instructions=True) * share
    with busy_core():
        liboqs.commit(1)
        alarms = sum(verdict["exit_code"] != 0 for verdict in nights(liboqs, work))
        show(f"{alarms} of {NIGHTS} nights with a harmless commit did not pass.")
        liboqs.commit(2, instructions=added)
        caught = sum(is_caught(verdict, "instructions") for verdict in nights(liboqs, work))
        show(f"{caught} of {NIGHTS} nights caught {share:.1%} more instructions.")


def add_time(liboqs: Liboqs, work: Path, share: float) -> None:
    liboqs.commit(1, milliseconds=pinned_median("ttfb_ms", work, reps=500) * share)
    verdicts = nights(liboqs, work)
    caught = sum(is_caught(verdict, "paired") for verdict in verdicts)
    show(f"{caught} of {NIGHTS} nights caught {share:.1%} more time.")
    show(f"The longest night took {max(verdict['seconds'] for verdict in verdicts) / 60:.1f} min.")
    show(f"The nights saw {statistics.median(verdict['cells'][0]['change'] for verdict in verdicts):+.1%}.")


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("kind", choices=EXPERIMENTS)
    parser.add_argument("percent", type=float)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        work = Path(scratch)
        (work / "night.yml").write_text(f"{{measure: handshake, kem: kyber768, {EXPERIMENTS[arguments.kind]}}}")
        liboqs = Liboqs(arguments.source, work)
        liboqs.commit(0)
        nights(liboqs, work, 1)
        if arguments.kind == "time":
            add_time(liboqs, work, arguments.percent / 100)
        else:
            add_instructions(liboqs, work, arguments.percent / 100)


if __name__ == "__main__":
    main()
