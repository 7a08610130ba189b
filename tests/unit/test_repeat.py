"""A run keeps what it was made from, and its directory plans the same run again."""

import json
import shlex
import shutil
from dataclasses import replace
from types import SimpleNamespace

import own_certificates
import pytest
import yaml
from ansible_collections.quiclab.testbed.plugins.module_utils.model import codec
from ansible_collections.quiclab.testbed.plugins.module_utils.model.errors import UserError
from ansible_collections.quiclab.testbed.plugins.module_utils.model.records import Build, Host
from ansible_collections.quiclab.testbed.plugins.module_utils.model.store import RunDirectory
from ansible_collections.quiclab.testbed.plugins.plugin_utils import checkout, commands, service_urls
from ansible_collections.quiclab.testbed.plugins.plugin_utils.campaigns import output, repeat_notes, resume_hint, steps
from ansible_collections.quiclab.testbed.plugins.plugin_utils.inputs import (
    call,
    cert_dir,
    experiment,
    links,
    stacks,
    traces,
)
from ansible_collections.quiclab.testbed.plugins.plugin_utils.plan import faults, from_cells, planner
from quiclab_analysis.evidence.run import Run
from quiclab_analysis.report import case_commands
from quiclab_analysis.report.sections import provenance
from quiclab_analysis.stats.results import Results
from repositories import commit, git
from shell import ROOT

TESTBED = call.Testbed("id", True, {"default": ["a", "b"]}, {"a": "b", "b": "a"})
BUILT_IN = dict(stacks.KNOWN)
STACK = "name: mine\nsource: {git: tree, ref: main}\nbuild: [make]\nclient: client\nserver: server\n"
ARCHIVES = [
    path
    for folder in ("analysis/tests/runs", "tests/recorded")
    for path in sorted((ROOT / folder).glob("*.tar.xz"))
    if "nights" not in path.name
]


@pytest.fixture(autouse=True)
def _own_places(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(resume_hint, "_FILE", tmp_path / "hint.json")
    monkeypatch.setattr(service_urls, "constants", SimpleNamespace(DEFAULT_LOCAL_TMP=tmp_path / "playbook"))
    monkeypatch.setattr(call.Call, "testbed", lambda _: TESTBED)
    monkeypatch.chdir(tmp_path)
    yield
    forget_stacks_and_links()


def forget_stacks_and_links():
    links.make_known({})
    traces.forget()
    stacks.KNOWN.clear()
    stacks.KNOWN.update(BUILT_IN)


def played(command="experiment", kernel="5.10", **given):
    """Plan as a playbook of its own would, and begin each run's directory."""
    forget_stacks_and_links()
    cert_dir.load.cache_clear()
    shutil.rmtree("playbook", ignore_errors=True)
    service_urls.constants.DEFAULT_LOCAL_TMP.mkdir()
    invocation = SimpleNamespace(
        extra_vars={name: value if isinstance(value, dict) else str(value) for name, value in given.items()},
        inventory_options=list,
        inventory_variables=list,
        program_and_hosts=list,
    )
    entry = commands.COMMANDS[command]
    called = call.Call(command, entry.accepts, invocation, {"ansible_forks": 5, "ansible_check_mode": False})
    result, manifests = entry.enter(called), []
    for part in (codec.load(steps.StagedRun, written) for written in result.get("parts", [])):
        hosts = {"a": Host("client", kernel=kernel, builds={"quiche": Build(f"key-{kernel}")})}
        output.create(part, replace(part.staging.manifest.read(), hosts=hosts))
        manifests.append(part.directory.manifest.read())
        called.lines += repeat_notes.on_the_hosts(manifests[-1])
    plans = [manifest.plan for manifest in manifests]
    return SimpleNamespace(plans=plans, plan=plans and plans[0], said="\n".join(called.lines), result=result)


def substance(plan):
    return codec.dump(replace(plan, command=(), inputs=None, stacks={}))


def cells(plan):
    return {from_cells.identity(cell) for cell in plan.cells}


def repository(directory, content):
    directory.mkdir(exist_ok=True)
    (directory / "file").write_text(content)
    return commit(directory)


def forget_the_inputs(directory):
    stored = RunDirectory(directory).manifest
    stored.write(replace(stored.read(), plan=replace(stored.read().plan, inputs=None)))


def everything_in(directory):
    return "".join(path.read_text() for path in directory.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    "preset", ["kems", "migration", "matrix", "offloads", "latency_under_load", "nightly", "protocols"]
)
def test_a_preset_is_repeated_trial_by_trial_without_its_file(tmp_path, monkeypatch, preset):
    first = played(experiment=preset, reps=1, output="first")
    assert (experiment.PRESETS / f"{preset}.yml").read_text() in everything_in(tmp_path / "first")
    monkeypatch.setattr(experiment, "PRESETS", tmp_path / "gone")
    again = played(experiment="first", output="again")
    assert list(map(substance, again.plans)) == list(map(substance, first.plans))
    assert "Differs" not in again.said


@pytest.mark.parametrize(
    ("command", "given", "further"),
    [
        ("pq", {"kem": "kyber768", "min_ok": "50%", "precision": "2%"}, {"sig": "mldsa65", "precision": "off"}),
        ("goodput", {"offload": "gso+gro,none", "reference": "offload:none"}, {"impl": "lsquic", "seed": 5}),
        ("load", {"impl": "quiche,nginx", "arrival": "200/s", "metric": "latency_p50_ms"}, {"reps": 3}),
        ("experiment", {"experiment": "kems", "link": "direct,5g"}, {"scale": "paper"}),
        ("experiment", {"experiment": "migration", "reps": 1}, {"kem": "x25519", "rtt": "10ms"}),
    ],
)
def test_further_variables_act_as_they_would_have_on_the_original(command, given, further):
    first = played(command, **given, seed=1, output="first")
    assert substance(played(experiment="first", output="again").plan) == substance(first.plan)
    direct = played(command, **{**given, "seed": 1, **further}, output="direct")
    changed = played(experiment="again", **further, output="changed")
    assert substance(changed.plan) == substance(direct.plan)
    assert f"Further -e variables set {', '.join(further)}." in changed.said


@pytest.fixture
def project(tmp_path):
    """An experiment with a stack and sources, whose branch then moves and whose files then go."""
    (files := tmp_path / "files").mkdir()
    measured = repository(tmp_path / "tree", "one")
    (files / "mine.yml").write_text(STACK.replace("tree", "../tree"))
    (files / "moved.yml").write_text("quiche: {git: ../tree, ref: main}")
    (files / "test.yml").write_text("measure: handshake\nstacks: mine.yml\nsources: moved.yml\nreps: 2\n")
    first = played(experiment=files / "test.yml", output="first")
    repository(tmp_path / "tree", "two")
    shutil.rmtree(files)
    return SimpleNamespace(plan=first.plan, commit=measured)


def test_a_copy_on_another_machine_measures_the_same_commits(tmp_path, monkeypatch, project):
    shutil.rmtree(tmp_path / "cache")
    (tmp_path / "first").rename(tmp_path / "copy")
    # No branch has the measured commit any longer.
    git(tmp_path / "tree", "checkout", "--orphan", "other")
    commit(tmp_path / "tree")
    git(tmp_path / "tree", "branch", "-D", "main")
    again = played(experiment=tmp_path / "copy", output="again", kernel="6.1")
    assert substance(again.plan) == substance(project.plan)
    assert again.result["stacks"]["mine"]["recipe"] == project.plan.stacks["mine"].recipe
    assert "Differs: The client's kernel was 5.10, and is 6.1." in again.said
    assert "Differs: The build of quiche was key-5.10, and is key-6.1." in again.said
    assert (tmp_path / "again/run-inputs/stacks/mine.yml").exists()


def test_the_kept_files_are_an_experiment_with_commits_for_refs(tmp_path, project):
    kept = RunDirectory(tmp_path / "first").kept
    assert yaml.safe_load(kept.sources.read_text())["candidate"]["quiche"]["ref"] == project.commit
    assert yaml.safe_load(kept.stack("mine").read_text())["source"]["ref"] == project.commit
    again = played(experiment=kept.experiment, **yaml.safe_load(kept.variables.read_text()), output="again").plan
    assert again.trials == project.plan.trials
    assert {source["commit"] for some in again.sources.values() for source in some.values()} == {project.commit}


def test_a_stack_or_sources_that_are_given_replace_the_kept_ones(tmp_path, project):
    (tmp_path / "new.yml").write_text(STACK)
    newest = git(tmp_path / "tree", "rev-parse", "HEAD")
    moved = played(experiment="first", stacks="new.yml", output="a").plan.sources["candidate"]
    assert (moved["mine"]["commit"], moved["quiche"]["commit"]) == (newest, project.commit)
    moved = played(experiment="first", sources={"quiche": {"git": "tree"}}, output="b").plan.sources["candidate"]
    assert (moved["mine"]["commit"], moved["quiche"]["commit"]) == (project.commit, newest)


def test_a_tree_comes_from_the_cache_or_is_an_early_error(tmp_path, project):
    shutil.rmtree(tmp_path / "tree")
    assert played(experiment="first", output="again").plan.sources == project.plan.sources
    shutil.rmtree(tmp_path / "cache")
    with pytest.raises(UserError, match=r"cannot be fetched again.*run-inputs/stacks/mine.yml, and add -e stacks="):
        played(experiment="first", dry_run=True)


def test_a_directory_whose_content_changed_is_named(tmp_path):
    repository(tmp_path / "tree", "one")
    first = played("pq", sources={"quiche": {"path": "tree"}}, output="first").plan
    assert "Differs" not in played(experiment="first", output="same").said
    repository(tmp_path / "tree", "two")
    cached = played(experiment="first", output="cached")
    assert cached.plan.sources == first.sources
    assert "tree has changed since the run. The tree that the run measured is taken from the cache" in cached.said
    shutil.rmtree(tmp_path / "cache")
    changed = played(experiment="first", output="changed")
    assert changed.plan.sources != first.sources
    assert "so this measures the changed one" in changed.said
    assert (
        "so this measures the changed one"
        in provenance.differences_from_original(Run.load(tmp_path / "changed")).lines[0]
    )


def test_a_tarball_is_checked_against_the_runs(tmp_path):
    repository(tmp_path / "tree", "one")
    tarball = shutil.make_archive(tmp_path / "tree", "tar", tmp_path / "tree")
    first = played("pq", sources={"quiche": {"tarball": tarball}}, output="first").plan
    shutil.rmtree(tmp_path / "cache")
    assert played(experiment="first", output="again").plan.sources == first.sources
    shutil.rmtree(tmp_path / "cache")
    repository(tmp_path / "tree", "two")
    shutil.make_archive(tmp_path / "tree", "tar", tmp_path / "tree")
    with pytest.raises(UserError, match="has the SHA-256"):
        played(experiment="first", output="other")


def test_a_night_and_its_second_measurement_are_repeated_from_the_historys_trees(tmp_path):
    repository(tmp_path / "tree", "one")
    given = {"history": "nights", "sources": {"quiche": {"git": "tree"}}, "reps": 2, "margin": "5%"}
    night = played("nightly", **given)
    directory = RunDirectory(tmp_path / night.result["output"])
    shutil.rmtree(tmp_path / "tree")
    shutil.rmtree(tmp_path / "cache")
    again = played(experiment=directory.path, output="again")
    for before, after in zip(night.plans, again.plans, strict=True):
        assert (cells(after), after.sources, after.trials) == (cells(before), before.sources, before.trials)

    suspects = planner.again(night.plan, [1, 3], reps=7)
    (second := RunDirectory(directory.path / "handshake-again")).path.mkdir()
    second.manifest.write(replace(directory.runs()[0].manifest.read(), plan=suspects))
    subset = played(experiment=second.path, output="subset").plan
    assert (cells(subset), subset.reps, subset.sources) == (cells(suspects), 7, suspects.sources)
    with pytest.raises(UserError, match="repeated from its cells, which have no other scale"):
        played(experiment=second.path, scale="paper")
    with pytest.raises(UserError, match=f"is not a run, but holds 1. Name one, such as {directory.path}"):
        played(experiment="nights")


OWN_LINKS = "measure: handshake\nreps: 2\nlinks: {Far Office: {rtt: 80ms}, slow: {link: 5g, rate: 2Mbit}}\n"


def test_an_experiments_own_links_are_repeated_without_its_file(tmp_path, monkeypatch):
    (file := tmp_path / "test.yml").write_text(OWN_LINKS + "link: [direct, slow]")
    first = played(experiment=file, seed=1, output="first")
    chosen = played(experiment=file, seed=1, link="far_office", output="chosen")
    file.unlink()
    # A later quiclab may have a profile of the same name.
    monkeypatch.setitem(links.PROFILES, "slow", {"rtt": "1s"})
    assert substance(played(experiment="first", output="again").plan) == substance(first.plan)
    assert substance(played(experiment="again", link="far_office", output="other").plan) == substance(chosen.plan)


def test_a_links_trace_is_repeated_without_its_file(tmp_path):
    (files := tmp_path / "files").mkdir()
    for name in ("used", "unused"):
        (files / name).write_text("1\n2\n")
    named = "{train: {link: 4g, trace: used}, other: {trace: unused}}"
    (files / "test.yml").write_text(f"measure: handshake\nreps: 2\nlinks: {named}\nlink: train")
    first = played(experiment=files / "test.yml", output="first").plan
    assert [first.cells[0].axes[axis] for axis in ("rtt", "rate", "up_rate")] == ["53ms", "12Mbit", "14Mbit"]
    shutil.rmtree(files)
    assert substance(played(experiment="first", output="again").plan) == substance(first)

    files.mkdir()
    (files / "used").write_text("2\n")
    assert played(experiment="first", trace=files / "used", output="slower").plan.cells[0].axes["rate"] == "6Mbit"
    fixed = played(experiment="first", rate="1Mbit", output="fixed").plan.cells[0]
    assert (fixed.axes["rate"], fixed.axes["trace"]) == ("1Mbit", None)


@pytest.mark.parametrize("kept", [[0], [1], [1, 2]])
def test_some_cells_of_a_run_with_its_own_links_are_repeated(tmp_path, kept):
    (tmp_path / "test.yml").write_text(OWN_LINKS + "sweeps: [{link: direct}, {}]")
    some = planner.again(played(experiment="test.yml", output="first").plan, kept)
    stored = RunDirectory(tmp_path / "first").manifest
    stored.write(replace(stored.read(), plan=some))
    assert cells(played(experiment="first", output="again").plan) == cells(some)


def test_a_night_and_its_bisection_measure_an_experiments_own_links(tmp_path):
    good, _, bad = (repository(tmp_path / "tree", text) for text in "abc")
    (tmp_path / "test.yml").write_text(OWN_LINKS)
    given = {"experiment": "test.yml", "link": "Far Office", "sources": {"quiche": {"git": "tree"}}}
    night = played("nightly", history="nights", **given)
    from_file = played("bisect", good=good, bad=bad, output="one", **given)
    from_night = played("bisect", experiment=night.result["output"], good=good, bad=bad, output="two")
    for plan in (night.plan, from_file.plan, from_night.plan):
        assert {(cell.axes["link"], cell.link.rtt_ms) for cell in plan.cells} == {("Far Office", 80)}


def test_a_step_of_a_bisection_is_repeated_with_its_two_commits(tmp_path):
    commits = [repository(tmp_path / "tree", text) for text in "abc"]
    (tmp_path / "test.yml").write_text("measure: handshake\nkem: [x25519, kyber768]\nreps: 2")
    given = {"sources": {"quiche": {"git": "tree"}}, "good": commits[0], "bad": "main", "output": "search"}
    step = played("bisect", experiment="test.yml", **given)
    (directory,) = (tmp_path / "search").glob("001-*")
    again = played(experiment=directory, output="again").plan
    assert (codec.dump(again.cells), again.sources) == (codec.dump(step.plan.cells), step.plan.sources)
    assert commits[0] in (directory / "handshake/run-inputs/sources.yml").read_text()


def test_a_check_of_a_change_is_repeated_with_its_two_commits(tmp_path):
    base, head = (repository(tmp_path / "quiche", text) for text in "ab")
    check = played("change", repository="quiche", base=base, head="main", reps=2, output="check")
    repository(tmp_path / "quiche", "c")
    again = played(experiment="check", output="again")
    for before, after in zip(check.plans, again.plans, strict=True):
        assert (cells(after), after.switches, after.sources) == (cells(before), before.switches, before.sources)
    assert again.plan.sources["candidate"]["quiche"]["commit"] == head
    assert "The original had a verdict" in again.said


def test_a_users_key_stays_out_of_the_run_and_its_new_place_is_asked_for(tmp_path):
    (tmp_path / "own").mkdir()
    place = own_certificates.write(tmp_path / "own")
    first = played("pq", cert_dir=place, kem="kyber768", output="first").plan
    assert "PRIVATE KEY" not in everything_in(tmp_path / "first")
    moved = shutil.move(place, tmp_path / "moved")
    with pytest.raises(UserError, match=f"Its cert_dir was {place}, which is not here"):
        played(experiment="first")
    again = played(experiment="first", cert_dir=moved, output="again").plan
    assert [cell.certificate for cell in again.cells] == [cell.certificate for cell in first.cells]


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_a_stored_run_is_repeated_with_or_without_recorded_inputs(tmp_path, archive):
    shutil.unpack_archive(archive, tmp_path / "stored")
    (directory,) = (tmp_path / "stored").iterdir()
    stored, further = RunDirectory(directory).manifest.read().plan, {}
    if stored.cells[0].axes.get("service"):
        further = {"service": "https://www.test:8443/small?token=new", "service_ca": "none"}
        stored = replace(stored, cells=[replace(c, axes={**c.axes, "service_ca": None}) for c in stored.cells])
    again = played(experiment=directory, output="again", **further)
    assert cells(again.plan) == cells(faults.without_added_cells(stored))
    assert (again.plan.reps, again.plan.seed, again.plan.switches) == (stored.reps, stored.seed, stored.switches)
    assert ("quiclab was 0.1.0 (commit not recorded), and is" in again.said) == (stored.inputs is None)


@pytest.mark.parametrize("preset", ["migration", "aead"])
def test_cells_that_are_repeated_without_their_inputs_keep_their_names(tmp_path, preset):
    played(experiment=preset, reps=1, output="first")
    forget_the_inputs(tmp_path / "first")
    played(experiment="first", output="again")
    before, after = (Run.load(tmp_path / name) for name in ("first", "again"))
    assert list(map(after.title, after.cells)) == list(map(before.title, before.cells))


def test_a_run_that_this_quiclab_cannot_plan_is_refused_with_its_first_command(tmp_path):
    played("pq", kem="kyber768", seed=3, output="first")
    manifest = json.loads((file := tmp_path / "first/manifest.json").read_text())
    manifest["plan"]["cells"][1]["loads"]["client"]["kem"] = "liboqs 0.1.0"
    file.write_text(json.dumps(manifest))
    with pytest.raises(UserError, match=r"other cells.*scripts/play run_pq.yml -e kem=kyber768 -e seed=3"):
        played(experiment="first")


def test_a_directory_that_is_no_run_is_refused(tmp_path):
    (tmp_path / "empty").mkdir()
    with pytest.raises(UserError, match=r"is a directory without manifest\.json"):
        played(experiment="empty")


def test_no_secret_reaches_the_run_and_a_repetition_asks_for_it(tmp_path):
    repository(tmp_path / "tree", "one")
    key = "-----BEGIN PRIVATE KEY-----\\ns3cret\\n-----END PRIVATE KEY-----"
    secrets = f'environment: {{PROXY: "http://me:s3cret@proxy", KEY: "{key}"}}\n# was https://host/?t=s3cret\n'
    (tmp_path / "mine.yml").write_text(STACK + secrets)
    urls = ["https://a.test/?token=s3cret and s3cret", "https://b.test/?token=s3cret"]
    content = {
        "measure": "handshake",
        "stacks": "mine.yml",
        "sources": {"unused": {"quiche": {"tarball": "https://c.test/tree.tgz?t=s3cret"}}},
        "variant": "default",
        "sweeps": [{"impl": "mine"}, {"impl": "quiche", "service": [urls[0]]}, {"impl": "openssl", "service": urls[1]}],
    }
    (tmp_path / "test.yml").write_text(json.dumps(content))
    first = played(experiment="test.yml", output="first")
    assert "s3cret" not in everything_in(tmp_path / "first")

    with pytest.raises(UserError, match="Give the whole URL again"):
        played(experiment="first", dry_run=True)
    again = played(experiment="first", service=json.dumps(urls), output="again")
    assert substance(again.plan) == substance(first.plan)
    assert "s3cret" not in everything_in(tmp_path / "again")
    staged = codec.load(steps.StagedRun, again.result["parts"][0]).staging.slice(0).read()
    assert staged.stacks["mine"].environment["PROXY"] == "http://me:s3cret@proxy"
    (tmp_path / "mine.yml").unlink()
    with pytest.raises(UserError, match=r"mine.yml is gone.*put the secrets into a copy of"):
        played(experiment="first", service=json.dumps(urls))


def test_the_commit_is_quiclabs_own_or_none(tmp_path):
    (root := tmp_path / "collections/quiclab").joinpath("plugins").mkdir(parents=True)
    (root / "plugins/code.py").write_text("one")
    commit(tmp_path / "collections")
    identify = checkout.identify.__wrapped__
    installed = identify(root)
    assert (installed.commit, installed.changed) == (None, None)
    own = commit(root)
    (root / "notes.txt").touch()
    assert identify(root) == replace(installed, commit=own, changed=False)
    (root / "plugins/code.py").write_text("two")
    assert (identify(root).commit, identify(root).changed) == (own, True)
    assert identify(root).sha256 != installed.sha256


def test_a_night_that_takes_its_experiment_from_a_run_follows_the_branches(tmp_path, project):
    newest = git(tmp_path / "tree", "rev-parse", "HEAD")
    tonight = played("nightly", experiment="first", history="nights").plan.sources["candidate"]
    assert {name: source["commit"] for name, source in tonight.items()} == {"mine": newest, "quiche": newest}


def test_a_given_stack_takes_the_place_of_a_built_in_one_of_the_run(tmp_path):
    first = played("pq", impl="quinn", kem="x25519", output="first").plan
    repository(tmp_path / "tree", "one")
    (tmp_path / "quinn.yml").write_text(STACK.replace("mine", "quinn"))
    again = played(experiment="first", stacks="quinn.yml", output="again").plan
    assert (first.stacks["quinn"].file, again.stacks["quinn"].file) == (None, str(tmp_path / "quinn.yml"))


def test_nothing_is_kept_of_a_stack_that_was_not_measured(tmp_path):
    (tmp_path / "mine.yml").write_text(STACK + "environment: {LICENCE: s3cret}\n")
    played("pq", stacks="mine.yml", impl="quiche", output="first")
    assert "s3cret" not in everything_in(tmp_path / "first")


def test_a_tuning_that_the_repetition_lacks_is_a_difference():
    played("pq", tuning_governor="performance", lab_dir="/one", output="first")
    assert "Differs" not in played(experiment="first", tuning_governor="performance", output="same").said
    said = played(experiment="first", output="again").said
    assert said.count("Differs: The hosts' tuning from -e was tuning_governor=performance, and is none.") == 1


def test_a_tuning_from_the_inventory_is_compared_in_the_report(tmp_path):
    def end(name, governor):
        stored = RunDirectory(tmp_path / name).manifest
        in_effect = [None, {"governor.cpu0": governor, "mtu": 9000}]
        host = Host("client", original={"governor.cpu0": "powersave", "mtu": 1500}, effective=in_effect)
        stored.write(replace(stored.read(), hosts={"a": host}))

    played("pq", output="first")
    end("first", "performance")
    played(experiment="first", output="again")
    end("again", "powersave")
    assert provenance.differences_from_original(Run.load(tmp_path / "again")).lines == [
        "The client's tuning was governor.cpu0=performance, and is none."
    ]


def test_a_night_measures_the_sources_of_a_run_that_has_no_inputs(tmp_path):
    head = repository(tmp_path / "tree", "one")
    played("pq", kem="x25519", reps=2, sources={"quiche": {"git": "tree"}}, output="first")
    forget_the_inputs(tmp_path / "first")
    night = played("nightly", experiment="first", history="nights").plan
    assert (len(night.cells), night.sources["candidate"]["quiche"]["commit"]) == (1, head)


def test_sources_add_a_variant_to_a_run_of_a_users_stack_that_has_no_inputs(tmp_path):
    repository(tmp_path / "tree", "one")
    (tmp_path / "mine.yml").write_text(STACK)
    played("pq", kem="x25519", stacks="mine.yml", output="first")
    forget_the_inputs(tmp_path / "first")
    again = played(experiment="first", sources={"quiche": {"git": "tree"}}, output="again").plan
    assert "quiche" in again.sources["candidate"]


def test_a_bisection_takes_its_experiment_from_a_check(tmp_path):
    good, _, bad = (repository(tmp_path / "quiche", text) for text in "abc")
    (tmp_path / "test.yml").write_text("measure: handshake\nkem: [x25519, kyber768]\nreps: 8")
    check = played("change", experiment="test.yml", repository="quiche", base=good, head="main", output="check")
    step = played("bisect", experiment="check", good=good, bad=bad, output="search")
    assert cells(step.plan) == cells(check.plan)
    assert step.plan.sources["baseline"]["quiche"]["commit"] == good


def test_a_manifest_that_plans_no_trial_is_refused(tmp_path):
    first = played("pq", output="first").plan
    stored = RunDirectory(tmp_path / "first").manifest
    stored.write(replace(stored.read(), plan=replace(first, reps=0)))
    with pytest.raises(UserError, match="is damaged: it plans no trial"):
        played(experiment="first")


WITH_FAULTS = {
    "own links": """
        links: {my way: {rtt: 30ms, rate: 10Mbit}, other: {rtt: 50ms}}
        impl: [quiche, openssl]
        cc: [cubic, reno]
        fault: drop-server-2
        reference: {cc: cubic}
    """,
    "liboqs": """
        fault: late-client-1
        sweeps: [{kem: mlkem768, liboqs: [builtin, "0.13.0"]}, {kem: [x25519, kyber768], rtt: 20ms}]
    """,
    "own stack and sources": """
        stacks: mine.yml
        sources: {fork: {quiche: {git: tree, ref: main}}}
        fault: drop-client-1
    """,
    "service": """
        fault: drop-server-1
        sweeps: [{service: "https://www.test:8443/a&b"}, {kem: mlkem768}]
    """,
}


def variables_of(command):
    words = shlex.split(command)
    options = (words[position + 1] for position, word in enumerate(words) if word == "-e")
    given = {}
    for option in options:
        given |= json.loads(option) if option.startswith("{") else dict([option.split("=", 1)])
    return given


def check_every_command(directory):
    """The command that a report prints for a case plans that case and its clean cell, and nothing else."""
    run = Run.load(directory)
    cases = Results(run, []).cases
    assert len(cases) > 1
    for number, case in enumerate(cases):
        plan = played(**variables_of(case_commands.repeating_command(run, case)), output=f"again{number}").plan
        assert cells(plan) == set(map(from_cells.identity, (case.cell, case.clean)))
        assert all(block.injects_faults for block in plan.blocks)
        assert not any(cell.tries_each_fault for cell in plan.cells)


@pytest.mark.parametrize("name", WITH_FAULTS)
def test_a_case_of_an_experiment_is_repeated_alone(tmp_path, name):
    repository(tmp_path / "tree", "one")
    (tmp_path / "mine.yml").write_text(STACK)
    lines = ["measure: handshake", "reps: 1", *map(str.strip, WITH_FAULTS[name].splitlines())]
    (tmp_path / "test.yml").write_text("\n".join(lines))
    played(experiment=tmp_path / "test.yml", output="it's a run")
    check_every_command(tmp_path / "it's a run")


def test_a_case_of_a_service_is_repeated_although_other_cells_sweep_the_servers_axes(tmp_path):
    sweeps = '[{service: "https://www.test/"}, {sig: mldsa44}]'
    (tmp_path / "test.yml").write_text(f"{{measure: handshake, fault: drop-server-1, sweeps: {sweeps}}}")
    played(experiment=tmp_path / "test.yml", output="first")
    run = Run.load(tmp_path / "first")
    case = Results(run, []).cases[0]
    again = played(**variables_of(case_commands.repeating_command(run, case)), output="again")
    assert case.cell.axes["service"]
    assert from_cells.identity(case.cell) in cells(again.plan)


def test_a_narrow_path_of_the_preset_is_repeated_alone(tmp_path):
    played(experiment="survival", impl="openssl", output="first")
    check_every_command(tmp_path / "first")


def test_a_case_of_run_pq_does_not_bring_the_classical_reference(tmp_path):
    played("pq", kem="mlkem768", fault="drop-server-2,twice-client-1", output="first")
    check_every_command(tmp_path / "first")


def test_a_run_without_its_inputs_still_compares_the_protocols_that_its_stacks_record_as_default(tmp_path):
    first = played("pq", protocol="h3,h1", link="fibre,geo", output="first").plan
    forget_the_inputs(tmp_path / "first")
    again = played(experiment="first", output="again").plan
    assert cells(again) == cells(first)
    assert (set(again.swept), again.metric) == (set(first.swept), "first_byte_ms")
    assert [cell.reference for cell in again.cells] == [cell.reference for cell in first.cells] == [0, 0, 2, 2]
