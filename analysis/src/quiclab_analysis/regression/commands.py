"""Runs the subcommands that judge regressions. Each returns what `--json` prints, with `text` and `exit_code`."""

from collections.abc import Collection
from pathlib import Path

from ..evidence.files import replace
from ..evidence.text import Json, as_text
from ..model import changes, codec
from ..model.errors import UserError
from ..model.store import EXPORTS, HistoryDirectory, NightDirectory
from . import ci_exports, detection, entries, exports, further_rounds, upkeep
from .verdict import Verdict


def compare(before: Path, after: Path, least_percent: float | None, output: Path | None) -> Json:
    least = detection.LEAST_UNPAIRED if least_percent is None else least_percent / 100
    if not 0 <= least < 100:
        raise UserError(
            f"--min-effect: {least_percent} is out of range. Give a percentage from 0 to below 10000, such as 20."
        )
    found = detection.compare_runs(_load_with_trials(before.resolve()), _load_with_trials(after.resolve()), least)
    if output:
        exports.write(found, output)
    return ci_exports.answer(found)


def _load_with_trials(directory: Path) -> entries.Entry:
    entry = entries.load(directory).with_trials()
    if entry.damage:
        raise UserError(entry.damage)
    return entry


def history(directory: Path, output: Path | None) -> Json:
    known = entries.scan(directory.resolve())
    found = detection.find_regressions(known)
    written = _export(found, known, directory, output)
    return _answer(found, output or directory, written)


def _export(found: Verdict, known: entries.History, directory: Path, output: Path | None) -> Collection[str]:
    """Write the exports, and return their names. A user's file in the way is an error only in an explicit `output`."""
    if not output:
        return exports.write_free(found, directory, known)
    exports.write(found, output, known)
    return EXPORTS


def _answer(found: Verdict, directory: Path, written: Collection[str]) -> Json:
    answer = ci_exports.answer(found)
    if "trend.html" in written:
        answer["text"] += f"\nTrends: {directory / 'trend.html'}"
    return answer


def check(directory: Path, output: Path | None) -> Json:
    """Judge the output of check_change.yml anew from its runs, and write the exports."""
    directory = directory.resolve()
    record = changes.record_in(directory)
    if not record.path.exists():
        raise UserError(
            f"{directory} is no output of check_change.yml, because it has no {record.path.name}. If the playbook "
            "refused its input, it wrote nothing. For nights and other runs, use `history` or `compare`."
        )
    found = detection.judge_change(entries.load_or_damaged(directory))
    change = record.read()
    found.notes += change.remarks
    written = _export(found, entries.History([found.entry]), directory, output)
    answer = ci_exports.answer(found)
    # A playbook that refuses its input leaves an earlier check in place, so the log must show which one this is.
    answer["text"] += f"\nChecked: {as_text(change.in_words)}"
    if "summary.md" in written:
        answer["text"] += f"\nSummary: {(output or directory) / 'summary.md'}"
    return answer


def accept(directory: Path) -> Json:
    directory = directory.resolve()
    entry = _load_with_trials(directory.parent if NightDirectory(directory.parent).night.path.exists() else directory)
    for source in entry.sources.values():
        if entry.night and not HistoryDirectory(entry.directory.parent).tree(source).exists():
            raise UserError(f"{entry.directory} cannot be a baseline: retention has removed its sources.")
    upkeep.accept(entry)
    return {"text": f"{entry.name} is now the baseline of {entry.directory.parent}.", "exit_code": 0}


def suspects(night: Path) -> Json:
    """Return the further rounds that a night or the check of a change needs."""
    found = further_rounds.plan(night)
    return {
        "further_rounds": codec.dump(found),
        "text": found.announcement or "No cell needs further rounds.",
        "exit_code": 0,
    }


def conclude(night: Path, keep: int) -> Json:
    """Judge a night that has just ended. The first night that can be judged becomes the baseline."""
    known = entries.scan(night.parent)
    tonight = next((entry for entry in known.entries if entry.name == night.name), None) or entries.load(night)
    known.entries[:] = [*(entry for entry in known.entries if entry.name != tonight.name), tonight]
    if not any(entry.accepted for entry in known.entries) and detection.find_regressions(known).exit_code == 0:
        upkeep.accept(tonight)
    upkeep.record_raw_files(tonight)
    found = detection.find_regressions(known)
    try:
        written = exports.write_free(found, night.parent, known)
    except (UserError, OSError) as error:
        # As a fault, this keeps the night from passing, but does not hide a regression.
        found.faults.append(f"This verdict could not be written to the history's exports: {error}")
        written = []
    replace(tonight.files.verdict, exports.as_json(found))
    upkeep.prune(known, keep)
    return _answer(found, night.parent, written)
