"""`quiclab-analyze verdict`, on real nights, whose directories are laid out as a check's is."""

import json
import shutil
from dataclasses import replace

import pytest
from quiclab_analysis.cli import main
from quiclab_analysis.model import changes
from quiclab_analysis.model.store import EXPORTS, NightDirectory, RunDirectory

CHANGE = changes.Change("liboqs", base="a" * 40, head="b" * 40, measured_base="c" * 40, commits=2)


@pytest.fixture
def checks(unpacked):
    """Return the directories of two checks, the first of a harmless commit and the second of a slow one."""
    _, *nights = sorted(path.parent for path in unpacked("nights").glob("*/night.json"))
    for night in nights:
        changes.record_in(night).write(CHANGE)
        # The margin is set to 50%, because these nights have too few rounds to rule out a smaller change.
        manifest = RunDirectory(night / "handshake").manifest
        stored = manifest.read()
        manifest.write(replace(stored, plan=replace(stored.plan, margin=0.5)))
    return nights


def test_the_exit_code_is_the_verdict_and_its_files_are_written_each_time(checks):
    for code, check in enumerate(checks):
        assert main(["verdict", str(check)]) == code
        (check / "junit.xml").unlink()
        assert main(["verdict", str(check)]) == code
        assert all((check / name).exists() for name in EXPORTS)
        verdict = json.loads((check / "verdict.json").read_text())
        assert verdict["exit_code"] == code
        assert [note for note in verdict["notes"] if "Warning" in note] == []
        assert CHANGE.remarks[0] in verdict["notes"]


@pytest.mark.parametrize(
    ("base", "head", "words"), [("a", "a", "the same commit"), ("b", "a", "head is an ancestor of base")]
)
def test_a_summary_says_that_the_commits_hold_no_change(checks, base, head, words):
    for code, check in enumerate(checks):
        changes.record_in(check).write(changes.Change("liboqs", base * 40, head * 40, base * 40, commits=0))
        assert main(["verdict", str(check)]) == code
        assert words in (check / "summary.md").read_text()


def test_the_verdict_names_the_commits_that_it_is_about(checks, capsys):
    main(["verdict", str(checks[0])])
    assert f"Checked: liboqs at {'b' * 12} against {'c' * 12}\n" in capsys.readouterr().out


@pytest.mark.parametrize("damage", ["cut off", "no run", "no date", "torn manifest"])
def test_a_check_that_is_not_whole_replaces_its_pass(checks, damage):
    harmless, _ = checks
    assert main(["verdict", str(harmless)]) == 0
    night = NightDirectory(harmless).night
    if damage == "cut off":
        night.write(replace(night.read(), finished=False))
    elif damage == "no run":
        shutil.rmtree(harmless / "handshake")
    elif damage == "no date":
        night.path.unlink()
        for manifest in harmless.glob("*/manifest.json"):
            manifest.unlink()
    else:
        (harmless / "handshake/manifest.json").write_text("{")
    assert main(["verdict", str(harmless)]) == 2
    assert json.loads((harmless / "verdict.json").read_text())["exit_code"] == 2


def test_another_directory_is_not_judged_and_gets_no_file(tmp_path, capsys):
    assert main(["verdict", str(tmp_path)]) == 2
    assert "is no output of check_change.yml" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []
