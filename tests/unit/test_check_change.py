"""The planning of a check, on real repositories."""

import itertools
import json
import os
import shlex
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from ansible_collections.quiclab.testbed.plugins.module_utils.model import changes
from ansible_collections.quiclab.testbed.plugins.module_utils.model.errors import UserError
from ansible_collections.quiclab.testbed.plugins.module_utils.model.records import DEFAULT_PAIR
from ansible_collections.quiclab.testbed.plugins.module_utils.model.store import NightDirectory
from ansible_collections.quiclab.testbed.plugins.plugin_utils import commands
from ansible_collections.quiclab.testbed.plugins.plugin_utils.builds import compiler_caches, trees
from ansible_collections.quiclab.testbed.plugins.plugin_utils.campaigns import change, resume_hint, steps
from ansible_collections.quiclab.testbed.plugins.plugin_utils.inputs import call, stacks
from repositories import commit, git

TESTBED = call.Testbed("id", True, {DEFAULT_PAIR: ["a", "b"]}, {"a": "b", "b": "a"})
CELL = "{measure: handshake, impl: quiche}"


@pytest.fixture(autouse=True)
def plans(tmp_path, monkeypatch):
    """The plans that were staged for the hosts."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(resume_hint, "_FILE", tmp_path / "hint.json")
    monkeypatch.setattr(call.Call, "testbed", lambda self: TESTBED)
    staged, stage, known = [], steps.stage, dict(stacks.KNOWN)
    monkeypatch.setattr(steps, "stage", lambda *given, **more: staged.append(given[1]) or stage(*given, **more))
    yield staged
    stacks.KNOWN.clear()
    stacks.KNOWN.update(known)


def add(tree, name):
    (tree / name).write_text(name)
    return commit(tree)


@pytest.fixture
def project(tmp_path):
    """`topic` has two commits, and `main` has moved on since it forked."""
    (tree := tmp_path / "server" / "quiche").mkdir(parents=True)
    add(tree, "first")
    fork = add(tree, "fork")
    git(tree, "switch", "--create", "topic")
    one, two = add(tree, "one"), add(tree, "two")
    git(tree, "switch", "main")
    return SimpleNamespace(tree=tree, fork=fork, one=one, two=two, later=add(tree, "later"))


def enter(command, given):
    invocation = SimpleNamespace(
        extra_vars=given, inventory_variables=list, inventory_options=list, program_and_hosts=lambda: ["play"]
    )
    entry = commands.COMMANDS[command]
    return entry.enter(call.Call(command, entry.accepts, invocation, {"ansible_forks": 5, "ansible_check_mode": False}))


def check(experiment=CELL, **given):
    """Plan a check, and return its record."""
    if experiment:
        Path("mine.yml").write_text(experiment)
        given["experiment"] = "mine.yml"
    given = {"base": "main", "head": "topic", "output": "out", **given}
    step = enter("change", {name: value if isinstance(value, dict) else str(value) for name, value in given.items()})
    assert step["campaign"] == change.NAME
    return changes.record_in(Path(step["output"])).read()


def files(plan, variant, component="quiche"):
    return trees.members(trees.path(plan.sources[variant][component]["sha256"]))


def test_a_change_is_compared_with_where_it_forked_and_not_with_what_came_later(project, plans):
    found = check(repository=project.tree)
    assert found == changes.Change("quiche", project.later, project.two, project.fork, commits=2)
    assert project.later[:12] in found.remarks[0]
    assert files(plans[0], "baseline") == {"first", "fork"}
    assert files(plans[0], "candidate") == {"first", "fork", "one", "two"}
    assert plans[0].margin == 0.1


@pytest.mark.parametrize(("base", "head"), [("topic", "topic"), ("topic", "topic~2"), ("topic~1", "topic")])
def test_commits_on_one_line_are_compared_as_given_and_need_no_bisection(project, base, head):
    found = check(repository=project.tree, base=base, head=head)
    assert [found.measured_base, found.head] == git(project.tree, "rev-parse", base, head).split()
    assert NightDirectory(Path("out")).night.read().bisect is None


@pytest.mark.parametrize("ref", ["refs/pull/7/head", "refs/merge-requests/7/head", "pull/7/head", "hash"])
def test_a_pull_request_needs_no_branch(project, ref):
    for name in ("pull", "merge-requests"):
        git(project.tree, "update-ref", f"refs/{name}/7/head", project.two)
    git(project.tree, "branch", "--delete", "--force", "topic")
    found = check(repository=project.tree.as_uri(), head=project.two if ref == "hash" else ref)
    assert (found.measured_base, found.head) == (project.fork, project.two)


def checkout(project, *options):
    """As a CI system leaves it: detached, and without a branch of its own."""
    git(".", "clone", "--no-single-branch", *options, project.tree.as_uri(), "quiche")
    git("quiche", "switch", "--detach", "origin/topic")
    git("quiche", "branch", "--delete", "--force", "main")


@pytest.mark.parametrize("options", [[], ["--depth=3"]])
@pytest.mark.parametrize("base", ["main", "origin/main"])
def test_a_detached_checkout_is_a_repository(project, plans, options, base):
    checkout(project, *options)
    found = check(repository="quiche", base=base, head="HEAD")
    assert (found.measured_base, found.head, found.commits) == (project.fork, project.two, 2)
    assert files(plans[0], "candidate") == {"first", "fork", "one", "two"}


def test_a_clone_that_ends_before_the_fork_is_refused_until_it_is_deepened(project):
    checkout(project, "--depth=1")
    with pytest.raises(UserError, match=r"shallow clone.*git fetch --unshallow"):
        check(repository="quiche", head="HEAD")
    with pytest.raises(UserError, match=r"base: .* has no branch, tag or commit 'HEAD~1'.*shallow"):
        check(repository="quiche", base="HEAD~1", head="HEAD")
    assert not Path("out").exists()
    git("quiche", "fetch", "--unshallow")
    assert check(repository="quiche", head="HEAD").measured_base == project.fork


def test_a_parent_needs_no_history(project):
    git(project.tree, "branch", "before", project.one)
    checkout(project, "--depth=1")
    assert check(repository="quiche", base="before", head="HEAD").measured_base == project.one


def test_a_token_reaches_git_and_no_file(project, plans, monkeypatch, tmp_path):
    for number, token in enumerate(["s3cret-one", "s3cret-two"]):
        url = f"https://job:{token}@git.example.org/group/quiche.git"
        # git reads the directory in place of this URL, and only with the token.
        monkeypatch.setenv("GIT_CONFIG_COUNT", "1")
        monkeypatch.setenv("GIT_CONFIG_KEY_0", f"url.{project.tree}.insteadOf")
        monkeypatch.setenv("GIT_CONFIG_VALUE_0", url)
        assert check(repository=url, output=f"out{number}").head == project.two
    assert "s3cret" not in repr(plans)
    assert [path for path in tmp_path.rglob("*") if path.is_file() and b"s3cret" in path.read_bytes()] == []
    assert len(list(tmp_path.glob("cache/quiclab/sources/git-*"))) == 1


def test_sources_name_the_repository_or_stand_beside_it(project, plans):
    (other := Path("boringssl")).mkdir()
    add(other, "library")
    check(sources={"quiche": {"git": str(project.tree), "ref": "unused"}, "boringssl": {"path": str(other)}})
    check(repository=project.tree, sources={"boringssl": {"git": str(other)}}, output="second")
    for plan in plans:
        assert plan.sources["candidate"]["quiche"]["commit"] == project.two
        assert files(plan, "baseline", "boringssl") == files(plan, "candidate", "boringssl") == {"library"}


@pytest.mark.parametrize(
    ("component", "measures", "servers"),
    [
        ("quiche", ["handshake", "goodput", "load"], {"quiche"}),
        ("boringssl", ["handshake", "goodput", "load"], {"quiche", "lsquic"}),
        ("liboqs", ["handshake"], {"quiche", "lsquic"}),
        ("quictls", ["handshake", "goodput"], {"msquic"}),
        ("openssl", ["handshake", "goodput", "load"], {"nginx"}),
    ],
)
def test_the_default_experiment_has_only_the_cells_that_run_the_component(project, plans, component, measures, servers):
    check(None, repository=project.tree, component=component)
    assert [plan.measure for plan in plans] == measures
    cells = [cell for plan in plans for cell in plan.cells]
    assert {cell.server for cell in cells} == servers
    if component == "liboqs":
        assert all("liboqs" in "".join(cell.providers.values()) for cell in cells)
        assert "x25519mlkem768" in {cell.axes["kem"] for cell in cells}


def test_each_protocol_is_compared_with_its_own_baseline_in_the_usual_metric(project, plans):
    check("measure: handshake\nprotocol: [h2, h3]\n", repository=project.tree, component="boringssl")
    (plan,) = plans
    assert {(cell.impl, plan.protocol(cell).name) for cell in plan.cells} == {("boringssl", "h2"), ("quiche", "h3")}
    assert all(plan.protocol(plan.cells[cell.reference]) == plan.protocol(cell) for cell in plan.cells)
    assert plan.metric is None


def test_a_users_stack_takes_the_place_of_the_presets(project, plans):
    Path("own.yml").write_text(json.dumps({"name": "own", "source": {"git": str(project.tree)}, "build": [["make"]]}))
    assert check(None, stacks="own.yml").component == "own"
    assert {cell.server for plan in plans for cell in plan.cells} == {"own"}
    assert files(plans[0], "baseline", "own") == {"first", "fork"}


TWO_PARTS = f"{CELL}\n---\n{{measure: goodput, impl: quiche, size: 1GiB}}"


@pytest.mark.parametrize(
    ("experiment", "given", "counted"),
    [
        (CELL, {}, [True]),
        ("{measure: goodput, impl: quiche, size: 1MiB}", {}, [True]),
        ("{measure: load, impl: quiche}", {}, [False]),
        (TWO_PARTS, {}, [True, False]),
        (TWO_PARTS, {"instructions": "true"}, [True, False]),
        (CELL, {"instructions": "false"}, [False]),
        ("{measure: handshake, impl: quiche, instructions: false}", {}, [False]),
    ],
)
def test_instructions_are_counted_wherever_they_can_be(project, plans, experiment, given, counted):
    check(experiment, repository=project.tree, **given)
    assert [any(piece.counted for piece in plan.slices) for plan in plans] == counted


@pytest.mark.parametrize("experiment", [TWO_PARTS, None])
def test_the_command_to_bisect_measures_what_the_check_did(project, plans, experiment):
    found = check(experiment, repository=project.tree, margin="5%")
    words = shlex.split(NightDirectory(Path("out")).night.read().bisect)
    given = dict(word.split("=", 1) for before, word in itertools.pairwise(words) if before == "-e")
    checked = plans.copy()
    plans.clear()
    enter("bisect", {**given, "good": found.measured_base, "bad": found.head})
    for ours, theirs in zip(checked, plans, strict=True):
        assert [cell.axes for cell in ours.cells] == [cell.axes for cell in theirs.cells]
        assert ours.switches == theirs.switches


@pytest.mark.parametrize(
    ("given", "phrase"),
    [
        ({"head": "topik"}, "head: .* has no branch, tag or commit 'topik'"),
        ({"base": ""}, "base: name a branch, tag or commit"),
        ({"repository": "nowhere"}, "repository: .*nowhere does not exist"),
        ({"repository": "server"}, "component: the repository's name, 'server', does not say what it holds"),
        ({"component": "quich"}, "Did you mean 'quiche'"),
        ({"component": "msquic"}, "none of its cells runs msquic.*impl: msquic"),
        ({"component": "liboqs"}, "none of its cells runs liboqs.*kem: kyber768"),
        ({"instructions": "true", "build": "native"}, "instructions: no cell can be counted"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(project, given, phrase):
    with pytest.raises(UserError, match=phrase):
        check(**{"repository": project.tree, **given})
    assert not Path("out").exists()


def test_an_experiment_whose_cells_of_the_component_are_unsupported_is_told_why(project):
    with pytest.raises(UserError, match=r"none of its cells runs quiche.*unsupported, because .* speaks h3"):
        check("{measure: handshake, impl: 'quiche:nginx'}", repository=project.tree)


def test_without_a_repository_the_error_shows_both_ways_to_name_one():
    with pytest.raises(UserError, match=r"-e repository=.*`sources`"):
        check()


def test_an_output_may_hold_the_users_files_but_no_verdict(project):
    Path("out").mkdir()
    Path("out/job.log").write_text("mine")
    Path("out/summary.md").write_text("mine")
    with pytest.raises(UserError, match=r"a file that a check would replace \(summary.md\)"):
        check(repository=project.tree)
    Path("out/summary.md").unlink()
    first = check(repository=project.tree)
    with pytest.raises(UserError, match="already holds a check"):
        check(repository=project.tree, head="topic~1")
    assert changes.record_in(Path("out")).read() == first
    assert Path("out/job.log").read_text() == "mine"


def test_further_rounds_that_another_check_has_left_are_not_taken_over(project):
    Path("out/handshake-again").mkdir(parents=True)
    with pytest.raises(UserError, match=r"already holds a check.*\(handshake-again\)"):
        check(repository=project.tree)


def test_what_the_assembler_includes_is_an_input_of_every_cached_object():
    def listed():
        subprocess.run(compiler_caches.LIST_ASSEMBLER_INPUTS, check=True)
        return Path(compiler_caches.environment("name", ".")["CCACHE_EXTRAFILES"]).read_text()

    assert listed() == ""
    Path("source/macros").mkdir(parents=True)
    Path("source/ntt.S").write_text('.include "macros/f q.inc"\n')
    Path("source/table.c").write_text('asm(".incbin \\"table.bin\\"");\n')
    seen = [listed()]
    for name, text in [("macros/f q.inc", "nop"), ("macros/f q.inc", "ret"), ("table.bin", "1"), ("other.c", "")]:
        Path("source", name).write_text(text)
        seen.append(listed())
    assert len(set(seen)) == 4
    assert seen[-1] == seen[-2]

    Path("source/table.bin").unlink()
    Path("source/table.bin").symlink_to("other.c")
    linked = listed()
    Path("source/other.c").write_text("2")
    assert listed() != linked


def test_a_pinned_crate_is_newer_than_what_cargo_has_cached_of_another_tree():
    subprocess.run(compiler_caches.RENEW_RUST_SOURCES, check=True)
    Path("source/src").mkdir(parents=True)
    # A newer configure.ac would make a build run autoconf.
    unpacked = [Path("source/src/lib.rs"), Path("source/configure.ac")]
    for path in unpacked:
        path.touch()
        os.utime(path, (0, 0))
    subprocess.run(compiler_caches.RENEW_RUST_SOURCES, check=True)
    assert [path.stat().st_mtime > 0 for path in unpacked] == [True, False]


def test_only_the_caches_of_a_native_build_stay_with_their_cpu():
    def archive(flavor, **changed):
        platform = {"os": "debian 11", "architecture": "x86_64", "cpu_model": "A", "cpu_flags": [], **changed}
        return compiler_caches.archive("quiche", flavor, platform, {})

    assert archive("generic") == archive("generic", cpu_model="B") != archive("generic", os="debian 12")
    assert archive("native") != archive("native", cpu_model="B")
