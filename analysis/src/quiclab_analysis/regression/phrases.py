"""Puts one finding into words that need no manual."""

import math
from decimal import Decimal

from ..evidence.profile import blame
from ..evidence.text import as_text, counted
from ..model.metrics import COUNTED, TTFB, Metric
from ..report.document import count_text, decimal, signed
from . import culprit
from .measured import Measured
from .verdict import CaseName, Finding, FindingKind

_KINDS_OF_SHARES = (FindingKind.HANG, FindingKind.ABORT, FindingKind.COMPLETION, FindingKind.ERRORS, FindingKind.TAIL)
_LONGEST_REASON = 160


def shortened(text: str, most: int) -> str:
    """Return the text's first line, cut to at most `most` characters."""
    line = as_text(text.strip().partition("\n")[0])
    return line if len(line) <= most else f"{line[: most - 1].rstrip()}…"


def cell_name(measured: Measured) -> str:
    """Return the cell's name. Measures share names, so a cell that is not a handshake also names its measure."""
    return measured.scenario.cell_name(measured.name)


def name(finding: Finding) -> str:
    """Return the name of the finding's cell, or of its case with the packet."""
    return finding.case.label if finding.case else finding.service or cell_name(finding.measured)


def name_beside_topic(finding: Finding) -> str:
    """Return the name without a case's packet, which `topic` has."""
    return finding.case.handshake if finding.case else cell_name(finding.measured)


def metric_name(metric: Metric) -> str:
    """Return the metric's name as it is written within a sentence."""
    if metric is TTFB:
        return "handshake time (TTFB)"
    if metric in culprit.SIDE_OF:
        return f"instructions on the {culprit.SIDE_OF[metric]}"
    first_word = metric.label.split()[0]
    is_acronym = first_word[1:] != first_word[1:].lower()
    return metric.label if is_acronym else metric.label[0].lower() + metric.label[1:]


def quantity(value: float | None, metric: Metric) -> str:
    if value is None or not math.isfinite(value):
        return ""
    if metric in COUNTED:
        return decimal(value, 0)
    return f"{count_text(value) if metric.kind is int else decimal(value)} {metric.unit}".strip()


def change(share: float | None) -> str:
    return f"{signed(share * 100, 1)}%" if share is not None and math.isfinite(share) else ""


def _share(share: float | None) -> str:
    """Return a share in percent, with three significant digits and no exponent."""
    return "" if share is None else f"{Decimal(f'{share * 100:.3g}'):f}%"


def size(finding: Finding) -> float | None:
    """Return the relative change of a finding's median, or None if the finding has none."""
    if finding.change:
        return finding.change.value
    if finding.kind not in _KINDS_OF_SHARES and not finding.case and finding.before and finding.after:
        return finding.after / finding.before - 1
    return None


def clause(finding: Finding) -> str:
    """Return the cell, what is worse in it, by how much and in which function, without a capital or a full stop."""
    functions = blame.in_words(culprit.of_finding(finding))
    if not functions:
        return _claim(finding)
    where = "in" if finding.metric in COUNTED else "with more instructions in"
    return f"{_claim(finding)}, {where} {functions}"


def _claim_of_case(finding: Finding, case: CaseName) -> str:
    if finding.kind is FindingKind.TIMEOUT:
        now = counted(int(finding.after or 0), "timeout")
        return f"{case.handshake} takes {now} if {case.event}, and took {count_text(finding.before)}"
    how = "hangs" if finding.kind is FindingKind.HANG else "is aborted with an error"
    return f"{case.handshake} now {how} if {case.event}"


def _claim(finding: Finding) -> str:
    if finding.case:
        return _claim_of_case(finding, finding.case)
    if finding.service:
        return f"{finding.service}: {shortened(finding.text, _LONGEST_REASON).rstrip('.')}"
    name, metric, share = cell_name(finding.measured), finding.metric, size(finding)
    if finding.kind in _KINDS_OF_SHARES and finding.after is not None:
        before = f", up from {_share(finding.before)}" if finding.before else ", up from none"
        return f"{name} {_how_often(finding)}{before}"
    if metric and finding.kind is FindingKind.EXACT and finding.before is not None and finding.after is not None:
        old, new = (quantity(value, metric) for value in (finding.before, finding.after))
        if not metric.unit:
            return f"{name} takes {new} {metric_name(metric)}, and took {old}"
        return f"the {metric_name(metric)} of {name} went from {old} to {new}"
    if finding.kind is FindingKind.EXACT and not finding.measured.works:
        return f"{name} has stopped working: {shortened(finding.measured.reason, _LONGEST_REASON).rstrip('.')}"
    if not metric or share is None:
        return f"{name}: {shortened(finding.text, _LONGEST_REASON).rstrip('.')}"
    if metric in COUNTED:
        moved = f"{name} runs {share:.1%} more {metric_name(metric)}"
    else:
        moved = f"the {_subject(finding.measured, metric)} {'rose' if share > 0 else 'fell'} by {abs(share):.1%}"
    if finding.kind is FindingKind.LOST_GAIN:
        return f"an earlier gain is lost: {moved}" + (f" since the night {finding.since.name}" if finding.since else "")
    if finding.kind is FindingKind.OVER_TIME:
        return f"{moved} over time" + (f", in a step at {finding.since.name}" if finding.since else "")
    return moved


def _subject(measured: Measured, metric: Metric) -> str:
    """A measure's lead metric already says which measure is meant, so the cell's name need not."""
    is_plain = metric is measured.measure.metric and not measured.part.shares_its_metric
    return f"{metric_name(metric)} of {measured.name if is_plain else cell_name(measured)}"


def _how_often(finding: Finding) -> str:
    share = _share(finding.after)
    if finding.kind is FindingKind.ERRORS:
        return f"fails {share} of its requests"
    if finding.kind is FindingKind.TAIL and finding.metric:
        return f"stalls in {share} of its trials, with its {_beyond(finding, finding.metric)}"
    return f"fails {share} of its trials"


def _beyond(finding: Finding, metric: Metric) -> str:
    side = "below" if metric.higher_is_better else "above"
    return f"{metric_name(metric)} {side} {quantity(finding.threshold, metric)}"


def topic(finding: Finding) -> str:
    """Return the quantity that a finding is about, for a table or a figure."""
    if finding.case:
        return f"{'timeouts' if finding.metric else 'unfinished trials'} if {finding.case.event}"
    if finding.kind is FindingKind.ERRORS:
        return "failed requests"
    if not finding.metric:
        return "failed trials"
    if finding.kind is FindingKind.TAIL:
        return f"trials with {_beyond(finding, finding.metric)}"
    if finding.kind is FindingKind.LOST_GAIN:
        return f"{metric_name(finding.metric)}, as a ratio to the baseline"
    return metric_name(finding.metric)


def values(finding: Finding) -> list[str]:
    """Return the finding's quantity before and after, and its change. A value that the finding lacks is empty."""
    both = (finding.before, finding.after)
    if finding.kind in _KINDS_OF_SHARES:
        return [*map(_share, both), ""]
    if finding.kind is FindingKind.LOST_GAIN:
        return [*map(decimal, both), change(size(finding))]
    if not finding.metric:
        return ["", "", change(size(finding))]
    return [*(quantity(value, finding.metric) for value in both), change(size(finding))]
