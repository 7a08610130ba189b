"""These tests cover `combine`, and choosing another reference or metric for runs that have been measured."""

import shutil

import pytest
from quiclab_analysis.cli import main
from quiclab_analysis.report import figures
from quiclab_analysis.report.sections import plots
from synthetic import Synthetic, cell, fail, read_csv


@pytest.fixture(autouse=True)
def no_drawing(monkeypatch):
    """The figures are drawn in tests/reports, which keeps these tests quick."""
    monkeypatch.setattr(figures, "save", lambda *_: figures.Images(b"", 1, b""))


def made(tmp_path, name, factor=1, cpu="A", kems=("x25519", "kyber768"), **plan):
    cells = [cell(kem=kem, ttfb_ms=factor * (2 + place)) for place, kem in enumerate(kems)]
    run = Synthetic(tmp_path / name, cells, noise=0, **plan)
    run.manifest["id"] = name
    for host in run.manifest["hosts"].values():
        host["cpu_model"] = cpu
    return run


def combine(tmp_path, runs, *options):
    return main(["combine", *(str(run.write()) for run in runs), "--output", str(tmp_path / "study"), *options])


def ratios(directory, metric="ttfb_ms"):
    rows = [row for row in read_csv(directory / "summary.csv") if row["metric"] == metric]
    return [(row["ratio"] and round(float(row["ratio"]), 3), row["paired_by"]) for row in rows]


def test_runs_of_one_name_are_told_apart_and_keep_their_own_references(tmp_path):
    assert combine(tmp_path, [made(tmp_path, "a"), made(tmp_path, "b", 2)]) == 0
    assert [row["run"] for row in read_csv(tmp_path / "study/trials.csv")] == ["pq-a"] * 16 + ["pq-b"] * 16
    assert ratios(tmp_path / "study") == [(1, ""), (1.5, "rep")] * 2
    table = (tmp_path / "study/tables/results.md").read_text()
    assert "unpaired" not in table
    assert "| pq-b | Kyber768 | X25519 |" in " ".join(table.split())


@pytest.mark.parametrize("kems", [("x25519", "kyber768"), ("mlkem768",)])
def test_the_curves_of_two_runs_have_different_colours(tmp_path, monkeypatch, kems):
    drawn = []

    def note_colours(samples, metric, prefix, colours):
        drawn.extend(colours.values())
        return []

    monkeypatch.setattr(plots, "cdfs", note_colours)
    assert combine(tmp_path, [made(tmp_path, "a"), made(tmp_path, "b", kems=kems)]) == 0
    assert len(drawn) == len(set(drawn)) == 2 + len(kems)


def test_a_ratio_across_runs_is_unpaired_and_says_what_differs(tmp_path, capsys):
    assert combine(tmp_path, [made(tmp_path, "a"), made(tmp_path, "b", 2, cpu="B")], "--reference", "run:a") == 0
    assert ratios(tmp_path / "study") == [(1, ""), (1, ""), (2, "unpaired"), (2, "unpaired")]
    said = capsys.readouterr().out
    assert "Kyber768 (pq-b): 2.00 times the TTFB of Kyber768 (pq-a)" in said
    assert "From pq-a to pq-b, these differ:" in said
    assert "cpu_model (A, then B)" in said


def test_a_reference_in_the_cells_own_run_comes_first(tmp_path):
    runs = [made(tmp_path, "a"), made(tmp_path, "b", 2), made(tmp_path, "c", 3, kems=["mlkem768"])]
    assert combine(tmp_path, runs[:2], "--reference", "kem:Kyber-768") == 0
    assert ratios(tmp_path / "study") == [(0.667, "rep"), (1, "")] * 2
    assert combine(tmp_path, runs[::2], "--reference", "kem:x25519") == 0
    assert ratios(tmp_path / "study")[-1] == (3, "unpaired")


def test_a_run_whose_raw_files_are_gone_gives_the_same_study(tmp_path):
    run = made(tmp_path, "a")
    fail(run.records[0]["client"], stopped="deadline")
    combine(tmp_path, [run])
    whole = [(tmp_path / "study" / name).read_text() for name in ("trials.csv", "summary.csv")]
    main(["report", str(run.directory)])
    shutil.rmtree(run.directory / "raw")
    assert main(["combine", str(run.directory), "--output", str(tmp_path / "study")]) == 0
    assert [(tmp_path / "study" / name).read_text() for name in ("trials.csv", "summary.csv")] == whole


def test_a_column_that_was_renamed_is_not_taken_for_an_empty_one(tmp_path, capsys):
    directory = made(tmp_path, "a").write()
    main(["report", str(directory)])
    table = directory / "trials.csv"
    table.write_text(table.read_text().replace(",ttfb_ms,", ",TTFB ms,"))
    assert main(["combine", str(directory), "--output", str(tmp_path / "study")]) == 2
    assert "lacks the column 'ttfb_ms'" in capsys.readouterr().err


def test_handshakes_and_transfers_get_a_table_each(tmp_path):
    assert combine(tmp_path, [made(tmp_path, "a"), made(tmp_path, "b", measure="goodput")]) == 0
    tables = {path.stem for path in (tmp_path / "study/tables").glob("*results.*")}
    assert tables == {"handshake_ttfb_ms_results", "goodput_goodput_mbps_results"}


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        (["--reference", "run:c"], "no run has the name 'c'"),
        (["--reference", "run:pq"], "several runs have the name 'pq'"),
        (["--reference", "kem:p256"], "no cell has kem:p256"),
        (["--reference", "kme:p256"], "neither AXIS:VALUE"),
        (["--metric", "tfb_ms"], "ttfb_ms"),
        (["--metric", "latency_p99_ms"], "no trial has a value"),
    ],
)
def test_a_wrong_choice_is_named_before_anything_is_written(tmp_path, capsys, options, phrase):
    assert combine(tmp_path, [made(tmp_path, "a"), made(tmp_path, "b")], *options) == 2
    assert phrase in capsys.readouterr().err
    assert not (tmp_path / "study").exists()


def test_a_run_counts_once_and_is_never_the_output(tmp_path, capsys):
    run = made(tmp_path, "a")
    assert combine(tmp_path, [run, run]) == 2
    assert "is given 2 times" in capsys.readouterr().err
    assert main(["combine", str(run.directory), "--output", str(run.directory)]) == 2
    assert "would be replaced" in capsys.readouterr().err


def test_a_report_takes_another_reference_and_metric_and_leaves_the_manifest(tmp_path, capsys):
    directory = made(tmp_path, "a").write()
    manifest = (directory / "manifest.json").read_bytes()
    assert main(["report", str(directory), "--reference", "kem:kyber768", "--metric", "first_byte_ms"]) == 0
    assert "Time to the response" in capsys.readouterr().out
    assert ratios(directory) == [(0.667, "rep"), (1, "")]
    assert (directory / "manifest.json").read_bytes() == manifest


def test_a_report_ends_with_its_method_and_the_command_that_repeats_it(tmp_path):
    directory = made(tmp_path, "a", command=["run_pq.yml", "-e", "kem=kyber768"], seed=7).write()
    main(["report", str(directory)])
    last = (directory / "report.html").read_text().rpartition("<h2>")[2]
    assert "2 cells had 8 trials each" in last
    assert f"<pre>scripts/play playbooks/run_experiment.yml -e experiment={directory}</pre>" in last
