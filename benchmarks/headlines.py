"""Usage: .venv/bin/python benchmarks/headlines.py

Generates tables of identical cells, and counts those whose headline claims a difference. It needs no lab.
"""

import tempfile
from pathlib import Path

import numpy as np
from product import import_from_tests, show
from quiclab_analysis.report.sections import findings

TABLES = 300
SHAPES = (
    (21, 25, "steady", None),
    (21, 25, "lossy", None),
    (21, 7, "steady", None),
    (5, 100, "lossy", None),
    (5, 200, "steady", "p90"),
)
"""A shape has the number of cells, the trials of a cell, the kind of times, and the metric unless it is the median."""


def main() -> None:
    generated = import_from_tests("generated_tables")
    for cells, reps, kind, metric in SHAPES:
        chance, wrong = np.random.default_rng(1), 0
        with tempfile.TemporaryDirectory() as scratch:
            table = generated.Table(Path(scratch), cells, reps)
            for _ in range(TABLES):
                results = table.results(getattr(generated, kind)(chance, table.shape), metric)
                if generated.claims_a_difference(findings.headlines(results)):
                    wrong += 1
        show(f"{cells} cells of {reps} {kind} trials, {metric or 'median'}: a difference in {wrong} of {TABLES} tables")


if __name__ == "__main__":
    main()
