"""Usage: .venv/bin/python benchmarks/check_change.py LIBOQS_SOURCE [NAME]... [-e VARIABLE=VALUE]...

Checks ten harmless commits and ten that add 2% to a side's instructions, each with a real build and in one cell,
Kyber768 on quiche. LIBOQS_SOURCE is a directory with liboqs 0.8.0. A NAME is `harmless`, `costly` or one of those in
changes.py.
"""

import argparse
import statistics
import tempfile
import uuid
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from changes import COSTLY, HARMLESS, LiboqsChange
from product import play, read_json, show, variables
from slowed import commit_all, copy_into_repository, git

ADDED_SHARE = 0.02
GROUPS = {"harmless": HARMLESS, "costly": COSTLY, **{change.name: [change] for change in (*HARMLESS, *COSTLY)}}


class CheckedChange(NamedTuple):
    change: LiboqsChange
    verdict: dict[str, Any]
    seconds: float

    @property
    def is_right(self) -> bool:
        """A harmless change must pass. A costly one must fail, and the verdict must name its function alone."""
        if not self.change.function:
            return bool(self.verdict["exit_code"] == 0)
        named = {finding["function"] for finding in self.verdict["regressions"] if finding.get("function")}
        return self.verdict["exit_code"] == 1 and named == {self.change.function}


class CheckedRepository:
    def __init__(self, source: Path, work: Path, options: list[str]) -> None:
        self.work, self.options = work, options
        self.tree = copy_into_repository(source, work)
        (work / "cell.yml").write_text("{measure: handshake, impl: quiche, kem: kyber768}")
        # This file makes the tree unlike any other run's. So it is compiled as a baseline, whose caches are kept.
        (self.tree / "BENCHMARK").touch()
        commit_all(self.tree, "Import liboqs")

    def branch(self, change: LiboqsChange, turns: int) -> None:
        git(self.tree, "switch", "--quiet", "--create", change.name, "main")
        # The controller's cache would otherwise have this build from the benchmark's last run.
        mark = f"\n/* {uuid.uuid4()} */\n"
        for edit in change.edits:
            text = (self.tree / edit.file).read_text()
            if edit.old not in text:
                raise SystemExit(f"{edit.file} lacks {edit.old!r}. Is this liboqs 0.8.0?")
            (self.tree / edit.file).write_text(text.replace(edit.old, edit.new.replace("TURNS", str(turns)), 1) + mark)
        commit_all(self.tree, change.subject)

    def check(self, head: str) -> tuple[dict[str, Any], float]:
        output = self.work / f"check-{head}"
        asked = variables(
            repository=self.tree, base="main", head=head, experiment=self.work / "cell.yml", output=output
        )
        seconds, said = play("playbooks/check_change.yml", *asked, *self.options, may_fail=True)
        if not (output / "verdict.json").exists():
            raise SystemExit(said)
        return read_json(output / "verdict.json"), seconds

    def instructions(self, head: str) -> dict[str, float]:
        """Return each side's median count of instructions in a finished check."""
        medians = pd.read_csv(self.work / f"check-{head}/handshake/summary.csv").groupby("metric")["median"].first()
        return {side: float(medians[f"{side}_instructions"]) for side in ("client", "server")}


def measure(repository: CheckedRepository, changes: list[LiboqsChange]) -> list[CheckedChange]:
    verdict, seconds = repository.check("main")
    show(f"The base against itself, which caches it ({seconds:.0f} s): {verdict['headline']}")
    instructions = repository.instructions("main")
    checks = []
    for change in changes:
        turns = round(ADDED_SHARE * instructions[change.side] / change.instructions_per_turn) if change.function else 0
        repository.branch(change, turns)
        verdict, seconds = repository.check(change.name)
        checks.append(CheckedChange(change, verdict, seconds))
        judged = "right" if checks[-1].is_right else "WRONG"
        added = ", ".join(f"{side} {share:+.2%}" for side, share in verdict["cells"][0]["instructions"].items())
        show(f"{change.name}: {judged}, exit {verdict['exit_code']}, {seconds:.0f} s, {added}. {verdict['headline']}")
    return checks


def summarise(checks: list[CheckedChange]) -> None:
    codes = [check.verdict["exit_code"] for check in checks if not check.change.function]
    show(f"Of {len(codes)} harmless commits, {codes.count(1)} failed and {codes.count(2)} could not be judged.")
    caught = [check.is_right for check in checks if check.change.function]
    show(f"Of {len(caught)} costly commits, {sum(caught)} failed with the right function.")
    times = [check.seconds for check in checks]
    show(f"A check with the base cached: {statistics.median(times):.0f} s at the median, {max(times):.0f} s at most")


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("-e", dest="given", action="append", default=[], help="a variable, such as lab_dir")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a new directory that keeps the checks")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in GROUPS]:
        parser.error(f"unknown name {unknown[0]!r}. All: {', '.join(GROUPS)}")
    # The two kinds alternate, so that a benchmark that is cut short has some of both.
    both = [change for pair in zip(COSTLY, HARMLESS, strict=True) for change in pair]
    chosen = {change.name: change for name in arguments.names for change in GROUPS[name]}
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        work = (arguments.keep or Path(scratch)).absolute()
        repository = CheckedRepository(arguments.source, work, [f"-e{given}" for given in arguments.given])
        summarise(measure(repository, list(chosen.values()) or both))


if __name__ == "__main__":
    main()
