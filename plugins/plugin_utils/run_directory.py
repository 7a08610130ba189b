"""A run's directory on the controller, and the plan's stay in Ansible's temporary one until then."""

from __future__ import annotations

import json
import os
import re
import secrets
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from ..module_utils.host import read_json, write_json
from . import paths
from .errors import UserError
from .inputs.variables import catalogue

FORMAT_VERSION = 1
_OURS = (
    "manifest.json",
    "raw",
    "trials.csv",
    "summary.csv",
    "profile.csv",
    "report.html",
    "figures",
    "tables",
    "handshake/raw",
    "goodput/raw",
)


def choose(output: str | None, name: str) -> Path:
    """Return the directory for a run, having checked that the run can make it its own."""
    stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    path = Path(output or f"results/{stamp}-{re.sub(r'[^A-Za-z0-9_.-]', '_', name)}").expanduser().absolute()
    try:
        existing = next(each for each in [path, *path.parents] if each.exists() or each.is_symlink())
        if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
            raise UserError(
                f"output: cannot write to {path}, because {existing} is no directory that you may write to."
            )
        if taken := [name for name in _OURS if (path / name).exists()]:
            raise UserError(f"output: {path} already holds a run ({taken[0]}). Name another directory, or remove it.")
    except OSError as error:
        raise UserError(f"output: cannot use {path}: {error.strerror}.") from None
    return path


def stage(directory: Path, run_id: str, plan: Mapping[str, Any], embedded_lab: bool) -> None:
    """Write what is known of the manifest, and each slice's part of the plan, so that no slice reads all of it."""
    cells = plan["cells"]
    manifest = {
        "format_version": FORMAT_VERSION,
        "quiclab_version": _version(),
        "id": run_id,
        "created": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        "error": None,
        "embedded_lab": embedded_lab,
        "plan": plan,
        "algorithms": {
            kind: {name: entry for name, entry in catalogue(kind).items() if name in used}
            for kind in ("kem", "sig", "cipher")
            for used in [{cell["axes"][kind] for cell in cells}]
        },
        "stacks": plan["stacks"],
    }
    write_json(directory / "manifest.json", manifest)
    stage_slices(directory, plan)


def numbers_of(planned: Mapping[str, Any]) -> list[int]:
    """Return the numbers of a slice's trials."""
    return list(planned.get("numbers", range(planned["first"], planned["first"] + planned["count"])))


def stage_slices(directory: Path, plan: Mapping[str, Any]) -> None:
    cells, secret = plan["cells"], secrets.token_hex(16)
    for each in plan["slices"]:
        numbers = numbers_of(each)
        trials = [plan["trials"][number][0] for number in numbers] + each["profiles"]
        numbers += [each["first"]] * len(each["profiles"])
        part = {**each, "secret": secret, "switches": plan["switches"], "trials": trials, "numbers": numbers}
        part |= {"link": plan["blocks"][each["block"]]["link"], "stacks": plan["stacks"], "measure": plan["measure"]}
        write_json(directory / f"slice-{each['id']}.json", {**part, "cells": [cells[cell] for cell in set(trials)]})


def create(output: Path, manifest: Mapping[str, Any], latest: str | None, resumed: bool) -> None:
    try:
        # Of two runs that were given the same directory, only one gets past this.
        (output / "raw").mkdir(parents=True, exist_ok=resumed)
        write_json(output / "manifest.json", manifest)
        if latest:
            link = Path(latest).with_name(f".latest-{manifest['id']}")
            link.symlink_to(Path(latest).name)
            link.replace(link.with_name("latest"))
    except OSError as error:
        raise UserError(f"output: cannot make {error.filename}: {error.strerror}.") from None


def conclude(output: Path, error: str | None) -> None:
    """Add what only the end of a run knows: why it ended early, and the settings that each block had in effect."""
    manifest = read_json(output / "manifest.json")
    for name, host in manifest["hosts"].items():
        host["effective"] = effective = [None] * len(manifest["plan"]["blocks"])
        for each in manifest["plan"]["slices"]:
            if effective[each["block"]] is None and each["pair"] == host["pair"]:
                effective[each["block"]] = (
                    read_json(slice_path(output, name, each["id"]) / "settings.json") or {}
                ).get("before")
    write_json(output / "manifest.json", {**manifest, "error": error})


def slice_path(output: Path, host: str, number: int) -> Path:
    return output / "raw" / host / f"slice-{number:04d}"


def check_arrival(output: Path, host: str, side: str, part: Mapping[str, Any]) -> None:
    """The next slice removes this one from the host, so the whole of it must be here."""
    directory = slice_path(output, host, part["id"])
    log = directory / "trials.jsonl"
    whole = side == "server" or not part["count"] or (log.exists() and log.read_bytes().count(b"\n") == part["count"])
    readings = read_json(directory / "settings.json")
    if not whole or not readings or "proven" in readings:
        raise UserError(f"Slice {part['id']} did not arrive whole from {host}. Is the host reachable?")


def _version() -> str:
    # Installing a collection replaces galaxy.yml with MANIFEST.json.
    if (paths.COLLECTION / "galaxy.yml").exists():
        return str(yaml.safe_load((paths.COLLECTION / "galaxy.yml").read_text())["version"])
    return str(json.loads((paths.COLLECTION / "MANIFEST.json").read_text())["collection_info"]["version"])
