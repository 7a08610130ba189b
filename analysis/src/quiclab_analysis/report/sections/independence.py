"""This is Sosnowski's figure 3: do the costs of a key exchange and a signature add up, and does an early flush help?"""

from collections.abc import Iterator

import pandas as pd

from ...evidence.text import Json
from ...model.axes import FLUSH, KEM, SIG
from ...model.records import Cell
from ...stats.results import Results
from .. import figures
from ..document import InStudy, Paragraph, Picture, ReportPart, Section, Table, decimal, signed
from ..headline import HeadlineRow
from ..headline.ratios import together
from ..papers import introduction, paper_of

IN_STUDY = InStudy.NOTHING

Times = dict[tuple[str, str, str], float]
"""Times map a `flush`, a `kem` and a `sig` to the median TTFB."""


def sections(results: Results) -> Iterator[Section]:
    run, paper = results.run, paper_of(results.run)
    if "baseline" not in paper:
        return
    cells = [cell for cell in results.measured_cells if cell.impl == paper["stack"] and results.medians(cell)["n"]]
    times = {(cell[FLUSH], cell[KEM], str(cell[SIG])): results.medians(cell)["median"] for cell in cells}
    opening = introduction(run, paper, [(cell, {}) for cell in cells])
    rows = list(_combinations(times, **paper["baseline"]))
    if len(times) < len(cells) or not rows:
        lacking = (
            "The comparison needs each key exchange with the baseline's signature, and each signature with the "
            "baseline's key exchange. No other axis may vary, except flush."
        )
        yield Section("Beside the paper", [Paragraph(f"{opening} {lacking}")])
        return
    frame = pd.DataFrame(rows)
    parts: list[ReportPart] = [Paragraph(opening)]
    for flush, group in frame.dropna(subset="deviation").groupby("flush", sort=False):
        caption = f"With flush={flush}: the TTFB predicted from each algorithm alone, minus the measured TTFB."
        parts.append(_picture(results, f"deviation_{flush}", caption, group, "deviation"))
    summary = []
    gains = frame[frame["flush"] == "early"].dropna(subset="gain")
    if len(gains):
        parts.append(
            _picture(results, "early_flush", "The TTFB that flush=early saves over the default.", gains, "gain")
        )
        printed = f"In the paper it is faster in most, by up to {paper['largest_gain_ms']} ms with SPHINCS+."
        summary = [f"{_gains(results, cells, gains)} {printed}"]
    lines = []
    for row in rows:
        labels = [run.manifest.algorithms[axis][row[axis]].label for axis in (KEM.name, SIG.name)]
        lines.append([*labels, row["flush"], decimal(row["measured"]), signed(row["deviation"]), signed(row["gain"])])
    header = ["Key exchange", "Signature", "flush", "TTFB [ms]", "Below prediction [ms]", "Gain from flush [ms]"]
    parts.append(Table("Medians. A positive value means faster.", header, lines, name="independence", text_columns=3))
    yield Section("Beside the paper", parts, summary)


def _gains(results: Results, cells: list[Cell], gains: pd.DataFrame) -> str:
    """Say where an early flush is faster. A combination counts only if its simultaneous interval shows a gain."""
    places = {(cell[FLUSH], cell[KEM], str(cell[SIG])): cell for cell in cells}
    known, rows, medians = results.run.manifest.algorithms, [], {}
    for kem, sig, gain in zip(gains["kem"], gains["sig"], gains["gain"], strict=True):
        early, buffered = (places[flush, kem, sig] for flush in ("early", "default"))
        contrast = results.contrast(early, buffered, results.measure.metric.column)
        rows.append(
            HeadlineRow(
                results, early, f"{known[KEM.name][kem].label}, {known[SIG.name][sig].label}", contrast=contrast
            )
        )
        medians[early] = gain
    ratios = together(rows)
    if not any(ratio.has_interval for ratio in ratios):
        return (
            f"Flushing early has the lower median in {(gains['gain'] > 0).sum()} of {len(gains)} combinations, with "
            "too few trials to show a gain in any one."
        )
    faster = [ratio for ratio in ratios if ratio.high < 1]
    said = f"Flushing early is shown to be faster in {len(faster)} of {len(gains)} combinations"
    if not faster:
        return f"{said}."
    clearest = min(faster, key=lambda ratio: ratio.high).row
    return f"{said}, most clearly with {clearest.name}, by {decimal(medians[clearest.cell])} ms."


def _combinations(times: Times, kem: str, sig: str) -> Iterator[Json]:
    for (flush, own_kem, own_sig), measured in times.items():
        apart = [(flush, own_kem, sig), (flush, kem, own_sig), (flush, kem, sig)]
        if own_sig != sig and all(key in times for key in apart):
            with_kem, with_sig, baseline = (times[key] for key in apart)
            buffered = times.get(("default", own_kem, own_sig)) if flush == "early" else None
            yield {
                "flush": flush,
                "kem": own_kem,
                "sig": own_sig,
                "measured": measured,
                "deviation": with_kem + with_sig - baseline - measured if own_kem != kem else None,
                "gain": buffered and buffered - measured,
            }


def _picture(results: Results, name: str, caption: str, frame: pd.DataFrame, column: str) -> Picture:
    frame = frame.dropna(subset=column)
    known = results.run.manifest.algorithms
    tiles = []
    for kem_name, sig_name, value in frame[["kem", "sig", column]].itertuples(index=False):
        kem, sig = known[KEM.name][kem_name], known[SIG.name][sig_name]
        level = max(kem.level or 1, sig.level or 1)
        # The paper has Dilithium2 on the first level.
        panel = f"Level {level if level > 2 else 1}"
        tiles.append({"panel": panel, "row": sig.label, "column": kem.label, "value": value, "text": signed(value)})
    return Picture(name, caption, figures.heat(pd.DataFrame(tiles), "Faster by [ms]", signed=True))
