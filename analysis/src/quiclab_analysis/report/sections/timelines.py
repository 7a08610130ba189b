"""Single handshakes on a time line: where a further round trip comes from, and what made the slowest slow."""

import functools
from collections.abc import Iterator, Sequence
from itertools import pairwise

import pandas as pd

from ...evidence.capture.steps import Step
from ...evidence.trials import handshakes_of
from ...stats.results import Results
from .. import figures
from ..document import Paragraph, Picture, Section, Table, decimal

_MOST_CELLS = 3
_MOST_GAPS = 6
# Of the handshake's time.
_LEAST_GAP = 0.04


def table(steps: Sequence[Step]) -> Table:
    rows = [
        [
            *("client" if step.by_client else "server", step.content, step.cause),
            *(decimal(step.time_ms, 3), decimal(step.time_ms - before.time_ms, 3), decimal(step.size, 0)),
        ]
        for before, step in pairwise([steps[0], *steps])
    ]
    header = ["From", "Holds", "The gap before it waited for", "At [ms]", "Gap [ms]", "Payload [B]"]
    return Table("As the client's interface saw them.", header, rows, labels=3)


def gaps(steps: Sequence[Step]) -> pd.DataFrame:
    """The long ones, in order. Neighbours with one cause are one."""
    found: list[dict[str, object]] = []
    for before, step in pairwise(steps):
        if found and found[-1]["cause"] == step.cause:
            found[-1]["end"] = step.time_ms
        else:
            found.append({"start": before.time_ms, "end": step.time_ms, "cause": step.cause})
    frame = pd.DataFrame(found, columns=["start", "end", "cause"]).astype({"start": float, "end": float})
    lengths = (frame["end"] - frame["start"]).nlargest(_MOST_GAPS)
    long = frame.loc[sorted(lengths.index[lengths >= steps[-1].time_ms * _LEAST_GAP])]
    return long.assign(cause=long["cause"].replace("", "what the capture does not show"))


def drawing(steps: Sequence[Step]) -> figures.Drawing:
    packets = [
        {"time": each.time_ms, "bytes": each.size, "side": ("server", "client")[each.by_client]} for each in steps
    ]
    return figures.timeline(pd.DataFrame(packets), gaps(steps))


def sections(results: Results) -> Iterator[Section]:
    run = results.run
    trips = {cell: results.median(cell, "round_trips") or 0 for cell in results.measured_cells}
    # On a link with delay, a round trip is what the handshake's time is made of.
    longer = sorted((cell for cell in trips if trips[cell] > 1), key=lambda cell: (not cell.link, -trips[cell]))
    if not run.measure.one_handshake or not longer:
        return
    read, pictures = functools.cache(functools.partial(handshakes_of, run)), []
    for cell in longer[:_MOST_CELLS]:
        trials = results.ok[results.ok["cell"] == cell.id].sort_values("ch_to_finished_ms").dropna(subset="round_trips")
        chosen = {"median": trials.iloc[(len(trials) - 1) // 2], "slowest": trials.iloc[-1]}
        for which, trial in list(chosen.items())[: len(trials)]:
            for wire in read(int(trial["slice"])).get(int(trial["port"]), [])[:1]:
                caption = f"{run.title(cell)}: the {which} of the trials that finished, number {trial['trial']}."
                pictures.append(Picture(f"timeline_{cell.id}_{which}", caption, drawing(wire.steps)))
    others = f" {len(longer) - _MOST_CELLS} more cells have one." if len(longer) > _MOST_CELLS else ""
    hint = f"`quiclab-analyze explain RUN TRIAL` lists the packets of any trial.{others}"
    yield Section("Handshakes with a further round trip", [*pictures, Paragraph(hint)])
