"""Usage: .venv/bin/python benchmarks/combine.py

Combines 10 and then 100 synthetic runs of 1,000 trials. Needs no lab.
"""

import importlib
import sys
import tempfile
from pathlib import Path

from large_run import KEMS, cost
from product import ROOT, show
from quiclab_analysis.stats.writing import write_tables


def write(directory: Path) -> Path:
    sys.path.append(str(ROOT / "analysis" / "tests"))
    synthetic = importlib.import_module("synthetic")
    run = synthetic.Synthetic(directory, [synthetic.cell(kem=kem) for kem in KEMS], 1000 // len(KEMS))
    run.manifest["id"] = directory.name
    write_tables(run.results())
    return directory


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        runs = [write(Path(directory, str(number))) for number in range(100)]
        command: list[str | Path] = [
            Path(sys.prefix, "bin", "quiclab-analyze"),
            "combine",
            "--output",
            Path(directory, "study"),
        ]
        few, many = (cost([*command, *runs[:count]])[0] for count in (10, 100))
    show("10 runs, then 100", f"{few:.1f} s, {many:.1f} s: {many / few:.1f} times", "12 times", many <= 12 * few)


if __name__ == "__main__":
    main()
