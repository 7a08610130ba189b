"""Tests of the analysis on real runs, which are kept here as archives beside their experiments.

No change to an endpoint can fail these tests. tests/lab checks the endpoints' counts and bytes, and a benchmark their
times and shares. benchmarks/expectations.py records new archives, and names their directory in QUICLAB_RECORDED.
"""

import functools
import os
import shutil
from pathlib import Path

import pytest
from quiclab_analysis.evidence.run import Run
from quiclab_analysis.evidence.trials import classify_trials
from quiclab_analysis.stats.results import Results
from quiclab_analysis.stats.writing import write_tables
from shell import Outcome

ARCHIVES = Path(os.environ.get("QUICLAB_RECORDED", Path(__file__).parent))


@pytest.fixture(scope="session")
def unpacked(tmp_path_factory):
    def unpack(name):
        directory = tmp_path_factory.mktemp("recorded")
        shutil.unpack_archive(ARCHIVES / f"{name}.tar.xz", directory)
        return directory / name

    return unpack


@pytest.fixture(scope="session")
def recorded(unpacked):
    """Return a function that analyses a recorded run, and returns the run with its tables and its `results`."""

    @functools.cache
    def analysed(name):
        outcome = Outcome(0, "", unpacked(name))
        run = Run.load(outcome.output)
        with classify_trials(run) as rows:
            outcome.results = Results(run, rows)
        write_tables(outcome.results)
        return outcome

    return analysed
