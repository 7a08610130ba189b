"""Refuses a run that has lost some of its raw files, before a poorer result can replace the one that it had."""

import re
from pathlib import Path

from .capture import tshark
from .capture.slices import key_log_fault
from .errors import AnalysisError
from .files import parse_json, read_json
from .run import SIDES, Json, Run, Slice

# When the runner of format 1 ended a profile whose file does not count its trials.
_WANTED_SAMPLES, _LONGEST_PROFILE_SECONDS = 3000, 11.5


def check(run: Run) -> None:
    """A run that was cut off may lack anything. In one that reached its end, each slice arrived whole."""
    raw = run.directory / "raw"
    if not run.hosts and any(raw.glob("*/slice-*")):
        raise AnalysisError(f"{run.directory / 'manifest.json'} is damaged: it lacks the key 'hosts'")
    if run.manifest.get("error") or not any("effective" in host for host in run.hosts.values()):
        return
    if not raw.is_dir():
        raise AnalysisError(f"{raw} is missing, so the run cannot be analysed again. Its tables and report stay.")
    resumed = {planned.get("resumes") for planned in run.plan["slices"]}
    latest = {planned.get("resumes", planned["id"]): planned["id"] for planned in run.plan["slices"]}
    found = {part.id: part for part in run.slices()}
    for origin, number in latest.items():
        if number not in found:
            raise AnalysisError(f"{raw} lacks the client's slice-{number:04d}")
        # A slice that was cut off just after its last trial needs no resuming.
        if origin in resumed or not any("proven" in each for each in found[number].settings().values()):
            _check_slice(run, found[number])


def _check_slice(run: Run, part: Slice) -> None:
    for path in (*part.settings_files.values(), part.directory / "control.json"):
        read_json(path)
    if run.links[part.block]:
        read_json(part.directory / "link.json")
    for cell in part.profiles:
        _check_profile(part, cell)
    if part.profiles:
        return
    if (count := sum(1 for _ in part.records())) != len(part.trials):
        raise AnalysisError(f"{part.directory / 'trials.jsonl'} has {count} of the slice's {len(part.trials)} trials")
    if run.is_captured(part):
        path, captured = part.directory / "capture.pcap", read_json(part.directory / "capture.json")["captured"]
        if (count := tshark.count(path)) < captured:
            raise AnalysisError(f"{path} has {count} of the {captured} packets that were captured")
        if fault := key_log_fault(run, part):
            raise AnalysisError(f"{part.directory}/{fault}")


def _lines(path: Path) -> list[bytes]:
    if not path.is_file():
        raise AnalysisError(f"{path} is missing")
    return path.read_bytes().splitlines()


def _check_profile(part: Slice, cell: int) -> None:
    stems = [path.with_name(f"profile-{cell}") for path in part.settings_files.values()]
    log = part.directory / f"profile-{cell}.jsonl"
    # A cell whose build is broken leaves no file at all.
    if not log.exists() and not any(stem.with_suffix(".json").exists() for stem in stems):
        return
    for stem in stems:
        counts, path = read_json(stem.with_suffix(".json")), stem.with_suffix(".folded")
        weight = sum(int(found[1]) for line in _lines(path) if (found := re.search(rb" (\d+)$", line)))
        if weight < counts.get("weight", _least_weight(counts)):
            raise AnalysisError(f"{path} lacks some of its {counts['samples']} samples")
    try:
        records = [parse_json(line, log) for line in _lines(log)]
    except ValueError as error:
        raise AnalysisError(f"{log} is damaged: {error}") from None
    counts = read_json(log.with_suffix(".json"))
    if not (len(records) >= counts["trials"] if "trials" in counts else _is_whole(records, counts["hz"])):
        raise AnalysisError(f"{log} lacks some of the profile's trials")


def _least_weight(counts: Json) -> int:
    return int(counts["samples"] * (10**9 // counts["hz"] if counts["event"] == "cpu-clock" else 1))


def _is_whole(records: list[Json], hz: int) -> bool:
    if not records or not all(records[-1][side]["exit_code"] == 0 and records[-1][side]["usage"] for side in SIDES):
        return bool(records)
    busy = min(sum(each[side]["usage"][key] for each in records for key in ("user_s", "system_s")) for side in SIDES)
    seconds = records[-1]["started"] + records[-1]["elapsed_s"] - records[0]["started"]
    return bool(busy * hz >= _WANTED_SAMPLES or seconds >= _LONGEST_PROFILE_SECONDS)
