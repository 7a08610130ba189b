import json
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from quiclab_analysis.cli import main
from quiclab_analysis.model.metrics import COUNTED, ERROR_SHARE, FIRST_BYTE, METRICS, TTFB
from quiclab_analysis.regression import (
    ci_exports,
    detection,
    entries,
    exports,
    overview,
    phrases,
    summary,
    trend_page,
    wording,
)
from quiclab_analysis.regression.verdict import Finding, FindingKind
from quiclab_analysis.report import figures
from quiclab_analysis.report.markup import for_comment
from quiclab_analysis.stats.estimates import Estimate
from quiclab_analysis.stats.writing import write_tables
from synthetic import Synthetic, cell

KEMS = ("x25519", "kyber768")
SHA = "libcrypto`SHA256;libcrypto`sha256_block_data_order"
ENCAPS = "endpoint`main;libquiclab_oqs`OQS_KEM_encaps"
CELL = "kyber768 on quiche"


def hash_of(number):
    return f"{number:02d}" * 20


def commits(before, after, subjects, component="liboqs"):
    latest = [{"commit": hash_of(after - back), "subject": subject} for back, subject in enumerate(subjects[:10])]
    ends = {"before": hash_of(before), "after": hash_of(after)}
    return {"component": component, **ends, "count": len(subjects), "latest": latest}


def night(history, day, *, slower=1.0, instructions=None, kems=KEMS, variants=None, noise=0.02, **record):
    """The candidate is at the commit `day`. In the last cell it is `slower`, and adds a share of `instructions`."""
    directory = history / f"night{day:02}"
    directory.mkdir(parents=True)
    created = f"2027-01-{day + 1:02}T02:00:00Z"
    (directory / "night.json").write_text(json.dumps({"created": created, "finished": True, "errors": [], **record}))
    sources = variants or {
        variant: {"liboqs": {"git": "/r", "commit": hash_of(number), "sha256": f"tree{number}"}}
        for variant, number in (("baseline", 0), ("candidate", day))
        if day or variant == "candidate"
    }
    cells = [cell(kem=kem, variant=variant) for kem in kems for variant in sources]
    cells[-1]["ttfb_ms"] *= slower
    for name in ("handshake", "handshake-again") if instructions else ("handshake",):
        run = Synthetic(directory / name, cells, reps=30, noise=noise, sources=sources)
        run.manifest["created"] = created
        for number in range(len(cells)) if instructions is not None else ():
            extra = 5e6 * instructions if number == len(cells) - 1 else 0
            counts = [{"client": 2e6 + exchange, "server": 5e6 + extra + exchange} for exchange in range(10)]
            stacks = {f"endpoint`main;{SHA}": 1e6, ENCAPS: 1e5, f"{ENCAPS};libquiclab_oqs`audit_key;{SHA}": extra}
            run.count(number, counts, {"server": stacks})
        write_tables(run.results())
    return directory


def judged(history):
    known = entries.scan(history)
    return detection.find_regressions(known), known


def finding(verdict, kind, metric=TTFB, **figures):
    key, measured = list(verdict.entry.cells.items())[-1]
    figures.setdefault("reference", verdict.entry.baseline.get(key))
    return Finding(kind, measured, "The evidence.", metric, **figures)


def lines_and_rows(text):
    rows = [line for line in text.splitlines() if line.startswith("|")]
    return len(text.splitlines()) - len(rows), len(rows)


@pytest.fixture
def quiet(tmp_path):
    """Return the verdict of a second night, in which nothing is worse."""
    night(tmp_path, 0)
    night(tmp_path, 1, commits=[commits(0, 1, ["Tidy up"])])
    return judged(tmp_path)[0]


@pytest.fixture
def drawn(monkeypatch):
    """Collect the panels that the trend page asks for, without drawing them."""
    panels = []
    monkeypatch.setattr(figures, "trends", panels.extend)
    monkeypatch.setattr(figures, "save", lambda drawing, stem: figures.Images(b"", 1, b""))
    return panels


def test_more_instructions_lead_with_their_size_function_and_commit_and_not_with_the_times_noise(tmp_path, drawn):
    night(tmp_path, 0, instructions=0)
    night(tmp_path, 1, instructions=0.056, commits=[commits(0, 1, ["Audit each key"])])
    verdict, known = judged(tmp_path)
    list(verdict.rows.values())[-1].change = 0.225
    exports.write(verdict, tmp_path, known)

    answer = json.loads((tmp_path / "verdict.json").read_text())
    assert answer["headline"].startswith(
        f"Regression: {CELL} runs 5.6% more instructions on the server, in audit_key. "
        'liboqs has 1 commit since 000000000000: 010101010101 "Audit each key".'
    )
    (found,) = answer["regressions"]
    assert (found["kind"], found["cell"]) == ("instructions", f"TTFB of {CELL}")
    assert (found["metric"], found["function"]) == ("server_instructions", "audit_key")
    comment = (tmp_path / "summary.md").read_text()
    assert [word for word in ("audit_key", "Audit each key", "+5.6%", "TTFB") if word not in comment] == ["TTFB"]
    assert "22.5" not in comment + answer["text"] + (tmp_path / "trend.html").read_text()
    assert drawn[0].title == f"{CELL}: instructions on the server"
    assert drawn[0].candidates[-1] / drawn[0].values[-1] == pytest.approx(1.056, abs=1e-3)


def test_the_function_outlasts_its_stacks(tmp_path, drawn):
    night(tmp_path, 0, instructions=0)
    tonight = night(tmp_path, 1, instructions=0.02)
    assert main(["night", str(tonight)]) == 1
    for stacks in tonight.glob("*/raw/*/*/*.folded"):
        stacks.unlink()
    assert "on the server. liboqs moved from 000000000000 to 010101010101." in wording.headline(judged(tmp_path)[0])
    (tonight / "handshake/pruned.txt").touch()
    assert "on the server, in audit_key." in wording.headline(judged(tmp_path)[0])


def test_a_lost_gain_keeps_its_function_when_the_night_with_the_gain_is_pruned(tmp_path):
    def lost_gain():
        verdict, known = judged(tmp_path)
        gain = known.entries[0]
        reference = list(gain.cells.values())[-1]
        verdict.regressions = [
            finding(verdict, FindingKind.LOST_GAIN, since=gain, reference=reference, before=0.7, after=1)
        ]
        return exports.as_json(verdict)

    first = night(tmp_path, 0, instructions=0)
    second = night(tmp_path, 1, instructions=0.3)
    (second / "verdict.json").write_text(lost_gain())
    for stacks in first.glob("*/raw/*/*/*.folded"):
        stacks.unlink()
    (first / "handshake/pruned.txt").touch()
    night(tmp_path, 2, instructions=0.3)
    assert "since the night night00, with more instructions in audit_key." in json.loads(lost_gain())["headline"]


@pytest.mark.parametrize(
    ("kind", "metric", "figures", "words"),
    [
        (FindingKind.PAIRED, TTFB, {"change": Estimate(0.07)}, f"the handshake time (TTFB) of {CELL} rose by 7.0%"),
        (
            FindingKind.PAIRED,
            FIRST_BYTE,
            {"before": 2, "after": 27},
            f"the time to the response of {CELL} rose by 1250.0%",
        ),
        (
            FindingKind.COMPARED,
            METRICS["goodput_mbps"],
            {"change": Estimate(-0.3)},
            f"the goodput of {CELL} fell by 30.0%",
        ),
        (
            FindingKind.COMPLETION,
            None,
            {"before": 0.001, "after": 0.1},
            f"{CELL} fails 10% of its trials, up from 0.1%",
        ),
        (
            FindingKind.ERRORS,
            ERROR_SHARE,
            {"before": 0, "after": 0.01},
            f"{CELL} fails 1% of its requests, up from none",
        ),
        (
            FindingKind.ERRORS,
            ERROR_SHARE,
            {"before": 5e-7, "after": 1},
            f"{CELL} fails 100% of its requests, up from 0.00005%",
        ),
        (
            FindingKind.TAIL,
            TTFB,
            {"before": 0, "after": 0.05, "threshold": 20},
            f"{CELL} stalls in 5% of its trials, with its handshake time (TTFB) above 20.00 ms, up from none",
        ),
        (
            FindingKind.EXACT,
            METRICS["key_share_bytes"],
            {"before": 800, "after": 801},
            f"the key share of {CELL} went from 800 B to 801 B",
        ),
        (FindingKind.EXACT, None, {}, f"{CELL}: The evidence"),
    ],
)
def test_each_kind_of_finding_names_its_cell_its_own_metric_and_its_size(quiet, kind, metric, figures, words):
    assert phrases.clause(finding(quiet, kind, metric, **figures)) == words


def test_a_lost_gain_has_the_commits_since_the_night_that_had_the_gain(tmp_path, drawn):
    night(tmp_path, 0)
    night(tmp_path, 1, slower=0.7, new_commits=[commits(0, 1, ["Go faster"])])
    night(tmp_path, 2, new_commits=[commits(1, 2, ["Undo it"])])
    everything = [commits(0, 3, ["Fix a typo", "Undo it", "Go faster"])]
    night(tmp_path, 3, commits=everything, new_commits=[commits(2, 3, ["Fix a typo"])], bisect="bisect")
    verdict, known = judged(tmp_path)
    gain = known.entries[1]
    figures = {"since": gain, "reference": list(gain.cells.values())[-1], "before": 0.7, "after": 0.98}
    verdict.regressions = [finding(verdict, FindingKind.LOST_GAIN, **figures)]

    assert wording.headline(verdict).startswith(
        f"Regression: an earlier gain is lost: the handshake time (TTFB) of {CELL} rose by 40.0% since the night "
        'night01. liboqs has 2 commits since 010101010101: 030303030303 "Fix a typo"; 020202020202 "Undo it".'
    )
    assert wording.bisections(verdict) == [f"bisect -e good={hash_of(1)} -e bad={hash_of(3)}"]
    trend_page.page(verdict, known.entries)
    assert "as a ratio to the baseline" in drawn[0].title
    assert drawn[0].candidates[1:] == pytest.approx([0.7, 1, 0.98], abs=0.015)
    assert drawn[0].steps == [2]


def test_a_lost_gain_is_told_although_the_counts_of_the_night_with_the_gain_are_damaged(tmp_path):
    first = night(tmp_path, 0, instructions=0)
    night(tmp_path, 1, instructions=0.3)
    verdict, _ = judged(tmp_path)
    (first / "handshake/instructions.csv").write_text("cell,rep\nx")
    gain = entries.load(first)
    lost = finding(
        verdict, FindingKind.LOST_GAIN, since=gain, reference=list(gain.cells.values())[-1], before=0.7, after=1
    )
    assert phrases.clause(lost).endswith("since the night night00")


def test_a_tail_and_a_late_response_are_plotted_before_the_medians(tmp_path, drawn):
    night(tmp_path, 0)
    night(tmp_path, 1, slower=3)
    night(tmp_path, 2, slower=3)
    verdict, known = judged(tmp_path)
    verdict.regressions = [
        finding(verdict, FindingKind.TAIL, before=0.01, after=0.9, threshold=4),
        finding(verdict, FindingKind.PAIRED, FIRST_BYTE, change=Estimate(1.7)),
    ]
    trend_page.page(verdict, known.entries)
    tail, response = drawn[:2]
    assert (tail.values, tail.candidates) == ([None, 0, 1], [0, 100, 90])
    assert response.candidates[1:] == pytest.approx([6.3 / 2.3, 2.7], rel=0.03)


def test_a_first_night_says_that_it_is_the_baseline_and_claims_nothing(tmp_path):
    night(tmp_path, 0)
    verdict, _ = judged(tmp_path)
    answer = ci_exports.answer(verdict)
    assert answer["headline"].startswith("Baseline: night00 is now the baseline, with no earlier one to compare.")
    assert (answer["exit_code"], answer["is_baseline"], answer["ruled_out"]) == (0, True, None)
    assert lines_and_rows(summary.of_verdict(verdict))[1] == 0


def test_a_pass_says_what_it_ruled_out_and_for_which_commits(quiet):
    assert re.fullmatch(
        r"No regression\. A worsening of more than \d\.\d% is ruled out at the median, in all 2 cells\.",
        wording.headline(quiet),
    )
    assert '"Tidy up"' in summary.of_verdict(quiet)


@pytest.mark.parametrize(
    ("variants", "why"),
    [
        ({"baseline": {}, "candidate": {}}, "no sources were given"),
        ({"candidate": {}}, "no baseline ran in the same rounds"),
    ],
)
def test_a_pass_claims_nothing_where_only_a_step_over_time_can_be_seen(tmp_path, variants, why):
    for day in (0, 1):
        night(tmp_path, day, variants=variants)
    answer = ci_exports.answer(judged(tmp_path)[0])
    assert f"can be seen only as a step over time, because {why}" in answer["headline"]
    assert (answer["exit_code"], answer["ruled_out"], "ruled out" in answer["headline"]) == (0, None, False)


def test_what_cannot_be_judged_names_its_cells_and_the_way_out_in_every_export(quiet, tmp_path, drawn):
    quiet.undecided = [finding(quiet, FindingKind.PAIRED, change=Estimate(0.2, -0.1, 0.753))]
    exports.write(quiet, tmp_path)
    comment = (tmp_path / "summary.md").read_text()
    assert comment.startswith(f"# Could not judge: a worsening of 10% is not ruled out in {CELL}.\n")
    assert "time_limit" in comment
    assert "| -10.0% to +75.3% |" in comment
    suite = ElementTree.parse(tmp_path / "junit.xml").getroot()
    assert [case.get("name") for case in suite.findall("*[error]")] == ["The run can be judged", f"TTFB of {CELL}"]
    assert [cell["verdict"] for cell in ci_exports.answer(quiet)["cells"]] == ["ok", "not judged"]


def test_the_summary_of_a_pass_names_a_cell_that_was_not_compared(quiet):
    quiet.notes.append("TTFB of p256 on quiche works, and does not with the baseline.")
    assert "- TTFB of p256 on quiche works, and does not with the baseline.\n" in summary.of_verdict(quiet)


def test_a_cell_is_not_judged_for_its_own_fault_or_for_one_that_left_it_without_a_baseline(quiet):
    first, last = quiet.rows.values()
    quiet.faults = [f"{first.measured.label}:lsquic has no result.", f"{last.measured.label} has no result."]
    assert [overview.state(quiet, row) for row in (first, last)] == ["ok", "not judged"]
    quiet.faults, first.change = ["Building liboqs@baseline failed."], None
    assert [overview.state(quiet, row) for row in (first, last)] == ["not judged", "ok"]


def test_a_step_in_the_baseline_is_news_about_the_host(quiet):
    quiet.host_news = [finding(quiet, FindingKind.OVER_TIME, change=Estimate(0.2), since=quiet.entry, reference=None)]
    assert wording.headline(quiet).endswith(
        f"News about the host, not the code: with the unchanged baseline, the handshake time (TTFB) of {CELL} "
        "rose by 20.0% over time, in a step at night01."
    )
    assert wording.headline(quiet).startswith("No regression.")
    assert "Regressions" not in overview.text(quiet)


@pytest.mark.parametrize("outcome", ["regressions", "undecided", "host_news"])
def test_a_summary_has_ten_lines_and_a_small_table_however_much_there_is_to_say(tmp_path, outcome):
    names = [f"part{number}" for number in range(6)]
    variants = {
        variant: {name: {"git": "/r", "commit": hash_of(number), "sha256": variant} for name in names}
        for variant, number in (("baseline", 0), ("candidate", 99))
    }
    kems = ("x25519", "p256", "p384", "p521", "kyber512", "kyber768", "kyber1024", "hqc128")
    night(tmp_path, 0, kems=kems)
    many = [commits(0, 99, ["A long subject\n" + "x" * 200] * 99, name) for name in names]
    night(tmp_path, 1, kems=kems, variants=variants, commits=many)
    verdict, _ = judged(tmp_path)
    found = [
        replace(finding(verdict, FindingKind.PAIRED, metric, change=Estimate(0.2, 0.1, 0.3)), measured=measured)
        for measured in verdict.entry.cells.values()
        for metric in (TTFB, FIRST_BYTE, COUNTED[0])
    ]
    setattr(verdict, outcome, found)
    verdict.notes += [f"Warning: {number} is " + "long\n" * 99 for number in range(20)]
    if outcome != "host_news":
        verdict.faults += ["A build failed:\n" + "log\n" * 99] * 20
    comment = summary.of_verdict(verdict)
    assert lines_and_rows(comment) == (10, 7)
    assert len(comment) < 4000


@pytest.mark.parametrize(
    "subject",
    [
        "Thanks @octocat and @org/team",
        "Fix #12, GH-13, !14, &15, ~bug, %v1 and other/repo#16",
        "See https://example.org/x, www.example.org and me@example.org",
        "[a](b) ![c](d) <img src=x> `e` **f** _g_ ~~h~~ $i$ | j :tada:",
    ],
)
def test_a_subject_stays_text_in_a_comment(subject):
    written = for_comment(subject)
    shown = re.sub(r"\\(.)", r"\1", written)
    assert shown.replace("\u2060", "") == subject
    assert not re.search(r"[@#!&~%]\w|GH-\d|://|www\.|:\w+:", shown)
    assert not re.search(r"[\[\]<>`*_~$|]", re.sub(r"\\.", "", written))


def test_a_functions_name_can_be_copied_from_a_comment():
    assert for_comment("quiche::crypto::derive_key") == "quiche::crypto::derive_key"
