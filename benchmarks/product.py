"""Runs the product as a user does, for the benchmarks beside this file."""

import importlib
import json
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
ANALYZE = Path(sys.prefix, "bin", "quiclab-analyze")
DEFAULT_LAB = "/var/lib/quiclab-lab"


def play(
    *arguments: str | Path, root: Path = ROOT, environment: Mapping[str, str] | None = None, may_fail: bool = False
) -> tuple[float, str]:
    """Return how many seconds `scripts/play` took, and its output. By default, a failure ends the benchmark."""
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


def read_json(path: Path) -> Any:
    return json.loads(path.read_text())


def import_from_tests(name: str) -> ModuleType:
    """Import one of the modules with which the tests of the analysis generate their runs."""
    sys.path.append(str(ROOT / "analysis" / "tests"))
    return importlib.import_module(name)


def show(line: str) -> None:
    """Print a figure at once, even into a pipe, because a benchmark can take hours."""
    print(line, flush=True)
