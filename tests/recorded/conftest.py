"""What real runs show of times and shares, which noise could spoil in a live test.

The runs of this folder's experiments are kept beside them. benchmarks/expectations.py makes new ones, and names their
directory in QUICLAB_RECORDED.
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


@pytest.fixture(scope="session")
def unpacked(tmp_path_factory):
    def unpack(name):
        directory = tmp_path_factory.mktemp("recorded")
        shutil.unpack_archive(
            Path(os.environ.get("QUICLAB_RECORDED", Path(__file__).parent), f"{name}.tar.xz"), directory
        )
        return directory / name

    return unpack


@pytest.fixture(scope="session")
def recorded(unpacked):
    """Gives a run with the tables that today's analysis makes of it, and its `results`."""

    @functools.cache
    def analysed(name):
        outcome = Outcome(0, "", unpacked(name))
        with classify_trials(run := Run.load(outcome.output)) as rows:
            outcome.results = Results(run, rows)
        write_tables(outcome.results)
        return outcome

    return analysed
