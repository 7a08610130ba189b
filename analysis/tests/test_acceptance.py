import json

import pytest
from quiclab_analysis.cli import main
from quiclab_analysis.report.acceptance import problems, warnings
from synthetic import Synthetic, cell, fail, results_of


def failing(tmp_path, count, **plan):
    run = Synthetic(tmp_path, [cell(), cell(kem="kyber768", plan=plan)], reps=10)
    for record in run.of_cell(1)[:count]:
        fail(record["client"], "lost")
    return run.results()


def test_failures_within_min_ok_only_warn(tmp_path):
    results = failing(tmp_path, 1)
    assert problems(results) == []
    assert warnings(results) == ["Some trials failed, within min_ok: Kyber768."]


def test_a_cell_below_min_ok_is_a_problem_with_its_cause(tmp_path):
    assert problems(failing(tmp_path, 2)) == ["Kyber768: 8 of 10 trials ok, below min_ok 90%: the client failed: lost"]


@pytest.mark.parametrize(("count", "remark"), [(10, "Failed as expected"), (0, "Expected to fail, but did not")])
def test_an_expected_failure_is_no_problem_either_way(tmp_path, count, remark):
    results = failing(tmp_path, count, expect_failure=True)
    assert problems(results) == []
    assert warnings(results) == [f"{remark}: Kyber768."]


def test_one_invalid_trial_is_a_problem_even_where_failure_is_expected(tmp_path):
    run = Synthetic(tmp_path, [cell(plan={"expect_failure": True})], reps=100)
    run.records[5]["client"]["report"]["resumed"] = True
    (problem,) = problems(run.results())
    assert "1 of 100 trials invalid" in problem


@pytest.mark.parametrize(("requested", "expected"), [(True, []), (False, ["No cell that was asked for ran."])])
def test_an_unsupported_cell_is_a_problem_only_if_nothing_else_was_asked_for(tmp_path, requested, expected):
    cells = [cell(plan={"requested": requested}), cell(kem="kyber768", plan={"unsupported": "no liboqs"})]
    assert problems(Synthetic(tmp_path, cells).results()) == expected


def test_a_run_that_was_cut_off_is_analysed_and_says_so(tmp_path):
    directory = Synthetic(tmp_path).write()
    path = directory / "raw/alpha/slice-0000/trials.jsonl"
    path.write_bytes(path.read_bytes()[:-40])
    results = results_of(directory)
    assert len(results.ok) == 15
    assert problems(results) == ["The run is partial: 1 of 16 trials left no record."]


def test_a_run_that_never_reached_a_host_still_gets_a_report(tmp_path, capsys):
    run = Synthetic(tmp_path, beside="kempf_table_2")
    run.records = []
    run.manifest["error"] = "beta is unreachable"
    del run.manifest["hosts"], run.manifest["certificates"]
    assert main(["report", "--json", str(run.write())]) == 1
    assert json.loads(capsys.readouterr().out)["problems"][0] == "The run ended early: beta is unreachable"
    assert "beta is unreachable" in (tmp_path / "report.html").read_text()


def test_an_unknown_paper_is_named(tmp_path):
    (warning,) = warnings(Synthetic(tmp_path, beside="../algorithms").results())
    assert "no published figures named ../algorithms" in warning
    assert "kempf_table_2" in warning


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("manifest.json", lambda text: text[:50], "is damaged"),
        ("manifest.json", lambda text: "[]", "is damaged"),
        ("manifest.json", lambda text: text.replace('"format_version": 1', '"format_version": 9'), "format version 9"),
        ("raw/alpha/slice-0000/trials.jsonl", lambda text: "{\n" + text, "line 1 is not JSON"),
        ("raw/alpha/slice-0000/trials.jsonl", lambda text: text + text, "line 17 repeats a trial"),
        (
            "raw/alpha/slice-0000/trials.jsonl",
            lambda text: text.replace('"server":', '"other":'),
            "line 1 is damaged: it lacks the key 'server'",
        ),
    ],
)
def test_a_damaged_run_exits_with_2_and_names_the_file(tmp_path, capsys, name, damage, message):
    path = Synthetic(tmp_path).write() / name
    path.write_text(damage(path.read_text()))
    assert main(["report", str(tmp_path)]) == 2
    error = capsys.readouterr().err
    assert str(path) in error
    assert message in error
    assert "Traceback" not in error


def test_a_directory_without_a_run_exits_with_2(tmp_path, capsys):
    assert main(["report", str(tmp_path)]) == 2
    assert "is not a run" in capsys.readouterr().err
