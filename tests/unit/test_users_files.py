"""A run, a night and a scheduled job refuse a place where they would replace a user's file."""

import shlex
import subprocess
from pathlib import Path

import jinja2
import pytest
from ansible_collections.quiclab.testbed.plugins.module_utils.model.errors import UserError
from ansible_collections.quiclab.testbed.plugins.plugin_utils.campaigns import history, job, output

ROOT = Path(__file__).parents[2]
UNRECORDED_SCRIPT = "#!/bin/sh\n# Written by quiclab's schedule_nightly.yml, which also removes it.\n"


@pytest.mark.parametrize("name", ["attempts.csv", "planned.json", "pruned.txt", "manifest.json"])
def test_a_run_refuses_an_output_that_has_one_of_its_names(tmp_path, name):
    (tmp_path / "notes.txt").touch()
    assert output.choose(str(tmp_path), "pq") == tmp_path
    (tmp_path / name).symlink_to("absent")
    with pytest.raises(UserError, match=name):
        output.choose(str(tmp_path), "pq")


@pytest.mark.parametrize("target", [None, "../thesis"])
def test_latest_is_replaced_only_if_it_links_to_a_run(tmp_path, monkeypatch, target):
    monkeypatch.chdir(tmp_path)
    (latest := tmp_path / "results/latest").parent.mkdir()
    latest.symlink_to("20270101T000000Z-pq")
    assert output.choose(None, "pq").parent == latest.parent
    latest.unlink()
    if target:
        latest.symlink_to(target)
    else:
        latest.write_text("mine")
    with pytest.raises(UserError, match="not quiclab's link"):
        output.choose(None, "pq")


def test_a_history_does_not_begin_over_a_users_summary(tmp_path):
    (tmp_path / "summary.md").write_text("mine")
    with pytest.raises(UserError, match=r"summary\.md"):
        history.checked(tmp_path)


def test_an_edited_job_is_not_replaced_and_its_removal_leaves_the_users_files(tmp_path):
    assert [job.write(tmp_path, "script", "{}", check_mode=False) for _ in range(2)] == [True, False]
    (tmp_path / "run").write_text("mine")
    (tmp_path / "vault-password").touch()
    with pytest.raises(UserError, match=r"run \(changed since"):
        job.write(tmp_path, "other script", "{}", check_mode=False)
    assert job.remove(tmp_path, check_mode=False)
    assert [path.name for path in tmp_path.iterdir()] == ["vault-password"]


def test_a_log_is_the_users_unless_an_unrecorded_job_wrote_it(tmp_path):
    (tmp_path / "nightly.log").write_text("last night")
    with pytest.raises(UserError, match=r"would replace .*nightly\.log"):
        job.require_room(tmp_path / "job", tmp_path, check_mode=False)
    (tmp_path / "job").mkdir()
    (tmp_path / "job/run").write_text(UNRECORDED_SCRIPT)
    (tmp_path / "job/variables.json").write_text('{"nightly_mail_password": "decrypted"}')
    job.require_room(tmp_path / "job", tmp_path, check_mode=False)
    job.write(tmp_path / "job", "script", "{}", check_mode=False)
    job.require_room(tmp_path / "job", tmp_path, check_mode=False)
    assert (tmp_path / "job/variables.json").read_text() == "{}"


def test_a_job_can_be_scheduled_again_after_an_unrecorded_one_was_removed(tmp_path):
    (tmp_path / "nightly.log").write_text("sh: ansible-playbook: not found")
    (directory := tmp_path / "job").mkdir()
    (directory / "run").write_text(UNRECORDED_SCRIPT)
    assert job.adopt_log(directory, tmp_path, check_mode=False)
    assert job.remove(directory, check_mode=False)
    assert not directory.exists()
    job.require_room(directory, tmp_path, check_mode=False)


@pytest.mark.parametrize("log", ["", "No regression.\nTrends: /history/trend.html\n"])
def test_a_rotated_log_and_a_nights_output_are_no_obstacle(tmp_path, log):
    (tmp_path / "nightly.log").write_text(log)
    job.require_room(tmp_path / "job", tmp_path, check_mode=False)
    assert (tmp_path / ".nightly.log.sha256").exists() == bool(log)


def test_removing_a_job_leaves_a_script_that_quiclab_never_wrote(tmp_path):
    for name in ("run", "variables.json"):
        (tmp_path / name).write_text("mine")
    assert not job.remove(tmp_path, check_mode=False)
    (tmp_path / "started").touch()
    assert job.remove(tmp_path, check_mode=False)
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_a_job_keeps_one_log_through_a_rotation_and_an_edit(tmp_path):
    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(ROOT / "roles/_nightly/templates"), trim_blocks=True)
    templates.filters["quote"] = shlex.quote
    call = {"environment": {}, "directory": str(tmp_path), "argv": ["sh", "-c", 'echo "$NIGHT"']}
    logs = tmp_path / "history"
    plan = {"job": call, "history": str(logs)}
    script = templates.get_template("run.j2").render(plan_result=plan, playbook_dir="", nightly_time="02:30")
    (tmp_path / "run").write_text(script)

    def after(night):
        subprocess.run(["/bin/sh", tmp_path / "run"], env={"NIGHT": night}, check=True)
        return [path.read_text().strip() for path in sorted(logs.glob("nightly*.log"), reverse=True)]

    assert [after("1"), after("2")] == [["1"], ["2"]]
    (logs / "nightly.log").write_text("")
    assert after("3") == ["3"]
    (logs / "nightly.log").write_text("mine")
    assert [after("4"), after("5")] == [["mine", "4"], ["mine", "5"]]
    (logs / "nightly.log").unlink()
    assert after("6") == ["6"]
    assert (logs / "nightly.log").exists()
