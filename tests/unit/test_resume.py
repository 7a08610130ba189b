"""Resuming a run: what is refused, which slices are added, and the command that the user is shown."""

import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest
from ansible_collections.quiclab.testbed.plugins.module_utils.model import codec
from ansible_collections.quiclab.testbed.plugins.module_utils.model.errors import UserError
from ansible_collections.quiclab.testbed.plugins.module_utils.model.progress import Pending
from ansible_collections.quiclab.testbed.plugins.module_utils.model.records import Build, Host
from ansible_collections.quiclab.testbed.plugins.module_utils.model.store import NightDirectory, RunDirectory
from ansible_collections.quiclab.testbed.plugins.plugin_utils import commands
from ansible_collections.quiclab.testbed.plugins.plugin_utils.campaigns import output, resume, resume_hint, steps
from ansible_collections.quiclab.testbed.plugins.plugin_utils.inputs import call

TESTBED = call.Testbed("id", True, {"default": ["a", "b"]}, {"a": "b", "b": "a"})
HOSTS = {
    "a": Host("client", kernel="5.10", cpus=[1], builds={"quiche": Build("first")}),
    "b": Host("server", kernel="5.10", cpus=[2], builds={"quiche": Build("first")}),
}


@pytest.fixture(autouse=True)
def _own_places(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(resume_hint, "_FILE", tmp_path / "hint.json")
    monkeypatch.setattr(call.Call, "testbed", lambda _: TESTBED)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(tmp_path):
    return RunDirectory(tmp_path / "run")


def play(**given):
    """Call run_pq.yml as far as its plan, and return the one part with what the user is told."""
    extra_vars = {name: str(value) for name, value in given.items()}
    invocation = SimpleNamespace(
        extra_vars=extra_vars, inventory_options=list, inventory_variables=list, program_and_hosts=list
    )
    entry = commands.COMMANDS["pq"]
    called = call.Call("pq", entry.accepts, invocation, {"ansible_forks": 5, "ansible_check_mode": False})
    (part,) = entry.enter(called)["parts"]
    return codec.load(steps.StagedRun, part), "\n".join(called.lines)


def interrupt(**given):
    """Begin a run with two MTUs, so that it has several slices, and return its plan."""
    part, _ = play(output="run", kem="x25519", mtu="1500,3000", reps=6, seed=1, **given)
    output.create(part, replace(part.staging.manifest.read(), hosts=HOSTS, error="The host was unreachable."))
    return part.directory.manifest.read().plan


def added_slices(run, pending, hosts=HOSTS):
    before = len(run.manifest.read().plan.slices)
    part, _ = play(resume="run")
    returned = [planned for step in resume.go_on(part, hosts, pending) for planned in step.values()]
    added = run.manifest.read().plan.slices[before:]
    assert codec.dump(returned) == codec.dump(added)
    return added, part


def test_a_resumed_run_keeps_its_id_its_plan_and_its_cpus_whatever_else_is_given(run):
    plan = interrupt()
    part, said = play(resume="run", reps=99)
    assert (part.id, part.resumed, part.cpus) == (run.manifest.read().id, True, {"a": [1], "b": [2]})
    assert codec.dump(part.staging.manifest.read().plan) == codec.dump(plan)
    assert "Not used, because the run has its own plan: reps." in said


def test_only_the_pending_trials_are_measured_again_each_with_its_cell_and_its_block(run):
    plan = interrupt()
    first, last = plan.slices[0], plan.slices[-1]
    added, part = added_slices(run, Pending([first.trials[-1], *last.trials], []))
    assert [(new.id, new.resumes, new.block, list(new.trials), new.retunes) for new in added] == [
        (len(plan.slices), first.id, first.block, [first.trials[-1]], True),
        (len(plan.slices) + 1, last.id, last.block, list(last.trials), True),
    ]
    staged = part.staging.slice(added[1].id).read()
    assert (staged.numbers, staged.trials) == (list(last.trials), [plan.trials[number].cell for number in last.trials])
    assert run.manifest.read().error is None


def test_a_trial_that_is_pending_after_a_second_interruption_is_added_only_once(run):
    first = interrupt().slices[0]
    added_slices(run, Pending(first.trials, []))
    (again,), _ = added_slices(run, Pending([first.first], []))
    assert (again.resumes, list(again.trials)) == (first.id, [first.first])


def test_pending_profiles_and_counts_are_repeated_without_any_trial(run):
    interrupt(perf=True, instructions=True)
    added, _ = added_slices(run, Pending([], profiles=[0], counted=[1]))
    assert sorted((new.count, list(new.profiles), list(new.counted)) for new in added) == [(0, [], [1]), (0, [0], [])]


def test_nothing_is_added_if_nothing_is_pending(run):
    interrupt()
    assert added_slices(run, Pending([], []))[0] == []


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"kernel": "6.1"}, "b's kernel was 5.10 and is 6.1"),
        ({"cpus": [0, 1]}, r"b's cpus was \[2\] and is \[0, 1\]"),
        ({"builds": {"quiche": Build("second")}}, "b's build of quiche was first and is second"),
    ],
    ids=["kernel", "cpus", "build"],
)
def test_a_host_that_has_changed_is_refused_and_the_run_stays_as_it_was(run, change, complaint):
    interrupt()
    before = run.manifest.path.read_text()
    with pytest.raises(UserError, match=f"would not be comparable, because {complaint}"):
        added_slices(run, Pending([0], []), HOSTS | {"b": replace(HOSTS["b"], **change)})
    assert run.manifest.path.read_text() == before


def test_other_hosts_are_refused(run):
    interrupt()
    with pytest.raises(UserError, match="the run was on a, b, and these hosts are a, c"):
        resume.load(run, replace(TESTBED, pairs={"default": ["a", "c"]}, peers={"a": "c", "c": "a"}))


def test_a_run_that_was_cut_off_before_it_had_a_directory_begins_with_its_own_plan(run):
    planned, _ = play(output="run", kem="x25519")
    assert not run.path.exists()
    part, _ = play(resume="run")
    assert (part.id, part.resumed) == (planned.id, False)
    assert codec.dump(part.staging.manifest.read().plan) == codec.dump(planned.staging.manifest.read().plan)


def test_a_run_can_gain_a_precision(run):
    assert interrupt().precision is None
    assert play(resume="run", precision="5%")[0].staging.manifest.read().plan.precision == 0.05


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ({"resume": "elsewhere"}, "elsewhere holds no run"),
        ({"dry_run": True}, "a resumed run has no dry run"),
        ({"service": "https://quiclab.test/"}, "the run does not measure https://quiclab.test"),
    ],
    ids=["no run", "dry run", "another service"],
)
def test_what_cannot_be_resumed_is_refused(given, complaint):
    interrupt()
    with pytest.raises(UserError, match=complaint):
        play(**{"resume": "run"} | given)


def test_a_damaged_manifest_is_named(run):
    interrupt()
    run.manifest.path.write_text("{")
    with pytest.raises(UserError, match=r"cannot read the run in .*manifest.json is damaged"):
        play(resume="run")


def test_a_night_is_not_resumed(run):
    interrupt()
    NightDirectory(run.path).night.path.touch()
    with pytest.raises(UserError, match=r"is a night.*Run nightly.yml again"):
        play(resume="run")


def test_the_command_is_shown_without_passwords_until_the_run_is_finished(run, monkeypatch, capsys):
    monkeypatch.delenv("QUICLAB_PLAY", raising=False)
    monkeypatch.setattr(sys, "argv", ["ansible-playbook", "run_pq.yml", "-e", "ansible_become_password=hunter2"])
    interrupt()
    capsys.readouterr()
    resume_hint._print()
    command = f"ansible-playbook run_pq.yml -e ansible_become_password=... -e resume={run.path}"
    assert capsys.readouterr().out == f"The run is not finished. To measure what is missing:\n\n    {command}\n\n"

    output.conclude(run, None)
    resume_hint._print()
    assert capsys.readouterr().out == ""
