from dataclasses import replace

import numpy as np
import pytest
from quiclab_analysis.model.bisection import Bisection, Comparison, Judgement, Symptom, SymptomKind
from quiclab_analysis.model.errors import UserError
from quiclab_analysis.model.store import BisectionDirectory
from quiclab_analysis.regression.bisection import assess
from synthetic import Synthetic, cell
from test_instructions import with_counts
from test_regression import failing, written

TIME = Symptom(SymptomKind.TIME, "handshake", [0, 1], "TTFB of x25519 on quiche")
FAILURE = replace(TIME, kind=SymptomKind.FAILURE)
COUNT = replace(TIME, kind=SymptomKind.INSTRUCTIONS, column="server_instructions")
SIZE = replace(TIME, kind=SymptomKind.EXACT, column="key_share_bytes")


def assessed(directory, symptom, factor=1.0, change=lambda run: None, reps=(60,), noise=0.01):
    for number, count in enumerate(reps):
        (directory / str(number)).mkdir()
        cells = [cell(variant="baseline"), cell(variant="candidate", ttfb_ms=2 * factor)]
        run = Synthetic(directory / str(number) / "handshake", cells, reps=count, noise=noise)
        change(run)
        written(run)
    comparison = Comparison("b", "a", symptom, [str(number) for number in range(len(reps))])
    BisectionDirectory(directory).state.write(Bisection("quiche", "url", "a", "b", 600, [], [comparison]))
    return assess(directory)


def larger_key_share(run):
    for record in run.of_cell(1):
        record["client"]["report"]["key_share_bytes"] += 64


def unbuilt(run):
    for record in run.of_cell(1):
        run.records[record["trial"]] = {"trial": record["trial"], "skipped": "Building quiche failed\nerror: no"}


def test_the_whole_experiment_names_the_clearest_suspect_first(tmp_path):
    found = assessed(tmp_path, None, 1.05, lambda run: (larger_key_share(run), with_counts(run, 1.02)))
    assert [(symptom.kind, symptom.column) for symptom in found.symptoms] == [
        (symptom.kind, symptom.column) for symptom in (SIZE, COUNT, TIME)
    ]


@pytest.mark.parametrize(
    ("symptom", "how", "judgement"),
    [
        (None, {}, Judgement.GOOD),
        (None, {"change": unbuilt}, Judgement.SKIPPED),
        (TIME, {"factor": 1.05}, Judgement.BAD),
        (TIME, {}, Judgement.GOOD),
        (TIME, {"factor": 1.05, "noise": 0.1}, Judgement.UNCLEAR),
        (TIME, {"factor": 1.05, "noise": 0.1, "reps": (60, 3000)}, Judgement.BAD),
        (replace(TIME, effect=np.log(1.05)), {"factor": 1.04}, Judgement.BAD),
        (replace(TIME, effect=np.log(1.05)), {"factor": 1.015}, Judgement.GOOD),
        (replace(TIME, effect=np.log(1.05)), {"change": unbuilt}, Judgement.SKIPPED),
        (replace(TIME, effect=np.log(1.05)), {"change": failing(1, 60)}, Judgement.SKIPPED),
        (COUNT, {"change": lambda run: with_counts(run, 1.02)}, Judgement.BAD),
        (replace(COUNT, effect=0.02), {"change": with_counts, "factor": 2}, Judgement.GOOD),
        (SIZE, {"change": larger_key_share}, Judgement.BAD),
        (replace(SIZE, effect=1), {"factor": 2}, Judgement.GOOD),
        (FAILURE, {"change": failing(1, 20)}, Judgement.BAD),
        (FAILURE, {"change": failing(1, 2)}, Judgement.UNCLEAR),
        (replace(FAILURE, effect=0.3, usual=0.01), {"change": failing(1, 15)}, Judgement.BAD),
        (replace(FAILURE, effect=0.3, usual=0.01), {"change": failing(1, 1)}, Judgement.GOOD),
        (replace(FAILURE, effect=0.03, usual=0.01), {}, Judgement.UNCLEAR),
        (replace(FAILURE, effect=0.9, usual=0.01), {"change": unbuilt}, Judgement.SKIPPED),
    ],
)
def test_a_comparison_is_judged_by_its_symptom_alone(tmp_path, symptom, how, judgement):
    assert assessed(tmp_path, symptom, **how).judgement is judgement


def test_a_run_that_ended_early_judges_no_commit(tmp_path):
    with pytest.raises(UserError, match="ended early: The disk is full"):
        assessed(tmp_path, TIME, change=lambda run: run.manifest.update(error="The disk is full."))
