"""A study keeps what a reader needs of each run's own report, on its page and in study.tex."""

import html
import re
import shutil

import pytest
from quiclab_analysis.cli import main
from quiclab_analysis.report import acceptance, figures, latex
from synthetic import Synthetic, cell, fail, read_csv, results_of
from test_instructions import two_variants
from test_load import load, loaded


@pytest.fixture(autouse=True)
def no_drawing(monkeypatch):
    """The figures are drawn in tests/reports, which keeps these tests quick."""
    monkeypatch.setattr(figures, "save", lambda *_: figures.Images(b"", 1, b""))


class WrittenStudy:
    def __init__(self, tmp_path, runs, *options):
        self.path = tmp_path / "study"
        assert main(["combine", *map(str, runs), "--output", str(self.path), *options]) == 0
        self.page = html.unescape((self.path / "report.html").read_text())
        self.document = (self.path / "study.tex").read_text()

    def says(self, text):
        return text in self.page and latex.prose(text) in self.document

    def table(self, name):
        assert latex.table_input(name) in self.document
        return (self.path / "tables" / f"{name}.md").read_text()


def without_raw(directory):
    shutil.rmtree(directory / "raw")
    return directory


def test_conditions_and_warnings_stand_under_the_runs_that_they_are_true_of(tmp_path):
    runs = [Synthetic(tmp_path / name) for name in "ab"]
    for run, name in zip(runs, "ab", strict=True):
        run.manifest["id"] = name
        run.manifest["stacks"]["quiche"]["note"] = "It is a beta & 100% new."
    runs[1].manifest["hosts"]["beta"] |= {
        "managers": ["irqbalance"],
        "builds": {
            "quiche": {"key": "k", "needs": {"nghttp3": "k"}},
            "nghttp3": {"key": "k", "version": "1.0", "note": "From a third party's package."},
            "quictls": {"key": "k", "note": "Another part needs it."},
        },
    }
    for record in runs[1].records[:6]:
        fail(record["client"], "it broke")
    study = WrittenStudy(tmp_path, [run.write() for run in runs], "--reference", "run:a")
    own = results_of(runs[1].directory)
    remarks = [*acceptance.problems(own), *acceptance.warnings(own)]
    assert {"irqbalance" in remark for remark in remarks} == {True, False}
    assert all(map(study.says, [*remarks, "nghttp3 (1.0): From a third party's package."]))
    assert "Another part" not in study.page
    common, _, rest = study.page.partition("<h2>Conditions</h2>")[2].partition("<h3>pq-b</h3>")
    assert "<h3>All runs</h3>" in common
    assert (common.count("It is a beta & 100% new."), rest.count("It is a beta")) == (1, 0)
    assert "it broke" in study.table("run2_failures")


def test_the_link_and_the_accepted_groups_outlast_the_raw_files(tmp_path, stored_run):
    runs = [stored_run(name) for name in ("link", "service_1")]
    for run in runs:
        main(["report", str(run)])
    study = WrittenStudy(tmp_path, map(without_raw, runs))
    assert study.says("An emulated link has a round trip of 100 ms. Its probes found a round trip of 100.")
    assert "accepted" in study.table("run2_accepted_groups")
    assert "hunter2" not in study.page + study.document


def test_profiles_outlast_the_raw_files_and_are_no_problem_then(tmp_path, stored_run):
    main(["report", str(run := stored_run("goodput"))])
    categories = (run / "tables/cpu_categories.md").read_text().partition("\n")[2]
    whole = WrittenStudy(tmp_path, [run])
    assert whole.table("run1_cpu_categories").endswith(categories)
    assert "Unseen" in whole.table("run1_cpu_cost")
    warnings = whole.document.partition(r"\section{Conditions}")[0]

    study = WrittenStudy(tmp_path, [without_raw(run)])
    assert study.table("run1_cpu_categories").endswith(categories)
    assert "Unseen" not in study.table("run1_cpu_cost")
    assert study.document.partition(r"\section{Conditions}")[0] == warnings
    kept, own = (read_csv(directory / "profile.csv") for directory in (study.path, run))
    assert [float(row["per_byte"]) for row in kept] == pytest.approx([float(row["per_byte"]) for row in own], abs=1e-5)


def test_a_table_of_profiles_that_is_cut_off_is_refused(tmp_path, stored_run, capsys):
    main(["report", str(run := stored_run("goodput"))])
    (run / "profile.csv").write_text((run / "profile.csv").read_text()[:-60])
    assert main(["combine", str(run), "--output", str(tmp_path / "study")]) == 2
    assert "profile.csv is damaged" in capsys.readouterr().err


def test_cores_instructions_and_tails_outlast_the_raw_files(tmp_path):
    runs = [
        load(tmp_path / "load", [loaded(), loaded(2.0, kem="kyber768")], name="load"),
        two_variants(tmp_path / "counted", 1.015),
        Synthetic(tmp_path / "many", [cell(ttfb_ms=7)], reps=100, noise=0, name="many"),
    ]
    for run in runs:
        main(["report", str(run.write())])
    study = WrittenStudy(tmp_path, [without_raw(run.directory) for run in runs], "--reference", "none")
    assert study.says("needs 2.00 times as much CPU as with X25519 and RSA-2048")
    assert "2.00" in study.table("run1_cores")
    assert "1.0150" in study.table("run2_instructions")
    assert "not counted" not in study.page
    tails = study.table("handshake_ttfb_ms_tails")
    assert "p99" in tails
    assert "| 100/100 | 7.00 | 7.00 to 7.00 |" in tails


def test_a_setting_of_some_cells_is_not_given_as_that_of_every_cell(tmp_path):
    mixed = Synthetic(tmp_path / "mixed", [cell(cert_dir=None), cell(cert_dir="/own")], name="mixed")
    assert not re.search("In every cell: .*cert_dir=", WrittenStudy(tmp_path, [mixed.write()]).page)
    alike = Synthetic(tmp_path / "alike", [cell(cert_dir="/own"), cell(cert_dir="/own", kem="kyber768")])
    assert re.search("In every cell: .*cert_dir=", WrittenStudy(tmp_path, [alike.write()]).page)


def test_an_empty_table_of_profiles_is_refused(tmp_path, capsys):
    main(["report", str(run := Synthetic(tmp_path / "run").write())])
    (run / "profile.csv").write_text("")
    assert main(["combine", str(run), "--output", str(tmp_path / "study")]) == 2
    assert "profile.csv is damaged" in capsys.readouterr().err


@pytest.mark.parametrize(("code", "differs"), [("a", False), ("b", True)])
def test_another_commit_of_quiclab_is_a_difference_only_if_its_code_is(tmp_path, code, differs):
    runs = [Synthetic(tmp_path / name, name=name) for name in "ab"]
    runs[0].manifest["checkout"] = {"sha256": "a" * 64, "commit": "1" * 40, "changed": False}
    runs[1].manifest["checkout"] = {"sha256": code * 64, "commit": "2" * 40, "changed": False}
    study = WrittenStudy(tmp_path, [run.write() for run in runs], "--reference", "run:a")
    assert study.says("the hosts and the builds are the same") != differs
    assert study.says(f"quiclab's code (commit {'1' * 12}, then commit {'2' * 12})") == differs
