"""Finishes a run that was interrupted or disturbed. What a slice must measure again becomes a further slice."""

from __future__ import annotations

import contextlib
import hashlib
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ..module_utils.host import read_json, write_json
from . import paths, run_directory
from .builds import trees
from .errors import UserError
from .plan import schedule

_PLANNED = "planned.json"
_KEPT_SECONDS = 30 * 86400
_HOST_FACTS = ("side", "pair", "os", "kernel", "cpu_model", "cpus", "interface", "address")

Manifest = dict[str, Any]


def _unbegun(output: Path) -> Path:
    return paths.cache() / "planned" / f"{hashlib.sha256(bytes(output.resolve())).hexdigest()[:16]}.json"


def remember_unbegun(output: Path, manifests: Mapping[Path, Manifest]) -> None:
    """Keep the plans in the cache while the hosts are provisioned, since a run that they refuse leaves no directory."""
    path = _unbegun(output)
    path.parent.mkdir(parents=True, exist_ok=True)
    for other in path.parent.glob("*.json"):
        with contextlib.suppress(FileNotFoundError):
            if other.stat().st_mtime < time.time() - _KEPT_SECONDS:
                other.unlink()
    write_json(path, {str(part.relative_to(output)): manifest for part, manifest in manifests.items()})


def forget_unbegun(output: Path) -> None:
    _unbegun(output).unlink(missing_ok=True)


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
            unbegun = (read_json(_unbegun(output)) or {}).get(str(path.relative_to(output)))
            if manifest := read_json(path / "manifest.json") or read_json(path / _PLANNED) or unbegun:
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


def go_on(
    output: Path, staged: Path, hosts: Mapping[str, Any], pending: Mapping[str, list[int]]
) -> list[dict[str, Mapping[str, Any]]]:
    """Add slices for the `trials` and `profiles` that are pending to the run's manifest, and return their steps."""
    manifest = read_json(output / "manifest.json")
    if changes := list(_changes(manifest["hosts"], hosts)):
        raise UserError(
            f"resume: the trials would not be comparable, because {'; '.join(changes[:5])}. Start a new run."
        )
    plan, trials = manifest["plan"], set(pending["trials"])
    added: list[dict[str, Any]] = []
    for each in (each for each in plan["slices"] if "resumes" not in each):
        left = [trial for trial in run_directory.numbers_of(each) if trial in trials]
        profiles = [cell for cell in each["profiles"] if cell in pending["profiles"]]
        if left or profiles:
            rest = {
                "first": min(left, default=each["first"]),
                "count": len(left),
                "numbers": left,
                "profiles": profiles,
            }
            place = {"id": len(plan["slices"]) + len(added), "resumes": each["id"], "retunes": True}
            added.append({**each, **rest, **place})
    run_directory.stage_slices(staged, {**plan, "slices": added})
    # Only a run that has reached its end has `effective`.
    for host in manifest["hosts"].values():
        host.pop("effective", None)
    write_json(
        output / "manifest.json", {**manifest, "error": None, "plan": {**plan, "slices": plan["slices"] + added}}
    )
    return schedule.steps(added)
