"""Usage: .venv/bin/python benchmarks/nightly.py LIBOQS_SOURCE instructions|time PERCENT

How many of 20 nights catch a commit that really costs the server so much. LIBOQS_SOURCE is a directory with liboqs
0.8.0. For instructions, 20 nights with a harmless commit come first, and a process keeps one core busy throughout.
"""

import argparse
import contextlib
import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from product import play, show, variables
from slowed import Liboqs, usual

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
    """Return the verdicts, each with the night's `seconds`."""
    asked = variables(history=work / "history", experiment=work / "night.yml", sources=liboqs.sources)
    verdicts = []
    for _ in range(count):
        seconds, _ = play("playbooks/nightly.yml", *asked, may_fail=True)
        verdicts.append(json.loads((work / "history/verdict.json").read_text()) | {"seconds": seconds})
        print(
            f"{seconds:.0f} s:", verdicts[-1]["headline"], *(each["text"][:70] for each in verdicts[-1]["regressions"])
        )
        sys.stdout.flush()
    return verdicts


def caught(verdicts: list[dict[str, Any]], kind: str) -> int:
    return sum(any(each["kind"] == kind for each in verdict["regressions"]) for verdict in verdicts)


def instructions(liboqs: Liboqs, work: Path, share: float) -> None:
    added = usual("server_instructions", work, reps=1, instructions=True) * share
    with busy_core():
        liboqs.commit(1)
        alarms = sum(verdict["exit_code"] != 0 for verdict in nights(liboqs, work))
        show("Nights with a harmless commit that did not pass", f"{alarms} of {NIGHTS}", "none", not alarms)
        liboqs.commit(2, instructions=added)
        found = caught(nights(liboqs, work), "instructions")
        show(f"{share:.1%} more instructions caught", f"{found} of {NIGHTS}", "all", found == NIGHTS)


def time(liboqs: Liboqs, work: Path, share: float) -> None:
    liboqs.commit(1, milliseconds=usual("ttfb_ms", work, reps=500) * share)
    verdicts = nights(liboqs, work)
    found, longest = caught(verdicts, "paired"), max(verdict["seconds"] for verdict in verdicts)
    show(f"{share:.1%} more time caught", f"{found} of {NIGHTS}", "19", found >= 19)
    show("The longest night", f"{longest / 60:.1f} min", "10 min", longest <= 600)
    print(f"The nights saw {statistics.median(verdict['cells'][0]['change'] for verdict in verdicts):+.1%}.")


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("kind", choices=EXPERIMENTS)
    parser.add_argument("percent", type=float)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        work = Path(name)
        (work / "night.yml").write_text(f"{{measure: handshake, kem: kyber768, {EXPERIMENTS[arguments.kind]}}}")
        liboqs = Liboqs(arguments.source, work)
        liboqs.commit(0)
        nights(liboqs, work, 1)
        (time if arguments.kind == "time" else instructions)(liboqs, work, arguments.percent / 100)


if __name__ == "__main__":
    main()
