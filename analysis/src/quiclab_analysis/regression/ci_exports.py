"""Writes a verdict in the formats that programs read: JSON, JUnit's XML and Prometheus's text."""

import json
import math
import re
from functools import partial
from xml.etree import ElementTree

import pandas as pd
from prometheus_client import CollectorRegistry, Gauge, generate_latest

from ..evidence.text import Json, as_text
from ..model import codec, limits
from . import commits, culprit, overview, phrases, wording
from .entries import Entry
from .verdict import CaseState, Finding, Verdict

_OUTCOMES = ("no_regression", "regression", "not_judged")
# XML cannot hold these characters even when escaped, and ElementTree does not remove them.
_NOT_IN_XML = re.compile("[\ufffe\uffff]")
_JUNIT_TOTALS = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
_JUNIT_TAGS = {CaseState.REGRESSION: "failure", CaseState.NOT_JUDGED: "error"}
_UNLABELLED_GAUGE = re.compile(r"^(quiclab_\w+) (\S+)$", re.MULTILINE)


def answer(verdict: Verdict) -> Json:
    """Return the content of verdict.json."""
    return {
        "outcome": _OUTCOMES[verdict.exit_code],
        "exit_code": verdict.exit_code,
        "headline": as_text(wording.headline(verdict)),
        "run": verdict.entry.name,
        "created": verdict.entry.created,
        "baseline": verdict.baseline.name,
        "is_baseline": verdict.is_baseline,
        "sources": verdict.entry.sources,
        "commits": codec.dump(commits.of_verdict(verdict)),
        "regressions": list(map(of_finding, verdict.regressions)),
        "undecided": list(map(_measurements, verdict.undecided)),
        "host_news": list(map(of_finding, verdict.host_news)),
        "margin": verdict.margin,
        "ruled_out": wording.ruled_out(verdict),
        "faults": verdict.faults,
        "notes": verdict.notes,
        "bisect": wording.bisections(verdict),
        "cells": [
            {
                "cell": row.measured.label,
                "verdict": overview.state(verdict, row),
                "baseline": row.before,
                "now": row.now,
                "change": _finite(row.change),
                "at_worst": _finite(row.bound),
                "instructions": row.instructions,
            }
            for row in verdict.rows.values()
        ],
        "cases": [{"case": row.name.label, "verdict": row.state, "text": row.text} for row in verdict.cases],
        "text": overview.text(verdict),
    }


def of_finding(finding: Finding) -> Json:
    """Return a confirmed finding as verdict.json has it."""
    functions = culprit.of_finding(finding)
    return _measurements(finding) | {
        "claim": as_text(phrases.clause(finding)),
        "function": functions[0].function if functions else None,
        "functions": [function._asdict() for function in functions],
    }


def _measurements(finding: Finding) -> Json:
    return culprit.identity(finding) | {
        "text": finding.text,
        "name": phrases.name(finding),
        "change": _finite(phrases.size(finding)),
        "interval": [_finite(end) for end in finding.change[1:]] if finding.change else None,
        "before": _finite(finding.before),
        "after": _finite(finding.after),
        "threshold": _finite(finding.threshold),
    }


def _finite(value: float | None) -> float | None:
    """JSON has neither an infinity nor NaN."""
    return float(value) if value is not None and math.isfinite(value) else None


def junit(verdict: Verdict) -> str:
    suite = ElementTree.Element("testsuite", name="quiclab", timestamp=verdict.entry.created.removesuffix("Z"))
    whole = ElementTree.SubElement(suite, "testcase", classname="quiclab", name="The run can be judged")
    if problems := [*verdict.faults, *(f"{finding.cell}: {finding.text}" for finding in verdict.undecided)]:
        ElementTree.SubElement(whole, "error", message=as_text(" ".join(problems)))
    for row in verdict.rows.values():
        label = row.measured.label
        case = ElementTree.SubElement(suite, "testcase", classname="quiclab", name=as_text(label))
        if found := [overview.described(finding) for finding in verdict.regressions if finding.cell == label]:
            ElementTree.SubElement(case, "failure", message=as_text(" ".join(found)))
        elif found := [finding.text for finding in verdict.undecided if finding.cell == label]:
            ElementTree.SubElement(case, "error", message=as_text(" ".join(["Could not judge:", *found])))
        elif not row.measured.works:
            ElementTree.SubElement(case, "skipped", message=as_text(row.measured.reason))
    for case_row in verdict.cases:
        case = ElementTree.SubElement(suite, "testcase", classname="quiclab.cases", name=as_text(case_row.name.label))
        if case_row.state is not CaseState.OK:
            ElementTree.SubElement(case, _JUNIT_TAGS.get(case_row.state, "skipped"), message=as_text(case_row.text))
    for finding in verdict.regressions:
        if finding.service:
            case = ElementTree.SubElement(suite, "testcase", classname="quiclab.services", name=as_text(finding.cell))
            ElementTree.SubElement(case, "failure", message=as_text(finding.text))
    for attribute, path in _JUNIT_TOTALS.items():
        suite.set(attribute, str(len(suite.findall(path))))
    return _NOT_IN_XML.sub(" ", ElementTree.tostring(suite, encoding="unicode", xml_declaration=False)) + "\n"


def _was_good(entry: Entry) -> bool:
    """Return whether the entry's stored verdict is a pass. A plain run has none, and is good if its cells work."""
    try:
        return bool(json.loads(limits.RECORD.read(entry.files.verdict))["exit_code"] == 0)
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return (
            entry.night is None
            and not entry.faults()
            and all(measured.works or not measured.ran for measured in entry.cells.values())
        )


def prometheus(verdict: Verdict, earlier: list[Entry]) -> str:
    good = verdict.entry if verdict.exit_code == 0 else next(filter(_was_good, reversed(earlier)), None)
    registry = CollectorRegistry()
    gauge = partial(Gauge, namespace="quiclab", registry=registry)
    gauge("verdict", "0 for no regression, 1 for a regression, 2 for not judged.").set(verdict.exit_code)
    gauge("last_run_timestamp_seconds", "When the last run began.").set(_seconds(verdict.entry))
    gauge("last_good_run_timestamp_seconds", "When the last passing run began, or 0 if none passed.").set(
        _seconds(good)
    )
    ratios = gauge("change_ratio", "A cell's value divided by its baseline's.", ["cell"])
    for row in verdict.rows.values():
        if (change := _finite(row.change)) is not None:
            ratios.labels(as_text(row.measured.label)).set(round(1 + change, 6))
    # The library writes 0.0 and 1.7987616e+09, which a shell script cannot compare.
    return _UNLABELLED_GAUGE.sub(lambda line: f"{line[1]} {float(line[2]):.0f}", generate_latest(registry).decode())


def _seconds(entry: Entry | None) -> int:
    return int(pd.Timestamp(entry.created).timestamp()) if entry and entry.created else 0
