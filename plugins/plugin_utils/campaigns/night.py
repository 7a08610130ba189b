"""The campaign of a night: the candidate beside the baseline, and then once more the cells that look worse."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ansible.utils.display import Display

from ...module_utils.model import codec
from ...module_utils.model.errors import UserError
from ...module_utils.model.nights import BASELINE, CANDIDATE
from ...module_utils.model.progress import Progress
from ...module_utils.model.records import Plan, Sources
from ...module_utils.model.store import AGAIN, RunDirectory
from ..builds import trees
from ..inputs import stacks
from ..inputs.call import Call, Testbed
from ..plan import describe, needs, planner
from ..plan.request import Request
from . import history, precision, same_code, steps
from .steps import Part, Step
from .variants import Components, candidate, paired

NAME = "night"


def first(call: Call, testbed: Testbed, nights: Path, requests: Sequence[Request]) -> Step | None:
    """Bad input ends the playbook here. What goes wrong after that is a broken night, which is reported."""
    baselines = same_code.baseline_plans(nights)
    usual = rehearse(testbed, requests)
    plans = [same_code.continued(plan, request, baselines) for plan, request in zip(usual, requests)]
    call.lines += [remark for both in zip(usual, plans) for remark in same_code.remarks(*both)]
    if requests[0].settings.dry_run:
        steps.show_dry_run(call, plans)
        return None
    steps.check_controller(testbed, plans)
    night = history.begin(nights, call.as_command("bisect.yml", without=("history", "precision", "time_limit")))
    try:
        sources = _sources(nights, candidate(requests, "a night"))
    except (UserError, OSError) as error:
        return Step(NAME, str(night), [], error=str(error))
    plans = [
        same_code.continued(planner.plan(paired(request, sources), list(testbed.pairs)), request, baselines)
        for request in requests
    ]
    call.lines += map(describe.headline, plans)
    parts = [steps.part(testbed, plan, night / plan.measure) for plan in plans]
    return Step(NAME, str(night), parts, needs.of(plans), precision.question(night, plans) or _ask_for_suspects(night))


def _ask_for_suspects(night: Path) -> list[str]:
    return ["night", "--suspects", "--", str(night)]


def following(testbed: Testbed, last: Step, answer: Mapping[str, Any]) -> Step:
    night = Path(last.output)
    if "progress" not in answer:
        return Step(NAME, str(night), again(testbed, night, answer["suspects"]))
    parts = precision.next_batch(testbed, codec.load(Progress, answer["progress"]))
    return Step(NAME, str(night), parts, question=precision.ask(night) if parts else _ask_for_suspects(night))


def again(testbed: Testbed, night: Path, suspects: Mapping[str, Sequence[int]]) -> list[Part]:
    """The suspect cells are by measure. Each is measured again once."""
    parts = []
    for name, cells in suspects.items():
        if not (second := RunDirectory(night / f"{name}{AGAIN}")).exists():
            plan = planner.again(RunDirectory(night / name).manifest.read().plan, cells)
            Display().display(f"Measuring the suspect {name} cells again. {describe.headline(plan)}")
            parts.append(steps.part(testbed, plan, second.path))
    return parts


def rehearse(testbed: Testbed, requests: Sequence[Request]) -> list[Plan]:
    """Return the plans as a night that has a baseline would make them, without fetching anything."""
    sources = {BASELINE: {}, CANDIDATE: candidate(requests, "a night")}
    return [planner.plan(paired(each, sources), list(testbed.pairs)) for each in requests]


def _sources(nights: Path, wanted: Components) -> Sources:
    tonight = trees.resolve({CANDIDATE: wanted})[CANDIDATE]
    history.keep(nights, tonight)
    if (accepted := history.baseline(nights)) is None:
        return {CANDIDATE: tonight}
    # A stack that is new tonight is its own baseline.
    own = {name: tonight[name] for name in stacks.trees()}
    return {BASELINE: {**own, **accepted}, CANDIDATE: tonight}
