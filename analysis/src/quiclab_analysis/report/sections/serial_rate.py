"""This section shows handshakes made back to back: the serial rate, and what a handshake costs each side."""

from collections.abc import Iterator

import pandas as pd

from ...evidence.text import Json
from ...model.axis import SIDES
from ...model.records import Cell
from ...stats.results import Results
from .. import figures
from ..document import Paragraph, Picture, Section, Table, decimal, joined
from ..papers import closest, introduction, paper_of
from .fields import cell_and_stack
from .plots import sheets

_COLUMNS = {
    "handshakes_per_s": ("Serial rate [1/s]", 0),
    "server_cpu_ms_per_handshake": ("Server CPU per handshake [ms]", 2),
    "client_cpu_ms_per_handshake": ("Client CPU per handshake [ms]", 2),
}


def sections(results: Results) -> Iterator[Section]:
    run = results.run
    cells = [cell for cell in results.measured_cells if results.median(cell, "handshakes_per_s")]
    if not cells:
        return
    table = Table(
        "One client makes one connection after another, so the serial rate is not the server's capacity. The rate "
        "is in wall-clock time, which includes the TCP handshake and the request. CPU time is that of the process, in "
        "user and kernel mode.",
        ["Cell", "Stack", *(label for label, _ in _COLUMNS.values())],
        [[*cell_and_stack(run, cell), *_values(results, cell)] for cell in cells],
        name="handshake_rate",
        text_columns=2,
    )
    yield Section("Back to back", [*_pictures(results), table])
    if "costs" in (paper := paper_of(run)):
        yield _beside(results, paper)


def _values(results: Results, cell: Cell) -> list[str]:
    return [decimal(results.median(cell, column), digits) for column, (_, digits) in _COLUMNS.items()]


def _pictures(results: Results) -> Iterator[Picture]:
    for sheet in sheets(results, "handshakes_per_s"):
        rates = [place | {"value": results.median(cell, "handshakes_per_s")} for cell, place in sheet.places.items()]
        figure = figures.bars(pd.DataFrame(rates), sheet.colours, "Serial rate [handshakes per second]")
        yield Picture("handshakes_per_s" + sheet.suffix, "The serial rate, at the median of the trials.", figure)


def _crypto_share(results: Results, cell: Cell, side: str) -> str:
    profile = results.profiles.by_cell.get(cell, {}).get(side)
    return decimal(profile.libraries["crypto"] * 100 / profile.total, 1) if profile else ""


def _beside(results: Results, paper: Json) -> Section:
    run = results.run
    found = [(entry, closest(run, paper, paper["stack"], entry["cell"])) for entry in paper["costs"]]
    compared = [(entry, cell) for entry, cell in found if cell]
    rows = [
        [
            run.variant(cell),
            *map(joined, _values(results, cell), map(str, entry["printed"])),
            *(
                joined(_crypto_share(results, cell, side), decimal(entry["crypto"].get(side), 1))
                for side in SIDES[::-1]
            ),
        ]
        for entry, cell in compared
    ]
    header = ["Cell", *(label for label, _ in _COLUMNS.values()), "Server in crypto [%]", "Client in crypto [%]"]
    opening = Paragraph(introduction(run, paper, [(cell, entry["cell"]) for entry, cell in compared]))
    return Section(
        "Beside the paper",
        [opening, Table("Each field is this run / the paper.", header, rows, name="beside_the_paper_costs")],
    )
