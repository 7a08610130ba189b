"""From checked values to what the roles need: the builds, and each part's staged plan."""

from __future__ import annotations

import secrets
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ansible import constants

from ..module_utils.host import read_json
from . import run_directory
from .errors import UserError
from .inputs.stacks import is_program
from .plan import needs, schedule

Plan = Mapping[str, Any]


def provisions(plans: Sequence[Plan]) -> dict[str, Any]:
    cells = [cell for plan in plans for cell in plan["cells"]]
    stacks = {name: stack for plan in plans for name, stack in plan["stacks"].items()}
    return {
        "builds": needs.builds(cells, stacks),
        "stacks": {name: stack for name, stack in stacks.items() if "recipe" in stack},
        "certificates": needs.certificates(cells),
        "perf": any(plan["switches"]["perf"] for plan in plans),
        "link": any(block["link"] for plan in plans for block in plan["blocks"]),
        "sources": {variant: trees for plan in plans for variant, trees in plan["sources"].items()},
    }


def check_controller(plans: Sequence[Plan]) -> None:
    if not shutil.which("tshark"):
        if any(is_program(stack) for plan in plans for stack in plan["stacks"].values()):
            raise UserError("The controller needs tshark to see what a stack's own programs negotiate. Install it.")
        if any(plan["switches"]["capture"] for plan in plans):
            raise UserError("The controller needs tshark to read the captures. Install it, or give capture=false.")


def part(
    run: Mapping[str, Any], plan: Plan, output: Path, latest: Path | None = None, known_id: str | None = None
) -> dict[str, Any]:
    """Return what the `measure` role takes. `latest` is the directory that results/latest is to point to."""
    staged = tempfile.mkdtemp(dir=constants.DEFAULT_LOCAL_TMP)
    part_id = known_id or secrets.token_hex(6)
    run_directory.stage(Path(staged), part_id, plan, run["embedded_lab"])
    begun = read_json(output / "manifest.json") or {}
    # A capture or a link also turns the offloads off, but only a value that the user gave may refuse a card.
    offload_asked = {cell["block"] for cell in plan["cells"] if cell["axes"]["offload"] != "default"}
    return {
        "id": part_id,
        "hold": run["id"],
        "pairs": run["pairs"],
        "peers": run["peers"],
        "staged": staged,
        "output": str(output),
        "latest": latest and str(latest),
        "resumed": bool(begun),
        "planned_earlier": bool(known_id),
        "cpus": {name: host["cpus"] for name, host in begun.get("hosts", {}).items()},
        "blocks": [{**block, "skip_fixed": block["id"] not in offload_asked} for block in plan["blocks"]],
        "steps": schedule.steps(plan["slices"]),
    }
