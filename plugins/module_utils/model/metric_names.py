"""What `metric` may name: a numeric column of trials.csv, or a percentile of one over a cell's trials."""

import re
from dataclasses import replace
from typing import Optional

from .errors import UserError, suggestion
from .metrics import MEDIAN, METRICS, Metric, percentile_name, without_unit
from .values import letters

_NUMERIC = {column: metric for column, metric in METRICS.items() if metric.kind is not bool}
_COLUMNS = {letters(spelling): column for column in _NUMERIC for spelling in (without_unit(column), column)}
_DIGITS = r"[0-9]{1,5}(?:[._,][0-9]{1,3})?"
_PERCENTILE = re.compile(
    rf"(?:percentile|pct|p)[\s_-]*(?P<after>{_DIGITS})(?:th)?(?:[\s_-]*percentile)?"
    rf"|(?P<before>{_DIGITS})(?:%(?:ile)?|(?:st|nd|rd|th)?[\s_-]*(?:percentile|pct)|st|nd|rd|th)"
    r"|median"
)
_OF_A_LOAD = "A load records latency_p50_ms, latency_p99_ms and latency_p999_ms of its requests."


def parse(text: str) -> str:
    """Return the one spelling of a metric. A bare percentile, such as `p95`, gets its column from the plan."""
    column, percentile = _split(text)
    return percentile_name(percentile) if column is None else replace(_NUMERIC[column], percentile=percentile).name


def chosen(name: str, usual: Metric) -> Metric:
    """Return the metric of this name. A bare percentile is one of the `usual` metric's column."""
    column, percentile = _split(name)
    return replace(usual if column is None else _NUMERIC[column], percentile=percentile)


def bare_percentile(name: str) -> Optional[float]:
    """Return the percentile of a name such as p95, or None if the name also has a column."""
    column, percentile = _split(name)
    return percentile if column is None else None


def is_known(name: str) -> bool:
    """Return whether a stored plan may have this name as its metric."""
    try:
        return _split(name)[0] is not None
    except UserError:
        return False


def of_a_load(percentile: float) -> Metric:
    """Return that percentile of a load's requests. The client computes it, so there are only a few."""
    column = f"latency_{percentile_name(percentile)}_ms"
    if column not in METRICS:
        raise UserError(f"there is no {percentile_name(percentile)} of the latency. {_OF_A_LOAD}")
    return METRICS[column]


def _split(text: str) -> tuple[Optional[str], float]:
    if column := _COLUMNS.get(letters(text)):
        return column, MEDIAN
    lowered, unknown = text.casefold(), text
    # The name of a load's latency has a percentile of its own, which comes first.
    for found in reversed(list(_PERCENTILE.finditer(lowered))):
        digits = found["after"] or found["before"]
        percentile = _number(digits) if digits else MEDIAN
        unknown = letters(re.sub(r"\bof\b|_of_", "", f"{lowered[: found.start()]} {lowered[found.end() :]}"))
        if not unknown:
            return None, percentile
        if unknown in _COLUMNS:
            return _COLUMNS[unknown], percentile
        if unknown in ("latency", "latencyms"):
            return of_a_load(percentile).column, MEDIAN
    raise UserError(
        f"unknown value {text!r}.{suggestion(letters(unknown), list(_NUMERIC))} Give a column of trials.csv, or a "
        "percentile as in ttfb_p99_ms or p95. All values: docs/results.md"
    )


def _number(digits: str) -> float:
    """Without a decimal point, the digits after the second are decimals, as in p999."""
    whole, *decimals = re.split("[._,]", digits)
    is_short_form = not decimals and len(whole) > 2 and not whole.endswith("0")
    value = float(f"{whole[:2]}.{whole[2:]}" if is_short_form else ".".join([whole, *decimals]))
    if not 0 < value < 100:
        raise UserError(f"p{digits} is not a percentile. Give one above 0 and below 100, as in p95 or p99.9.")
    return value
