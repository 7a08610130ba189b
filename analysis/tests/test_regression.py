import json
import random
from datetime import UTC, datetime, timedelta
from xml.etree import ElementTree

import numpy as np
import pytest
from quiclab_analysis.cli import main
from quiclab_analysis.regression import significance
from synthetic import Synthetic, cell, fail


def created(day):
    return (datetime(2027, 1, 1, tzinfo=UTC) + timedelta(days=day)).strftime("%Y-%m-%dT%H:%M:%SZ")


def written(run):
    """With its tables, and without the time that figures take."""
    run.results().write_csv(run.directory)
    return run.directory


def plain(directory, day=0, ms=2.0, change=lambda run: None, **plan):
    run = Synthetic(directory, [cell(ttfb_ms=ms), cell(kem="kyber768", ttfb_ms=3.0)], reps=12, **plan)
    run.manifest["created"] = created(day)
    change(run)
    return written(run)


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
        assert json.loads(call("night", "--suspects", tonight)[1]) == {"handshake": [2, 3]}
        code, said = call("night", tonight)
        assert code == 1
        assert "Regression: TTFB of kyber768 on quiche." in said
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
        ({"factor": 1.1, "again": 1.0}, 0, "was suspect, and is not confirmed"),
        ({"factor": 1.1}, 2, "was not measured again"),
        ({"factor": 1.02}, 0, "Too little history"),
        ({"factor": 0.5}, 0, "-49.9%"),
        ({"finished": False}, 2, "was cut off"),
        ({"change": lambda run: [fail(each["server"], "boom") for each in run.of_cell(3)]}, 1, "used to work, and now"),
        ({"change": lambda run: [fail(each["server"], "boom") for n in (2, 3) for each in run.of_cell(n)]}, 1, "boom"),
        (
            {"change": lambda run: [each["client"]["report"].update(key_share_bytes=801) for each in run.of_cell(3)]},
            1,
            "key_share_bytes is 801, and was 800",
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


def test_an_added_round_trip_is_a_regression(tmp_path, call):
    for name, trips in (("a", 1), ("b", 2)):
        run = Synthetic(tmp_path / name).results()
        run.trials["round_trips"] = trips
        run.write_csv(tmp_path / name)
    code, said = call("compare", tmp_path / "a", tmp_path / "b")
    assert (code, "takes 2 round trips, and took 1" in said) == (1, True)
    assert call("compare", tmp_path / "b", tmp_path / "a")[0] == 0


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
    assert "Regression: TTFB of x25519 on quiche." in said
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


def test_noise_alone_rarely_passes_either_test():
    chance = np.random.default_rng(1)
    nights = ([significance.paired(chance.standard_t(3, 40) * 0.2) for _ in range(5)] for _ in range(100))
    assert 2 <= sum(any(significance.significant(shifts, [0] * 5, 0.1)) for shifts in nights) <= 18
    assert sum(bool(significance.change_points(chance.normal(0, 0.1, 30), 0.1, 0.005)) for _ in range(300)) <= 3
