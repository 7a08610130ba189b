"""Finishes a run that was interrupted or disturbed. What a slice must measure again becomes a further slice."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from ...module_utils.model.axes import SERVICE
from ...module_utils.model.errors import StoreError, UserError
from ...module_utils.model.progress import Pending
from ...module_utils.model.records import Host, Manifest, Plan, Slice
from ...module_utils.model.store import RunDirectory
from ..builds import trees
from ..inputs import variables
from ..inputs.call import Call, Testbed
from ..plan import describe, needs, planner, schedule
from . import fault_batches, not_started, resume_hint, run, steps
from .steps import CampaignStep, StagedRun

_CHANGEABLE = ("precision", "time_limit")
_HOST_FACTS = (
    *("side", "pair", "os", "kernel", "cpu_model", "cpus"),
    *("interface", "address", "server_interface", "forwarding"),
)


def first(call: Call, testbed: Testbed) -> CampaignStep:
    path = Path(call.text("resume")).expanduser().resolve()
    if others := [name for name in call.texts if name not in ("resume", SERVICE.name, *_CHANGEABLE)]:
        call.lines.append(f"Not used, because the run has its own plan: {', '.join(others)}.")
        if "dry_run" in others:
            raise UserError("dry_run: a resumed run has no dry run. analyze.yml says how many trials it lacks.")
    manifests = load(RunDirectory(path), testbed)
    _take_secrets_again(call, manifests.values())
    given = {name: variables.parse(name, call.texts[name]) for name in _CHANGEABLE if name in call.texts}
    manifests = {place: replace(stored, plan=_changed(stored.plan, given)) for place, stored in manifests.items()}
    plans = [manifest.plan for manifest in manifests.values()]
    call.lines += map(describe.headline, plans)
    steps.check_controller(testbed, plans)
    # The hosts may still have a part's last slice, under its id.
    parts = [steps.stage(testbed, stored.plan, place, known_id=stored.id) for place, stored in manifests.items()]
    command = resume_hint.prepare(path, parts, resumed=True, awaits_faults=fault_batches.are_needed(plans))
    return CampaignStep(run.NAME, str(path), parts, needs.of(plans), run.question(path, plans), command)


def _take_secrets_again(call: Call, manifests: Iterable[Manifest]) -> None:
    """A service's URL can be given again, because the run has it without its secrets."""
    planned = {cell[SERVICE] for manifest in manifests for cell in manifest.plan.cells}
    given = variables.parse(SERVICE.name, call.texts[SERVICE.name]) if SERVICE.name in call.texts else []
    if others := [url for url in given if url not in planned]:
        raise UserError(f"service: the run does not measure {others[0]}, and a resumed run keeps its plan.")


def _changed(plan: Plan, given: Mapping[str, float | None]) -> Plan:
    """A run may gain a precision, but not lose it: its intervals must allow for the stops that it has made."""
    aim = given.get("precision") or plan.precision
    changed = planner.with_precision(plan, aim, given.get("time_limit", plan.time_limit_s))
    spelled = {name: [variables.spelled(name, value)] for name, value in given.items() if value}
    return replace(changed, departures={**plan.departures, **spelled})


def load(top: RunDirectory, testbed: Testbed) -> dict[Path, Manifest]:
    """Return each part's manifest, after the checks that need no host."""
    if top.is_of_a_night:
        raise UserError(f"resume: {top.path} is a night, which is judged as a whole. Run nightly.yml again.")
    found = {}
    for directory in (top, *top.by_measure()):
        try:
            manifest = not_started.manifest_of(directory)
        except (OSError, StoreError) as error:
            raise UserError(f"resume: cannot read the run in {directory.path}: {error}") from None
        if manifest:
            _check(manifest, testbed)
            found[directory.path] = manifest
    if not found:
        raise UserError(f"resume: {top.path} holds no run.")
    return found


def _check(manifest: Manifest, testbed: Testbed) -> None:
    now = sorted([*testbed.peers, *testbed.middles.values()])
    then = sorted(manifest.hosts or now)
    if then != now or sorted(manifest.plan.pairs) != sorted(testbed.pairs):
        raise UserError(f"resume: the run was on {', '.join(then)}, and these hosts are {', '.join(now)}.")
    # A run that never began has no hosts.
    if sorted(manifest.plan.middle_pairs) != sorted(testbed.middles):
        raise UserError(
            "resume: the run was planned with other middle hosts than these. Give the same inventory or lab_middle."
        )
    for variant, components in manifest.plan.sources.items():
        for component, source in components.items():
            if not trees.path(source["sha256"]).exists():
                raise UserError(f"resume: the tree of {component}@{variant} is no longer in the cache.")


def _facts(host: Host) -> dict[str, object]:
    builds = {f"build of {name}": build.key for name, build in host.builds.items() if not build.optional}
    return {**{name: getattr(host, name) for name in _HOST_FACTS}, **builds}


def _changes(then: Mapping[str, Host], now: Mapping[str, Host]) -> Iterator[str]:
    for name, host in now.items():
        before = _facts(then[name])
        # A client that only inquiries need may have failed to build then, and is no reason to refuse the run now.
        may_gain_builds = any(build.optional for build in then[name].builds.values())
        for key, value in _facts(host).items():
            if before.get(key) != value and (key in before or not may_gain_builds):
                yield f"{name}'s {key} was {before.get(key)} and is {value}"


def go_on(part: StagedRun, hosts: Mapping[str, Host], pending: Pending) -> schedule.Parallel:
    """Add slices for what is pending to the run's manifest, and return them."""
    trials = set(pending.trials)
    plan = part.staging.manifest.read().plan
    added: list[Slice] = []
    for planned in plan.slices:
        numbers = [trial for trial in planned.trials if trial in trials]
        profiles = [cell for cell in planned.profiles if cell in pending.profiles]
        counted = [cell for cell in planned.counted if cell in pending.counted]
        # A slice that an earlier resumption added only repeats the work of one of the original slices.
        if planned.resumes is None and (numbers or profiles or counted):
            rest = replace(planned, first=min(numbers, default=planned.first), count=len(numbers), numbers=numbers)
            rest = replace(rest, profiles=profiles, counted=counted)
            added.append(replace(rest, id=len(plan.slices) + len(added), resumes=planned.id, retunes=True))
    reopen(part, hosts, replace(plan, slices=[*plan.slices, *added]))
    part.staging.write_slices(plan, added)
    return schedule.in_parallel(added)


def reopen(part: StagedRun, hosts: Mapping[str, Host], plan: Plan) -> None:
    """Give a run that has begun a plan with more slices."""
    manifest = part.directory.manifest.read()
    if changes := list(_changes(manifest.hosts, hosts)):
        raise UserError(
            f"resume: the trials would not be comparable, because {'; '.join(changes[:5])}. Start a new run."
        )
    unfinished = {name: replace(host, effective=None) for name, host in manifest.hosts.items()}
    part.directory.manifest.write(replace(manifest, error=None, hosts=unfinished, plan=plan))
