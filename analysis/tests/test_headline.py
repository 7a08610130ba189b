"""A headline states what holds for the whole table, and hides neither a tail nor a cell that did not finish."""

import re

import numpy as np
import pytest
from generated_tables import GeneratedTable, claims_a_difference, lossy, steady
from quiclab_analysis.cli import main
from quiclab_analysis.report import precision
from quiclab_analysis.report.sections import findings
from quiclab_analysis.stats.estimates import exact_rank_sum_estimate
from scipy.stats import mannwhitneyu
from synthetic import Synthetic, cell, fail, read_csv


@pytest.fixture
def chance():
    return np.random.default_rng(1)


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    return GeneratedTable(tmp_path_factory.mktemp("wide"), 21, 25)


@pytest.fixture(scope="module")
def two(tmp_path_factory):
    return GeneratedTable(tmp_path_factory.mktemp("two"), 2, 25)


@pytest.fixture(scope="module")
def long(tmp_path_factory):
    return GeneratedTable(tmp_path_factory.mktemp("long"), 2, 400)


def said(table, times):
    return findings.headlines(table.results(times))


@pytest.mark.parametrize("times", [steady, lossy])
def test_identical_cells_differ_in_at_most_one_run_of_twenty(wide, chance, times):
    assert sum(claims_a_difference(said(wide, times(chance, wide.shape))) for _ in range(100)) <= 5


def test_one_slower_cell_among_many_is_found_and_named(wide, chance):
    times = steady(chance, wide.shape)
    times[7] *= 1.5
    overview, slower = said(wide, times)
    assert claims_a_difference([overview])
    assert overview == "Against size=1B, the median TTFB is higher in 1 and not shown to differ in 19 of 20 cells."
    assert re.fullmatch(r"size=8B: 1\.\d\d times size=1B, simultaneous 95% interval 1\.\d\d to 1\.\d\d", slower)


def test_a_cell_is_the_highest_only_if_it_is_above_all_others(wide, chance):
    times = steady(chance, wide.shape)
    times[1:8] *= 3
    assert [line.partition(":")[0] for line in said(wide, times)[1:]] == ["Clearest rise"]
    times[7] *= 3
    assert said(wide, times)[1].startswith("Highest: size=8B: ")
    times[3] = np.inf
    assert "Highest" not in " ".join(said(wide, times))


@pytest.mark.parametrize("cells", [2, 21])
def test_a_ratio_whose_interval_says_nothing_is_not_given(tmp_path, chance, cells):
    table = GeneratedTable(tmp_path, cells, 9)
    times = steady(chance, table.shape, noise=0.01)
    times[1] *= [0.5, 0.57, 0.8, 2.8, 2.86, 3, 3.5, 3.96, 4]
    results = table.results(times)
    assert results.headline(results.run.cells[1])["ratio"] == pytest.approx(2.86, rel=0.05)
    (line,) = findings.headlines(results)
    assert not claims_a_difference([line])
    assert " times " not in line


def test_seven_rounds_show_a_large_difference_among_many_cells(tmp_path, chance):
    table = GeneratedTable(tmp_path, 44, 7)
    times = steady(chance, table.shape)
    times[5] *= 4
    assert said(table, times)[1].startswith("size=6B: ")


def test_the_exact_interval_of_ranks_excludes_what_the_test_rejects(chance):
    for shift in np.linspace(0, 3, 40):
        own, reference = chance.normal(shift, 1, 8), chance.normal(0, 1, 7)
        _, low, high = exact_rank_sum_estimate(own, reference, 0.99)
        assert (low > 0 or high < 0) == (mannwhitneyu(own, reference, method="exact").pvalue <= 0.01)


def test_too_few_rounds_name_no_extreme_and_say_how_many_it_takes(tmp_path, chance):
    table = GeneratedTable(tmp_path, 21, 3)
    (line,) = said(table, steady(chance, table.shape))
    assert line == "The 20 ratios have too few trials to show a difference in median TTFB. That takes at least reps=7."


def test_without_ratios_an_extreme_must_be_borne_out_too(tmp_path, chance):
    table = GeneratedTable(tmp_path, 8, 25, reference=None)
    times = steady(chance, table.shape)
    (line,) = said(table, times)
    assert line.endswith("This run does not show that any two of them differ.")
    times[2] *= 3
    _, lower, highest = said(table, times)
    assert lower.startswith("Clearly lower: ")
    assert highest.startswith("Highest: size=3B: median TTFB ")


def test_a_cell_that_hardly_finished_comes_first(wide, chance):
    times = steady(chance, wide.shape)
    times[4, 5:], times[9, 0] = np.inf, np.inf
    assert said(wide, times)[0] == "Not every trial finished: size=5B finished 5 of 25; size=10B finished 24 of 25."


def test_a_reference_that_hardly_finished_leaves_the_others_their_medians(two, chance):
    times = steady(chance, two.shape)
    times[0, 5:] = np.inf
    text = "\n".join(said(two, times))
    assert text.startswith("Not every trial finished: size=1B finished 5 of 25.\nsize=2B: median TTFB ")
    assert "There is no ratio of size=2B to size=1B." in text


def test_invalid_missing_and_unsupported_trials_are_told_apart(tmp_path):
    cells = [cell(), cell(kem="kyber768"), cell(kem="hqc128", plan={"unsupported": "it lacks HQC"})]
    run = Synthetic(tmp_path, cells)
    run.of_cell(1)[0]["client"]["report"]["group_id"] = 29
    fail(run.of_cell(1)[1]["client"], "lost")
    del run.records[-2:]
    first, *_, last = findings.headlines(run.results())
    assert first == "Not every trial finished: Kyber768 finished 5 of 8 (1 invalid, 1 not run)."
    assert last == "Unsupported, and so not measured: HQC-128."


def test_medians_on_two_peaks_never_get_the_ratio_of_their_pairs(tmp_path, capsys):
    run = Synthetic(tmp_path, [cell(ttfb_ms=50), cell(kem="kyber768", ttfb_ms=51)], reps=25, noise=0)
    for record in run.of_cell(0)[:10] + run.of_cell(1)[:15]:
        record["client"]["report"]["ttfb_ms"] += 999
    main(["report", str(run.write())])
    printed = capsys.readouterr().out
    assert "1.02" not in printed
    assert "21.00*" in printed
    assert "Kyber768: 15 of 25 trials stalled (60%), at about 1,050 ms instead of 51.00 ms, against 10 of 25" in printed
    assert "median TTFB 1,050 ms, against 50.00 ms for X25519" in printed
    (row,) = (row for row in read_csv(tmp_path / "summary.csv") if (row["cell"], row["metric"]) == ("1", "ttfb_ms"))
    assert (row["ratio"], row["ratio_of_medians"]) == ("1.02", "21")


def test_no_lossy_run_gives_a_ratio_that_its_medians_contradict(two, chance):
    apart = 0
    for _ in range(100):
        times = lossy(chance, two.shape, share=0.5)
        if max(medians := np.median(times, axis=1)) > 10 * min(medians):
            apart += 1
            text = " ".join(said(two, times))
            assert "stalled" in text.partition(". ")[0]
            assert not re.search(r"\b[01]\.\d\d+ times|the same", text)
    assert apart > 30


def test_medians_that_may_lie_on_either_peak_are_not_called_the_same(long, chance):
    times = chance.normal(50, 1, long.shape)
    times[0, :205] += 1000
    times[1, -205:] += 1000
    times[1] = np.roll(times[1], 100)
    assert said(long, times)[-1].startswith("size=2B: this run cannot tell its median TTFB from that of size=1B")


def test_stalls_lead_where_the_medians_are_the_same(long, chance):
    times = steady(chance, long.shape, noise=0.02)
    times[1, ::20] += 200
    first, second = said(long, times)
    assert first.startswith("size=2B: 20 of 400 trials stalled (5%), at about 20")
    assert first.endswith("against 0 of 400 for size=1B. It stalls more often.")
    assert " times size=1B at the median, " in second
    assert "The median TTFB is the same within" in second


def test_a_stall_sentence_has_the_unfinished_trials_that_its_test_counts(two, chance):
    times = lossy(chance, two.shape, share=0)
    times[0, 0], times[1, :11] = 1050, np.inf
    stalled = said(two, times)[1]
    assert stalled.startswith("size=2B: 0 of 25 trials stalled (0%), and 11 did not finish, against 1 of 25")
    assert stalled.endswith("It stalls more often.")
    assert said(two, times[::-1])[1].endswith("for size=1B, where 11 did not finish. It stalls less often.")


def test_a_cell_in_which_nearly_every_trial_stalls_is_not_passed_over(two):
    times = np.full(two.shape, 50)
    times[0, :10], times[1, :24] = 1050, 1050
    stalled, _ = said(two, times)
    assert stalled.startswith("size=2B: 24 of 25 trials stalled (96%), at about 1,050 ms instead of 50.00 ms")
    assert stalled.endswith("against 10 of 25 for size=1B. It stalls more often.")
    times[1] = 1050
    assert said(two, times)[0].startswith("size=2B: median TTFB 1,050 ms, against 50.00 ms for size=1B.")


def test_a_tail_leads_that_grows_without_more_stalls(long, chance):
    times = chance.normal(50, 1, long.shape)
    times[0, ::8] += 200
    times[1, 1::8] += 3000
    assert said(long, times)[0].startswith("size=2B differs in the tail: its p95 TTFB is 3,05")


def test_a_few_slow_trials_on_a_busy_host_do_not_lead(two, chance):
    times = steady(chance, two.shape)
    times[1] *= 1.5
    times[0, :2] += 30
    ratio, stalled = said(two, times)
    assert " times size=1B, 95% interval " in ratio
    assert "against 2 of 25 for size=1B" in stalled


def test_stacks_that_a_stored_plan_left_uncompared_get_ratios_to_the_first(tmp_path):
    stacks = {"quiche": 2, "lsquic": 3, "msquic": 4}
    cells = [cell(stack, ms, reference=number) for number, (stack, ms) in enumerate(stacks.items())]
    second, third = findings.headlines(Synthetic(tmp_path, cells, noise=0).results())
    assert "on lsquic: 1.50 times quiche, " in second
    assert "on msquic: 2.00 times quiche, " in third


def test_a_wide_interval_around_one_is_not_called_the_absence_of_a_difference(two):
    (line,) = said(two, [np.full(25, 2), 2 * np.linspace(0.8, 1.36, 25)])
    assert line.endswith("95% interval 0.96 to 1.20. That leaves open whether the median TTFB differs.")


def test_only_a_number_that_would_be_rounded_to_one_gets_more_digits(two):
    (line,) = said(two, [np.full(25, 2), 2 * np.repeat([1.0004, 1.5], [10, 15])])
    assert line == "size=2B: 1.50 times size=1B, 95% interval 1.0004 to 1.50"


def test_cells_far_apart_without_intervals_are_said_to_have_too_few_trials(tmp_path, chance):
    table = GeneratedTable(tmp_path / "levels", 6, 3, reference=None)
    (line,) = said(table, steady(chance, table.shape) * np.arange(1, 7)[:, None] ** 2)
    assert line.endswith("The trials are too few to show which of them differ.")
    table = GeneratedTable(tmp_path / "sequence", 3, 12, precision=0.05, time_limit_s=60)
    line, _ = said(table, steady(chance, table.shape, noise=0.01) * [[1], [3], [1]])
    assert line.endswith("(the trials are too few for a simultaneous interval).")


def test_a_narrow_interval_around_one_is_an_answer(two, tmp_path):
    results = two.results([np.full(25, 2), 2 * np.linspace(0.976, 1.024, 25)])
    (line,) = findings.headlines(results)
    assert line.endswith("95% interval 0.99 to 1.01. The median TTFB is the same within 1%.")
    assert precision.offer([results], tmp_path, "play") is None


@pytest.mark.parametrize(
    ("trial_s", "options"), [(0.01, "precision=2%"), (5, r"precision=10% -e time_limit=\d\dmin"), (600, None)]
)
def test_a_hint_proposes_only_what_an_hour_gives(two, tmp_path, trial_s, options):
    results = two.results([np.full(25, 2), 2 * np.geomspace(1 / 1.5, 1.5, 25)])
    results.trials["elapsed_s"] = trial_s
    offered = precision.offer([results], tmp_path, "play")
    assert re.search(rf"\d (s|min) of trials: play -e {options}$", offered) if options else offered is None


def test_a_missed_precision_proposes_no_days_of_trials(tmp_path, chance):
    table = GeneratedTable(tmp_path, 2, 25, precision=0.001, time_limit_s=60)
    (warning,) = precision.missed(table.results(steady(chance, table.shape, noise=0.3)))
    assert warning.endswith("Its trials scatter too widely for that precision.")
