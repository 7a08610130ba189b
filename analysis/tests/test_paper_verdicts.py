import json
import math
import re
from collections import Counter
from pathlib import Path

import pytest
from quiclab_analysis.evidence.catalogue import load_data
from quiclab_analysis.report import figures, verdicts
from quiclab_analysis.report.papers import known, printed_change
from quiclab_analysis.report.sections import claims, paper_profiles, transports
from quiclab_analysis.stats.estimates import Estimate
from synthetic import Synthetic, cell, results_of
from test_profiles import LOOP, SEAL, profiled

MANUAL = (Path(__file__).parents[2] / "docs/papers.md").read_text()


def between(low, high):
    return Estimate((low + high) / 2, low, high)


@pytest.mark.parametrize(
    ("printed", "low", "high", "direction", "size"),
    [
        (119.4, 28.3, 42.1, "agrees", "differs"),
        (20, 15, 25, "agrees", "agrees"),
        (20, 14.9, 25, "agrees", "inconclusive"),
        (20, 15, 25.1, "agrees", "inconclusive"),
        (20, 1, 39, "agrees", "inconclusive"),
        (20, 22, 23, "agrees", "agrees"),
        (20, 22, 30, "agrees", "inconclusive"),
        (20, 25.1, 30, "agrees", "differs"),
        (20, -3, 5, "inconclusive", "differs"),
        (20, -25, -15, "differs", "differs"),
        (-20, -25, -15, "agrees", "agrees"),
        ([-16, -9], -20, -6.8, "agrees", "agrees"),
        ([-16, -9], -20, -6.7, "agrees", "inconclusive"),
        ([-1, 1], -6, 6, "", "agrees"),
        ([-1, 1], -30, 4, "", "inconclusive"),
        ([-1, 1], 6.1, 9, "", "differs"),
        (75.2, -math.inf, 81.1, "inconclusive", "inconclusive"),
        (20, math.nan, math.nan, "inconclusive", "inconclusive"),
    ],
)
def test_a_change_is_judged_in_direction_and_in_size(printed, low, high, direction, size):
    assert verdicts.of_change(printed, between(low, high)) == (direction, size)


@pytest.mark.parametrize(
    ("printed", "low", "high", "size"),
    [
        (3000, 2900, 3100, "agrees"),
        (3000, 500, 5000, "inconclusive"),
        (3000, 1000, 2200, "differs"),
        (0.1, 0.13, 0.14, "inconclusive"),
        (0.1, 0.16, 0.17, "differs"),
    ],
)
def test_a_value_has_no_direction_and_does_not_differ_within_its_rounding(printed, low, high, size):
    assert verdicts.of_value(printed, between(low, high)) == ("", size)


@pytest.mark.parametrize(("low", "high", "verdict"), [(1, 9, "agrees"), (-9, -1, "differs"), (-1, 9, "inconclusive")])
def test_a_finding_without_a_number_counts_as_a_direction_alone(low, high, verdict):
    judged = verdicts.of_direction(True, between(low, high))
    assert judged == (verdict, "no number")
    assert "size" not in verdicts.summary([judged])[0]


@pytest.mark.parametrize(
    ("name", "what", "stack", "change"),
    [
        ("kempf_table_2", "BIKE-L5 against HQC-256", "lsquic", 119.4),
        ("kempf_table_2", "BIKE-L5 against HQC-256", "quiche", 232.5),
        ("kempf_table_2", "Kyber1024 against X25519", "quiche", [-5, 13]),
        ("sosnowski_table_3", "The client's CPU time", "openssl", 282.4),
        ("sosnowski_table_3", "The server's CPU time, Kyber512", "openssl", -48.4),
        ("sosnowski_table_4", "Kyber768 against HQC-256", "openssl", -83.9),
        ("sosnowski_table_4", "Falcon-512 against Dilithium5", "openssl", -75.7),
        ("sosnowski_figure_3", "Flushing early, with BIKE-L1", "openssl", None),
    ],
)
def test_less_or_more_takes_its_size_from_the_papers_table(name, what, stack, change):
    paper = load_data("report", "published", f"{name}.yml")
    (claim,) = (claim for claim in paper["claims"] if claim["what"].startswith(what))
    assert printed_change(paper, claim, stack) == change


def test_no_table_contradicts_the_direction_of_its_claim():
    papers = [load_data("report", "published", f"{name}.yml") for name in known()]
    directions = [(paper, claim) for paper in papers for claim in paper.get("claims", []) if "direction" in claim]
    changes = [
        (claim["direction"], printed_change(paper, claim, stack))
        for paper, claim in directions
        for stack in claim["stacks"]
    ]
    assert {(direction, change > 0) for direction, change in changes if change} == {("more", True), ("less", False)}


def test_a_third_of_the_papers_effect_agrees_in_direction_and_differs_in_size(tmp_path):
    cells = [cell("lsquic", 10, kem="hqc256"), cell("lsquic", 13.5, kem="bikel5")]
    (section,) = claims.sections(Synthetic(tmp_path, cells, beside="kempf_table_2", noise=0).results())
    (row,) = (row for row in section.parts[1].rows if row[5] != "not in this run")
    assert row[2:6] == ["agrees", "differs", "more, +119.4% in its table", "+35.0%"]
    assert section.summary == [
        "Beside the paper, of 1 direction: 1 agree, 0 differ, 0 inconclusive; "
        "of 1 size: 0 agree, 1 differ, 0 inconclusive."
    ]


def transfers(tmp_path, *cells, reps=8):
    cells = [cell("quiche", milliseconds, size=10**9, **axes) for milliseconds, axes in cells]
    run = Synthetic(tmp_path, cells, measure="goodput", noise=0, beside="kempf_figure_3", reps=reps)
    (section,) = claims.sections(run.results())
    return section


def test_a_papers_change_is_not_taken_across_conditions(tmp_path):
    section = transfers(tmp_path, (1000, {}), (1000, {"cipher": "noop", "rtt": "200ms"}))
    assert {(row[2], row[3], row[5]) for row in section.parts[1].rows} == {("", "", "not in this run")}
    assert section.summary == []


@pytest.mark.parametrize(
    ("reps", "judged"),
    [
        (6, [["", "differs"], ["agrees", "agrees"], ["agrees", "differs"]]),
        (5, [["", "inconclusive"], ["inconclusive"] * 2, ["inconclusive"] * 2]),
    ],
)
def test_each_claim_of_the_paper_gets_a_row_and_with_an_interval_a_verdict(tmp_path, reps, judged):
    times = {"aes128": 1000, "aes256": 1250, "chacha20": 1125, "noop": 500}
    introduction, table = transfers(tmp_path, *((ms, {"cipher": name}) for name, ms in times.items()), reps=reps).parts
    assert [row[2:6] for row in table.rows if row[1] == "quiche"] == [
        [*judged[0], "no noticeable difference, read as -1% to +1%", "-20.0%"],
        [*judged[1], "-16% to -9%", "-11.1%"],
        [*judged[2], "+10% to +20%", "+100.0%"],
    ]
    assert {row[5] for row in table.rows if row[1] != "quiche"} == {"not in this run"}
    assert "size=1GB (the paper: 8GiB)" in introduction.text


def test_a_saving_is_judged_in_direction_and_in_size(tmp_path):
    times = {"rsa3072": 10, "dilithium2": 6, "falcon512": 5}
    cells = [cell(impl, ms, sig=sig) for impl in ("lsquic", "nginx") for sig, ms in times.items()]
    run = Synthetic(tmp_path, cells, beside="raavi_figure_1", noise=0)
    for record in run.records:
        record["client"]["report"]["connect_ms"] = 0
    with figures.style():
        *_, section = transports.sections(run.results())
    assert [row[1:5] for row in section.parts[1].rows] == [
        ["agrees", "agrees", "+39.5", "+40.0"],
        ["agrees", "differs", "+6.1", "+50.0"],
    ]


def test_the_shares_of_a_profile_count_as_sizes(tmp_path):
    manifest = profiled(tmp_path, f"{SEAL} 1500\n{LOOP} 8500\n") / "manifest.json"
    stored = json.loads(manifest.read_text())
    stored["plan"]["beside"] = "kempf_table_1"
    manifest.write_text(json.dumps(stored))
    (section,) = paper_profiles.sections(results_of(tmp_path))
    assert [row[3:6] for row in section.parts[1].rows[:2]] == [
        ["agrees", "15.30", "15.00"],
        ["differs", "2.45", "0.00"],
    ]
    assert section.summary[0].startswith("Beside the paper, of 8 sizes: 2 agree")


def numbers(text):
    words = re.findall(r"[-+]?\d+\.?\d*", text.replace(",", ""))
    return [float(word) if "." in word else int(word) for word in words]


def unrounded(interval):
    """Return the widest interval that the manual's rounded ends may stand for."""
    *low, high = numbers(interval)
    rounding = 0.5 * 10 ** -len(interval.split()[-1].partition(".")[2])
    return between(low[0] - rounding if low else -math.inf, high + rounding)


def judged_finding(paper, interval):
    printed, estimate = numbers(paper), unrounded(interval)
    if paper == "the largest part":
        return verdicts.of_direction(True, between(estimate.low - 50, estimate.high - 50))
    if not printed:
        return verdicts.of_direction(paper.startswith("more"), estimate)
    return verdicts.of_change(printed, estimate) if "%" in paper else verdicts.of_value(printed, estimate)


def stated_and_judged(line):
    """Yield each verdict of a line of the manual's tables, with the one that its figures get."""
    row = [field.strip() for field in line.split("|")[1:-1]]
    if len(row) == 7 and row[6] in (*verdicts.VERDICTS, verdicts.NO_NUMBER):
        yield tuple(row[5:]), judged_finding(row[2], row[4])
    elif len(row) == 8 and row[7] in verdicts.VERDICTS:
        for paper, share, size in (row[2:5], row[5:8]):
            yield ("", size), verdicts.of_value(float(paper), unrounded(share.partition("(")[2].rstrip(")")))


def test_the_manuals_verdicts_and_counts_follow_from_its_figures():
    counted = Counter()
    for title, *lines in (part.splitlines() for part in MANUAL.split("\n## ")[1:]):
        for line in lines:
            for stated, judged in stated_and_judged(line):
                assert stated == judged, line
                for column, verdict in zip(verdicts.COLUMNS, judged, strict=True):
                    counted.update([(title, column, verdict), ("All", column, verdict)])
    for paper in ("Kempf et al.", "Jaeger et al.", "Sosnowski et al.", "Raavi et al.", "All"):
        counts = [counted[paper, column, verdict] for column in verdicts.COLUMNS for verdict in verdicts.VERDICTS]
        assert f"| {paper} | {' | '.join(map(str, counts))} |" in MANUAL
