import json
import random
from datetime import UTC, datetime, timedelta
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from quiclab_analysis.cli import main
from quiclab_analysis.stats.comparison import rank_sum_test
from quiclab_analysis.stats.writing import write_tables
from synthetic import Synthetic, cell, fail


def created(day):
    return (datetime(2027, 1, 1, tzinfo=UTC) + timedelta(days=day)).strftime("%Y-%m-%dT%H:%M:%SZ")


def written(run):
    """Write the run's tables without its figures, which are slow to draw, and return its directory."""
    write_tables(run.results())
    return run.directory


def plain(directory, day=0, ms=2.0, change=lambda run: None, **plan):
    run = Synthetic(directory, [cell(ttfb_ms=ms), cell(kem="kyber768", ttfb_ms=3.0)], reps=12, **plan)
    run.manifest["created"] = created(day)
    change(run)
    return written(run)


def lossy(run):
    run.manifest["plan"]["blocks"][0]["link"] = {"rtt_ms": None, "loss": 0.1, "rate_bps": None}
    run.probe = {"rtt_ms": 0.1, "sent": 1000, "lost": [100, 100], "rate_bps": None}
    for planned in run.manifest["plan"]["cells"]:
        planned["min_ok"] = 0.01
    for reading in run.settings["beta"].values():
        reading["link"] = "netem"


def failing(cell_number, count, under_loss=False, **how):
    def change(run):
        if under_loss:
            lossy(run)
        for record in run.of_cell(cell_number)[:count]:
            fail(record["server"], **how)

    return change


def night(history, day, factor=1.0, again=None, change=lambda run: None, finished=True):
    """The candidate's kyber768 is `factor` times as slow, and `again` times in a second look."""
    directory = history / f"night{day:02}"
    directory.mkdir(parents=True)
    (directory / "night.json").write_text(json.dumps({"created": created(day), "finished": finished, "errors": []}))
    sources = {
        name: {"liboqs": {"git": "/r", "commit": name * 2, "sha256": f"{name}{day}"}}
        for name in ("baseline", "candidate")
    }
    (history / "sources").mkdir(exist_ok=True)
    (history / "sources" / f"candidate{day}.tar.gz").touch()
    for name, slower in {"handshake": factor, "handshake-again": again}.items():
        if slower:
            cells = [
                cell(
                    kem=kem, variant=variant, ttfb_ms=2 * (slower if (kem, variant) == ("kyber768", "candidate") else 1)
                )
                for kem in ("x25519", "kyber768")
                for variant in sources
            ]
            run = Synthetic(directory / name, cells, reps=30, sources=sources)
            run.manifest["created"] = created(day)
            change(run)
            written(run)
    return directory


@pytest.fixture
def call(capsys):
    def run(*arguments):
        code = main(list(map(str, arguments)))
        output = capsys.readouterr()
        assert "Traceback" not in output.err
        return code, output.out + output.err

    return run


def test_a_slowdown_is_reported_with_its_commit_until_it_is_accepted(tmp_path, call):
    assert call("night", night(tmp_path, 0))[0] == 0
    assert (tmp_path / "night00/accepted.json").exists()
    for day in (1, 2):
        tonight = night(tmp_path, day, 1.1, again=1.1)
        code, said = call("night", tonight)
        assert code == 1
        assert "Regression: the handshake time (TTFB) of kyber768 on quiche rose by 10." in said
        assert "liboqs (/r at baselinebase, then /r at candidatecan)" in said

    verdict = json.loads((tmp_path / "verdict.json").read_text())
    assert (verdict["outcome"], verdict["baseline"], len(verdict["regressions"])) == ("regression", "night00", 1)
    suite = ElementTree.parse(tmp_path / "junit.xml").getroot()
    assert (suite.get("failures"), suite.find("*[failure]").get("name")) == ("1", "TTFB of kyber768 on quiche")
    assert "quiclab_last_good_run_timestamp_seconds 1798761600\n" in (tmp_path / "quiclab.prom").read_text()
    assert (tmp_path / "summary.md").read_text().startswith("# Regression")
    assert "data:image/png" in (tmp_path / "trend.html").read_text()

    assert call("accept", tonight / "handshake")[0] == 0
    assert call("history", tmp_path)[0] == 0


@pytest.mark.parametrize(
    ("arguments", "code", "phrase"),
    [
        ({"factor": 1.1}, 1, "is worse than with the baseline in 30 of 30 rounds"),
        ({"factor": 1.02}, 0, "No regression."),
        ({"factor": 0.5}, 0, "-49.8%"),
        ({"finished": False}, 2, "was cut off"),
        ({}, 0, "No regression. A worsening of more than "),
        ({"change": failing(3, 18, exit_code=-11)}, 1, "18 of 30 trials failed, and 0 with the baseline: the server"),
        ({"change": failing(3, 9, True, exit_code=-11), "again": 1.0}, 1, "SIGSEGV"),
        ({"change": failing(3, 6, True, exit_code=-11)}, 2, "too few to confirm or dismiss this: 6 of 30 trials"),
        ({"change": failing(3, 4, exit_code=-11)}, 2, "has too few trials that finished, 26 of 30"),
        ({"change": failing(3, 1, exit_code=-11)}, 0, "Chance may explain that 1 of 30 trials failed"),
        ({"change": failing(3, 20, True, stopped="deadline")}, 1, "20 of 30 trials did not finish, and 0 with"),
        ({"change": failing(3, 2, True, stopped="deadline")}, 0, "No regression."),
        ({"change": lambda run: run.settings["beta"].clear()}, 2, "were not read back"),
        ({"change": lambda run: run.manifest["plan"]["switches"].update(capture=True)}, 2, "no capture.pcap"),
        ({"change": lambda run: (lossy(run), run.probe.update(lost=[0, 0]))}, 2, "the link lost 0 of 1000"),
        ({"change": failing(3, 30, hook="too warm")}, 2, "too warm"),
        (
            {"change": lambda run: [fail(record["server"], "boom") for record in run.of_cell(3)]},
            1,
            "used to work, and now",
        ),
        (
            {"change": lambda run: [fail(record["server"], "boom") for n in (2, 3) for record in run.of_cell(n)]},
            2,
            "boom",
        ),
        (
            {
                "change": lambda run: [
                    record["client"]["report"].update(key_share_bytes=801) for record in run.of_cell(3)
                ]
            },
            1,
            "the key share of kyber768 on quiche went from 800 B to 801 B",
        ),
        (
            {
                "change": lambda run: run.manifest["hosts"]["alpha"]["builds"].update(
                    x={"key": "", "broken": "Patching x failed"}
                )
            },
            2,
            "Could not judge: Patching x failed",
        ),
    ],
)
def test_what_a_night_can_come_to(tmp_path, call, arguments, code, phrase):
    call("accept", night(tmp_path, 0))
    night(tmp_path, 1, **arguments)
    found, said = call("history", tmp_path)
    assert (found, phrase in said) == (code, True), said


@pytest.mark.parametrize("damaged", ["night00", "night02"], ids=["baseline", "newest"])
@pytest.mark.parametrize(
    "name", ["night.json", *(f"handshake/{n}" for n in ("manifest.json", "summary.csv", "trials.csv"))]
)
def test_a_damaged_night_that_the_verdict_needs_is_not_passed_over(tmp_path, call, damaged, name):
    call("accept", night(tmp_path, 0))
    night(tmp_path, 1)
    path = night(tmp_path, 2).with_name(damaged) / name
    path.write_bytes(path.read_bytes()[:40])
    code, said = call("history", tmp_path)
    assert (code, str(path) in said) == (2, True), said
    verdict = json.loads((tmp_path / "verdict.json").read_text())
    assert (verdict["run"], verdict["outcome"]) == ("night02", "not_judged")


def test_a_noisier_night_rules_out_less(tmp_path, call):
    def noisy(run):
        for record, factor in zip(run.of_cell(3), [0.7, 1 / 0.7] * 15, strict=True):
            record["client"]["report"]["ttfb_ms"] *= factor

    call("accept", night(tmp_path, 0))
    bounds = []
    for day, change in enumerate([lambda run: None, noisy], 1):
        night(tmp_path, day, change=change)
        bounds.append(json.loads(call("history", "--json", tmp_path)[1])["ruled_out"])
    assert 0 < bounds[0] < bounds[1] < 0.5


def test_the_bounds_are_those_of_the_exact_tables():
    # At 2.5%, 37 of Mann and Whitney's 144 differences may lie beyond.
    before, after = np.random.default_rng(2).normal(size=(2, 12))
    assert (np.subtract.outer(after, before) > rank_sum_test(after, before).worsening.high).sum() == 37


@pytest.mark.parametrize(
    ("before", "after", "code"),
    [
        (lossy, failing(1, 11, True, stopped="deadline"), 1),
        (failing(1, 9, True, stopped="deadline"), failing(1, 11, True, stopped="deadline"), 0),
        (failing(1, 11, True, stopped="deadline"), failing(1, 13, True, stopped="deadline"), 2),
        (lossy, failing(1, 2, True, exit_code=134), 2),
        (lossy, failing(1, 11, True, exit_code=134), 1),
        (failing(1, 1, exit_code=134), failing(1, 2, exit_code=134), 0),
        (lossy, lambda run: (lossy(run), run.settings["alpha"].clear()), 2),
        (lambda run: (lossy(run), run.settings["alpha"].clear()), lossy, 2),
    ],
)
def test_compare_counts_the_trials_that_did_not_finish(tmp_path, call, before, after, code):
    for name, change in (("a", before), ("b", after)):
        change(run := Synthetic(tmp_path / name, reps=25))
        written(run)
        # As an earlier release wrote it, without the column `cause`.
        pd.read_csv(path := tmp_path / name / "trials.csv").drop(columns="cause").to_csv(path, index=False)
    found, said = call("compare", tmp_path / "a", tmp_path / "b")
    assert found == code, said


@pytest.mark.parametrize(
    "saved", [{"encoding": "utf-8-sig"}, {"sep": ";", "decimal": ","}, {"sep": "\t", "quoting": 1}]
)
def test_tables_that_a_spreadsheet_has_saved_give_the_same_verdict(tmp_path, call, saved):
    runs = plain(tmp_path / "a"), plain(tmp_path / "b", ms=3.0)
    expected = call("compare", *runs)
    for path in tmp_path.glob("*/*.csv"):
        pd.read_csv(path).convert_dtypes().to_csv(path, index=False, lineterminator="\r\n", **saved)
    assert call("compare", *runs) == expected


@pytest.mark.parametrize(
    ("link", "before", "after", "code"),
    [
        (lambda run: None, [1] * 25, [2] * 25, 1),
        (lambda run: None, [2] * 25, [1] * 25, 0),
        (lossy, [1] * 14 + [2] * 11, [1] * 11 + [2] * 14, 0),
        (lossy, [1] * 18 + [2] * 7, [2] * 18 + [3] * 7, 1),
    ],
)
def test_an_added_round_trip_is_a_regression_unless_loss_explains_it(tmp_path, call, link, before, after, code):
    for name, trips in (("a", before), ("b", after)):
        link(run := Synthetic(tmp_path / name, [cell()], reps=25))
        results = run.results()
        results.trials["round_trips"] = trips
        write_tables(results)
    found, said = call("compare", tmp_path / "a", tmp_path / "b")
    assert (found, "takes 2 round trips, and took 1" in said) == (code, code == 1)


def test_a_step_in_the_history_is_found_with_what_changed_there(tmp_path, call):
    chance = random.Random(1)
    for day in range(14):
        kernel, ms = ("5.10", 2.0) if day < 10 else ("6.1", 2.8)
        plain(
            tmp_path / f"run{day:02}",
            day,
            ms * chance.gauss(1, 0.02),
            lambda run, k=kernel: run.manifest["hosts"]["beta"].update(kernel=k),
        )
    (tmp_path / "run05/summary.csv").unlink()
    (tmp_path / "run06/manifest.json").write_text("{")
    code, said = call("history", tmp_path)
    assert code == 1
    assert "Regression: the handshake time (TTFB) of x25519 on quiche rose by" in said
    assert "at run10, where the manifests differ in the server's kernel (5.10, then 6.1)" in said
    assert "Skipped run06" in said
    assert "run05" not in said
    call("accept", tmp_path / "run12")
    assert call("history", tmp_path)[0] == 0


def test_compare_judges_warns_and_refuses(tmp_path, call):
    first = plain(tmp_path / "a")
    slower = plain(tmp_path / "b", ms=3.0, change=lambda run: run.manifest["hosts"]["beta"].update(cpu_model="other"))
    assert call("compare", first, first)[0] == call("compare", slower, first)[0] == 0
    code, said = call("compare", first, slower, "--output", tmp_path / "out")
    assert (code, "the hosts or settings differ: the server's cpu_model" in said) == (1, True)
    assert (tmp_path / "out/trend.html").exists()
    assert call("compare", first, slower, "--min-effect", "60")[0] == 0
    assert call("compare", first, written(Synthetic(tmp_path / "c", [cell(kem="p256")])))[0] == 2
    assert call("compare", first, tmp_path / "absent")[0] == call("history", tmp_path / "out")[0] == 2


def test_less_goodput_is_what_is_worse(tmp_path, call):
    fast, slow = (plain(tmp_path / name, ms=ms, measure="goodput") for name, ms in (("a", 2.0), ("b", 4.0)))
    assert (call("compare", fast, slow)[0], call("compare", slow, fast)[0]) == (1, 0)


def test_retention_removes_only_bulky_files_of_old_nights(tmp_path, call):
    call("accept", night(tmp_path, 0))
    old = night(tmp_path, 1)
    (old / "handshake/raw/alpha/slice-0000/mine.txt").touch()
    plain(tmp_path / "by_hand", 1)
    before = set(tmp_path.rglob("*"))
    assert call("night", night(tmp_path, 2), "--keep=1")[0] == 0
    assert before - set(tmp_path.rglob("*")) == {
        old / "handshake/raw/alpha/slice-0000/trials.jsonl",
        tmp_path / "sources/candidate1.tar.gz",
    }
    table = (old / "handshake/trials.csv").read_text()
    assert call("report", old)[0] == call("accept", old)[0] == 2
    assert (old / "handshake/trials.csv").read_text() == table
    assert "Skipped" not in call("history", tmp_path)[1]
