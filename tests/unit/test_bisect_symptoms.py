"""A bisection finds whatever a night fails on, says where it is, and ends with a night's summary."""

import json
import re

import numpy as np
import pytest
from ansible_collections.quiclab.testbed.plugins.module_utils.model.errors import UserError
from ansible_collections.quiclab.testbed.plugins.plugin_utils.campaigns import resume_hint
from generated_bisection import VARIANTS, Search
from quiclab_analysis.regression import bisection_summary, bisection_suspects
from quiclab_analysis.regression.measured import MeasuredRun
from quiclab_analysis.stats.writing import write_tables
from synthetic import Synthetic, cell, fail
from test_regression import lossy

CULPRIT = 4
RELEASED_KEYS = {"outcome", "culprit", "range", "headline", "component", "good", "bad", "merge_bases", "comparisons"}


@pytest.fixture(autouse=True)
def own_files(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(resume_hint, "_FILE", tmp_path / "hint.json")


def delay(record, milliseconds, keys=("ttfb_ms", "first_byte_ms")):
    for key in keys:
        record["client"]["report"][key] += milliseconds


def slower(record, number, chance):
    if number >= CULPRIT:
        delay(record, 0.14)


def stalling(record, number, chance):
    # The host has stalls of its own, with every commit.
    if chance.random() < 0.02:
        delay(record, 3)
    if number >= CULPRIT and chance.random() < 0.05:
        delay(record, 200)


def late(record, number, chance):
    if number >= CULPRIT:
        delay(record, 25, ["first_byte_ms"])


def failing_alike(record, number, chance):
    if chance.random() < 0.01:
        fail(record["server"], "reset")


def failing_more(record, number, chance):
    if chance.random() < (0.08 if number >= CULPRIT else 0.005):
        fail(record["server"], "reset")


def invalid(record, number, chance):
    if number >= CULPRIT:
        record["client"]["report"]["group_id"] = 23


def larger(record, number, chance):
    if number >= CULPRIT:
        record["client"]["report"]["key_share_bytes"] += 64


def erring(record, number, chance):
    if number >= CULPRIT:
        record["client"]["report"] |= {"errors": chance.randint(80, 100), "latency_errors": 0}


def check_summary(search, verdict):
    assert RELEASED_KEYS | {"text"} <= set(verdict)
    assert len([line for line in search.summary.splitlines() if not line.startswith("|")]) <= 10
    assert search.summary.replace("\\", "").startswith(f"# {verdict['headline']}\n")
    assert search.said.startswith(verdict["headline"])
    assert not re.search(r"_(ms|bytes|percent|instructions|trips)\b", search.said + json.dumps(verdict["text"]))


@pytest.mark.parametrize(
    ("trial", "measure", "claim"),
    [
        (slower, "handshake", r"the handshake time \(TTFB\) of x25519 on quiche rose by [67]\.\d%"),
        (stalling, "handshake", r"x25519 on quiche stalls in [3-7][.\d]*% of its trials"),
        (late, "handshake", r"the time to the response of x25519 on quiche rose by 1,?0\d\d"),
        (failing_more, "handshake", r"x25519 on quiche fails [\d.]+% of its trials"),
        (invalid, "handshake", r"x25519 on quiche fails 100% of its trials"),
        (larger, "handshake", r"the key share of x25519 on quiche went from 800 B to 864 B"),
        (erring, "load", r"x25519 on quiche \(load\) fails [\d.]+% of its requests"),
    ],
)
def test_each_symptom_leads_to_its_commit(tmp_path, trial, measure, claim):
    search = Search(tmp_path, trial, measure=measure, reps="20" if measure == "load" else "100")
    verdict, culprit = search.end(), search.commits[CULPRIT]
    assert (verdict["outcome"], verdict["culprit"], verdict["range"]) == ("culprit", culprit, [culprit])
    assert re.match(f"Regression: {claim}", verdict["headline"])
    assert verdict["headline"].endswith(f'The first bad commit is {culprit[:12]} "Change {CULPRIT}".')
    assert "\n| x25519 on quiche" in search.summary
    check_summary(search, verdict)


@pytest.mark.parametrize("metric", ["error_percent", "latency_p99_ms"])
def test_errors_are_searched_in_a_load_whose_own_metric_gives_no_ratio(tmp_path, metric):
    """Without errors the share of them is zero, and with them the p99 falls among the failed requests."""

    def prepare(run, numbers, plan):
        run.manifest["plan"]["metric"] = metric

    def losing(record, number, chance):
        erring(record, number, chance)
        if number >= CULPRIT:
            del record["client"]["report"]["latency_p99_ms"]

    search = Search(tmp_path, losing, measure="load", reps="20")
    search.prepare = prepare
    verdict = search.end()
    assert (verdict["culprit"], verdict["regressions"][0]["kind"]) == (search.commits[CULPRIT], "errors")


def counts(run, numbers, plan):
    """From the culprit on, a new function of quiche calls a hash function of its TLS library."""
    for position, number in enumerate(numbers if plan.switches.instructions else ()):
        added = 3e5 if number >= CULPRIT else 0
        exchanges = [{"client": 2e6 + 100 * turn, "server": 5e6 + added + 100 * turn} for turn in range(6)]
        stack = "main;endpoint`quiche::Connection::recv;endpoint`quiche::audit;endpoint`sha256_block_data_order"
        run.count(position, exchanges, {"server": {stack: added}})


def test_the_verdict_names_the_function_that_grew(tmp_path):
    search = Search(tmp_path, instructions="true")
    search.prepare = counts
    verdict = search.end()
    assert verdict["culprit"] == search.commits[CULPRIT]
    assert "x25519 on quiche runs 6.0% more instructions on the server, in quiche::audit" in verdict["headline"]
    assert [finding["function"] for finding in verdict["regressions"]] == ["quiche::audit"]
    check_summary(search, verdict)


def test_retransmissions_in_counted_exchanges_hide_no_suspect_that_a_night_has(tmp_path):
    cells = [cell(variant=variant) for variant in VARIANTS]
    run = Synthetic(tmp_path, cells, reps=16, noise=0, swept=["kem", "variant"])
    for position, millions in enumerate([[5, 5, 5, 5, 5.5, 5.5], [5.1] * 6]):
        run.count(position, [{"client": 2e6, "server": count * 1e6} for count in millions], {"server": {"main": 1}})
    write_tables(run.results())
    assert [suspect.column for suspect in bisection_suspects.survey([MeasuredRun(tmp_path)]).symptoms] == [
        "server_instructions"
    ]


@pytest.mark.parametrize(("count", "tried", "fault"), [(6, 6, None), (25, 23, "The search left 2 suspects untried.")])
def test_no_cell_that_leaves_the_margin_open_passes_untried(tmp_path, count, tried, fault):
    """Five rounds give no interval."""
    cells = [cell(size=size + 1, variant=variant) for size in range(count) for variant in VARIANTS]
    write_tables(Synthetic(tmp_path, cells, reps=5, noise=0, swept=["size", "variant"]).results())
    found = bisection_suspects.survey([MeasuredRun(tmp_path)])
    assert [suspect.to_rule_out for suspect in found.symptoms] == [None] * 3 + [pytest.approx(np.log(1.1))] * (
        tried - 3
    )
    assert (found.fault and found.fault.partition(" Give")[0]) == fault


def test_failures_that_both_commits_have_alike_are_no_symptom(tmp_path):
    search = Search(tmp_path, failing_alike, seed=2)
    verdict = search.end()
    assert "failed trials" in verdict["comparisons"][0]["text"], "This seed's failures look suspect at first."
    assert (verdict["outcome"], verdict["range"], verdict["regressions"]) == ("not_worse", [], [])
    assert verdict["headline"].startswith("No regression. ")
    assert "| x25519 on quiche | handshake time" in search.summary
    check_summary(search, verdict)


def test_failures_that_both_commits_have_alike_do_not_hide_another_symptom(tmp_path):
    search = Search(tmp_path, lambda *trial: (stalling(*trial), failing_alike(*trial)), seed=2)
    verdict = search.end()
    assert (verdict["culprit"], verdict["regressions"][0]["kind"]) == (search.commits[CULPRIT], "tail")


def test_round_trips_that_loss_adds_by_chance_are_no_symptom(tmp_path):
    """Half of the handshakes take another round trip, so the two medians lie on either side."""

    def round_trips(results):
        trials = results.trials
        shares = np.where(trials["cell"] == 0, 0.46, 0.54)
        trials["round_trips"] = 1 + (trials["rep"] <= shares * trials["rep"].max())

    search = Search(tmp_path)
    search.prepare, search.finish = lambda run, numbers, plan: lossy(run), round_trips
    assert search.end()["outcome"] == "not_worse"


def test_another_round_trip_on_a_lossy_link_is_searched_with_the_rounds_that_show_it(tmp_path):
    """Loss gives two trials in five another round trip, which 16 rounds cannot tell from all of them."""
    search = Search(tmp_path)

    def prepare(run, numbers, plan):
        lossy(run)
        search.numbers = np.array(numbers)

    def round_trips(results):
        trials = results.trials
        is_bad = search.numbers[trials["cell"].to_numpy()] >= CULPRIT
        trials["round_trips"] = 1 + is_bad + trials["rep"].mod(5).isin([1, 2])

    search.prepare, search.finish = prepare, round_trips
    assert search.end()["culprit"] == search.commits[CULPRIT]


def test_a_percentile_is_refused_since_the_median_would_be_judged_in_its_place(tmp_path):
    with pytest.raises(UserError, match="Give ttfb_ms in place of ttfb_p95_ms"):
        Search(tmp_path, commits=1, metric="p95").begin()


def unbuilt(broken):
    def prepare(run, numbers, plan):
        for position in (position for position, number in enumerate(numbers) if number in broken):
            for record in run.of_cell(position):
                run.records[record["trial"]] = {"trial": record["trial"], "skipped": "Building quiche failed\nerror"}

    return prepare


def test_a_range_has_the_finding_and_the_subjects_of_its_commits(tmp_path):
    search = Search(tmp_path, larger)
    search.prepare = unbuilt([3, 4])
    verdict = search.end()
    assert (verdict["outcome"], verdict["range"]) == ("range", search.commits[3:6])
    assert "went from 800 B to 864 B. The first bad commit is one of the 3 up to" in verdict["headline"]
    assert all(f'"Change {number}"' in search.summary for number in (3, 4, 5))
    check_summary(search, verdict)


def test_a_bad_commit_that_does_not_build_has_a_summary_too(tmp_path):
    search = Search(tmp_path)
    search.prepare = unbuilt([6])
    verdict = search.end()
    assert (verdict["outcome"], verdict["headline"].startswith("Could not judge: ")) == ("not_judged", True)
    assert "Building quiche failed" in search.summary
    check_summary(search, verdict)


def test_each_step_is_announced_before_it_is_built_and_measured(tmp_path, capsys):
    search = Search(tmp_path, larger)
    step = search.begin()
    announced = [search.call.lines[-1].strip()]
    while (step := search.take(step)).parts:
        announced.append(capsys.readouterr().out.strip().splitlines()[-1])
    expected = [
        ("about 5 steps", "Building and measuring", 6),
        ("about 4 steps", "Measuring", 6),
        ("about 3 steps", "Building and measuring", 3),
        ("about 2 steps", "Building and measuring", 4),
        ("no step", "Building and measuring", 4),
    ]
    assert [line.partition('". ')[0] for line in announced] == [
        f'Step {position}, {left} left after it: {doing} {search.commits[number][:12]} "Change {number}'
        for position, (left, doing, number) in enumerate(expected, 1)
    ]


def test_a_subject_stays_text_in_the_summary(tmp_path):
    search = Search(tmp_path, larger, subject="<img src=x> | [a](b) @all {}")
    search.end()
    assert "img src=x" in search.summary
    assert not re.search(r"(?<!\\)(<img|\[a\]|@all)", search.summary)


def test_a_summary_of_the_users_own_is_kept_and_the_result_is_still_told(tmp_path):
    search = Search(tmp_path, larger, commits=CULPRIT)
    headline = search.end()["headline"]
    (search.output / "summary.md").write_text("Mine")
    said = bisection_summary.write(search.output)
    assert (said.startswith(headline), "counts as your file" in said) == (True, True)
    assert (search.output / "summary.md").read_text() == "Mine"


@pytest.mark.parametrize(
    ("trial", "measure", "stored"),
    [
        (slower, "handshake", {"kind": "time", "effect": 0.068}),
        (invalid, "handshake", {"kind": "failure", "effect": 101 / 102, "usual": 1 / 102}),
        (erring, "load", {"kind": "exact", "column": "error_percent", "effect": 1}),
    ],
)
def test_a_search_that_the_first_release_began_goes_on(tmp_path, trial, measure, stored):
    search = Search(tmp_path, trial, measure=measure, reps="20")
    search.take(search.take(search.begin()))
    state = json.loads((search.output / "bisect.json").read_text())
    survey, confirming, cut_off = state["comparisons"]
    confirmed = {"measure": measure, "cells": [0, 1], "label": "TTFB of x25519 on quiche", "usual": 0} | stored
    suspect = {key: value for key, value in confirmed.items() if key != "effect"} | {"usual": 0}
    survey["outcome"] = {"judgement": "suspect", "text": "Most of all in it.", "symptoms": [suspect]}
    confirming |= {"symptom": suspect, "outcome": {"judgement": "bad", "text": "Text.", "symptoms": [confirmed]}}
    cut_off["symptom"] = confirmed
    (search.output / "bisect.json").write_text(json.dumps(state))

    step = search.resume()
    assert f'{search.commits[3][:12]} "Change 3"' in search.call.lines[-1]
    verdict = search.end(step)
    assert verdict["culprit"] == search.commits[CULPRIT]
    check_summary(search, verdict)
