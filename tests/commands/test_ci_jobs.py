"""The jobs of docs/changes.md, whose scripts run here as dry runs."""

import re
import shlex

import pytest
import yaml
from ansible_collections.quiclab.testbed.plugins.module_utils.model.store import EXPORTS
from repositories import commit, git
from shell import ROOT, sh

_, GITHUB, GITLAB = re.findall(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/changes.md").read_text())
STEPS = {step.get("name"): step for step in yaml.safe_load(GITHUB)["jobs"]["check"]["steps"]}
SCRIPTS = {
    "github": STEPS["Check the change"]["run"],
    # The job's first two commands fetch quiclab.
    "gitlab": "\n".join(yaml.safe_load(GITLAB)["quiclab"]["script"][2:]),
}


@pytest.mark.parametrize("system", SCRIPTS)
def test_a_jobs_commands_plan_a_check_and_do_not_pass_without_its_output(tmp_path, system):
    (project := tmp_path / "project").mkdir()
    base = commit(project)
    git(project, "switch", "--create", "topic")
    head = commit(project)
    environment = {
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
        "BASE": base,
        "HEAD": head,
        "RUNNER_TEMP": str(tmp_path),
        "CI_REPOSITORY_URL": project.as_uri(),
        "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
        "CI_COMMIT_SHA": head,
    }
    # Through a symbolic link, scripts/setup would take the checkout for moved, and make its .venv anew.
    script = re.sub(r"(?<!\S)\.?quiclab/", lambda _: f"{shlex.quote(str(ROOT))}/", SCRIPTS[system])
    assert script.count("|| true") == 1
    said = sh(script.replace("|| true", "-e dry_run=true || exit 9"), tmp_path, environment)
    assert f"Checking quiche at {head[:12]} against {base[:12]}" in said.text
    assert "is no output of check_change.yml" in said.text
    assert said.code == 2


@pytest.mark.parametrize("job", [GITHUB, GITLAB], ids=SCRIPTS)
def test_a_job_publishes_files_that_a_check_writes(job):
    assert {"summary.md", "junit.xml"} <= set(re.findall(r"check/([\w.]+)", job)) <= set(EXPORTS)


def test_no_pull_request_saves_a_cache_that_another_one_reads():
    steps = yaml.safe_load(GITHUB)["jobs"]["check"]["steps"]
    (saving,) = (step for step in steps if re.match(r"actions/cache(/save)?@", step.get("uses", "")))
    assert "github.event_name == 'push'" in saving["if"]
    assert "$CI_MERGE_REQUEST_IID" in yaml.safe_load(GITLAB)["quiclab"]["cache"]["key"]
