"""Each command replaces and removes only files that are quiclab's, and changes nothing if a user's is in the way."""

import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
from quiclab_analysis.cli import main
from quiclab_analysis.model.errors import UserError
from quiclab_analysis.model.own_files import RECORD, OwnFiles
from quiclab_analysis.model.store import EXPORTS
from quiclab_analysis.report import figures, recognition
from synthetic import Synthetic, cell
from test_regression import night, plain
from test_services import URL, refuse, service


@pytest.fixture
def quickly(monkeypatch):
    def save(picture, stem):
        if stem:
            Path(f"{stem}.pdf").write_text("drawn")
        return figures.Images(b"", 1, b"")

    monkeypatch.setattr(figures, "save", save)


@pytest.fixture
def unrecorded(tmp_path):
    """Return a directory with the folders `study` and `verdict`, as version 0.1.0 wrote them."""
    shutil.unpack_archive(Path(__file__).parent / "outputs/unrecorded.tar.xz", tmp_path)
    return tmp_path


def call(*arguments):
    return main(list(map(str, arguments)))


def contents(directory):
    return {str(path.relative_to(directory)): path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def put(directory, *names):
    for name in names:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text("mine")
    return dict.fromkeys(names, b"mine").items()


def publish(directory, text, *names):
    with OwnFiles(directory, "test").replacing() as draft:
        for name in names:
            (draft / name).parent.mkdir(exist_ok=True)
            (draft / name).write_text(text)


def test_a_file_that_is_no_longer_written_goes_unless_it_was_edited(tmp_path):
    publish(tmp_path, "one", "kept", "old/stale", "old/edited")
    put(tmp_path, "old/edited", "old/foreign")
    publish(tmp_path, "two", "kept")
    found = contents(tmp_path)
    del found[RECORD]
    assert found == {"kept": b"two", "old/edited": b"mine", "old/foreign": b"mine"}


@pytest.mark.parametrize("obstacle", ["link", "dangling link", "linked folder", "folder", "file for a folder"])
def test_links_and_folders_are_never_replaced_or_written_through(tmp_path, obstacle):
    output, outside = tmp_path / "output", tmp_path / "outside"
    publish(output, "one", "first", "inner/file")
    shutil.move(output / "inner", outside)
    if obstacle == "linked folder":
        (output / "inner").symlink_to(outside)
    elif obstacle == "file for a folder":
        put(output, "inner")
    elif obstacle == "folder":
        put(output, "inner/file/mine")
    else:
        (output / "inner").mkdir()
        (output / "inner/file").symlink_to(outside / ("file" if obstacle == "link" else "absent"))
    before = contents(tmp_path)
    with pytest.raises(UserError, match="inner"):
        publish(output, "two", "first", "inner/file")
    assert contents(tmp_path) == before
    publish(output, "two", "first")
    assert contents(outside) == {"file": b"one"}


@pytest.mark.parametrize("name", ["../file", "{top}/file"])
def test_a_record_cannot_reach_outside_its_directory(tmp_path, name):
    publish(tmp_path / "output", "one", "file")
    shutil.copy(tmp_path / "output/file", tmp_path)
    record = tmp_path / "output" / RECORD
    record.write_text(record.read_text().replace('"file"', json.dumps(name.format(top=tmp_path))))
    with pytest.raises(UserError, match="outside its directory"):
        publish(tmp_path / "output", "two", "other")
    assert (tmp_path / "file").exists()


def test_a_command_that_died_halfway_can_be_repeated(tmp_path, monkeypatch):
    publish(tmp_path, "one", "a", "b")
    move = Path.replace

    def dying(path, target):
        if target.name == "b":
            raise KeyboardInterrupt
        return move(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(Path, "replace", dying)
        publish(tmp_path, "two", "a", "b")
    assert [(tmp_path / name).read_text() for name in "ab"] == ["two", "one"]
    publish(tmp_path, "three", "a", "b")
    assert [(tmp_path / name).read_text() for name in "ab"] == ["three", "three"]


@pytest.mark.usefixtures("quickly")
@pytest.mark.parametrize("name", ["study.tex", "report.html", "trials.csv", "tables/results.tex"])
def test_combine_refuses_a_users_file_and_one_that_was_edited(tmp_path, capsys, name):
    run, paper = Synthetic(tmp_path / "run").write(), tmp_path / "paper"
    others = put(paper, "figures/architecture.pdf", "tables/related.tex")
    for why in ("not recorded as quiclab's", "changed since quiclab wrote it"):
        put(paper, name)
        before = contents(paper)
        assert call("combine", run, "--output", paper) == 2
        assert f"{name} ({why})" in capsys.readouterr().err
        assert contents(paper) == before
        (paper / name).unlink()
        assert call("combine", run, "--output", paper) == 0
        assert others <= contents(paper).items()


def test_an_unrecorded_study_is_known_by_its_page(unrecorded):
    study = unrecorded / "study"
    written = set(contents(study))
    put(study, "figures/architecture.pdf", "figures/architecture.png", "tables/related.tex")
    assert set(recognition.of_a_study(study)) == written
    picture = next(name for name in written if name.endswith(".pdf"))
    put(study, picture)
    for name in ("study.tex", "tables/results.tex", "tables/runs.md"):
        (study / name).write_text((study / name).read_text().replace("\n", "\nA remark.\n", 1))
    assert written - set(recognition.of_a_study(study)) == {
        picture,
        "study.tex",
        "tables/results.tex",
        "tables/runs.md",
    }


@pytest.mark.usefixtures("quickly")
def test_an_unrecorded_study_and_verdict_are_replaced_beside_the_users_files(unrecorded):
    run, study, verdict = plain(unrecorded / "run"), unrecorded / "study", unrecorded / "verdict"
    old, mine = contents(study), put(study, "figures/architecture.pdf", "tables/related.tex")
    assert call("combine", run, "--output", study) == 0
    assert mine <= contents(study).items()
    assert not old.items() & contents(study).items()
    assert call("compare", run, run, "--output", verdict) == 0
    assert json.loads((verdict / "verdict.json").read_text())["run"] == "run"


def test_a_run_without_its_record_is_analysed_again_beside_the_users_files(tmp_path):
    run = Synthetic(tmp_path / "run").write()
    assert call("report", run) == 0
    (run / RECORD).unlink()
    old, mine = contents(run), put(run, "figures/mine.pdf", "figures/mine.svg", "tables/mine.md")
    assert call("report", run, "--metric", "first_byte_ms") == 0
    assert mine <= contents(run).items()
    pictures = {name: content for name, content in old.items() if name.startswith("figures/")}
    assert pictures.items() - contents(run).items()
    recorded = OwnFiles(run, "report").unchanged()
    assert {name for name in pictures if (run / name).exists()} <= recorded


@pytest.mark.usefixtures("quickly")
@pytest.mark.parametrize("name", EXPORTS)
def test_history_and_compare_keep_a_users_file_that_has_an_exports_name(tmp_path, capsys, name):
    run = plain(tmp_path / "run")
    mine = put(tmp_path, name)
    before = contents(tmp_path)
    assert call("history", tmp_path, "--output", tmp_path) == call("compare", run, run, "--output", tmp_path) == 2
    assert capsys.readouterr().err.count(name) == 2
    assert contents(tmp_path) == before
    assert call("history", tmp_path) == 0
    assert f"{name} does not hold this verdict" in capsys.readouterr().out
    assert mine <= contents(tmp_path).items()
    assert OwnFiles(tmp_path, "verdict").unchanged() == set(EXPORTS) - {name}


@pytest.mark.usefixtures("quickly")
@pytest.mark.parametrize("name", ["summary.md", RECORD])
def test_a_file_in_the_way_hides_no_regression_and_stops_no_retention(tmp_path, capsys, name):
    assert call("night", night(tmp_path, 0)) == 0
    mine = put(tmp_path, name)
    old = night(tmp_path, 1)
    # Without its record, no export can be written, which must raise the alarm.
    assert call("night", old) == (2 if name == RECORD else 0)
    slow = night(tmp_path, 2, 2.0, 2.0)
    capsys.readouterr()
    assert call("night", slow, "--keep=1") == 1
    assert str(tmp_path / name) in capsys.readouterr().out
    assert json.loads((slow / "verdict.json").read_text())["outcome"] == "regression"
    assert (old / "handshake/pruned.txt").exists()
    assert mine <= contents(tmp_path).items()
    if name == RECORD:
        (tmp_path / name).unlink()
    assert call("history", tmp_path) == 1
    assert "quiclab_verdict 1\n" in (tmp_path / "quiclab.prom").read_text()


@pytest.mark.usefixtures("quickly")
def test_unrecorded_exports_are_known_without_their_page_and_a_nights_verdict_is_none(unrecorded):
    run, verdict = plain(unrecorded / "run"), unrecorded / "verdict"
    (verdict / "trend.html").unlink()
    tonight = night(unrecorded / "history", 0)
    shutil.copy(verdict / "verdict.json", tonight)
    assert call("compare", run, run, "--output", verdict) == 0
    assert call("compare", run, run, "--output", tonight) == 2


def test_a_refusal_names_the_folders_that_can_be_deleted_whole(tmp_path):
    names = [f"{folder}/{number}" for folder in ("figures", "tables") for number in range(6)]
    put(tmp_path, *names)
    with pytest.raises(UserError, match=r"7 more.*delete figures/ and tables/ whole if nothing of yours is there"):
        publish(tmp_path, "new", *names)


@pytest.mark.usefixtures("quickly")
def test_a_study_has_no_token_of_a_stored_table_and_keeps_what_was_found(tmp_path):
    url = f"{URL}?token=s3cret"
    made = service(tmp_path / "run", [cell(service=url), cell(service=url, kem="kyber768")])
    refuse(made, 1)
    run = made.write()
    call("report", run)
    stored = pd.read_csv(run / "trials.csv", dtype=str)
    stored = stored.assign(service=url, reason=f"cannot get {url}", client_error=url)
    stored.to_csv(run / "trials.csv", index=False)
    assert call("combine", run, "--output", tmp_path / "study") == 0
    assert [name for name, content in contents(tmp_path / "study").items() if b"s3cret" in content] == []
    combined = pd.read_csv(tmp_path / "study/trials.csv", dtype=str)
    assert set(combined["service"]) == {f"{URL}?token=REDACTED"}
    assert "ecdsap256" in set(combined["sig"])
    kept = ["kem", "sig", "chain", "size"]
    assert combined[kept].equals(stored[kept])


@pytest.mark.usefixtures("quickly")
def test_explain_replaces_only_its_own_figure(stored_run, tmp_path):
    run = stored_run("handshake")
    mine = put(tmp_path, "paper.pdf")
    assert call("explain", run, 0, "--figure", tmp_path / "paper") == 2
    for stem in ("first", "second", "first"):
        assert call("explain", run, 0, "--figure", tmp_path / stem) == 0
    assert {path.name for path in tmp_path.glob("*.pdf")} == {"paper.pdf", "first.pdf", "second.pdf"}
    assert mine <= contents(tmp_path).items()


@pytest.mark.usefixtures("quickly")
@pytest.mark.parametrize("recorded", [True, False])
def test_retention_keeps_copies_and_what_was_changed(tmp_path, recorded):
    call("accept", night(tmp_path, 0))
    old = night(tmp_path, 1)
    raw = old / "handshake/raw"
    put(raw, "alpha/slice-0000/keys.log")
    if recorded:
        assert call("night", old) == 0
    (raw / "alpha/slice-0000/keys.log").write_text("annotated")
    mine = put(
        raw,
        *("alpha/slice-0000/3-annotated.qlog", "alpha/slice-0000/profile-0-mine.folded"),
        *("alpha/slice-0000-copy/capture.pcap", "backup/slice-0000/trials.jsonl"),
    )
    assert call("night", night(tmp_path, 2), "--keep=1") == 0
    assert mine <= contents(raw).items()
    assert not (raw / "alpha/slice-0000/trials.jsonl").exists()
    # Without a checksum, the name that the manifest gives is all that is known.
    assert (raw / "alpha/slice-0000/keys.log").exists() == recorded


@pytest.mark.usefixtures("quickly")
def test_retention_removes_no_snapshot_outside_the_history(tmp_path):
    history = tmp_path / "history"
    call("accept", night(history, 0))
    manifest = night(history, 1) / "handshake/manifest.json"
    manifest.write_text(manifest.read_text().replace('"candidate1"', '"../../thesis"'))
    put(tmp_path, "thesis.tar.gz")
    assert call("night", night(history, 2), "--keep=1") == 0
    assert (manifest.parent / "pruned.txt").exists()
    assert (tmp_path / "thesis.tar.gz").exists()


@pytest.mark.usefixtures("quickly")
def test_an_older_nights_error_reaches_the_exports_as_text_and_without_its_token(tmp_path):
    record = night(tmp_path, 0) / "night.json"
    error = "https://example.org/a?private-token=s3cret failed: <b>\uffff</b> & more"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"errors": [error]}))
    assert call("history", tmp_path) == 2
    assert [name for name in EXPORTS if "s3cret" in (tmp_path / name).read_text()] == []
    assert "failed: <b> </b> & more" in ElementTree.parse(tmp_path / "junit.xml").find("*/error").get("message")
    assert "<b>" not in (tmp_path / "summary.md").read_text() + (tmp_path / "trend.html").read_text()
