"""Percentiles have intervals, and the findings can be about one."""

import numpy as np
import pytest
from generated_tables import GeneratedTable, lossy, steady
from quiclab_analysis.cli import main
from quiclab_analysis.model.confidence import trials_for_interval
from quiclab_analysis.model.metrics import TTFB
from quiclab_analysis.report.sections import findings
from quiclab_analysis.stats.contrast import Contrast
from quiclab_analysis.stats.estimates import percentile_interval
from quiclab_analysis.stats.precision import shortfalls
from quiclab_analysis.stats.samples import BY_ROUND, Sample
from scipy.stats import binom
from synthetic import Synthetic, cell, read_csv


@pytest.mark.parametrize("point", [1, 10, 90, 95, 99, 99.9])
def test_an_interval_has_both_ends_from_the_number_of_trials_that_the_planner_names(point):
    count = trials_for_interval(point)
    assert np.isfinite(percentile_interval(np.arange(count), point)).all()
    assert np.isfinite(percentile_interval(np.arange(count - 1), point)).sum() == 1


@pytest.mark.parametrize(("point", "count"), [(90, 100), (95, 1000), (5, 400)])
def test_each_end_is_the_nearest_that_misses_one_time_in_forty(point, count):
    low, high = percentile_interval(np.arange(count), point)
    assert binom.cdf(low, count, point / 100) <= 0.025 < binom.cdf(low + 1, count, point / 100)
    assert binom.sf(high, count, point / 100) <= 0.025 < binom.sf(high - 1, count, point / 100)


def test_a_percentiles_interval_holds_wherever_one_stops():
    def ever_missed(values):
        intervals = (percentile_interval(np.sort(values[:count]), 90, True) for count in range(10, 600, 10))
        return any(low > 0.9 or high < 0.9 for low, high in intervals)

    assert sum(map(ever_missed, np.random.default_rng(1).random((200, 600)))) <= 10


@pytest.mark.parametrize("times", [steady, lossy, lambda chance, shape: lossy(chance, shape, share=0.05)])
def test_the_interval_of_a_ratio_of_percentiles_covers_the_true_one(times):
    chance, covered = np.random.default_rng(1), 0
    for _ in range(300):
        own, reference = (Sample(side, np.arange(200), 1) for side in times(chance, (2, 200)) * [[3], [1]])
        _, low, high = Contrast(own, reference, TTFB, BY_ROUND).of_percentile(95)
        covered += low <= 3 <= high
    assert covered >= 285


@pytest.mark.parametrize("how", ["planned", "chosen"])
def test_a_report_is_about_the_percentile_that_was_named(tmp_path, capsys, how):
    plan = {"metric": "ttfb_p90_ms"} if how == "planned" else {}
    run = Synthetic(tmp_path, [cell(), cell(kem="kyber768")], reps=100, noise=0, **plan)
    for record in run.of_cell(1)[::4]:
        record["client"]["report"]["ttfb_ms"] = 6
    assert main(["report", str(run.write()), *([] if plan else ["--metric", "P90"])]) == 0
    printed = capsys.readouterr().out
    assert "p90 TTFB [ms]" in printed
    assert "Kyber768: 3.00 times the p90 TTFB of X25519, 95% interval 3.00 to 3.00" in printed
    rows = {row["metric"]: row for row in read_csv(tmp_path / "summary.csv") if row["cell"] == "1"}
    assert [rows["ttfb_p90_ms"][name] for name in ("percentile", "median", "ratio")] == ["90", "6", "3"]
    usual = [rows["ttfb_ms"][name] for name in ("median", "ratio", "p99", "p99_ci_low", "p99_ci_high")]
    assert usual == ["2", "1", "6", "6", ""]
    assert (tmp_path / "figures" / "ttfb_p90_ms.png").exists()
    assert "| 6.00 | 6.00 to ? |" in (tmp_path / "tables" / "tails.md").read_text()


def test_a_run_says_how_many_trials_its_percentile_would_take(tmp_path):
    table = GeneratedTable(tmp_path, 2, 25)
    times = steady(np.random.default_rng(1), table.shape)
    (said,) = findings.headlines(table.results(times, "p99"))
    assert said.startswith("A p99 takes 100 trials of a cell, and its interval 368. This run has 25")
    assert findings.headlines(table.results(times, "p95"))[-1].endswith("Both ends take reps=72.")
    times[1, :3] = np.inf
    assert "There is no p95 TTFB of size=2B." in findings.headlines(table.results(times, "p95"))


def test_percentiles_that_the_run_cannot_tell_apart_get_no_ratio(tmp_path):
    table = GeneratedTable(tmp_path, 3, 36)
    times = np.full(table.shape, 30.0)
    times[2, :5] = 45
    *_, said, more = findings.headlines(table.results(times, "p90"))
    assert said == "size=3B: p90 TTFB 45.00 ms, against 30.00 ms for size=1B. This run cannot tell the two apart."
    assert more.endswith("Both ends take reps=44.")


def test_an_open_end_of_a_ratios_interval_is_left_empty(tmp_path):
    table = GeneratedTable(tmp_path, 2, 25)
    results = table.results(steady(np.random.default_rng(1), table.shape), "p90")
    assert [name for name in results.headline(results.run.cells[1]) if name.startswith("ratio")] == ["ratio"]


def test_a_precision_is_that_of_the_percentiles_ratio(tmp_path):
    table = GeneratedTable(tmp_path, 2, 200, precision=0.02, time_limit_s=60)
    times = np.full(table.shape, 2.0)
    times[1, :40] = np.linspace(3, 9, 40)
    assert not list(shortfalls(table.results(times), 0.02))
    (short,) = shortfalls(table.results(times, "p90"), 0.02)
    assert short.reach > 0.1
    assert short.more_rounds > 200
