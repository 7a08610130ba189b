"""A run, a night and a scheduled job refuse a place where they would replace a user's file."""

import pytest
from ansible_collections.quiclab.testbed.plugins.module_utils.model.errors import UserError
from ansible_collections.quiclab.testbed.plugins.plugin_utils.campaigns import history, job, output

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
    assert [job.write(tmp_path, "script", "{}", dry=False) for _ in range(2)] == [True, False]
    (tmp_path / "run").write_text("mine")
    (tmp_path / "vault-password").touch()
    with pytest.raises(UserError, match=r"run \(changed since"):
        job.write(tmp_path, "other script", "{}", dry=False)
    assert job.remove(tmp_path, dry=False)
    assert [path.name for path in tmp_path.iterdir()] == ["vault-password"]


def test_a_log_is_the_users_unless_an_unrecorded_job_wrote_it(tmp_path):
    (tmp_path / "nightly.log").write_text("last night")
    with pytest.raises(UserError, match=r"would replace .*nightly\.log"):
        job.require_room(tmp_path / "job", tmp_path, dry=False)
    (tmp_path / "job").mkdir()
    (tmp_path / "job/run").write_text(UNRECORDED_SCRIPT)
    (tmp_path / "job/variables.json").write_text('{"nightly_mail_password": "decrypted"}')
    job.require_room(tmp_path / "job", tmp_path, dry=False)
    job.write(tmp_path / "job", "script", "{}", dry=False)
    job.require_room(tmp_path / "job", tmp_path, dry=False)
    assert (tmp_path / "job/variables.json").read_text() == "{}"
