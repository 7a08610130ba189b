"""The campaign of a bisection: one commit beside another in each step, as in a night."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ansible.utils.display import Display

from ...module_utils.model import codec, redaction
from ...module_utils.model.bisection import Assessment, Bisection, Comparison, Judgement, Kind
from ...module_utils.model.errors import StoreError, UserError
from ...module_utils.model.files import write_json
from ...module_utils.model.nights import BASELINE, CANDIDATE
from ...module_utils.model.records import Plan
from ...module_utils.model.store import BisectionDirectory
from ..builds import repository, trees
from ..inputs.call import Call, Testbed
from ..inputs.variables import MAX_TRIALS
from ..plan import describe, estimates, needs, planner, schedule
from ..plan.request import Request
from . import output, resume_hint, search, steps, variants
from .search import Conclusion, short
from .steps import Step

NAME = "bisect"
# Fewer trials would take less time than starting them does.
_FIRST_SECONDS = 6
# A sequential interval takes 11.
_FEWEST_ROUNDS = 16
_MOST_RUNS = 8
_MOST_LISTED = 20


def first(call: Call, testbed: Testbed, requests: Sequence[Request]) -> Step | None:
    """Return None for a dry run. The same command goes on with a bisection that was cut off."""
    if "precision" in call.texts:
        raise UserError("precision: a bisection adds rounds until each commit is clear. Bound that with time_limit.")
    settings, components = requests[0].settings, variants.candidate(requests, "a bisection")
    component = _component(call, components)
    url = components[component]["git"]
    good, bad = (_commit(call, name, url) for name in ("good", "bad"))
    count = len(repository.between(url, good, bad))
    call.lines.append(f"Bisecting {describe.counted(count, 'commit')} of {component}, {short(good)}..{short(bad)}.")
    call.lines += _about_merge_bases(good, repository.merge_bases(url, good, bad))
    others = {name: source for name, source in components.items() if name != component}
    if not settings.dry_run:
        others = dict(trees.resolve({CANDIDATE: others})[CANDIDATE])
    sources = {variant: {**others, component: {"git": redaction.of_place(url)}} for variant in (BASELINE, CANDIDATE)}
    fixed = (replace(each, settings=replace(each.settings, precision=None, time_limit=None)) for each in requests)
    plans = [planner.plan(variants.paired(each, sources), list(testbed.pairs)) for each in fixed]
    if settings.dry_run:
        steps.show_dry_run(call, plans)
        return None
    steps.check_controller(testbed, plans)
    files = BisectionDirectory(output.choose(call.text("resume") or settings.output, NAME))
    if files.state.path.exists() or "resume" in call.texts:
        state = _stored(files)
        if (state.component, state.good, state.bad) != (component, good, bad):
            raise UserError(
                f"output: {files.path} holds the bisection of {state.component} from {state.good} to {state.bad}. "
                "Give those to go on with it, or name another directory."
            )
        call.lines.append(f"Going on in {files.path}, with the experiment that it began with.")
        return _begin(testbed, files, replace(state, time_limit_s=settings.time_limit or state.time_limit_s), url)
    if files.path.exists() and any(files.path.iterdir()):
        raise UserError(f"output: {files.path} is not empty. Name another directory.")
    call.lines += map(describe.headline, plans)
    files.path.mkdir(parents=True, exist_ok=True)
    limit_s = settings.time_limit or planner.USUAL_TIME_LIMIT_SECONDS
    bare = [replace(plan, trials=[], slices=[]) for plan in plans]
    state = Bisection(component, redaction.of_place(url), good, bad, limit_s, bare, [Comparison(bad, good, None)])
    return _begin(testbed, files, state, url)


def resumed(call: Call, testbed: Testbed) -> Step:
    """With no more than `resume`."""
    files = BisectionDirectory(call.path("resume", "the bisection's directory", "results/bisect").absolute())
    state = _stored(files)
    for name in ("good", "bad"):
        repository.commit(state.git, getattr(state, name))
    return _begin(testbed, files, state, state.git)


def _component(call: Call, components: variants.Components) -> str:
    names = [name for name, source in components.items() if "git" in source]
    if not names:
        raise UserError("sources: a bisection needs a component from git, as in `quiche: {git: URL}`.")
    chosen = call.text("component", names[0] if len(names) == 1 else "")
    if chosen not in names:
        raise UserError(f"component: name the one to bisect, of those that `sources` has from git: {', '.join(names)}.")
    return chosen


def _commit(call: Call, name: str, url: str) -> str:
    if not call.text(name):
        raise UserError(f"{name}: name a branch, tag or commit, as in -e good=v1.2 -e bad=main.")
    try:
        return repository.commit(url, call.text(name))
    except UserError as error:
        raise UserError(f"{name}: {trees.explained(error, url)}") from None


def _about_merge_bases(good: str, bases: Sequence[str]) -> list[str]:
    if not bases:
        return ["good and bad have no commit in common, so the whole history of bad is searched."]
    return [
        f"good is no ancestor of bad, so their merge base {short(base)} is measured before those commits."
        for base in bases
        if base != good
    ]


def _stored(files: BisectionDirectory) -> Bisection:
    try:
        return files.state.read()
    except StoreError as error:
        raise UserError(f"resume: cannot read a bisection in {files.path}: {error}") from None


def _begin(testbed: Testbed, files: BisectionDirectory, state: Bisection, url: str) -> Step:
    *judged, last = state.comparisons
    if last.outcome is None:
        # Its run was cut off, and is measured anew.
        state = replace(state, comparisons=[*judged, replace(last, runs=last.runs[:-1])])
    return replace(_step(testbed, files, state, url, provisioned=False), command=resume_hint.for_bisection(files))


def following(testbed: Testbed, last: Step, answer: Mapping[str, object]) -> Step:
    files = BisectionDirectory(Path(last.output))
    state, outcome = files.state.read(), codec.load(Assessment, answer["assessment"])
    *judged, current = state.comparisons
    exhausted = current.spent_s >= state.time_limit_s or len(current.runs) >= _MOST_RUNS
    if exhausted and outcome.judgement is Judgement.UNCLEAR:
        outcome = Assessment(Judgement.SKIPPED, f"{outcome.text} More rounds did not make that clear.")
    Display().display(_line(replace(current, outcome=outcome)))
    state = replace(state, comparisons=[*judged, replace(current, outcome=outcome)])
    return _step(testbed, files, state, last.repository or state.git, provisioned=True)


def _step(testbed: Testbed, files: BisectionDirectory, state: Bisection, url: str, provisioned: bool) -> Step:
    *judged, current = state.comparisons
    if current.outcome and current.outcome.judgement is not Judgement.UNCLEAR:
        files.state.write(state)
        ends = (url, state.good, state.bad)
        found = search.advance(state, repository.between(*ends), repository.merge_bases(*ends))
        if isinstance(found, Conclusion):
            return _conclude(files, state, found, url)
        provisioned &= (found.commit, found.against) == (current.commit, current.against)
        judged, current = list(state.comparisons), found
    plans, place = _plans(state, current, url), files.new_run(current.commit)
    seconds = sum(describe.seconds(schedule.in_parallel(plan.slices)) for plan in plans)
    current = replace(current, runs=[*current.runs, place.name], spent_s=current.spent_s + seconds, outcome=None)
    files.state.write(replace(state, comparisons=[*judged, current]))
    # With the patches of the whole experiment, so that `good` is compiled once.
    wanted = None if provisioned else replace(needs.of(plans), traits=needs.of(state.plans).traits)
    parts = [steps.part(testbed, plan, place / plan.measure) for plan in plans]
    return Step(NAME, str(files.path), parts, wanted, [NAME, "--", str(files.path)], repository=url)


def _plans(state: Bisection, comparison: Comparison, url: str) -> list[Plan]:
    refs = {BASELINE: comparison.against, CANDIDATE: comparison.commit}
    moved = trees.resolve({variant: {state.component: {"git": url, "ref": ref}} for variant, ref in refs.items()})
    plans = [
        replace(
            plan,
            seed=plan.seed + _MOST_RUNS * len(state.comparisons) + len(comparison.runs),
            sources={variant: {**plan.sources[variant], **moved[variant]} for variant in refs},
        )
        for plan in state.plans
    ]
    if not (symptom := comparison.symptom):
        return list(map(schedule.arranged, plans))
    plan = next(plan for plan in plans if plan.measure == symptom.measure)
    counts = symptom.kind is Kind.INSTRUCTIONS
    plan = replace(
        plan,
        switches=replace(plan.switches, instructions=counts),
        counted_exchanges=plan.counted_exchanges if counts else None,
    )
    rounds = _FEWEST_ROUNDS
    if symptom.kind in (Kind.TIME, Kind.FAILURE):
        cell = plan.cells[symptom.cells[0]]
        round_s = 2 * estimates.seconds(cell, plan)
        wanted = max(plan.reps, _FIRST_SECONDS / round_s) * 2 ** len(comparison.runs)
        affordable = min((state.time_limit_s - comparison.spent_s) / round_s, MAX_TRIALS / 2)
        rounds = max(rounds, math.ceil(min(wanted, affordable)))
    return [planner.again(plan, symptom.cells, rounds)]


def _line(comparison: Comparison) -> str:
    assert comparison.outcome
    judgement, text = comparison.outcome.judgement, comparison.outcome.text
    return f"{short(comparison.commit)} against {short(comparison.against)}: {judgement.value}. {text}"


def _conclude(files: BisectionDirectory, state: Bisection, found: Conclusion, url: str) -> Step:
    listed = [f"    {short(commit)} {repository.subject(url, commit)}" for commit in found.commits[-_MOST_LISTED:]]
    if len(found.commits) > len(listed):
        listed.insert(0, f"    ({len(found.commits) - len(listed)} earlier ones)")
    verdict = {
        "outcome": found.outcome,
        "culprit": found.commits[0] if found.outcome == "culprit" else None,
        "range": found.commits,
        "headline": found.headline,
        **{name: getattr(state, name) for name in ("component", "good", "bad")},
        "merge_bases": repository.merge_bases(url, state.good, state.bad),
        "comparisons": [
            {"commit": each.commit, "against": each.against, "runs": each.runs}
            | {"judgement": each.outcome.judgement.value, "text": each.outcome.text}
            for each in state.comparisons
            if each.outcome
        ],
        "text": "\n".join([found.headline, *listed]),
    }
    write_json(files.verdict, verdict)
    return Step(NAME, str(files.path), [])
