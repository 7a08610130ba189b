"""What a service has been found to be, and which groups it accepts."""

from collections.abc import Iterator

from ...evidence.service import REFUSES_GROUP
from ...evidence.text import counted
from ...model.axes import CHAIN, KEM, SERVICE, SIG, SIZE
from ...model.records import Cell
from ...stats.results import Results
from ..document import Section, Table

_ACCEPTED, _REFUSED = "accepted", "refused"


def sections(results: Results) -> Iterator[Section]:
    run = results.run
    if not (cells := [cell for cell in run.cells if cell.service]):
        return
    urls = list(dict.fromkeys(str(cell[SERVICE]) for cell in cells))
    columns: dict[str, dict[str, list[Cell]]] = {}
    for cell in cells:
        place = f" at {cell[SERVICE]}" if len(urls) > 1 else ""
        column = f"{run.impl_label(cell.impl)} over {'QUIC' if run.is_quic(cell) else 'TCP'}{place}"
        columns.setdefault(column, {}).setdefault(run.algorithm(cell, KEM.name).label, []).append(cell)
    answers = {name: {kem: _answer(results, some) for kem, some in each.items()} for name, each in columns.items()}
    groups = list(dict.fromkeys(kem for each in answers.values() for kem in each))
    table = Table(
        "The client offers one group alone. It is refused if the service answers with a TLS alert in the place "
        "of its ServerHello, and has accepted another group with the same ciphers.",
        ["Group", *answers],
        [[kem, *(each.get(kem, "") for each in answers.values())] for kem in groups],
        name="accepted_groups",
        labels=1 + len(answers),
    )
    gist = [text for url in urls if (text := _found(results, url, [cell for cell in cells if cell[SERVICE] == url]))]
    for name, each in answers.items() if len(groups) > 1 else ():
        accepted, refused = ([kem for kem in each if each[kem] == answer] for answer in (_ACCEPTED, _REFUSED))
        if accepted or refused:
            listed = ", ".join(accepted) or "nothing"
            others = f", and refuses {counted(len(refused), 'other group')}" if refused else ""
            gist.append(f"From {name} it accepts {listed}{others}.")
    yield Section("The service", [table], gist)


def _answer(results: Results, cells: list[Cell]) -> str:
    if any(results.count(cell, "ok") for cell in cells):
        return _ACCEPTED
    if all(cell.unsupported for cell in cells):
        return "the client lacks it"
    for status in ("invalid", "failed"):
        if any(results.count(cell, status) for cell in cells):
            return status
    reasons = [reason for cell in cells for reason in results.not_ok(cell, "unsupported")["reason"]]
    if any(reason.startswith(REFUSES_GROUP) for reason in reasons):
        return _REFUSED
    return "not known" if reasons else "not run"


def _found(results: Results, url: str, cells: list[Cell]) -> str | None:
    def seen(axis: str) -> list[str]:
        return sorted({str(value) for cell in cells for value in results.words(cell, axis)})

    known = results.run.manifest.algorithms[SIG.name]
    if not (signatures := [known[name].label if name in known else f"the scheme {name}" for name in seen(SIG.name)]):
        return None
    sizes = sorted(seen(SIZE.name), key=float)
    return (
        f"{url} signs with {' or '.join(signatures)}, sends a chain of {' or '.join(seen(CHAIN.name))}, "
        f"and answers with {sizes[0] if len(sizes) == 1 else f'{sizes[0]} to {sizes[-1]}'} B."
    )
