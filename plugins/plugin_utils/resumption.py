"""Finishes a run that was interrupted. What a slice left undone becomes a further slice of its plan."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ..module_utils.host import read_json, write_json
from . import run_directory, trees
from .errors import UserError
from .plan import schedule

_PLANNED = "planned.json"
_HOST_FACTS = ("side", "pair", "os", "kernel", "cpu_model", "cpus", "interface", "address")

Manifest = dict[str, Any]


def remember(output: Path, manifest: Manifest) -> None:
    """Keep the plan of a part until it begins."""
    if (output / "manifest.json").exists():
        (output / _PLANNED).unlink(missing_ok=True)
    else:
        output.mkdir(parents=True, exist_ok=True)
        write_json(output / _PLANNED, manifest)


def load(output: Path, run: Mapping[str, Any]) -> dict[Path, Manifest]:
    """Return each part's manifest, having checked what can be without a host."""
    if (output / "night.json").exists() or (output.parent / "night.json").exists():
        raise UserError(f"resume: {output} is a night, which is judged as a whole. Run nightly.yml again.")
    found = {}
    for path in (output, output / "handshake", output / "goodput"):
        try:
            if manifest := read_json(path / "manifest.json") or read_json(path / _PLANNED):
                _check(manifest, run)
                found[path] = manifest
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise UserError(f"resume: cannot read the run in {path}: {error!r}") from None
    if not found:
        raise UserError(f"resume: {output} holds no run.")
    return found


def _check(manifest: Manifest, run: Mapping[str, Any]) -> None:
    if manifest["format_version"] != run_directory.FORMAT_VERSION:
        raise UserError(
            f"resume: the run has format version {manifest['format_version']}. Use the quiclab that began it."
        )
    now = sorted(name for pair in run["pairs"].values() for name in pair)
    then = sorted(manifest.get("hosts", now))
    if then != now or sorted(manifest["plan"]["pairs"]) != sorted(run["pairs"]):
        raise UserError(f"resume: the run was on {', '.join(then)}, and these hosts are {', '.join(now)}.")
    for variant, components in manifest["plan"]["sources"].items():
        for component, source in components.items():
            if not trees.path(source["sha256"]).exists():
                raise UserError(f"resume: the tree of {component}@{variant} is no longer in the cache.")


def _changes(then: Mapping[str, Any], now: Mapping[str, Any]) -> Iterator[str]:
    for name, host in now.items():
        before, after = (
            {
                **{key: each[key] for key in _HOST_FACTS},
                **{f"build of {n}": b["key"] for n, b in each["builds"].items()},
            }
            for each in (then[name], host)
        )
        yield from (
            f"{name}'s {key} was {before.get(key)} and is {after[key]}"
            for key in after
            if before.get(key) != after[key]
        )


def _proven(raw: Path, name: str) -> Iterator[int]:
    """Yield the trials of a slice that were written down, and after which both hosts read their settings back."""
    readings = [_evidence(path.read_bytes()) for path in raw.glob(f"*/{name}/settings.json")]
    limit = min(each.get("proven", math.inf) if each else 0 for each in readings) if len(readings) == 2 else 0
    for log in raw.glob(f"*/{name}/trials.jsonl"):
        records = filter(None, map(_evidence, log.read_bytes().splitlines()))
        yield from (record["trial"] for record in records if record["trial"] < limit)


def _evidence(text: bytes) -> dict[str, Any]:
    try:
        return dict(json.loads(text))
    except ValueError:
        # Torn when the run was cut off.
        return {}


def go_on(output: Path, staged: Path, hosts: Mapping[str, Any]) -> list[dict[str, Mapping[str, Any]]]:
    """Add the slices that finish the run to its manifest, and return their steps."""
    manifest = read_json(output / "manifest.json")
    if changes := list(_changes(manifest["hosts"], hosts)):
        raise UserError(
            f"resume: the trials would not be comparable, because {'; '.join(changes[:5])}. Start a new run."
        )
    plan, raw = manifest["plan"], output / "raw"
    done = {trial for name in {path.name for path in raw.glob("*/slice-*")} for trial in _proven(raw, name)}
    sides = [path.relative_to(raw).parts[1:] for path in raw.glob("*/slice-*/profile-*.json")]
    profiled = {name for folder, name in sides if sides.count((folder, name)) == 2}

    added: list[dict[str, Any]] = []
    for each in (each for each in plan["slices"] if "resumes" not in each):
        left = [trial for trial in range(each["first"], each["first"] + each["count"]) if trial not in done]
        profiles = [cell for cell in each["profiles"] if f"profile-{cell}.json" not in profiled]
        if left or profiles:
            part: dict[str, Any] = {
                "first": left[0] if left else each["first"],
                "count": len(left),
                "profiles": profiles,
            }
            if left != list(range(part["first"], part["first"] + len(left))):
                raise UserError(f"resume: {raw} lacks trials from the middle of slice {each['id']}. Was it edited?")
            added.append(
                {**each, **part, "id": len(plan["slices"]) + len(added), "resumes": each["id"], "retunes": True}
            )
    run_directory.stage_slices(staged, {**plan, "slices": added})
    write_json(
        output / "manifest.json", {**manifest, "error": None, "plan": {**plan, "slices": plan["slices"] + added}}
    )
    return schedule.steps(added)
