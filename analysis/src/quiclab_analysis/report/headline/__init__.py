"""This package sums up a table of cells in a few sentences, whose intervals hold for all cells together."""

from collections.abc import Sequence

from . import completion, levels, protocols, ratios, tails
from .rows import PLAIN, HeadlineRow

__all__ = ["HeadlineRow", "of_table", "protocols", "ratios"]


def of_table(rows: Sequence[HeadlineRow], form: str = PLAIN, others: Sequence[str] = ()) -> list[str]:
    """Return the headline of cells that share one metric. Whatever a reader must know first comes first.

    `form` is the template of a ratio's sentence, with the fields of PLAIN and `metric`. `others` are findings that come
    before the ratios.
    """
    measured = [row for row in rows if row.value is not None]
    compared = [row for row in measured if row.is_compared]
    tail_remarks = list(tails.remarks(measured))
    remarks = [*completion.remarks(rows), *tail_remarks]
    if not measured:
        return [completion.why_no_value(rows), *(remark.text for remark in remarks), *others]
    leading = [remark.text for remark in remarks if remark.leads]
    trailing = [remark.text for remark in remarks if not remark.leads]
    metric, is_complete = measured[0].metric, not completion.lacking(rows)
    if not compared:
        return [*leading, *others, *levels.sentences(measured, is_complete), *trailing]
    if form == PLAIN and not metric.is_median:
        form = form.replace("{against}", "the {metric} of {against}")
    if metric.is_median and any(remark.leads for remark in tail_remarks):
        form = form.replace("{against}", "{against} at the median")
    if protocols.can_answer(compared):
        return [*leading, *others, *protocols.sentences(compared, form), *trailing]
    return [*leading, *protocols.warnings(compared), *others, *ratios.sentences(compared, form, is_complete), *trailing]
