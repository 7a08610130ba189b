"""Usage: .venv/bin/python benchmarks/history.py NIGHT

Times `quiclab-analyze history` over 1,000 copies of a night's tables, one of them damaged.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from product import ANALYZE, show

NIGHTS = 1000


def main() -> None:
    night = Path(sys.argv[1]).absolute()
    files = [path for name in ("manifest.json", "*.csv") for path in night.glob(f"*/{name}")]
    with tempfile.TemporaryDirectory(dir=night.parent.parent) as scratch:
        for day in range(NIGHTS):
            copy = Path(scratch, f"night{day:04}")
            for path in files:
                (copy / path.parent.name).mkdir(parents=True, exist_ok=True)
                os.link(path, copy / path.relative_to(night))
            created = (datetime(2024, 1, 1, tzinfo=UTC) + timedelta(days=day)).isoformat()
            (copy / "night.json").write_text(json.dumps({"created": created, "finished": True, "errors": []}))
        # The damaged copy keeps its night.json. Without that, it would take its manifests' date and be the latest.
        next(Path(scratch, "night0500").glob("*/summary.csv")).unlink()
        started = time.monotonic()
        done = subprocess.run([ANALYZE, "history", scratch], capture_output=True, text=True)
        seconds = time.monotonic() - started
    if "Skipped night0500" not in done.stdout:
        sys.exit(done.stdout + done.stderr)
    runs = {path.parent for path in files}
    show(f"{NIGHTS} nights of {len(runs)} runs each: {seconds:.1f} s")


if __name__ == "__main__":
    main()
