"""Runs the product as a user does, for the benchmarks beside this file."""

import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def play(
    *arguments: str | Path, root: Path = ROOT, environment: Mapping[str, str] | None = None, may_fail: bool = False
) -> tuple[float, str]:
    """Return how many seconds `scripts/play` took, and what it said. By default, a failure ends the benchmark."""
    started = time.monotonic()
    done = subprocess.run(
        [root / "scripts" / "play", *arguments],
        cwd=root,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if done.returncode != 0 and not may_fail:
        sys.exit(done.stdout)
    return time.monotonic() - started, done.stdout


def variables(**values: object) -> list[str]:
    return [f"-e{name}={value}" for name, value in values.items()]


def show(what: str, measured: str, target: str, met: bool) -> None:
    print(f"{what}: {measured} (target: {target}, {'met' if met else 'MISSED'})", flush=True)
