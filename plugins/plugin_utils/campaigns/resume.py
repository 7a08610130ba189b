"""Finishes a run that was interrupted or disturbed. What a slice must measure again becomes a further slice."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from ...module_utils.model.errors import StoreError, UserError
from ...module_utils.model.records import Host, Manifest, Slice
from ...module_utils.model.store import RunDirectory
from ..builds import trees
from ..inputs.call import Call, Testbed
from ..plan import describe, needs, schedule
from . import resume_hint, steps, unbegun
from .steps import Part, Step

NAME = "resume"
_HOST_FACTS = ("side", "pair", "os", "kernel", "cpu_model", "cpus", "interface", "address")


def first(call: Call, testbed: Testbed) -> Step:
    path = Path(call.text("resume")).expanduser().resolve()
    if others := [name for name in call.texts if name != "resume"]:
        call.lines.append(f"Not used, because the run has its own plan: {', '.join(others)}.")
        if "dry_run" in others:
            raise UserError("dry_run: a resumed run has none. analyze.yml says how many trials it lacks.")
    manifests = load(RunDirectory(path), testbed)
    plans = [manifest.plan for manifest in manifests.values()]
    call.lines += map(describe.headline, plans)
    steps.check_controller(testbed, plans)
    # The hosts may still have a part's last slice, under its id.
    parts = [steps.part(testbed, each.plan, place, known_id=each.id) for place, each in manifests.items()]
    resume_hint.prepare(path, parts, resumed=True)
    return Step(NAME, str(path), parts, needs.of(plans))


def load(top: RunDirectory, testbed: Testbed) -> dict[Path, Manifest]:
    """Return each part's manifest, having checked what can be without a host."""
    if top.is_of_a_night:
        raise UserError(f"resume: {top.path} is a night, which is judged as a whole. Run nightly.yml again.")
    found = {}
    for run in (top, *top.by_measure()):
        try:
            manifest = unbegun.manifest_of(run)
        except (OSError, StoreError) as error:
            raise UserError(f"resume: cannot read the run in {run.path}: {error}") from None
        if manifest:
            _check(manifest, testbed)
            found[run.path] = manifest
    if not found:
        raise UserError(f"resume: {top.path} holds no run.")
    return found


def _check(manifest: Manifest, testbed: Testbed) -> None:
    now = sorted(testbed.peers)
    then = sorted(manifest.hosts or now)
    if then != now or sorted(manifest.plan.pairs) != sorted(testbed.pairs):
        raise UserError(f"resume: the run was on {', '.join(then)}, and these hosts are {', '.join(now)}.")
    for variant, components in manifest.plan.sources.items():
        for component, source in components.items():
            if not trees.path(source["sha256"]).exists():
                raise UserError(f"resume: the tree of {component}@{variant} is no longer in the cache.")


def _facts(host: Host) -> dict[str, object]:
    builds = {f"build of {name}": build.key for name, build in host.builds.items()}
    return {**{name: getattr(host, name) for name in _HOST_FACTS}, **builds}


def _changes(then: Mapping[str, Host], now: Mapping[str, Host]) -> Iterator[str]:
    for name, host in now.items():
        before = _facts(then[name])
        for key, value in _facts(host).items():
            if before.get(key) != value:
                yield f"{name}'s {key} was {before.get(key)} and is {value}"


def go_on(
    part: Part, hosts: Mapping[str, Host], trials: Collection[int], profiles: Collection[int]
) -> schedule.Parallel:
    """Add slices for the trials and profiles that are pending to the run's manifest, and return them."""
    manifest = part.directory.manifest.read()
    if changes := list(_changes(manifest.hosts, hosts)):
        raise UserError(
            f"resume: the trials would not be comparable, because {'; '.join(changes[:5])}. Start a new run."
        )
    plan = manifest.plan
    added: list[Slice] = []
    for each in (each for each in plan.slices if each.resumes is None):
        numbers = [trial for trial in each.trials if trial in trials]
        cells = [cell for cell in each.profiles if cell in profiles]
        if numbers or cells:
            rest = replace(each, first=min(numbers, default=each.first), count=len(numbers), numbers=numbers)
            added.append(replace(rest, id=len(plan.slices) + len(added), resumes=each.id, retunes=True, profiles=cells))
    part.staging.write_slices(plan, added)
    unfinished = {name: replace(host, effective=None) for name, host in manifest.hosts.items()}
    part.directory.manifest.write(
        replace(manifest, error=None, hosts=unfinished, plan=replace(plan, slices=[*plan.slices, *added]))
    )
    return schedule.in_parallel(added)
