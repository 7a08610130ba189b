import json

import numpy as np
import pytest
from quiclab_analysis.cli import main
from quiclab_analysis.report import precision
from quiclab_analysis.stats.estimates import median_estimate, values_needed
from quiclab_analysis.stats.precision import progress, shortfalls
from synthetic import Synthetic, cell
from test_regression import night

CELLS = [cell(), cell(kem="kyber768", ttfb_ms=2.0), cell(kem="hqc128", ttfb_ms=3.0)]


def timed(directory, **how):
    run = Synthetic(directory, CELLS, **{"reps": 25, "noise": 0.05} | how)
    for number, record in enumerate(run.records):
        record |= {"started": 1.8e9 + number, "elapsed_s": 0.5}
    return run


def ever_missed(values, sequential):
    estimates = (median_estimate(values[:count], sequential) for count in range(6, len(values), 3))
    return any(estimate.low > 0 or estimate.high < 0 for estimate in estimates)


def test_the_interval_holds_wherever_one_stops_and_the_usual_one_does_not():
    sequences = np.random.default_rng(1).standard_t(2, (200, 400))
    assert sum(ever_missed(values, True) for values in sequences) <= 10
    assert sum(ever_missed(values, False) for values in sequences) > 40


@pytest.mark.parametrize("sequential", [False, True])
def test_the_estimated_need_gives_the_wanted_width(sequential):
    def width(count, sequential):
        found = median_estimate(np.linspace(0, 1, count), sequential)
        return found.high - found.low

    needed = values_needed(50, sequential, 0.25)
    assert width(needed, True) / width(50, sequential) == pytest.approx(0.25, rel=0.15)


def test_a_cell_falls_short_only_if_its_interval_reaches_too_far(tmp_path):
    run = timed(tmp_path, precision=0.02, time_limit_s=60)
    for record in run.of_cell(0) + run.of_cell(2):
        record["client"]["report"]["ttfb_ms"] = 2.0
    results = run.results()
    (short,) = shortfalls(results, 0.02)
    found = results.headline(results.run.cells[1])
    assert (short.cell, short.rounds) == (1, 25)
    assert short.reach == max(found["ratio_ci_high"] / found["ratio"] - 1, 1 - found["ratio_ci_low"] / found["ratio"])
    warning, way_on = precision.missed(results)
    assert f"Kyber768 missed precision=2%: its interval reaches {short.reach:.1%}. It needs about " in warning
    assert f"-e resume={tmp_path}" in way_on


def test_an_interruption_does_not_count_against_the_time_limit(tmp_path):
    run = timed(tmp_path, precision=0.02, time_limit_s=60)
    for record in run.records[30:]:
        record["started"] += 86400
    assert progress([run.results()]).spent_s == pytest.approx(74)


def test_the_last_line_offers_a_precision_only_for_a_ratio_that_may_be_one(tmp_path, capsys):
    assert main(["report", "--json", "--command=play it", str(timed(tmp_path / "open").write())]) == 0
    last = json.loads(capsys.readouterr().out)["text"].splitlines()[-1]
    assert last.startswith("This run cannot tell the ratio of Kyber768 from 1.")
    assert last.endswith("min of trials: play it -e precision=2%")
    assert precision.offer([Synthetic(tmp_path / "clear").results()], tmp_path, None) is None


@pytest.mark.parametrize(("precision", "code"), [(None, 0), (0.01, 1)])
def test_a_night_with_a_fine_precision_reports_a_change_of_that_size(tmp_path, precision, code):
    main(["accept", str(night(tmp_path, 0))])
    night(tmp_path, 1, 1.022, 1.022, lambda run: run.manifest["plan"].update(precision=precision))
    assert main(["history", str(tmp_path)]) == code
