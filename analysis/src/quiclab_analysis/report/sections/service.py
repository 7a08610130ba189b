"""This section shows what quiclab found out about a service, and which groups the service accepts."""

from collections.abc import Iterator

from ...evidence.peers.service import REFUSES_GROUP
from ...evidence.text import counted
from ...model.axes import CHAIN, KEM, SERVICE, SIG, SIZE
from ...model.records import Cell
from ...stats.results import Results
from ..document import Section, Table

_ACCEPTED, _REFUSED = "accepted", "refused"


def sections(results: Results) -> Iterator[Section]:
    run = results.run
    cells = [cell for cell in run.cells if cell[SERVICE]]
    urls = list(dict.fromkeys(str(cell[SERVICE]) for cell in cells))
    columns: dict[str, dict[str, list[Cell]]] = {}
    for cell in cells:
        place = f" at {cell[SERVICE]}" if len(urls) > 1 else ""
        column = f"{run.impl_label(cell.impl)} over {'QUIC' if run.is_quic(cell) else 'TCP'}{place}"
        columns.setdefault(column, {}).setdefault(run.algorithm(cell, KEM.name).label, []).append(cell)
    answers = {
        client: {group: _answer(results, offering) for group, offering in by_group.items()}
        for client, by_group in columns.items()
    }
    groups = list(dict.fromkeys(group for by_group in answers.values() for group in by_group))
    table = Table(
        "The client offers one group at a time. A group counts as refused if the service answers with a TLS alert in "
        "place of its ServerHello, and has accepted another group with the same ciphers.",
        ["Group", *answers],
        [[group, *(by_group.get(group, "") for by_group in answers.values())] for group in groups],
        name="accepted_groups",
        text_columns=1 + len(answers),
    )
    summary = [_description(results, url, [cell for cell in cells if cell[SERVICE] == url]) for url in urls]
    if len(groups) > 1:
        summary += [_acceptance(client, by_group) for client, by_group in answers.items()]
    yield Section("The service", [table], [sentence for sentence in summary if sentence])


def _acceptance(client: str, answers: dict[str, str]) -> str | None:
    accepted = [group for group, answer in answers.items() if answer == _ACCEPTED]
    refused = list(answers.values()).count(_REFUSED)
    if not accepted and not refused:
        return None
    others = f", and refuses {counted(refused, 'other group')}" if refused else ""
    return f"From {client} it accepts {', '.join(accepted) or 'nothing'}{others}."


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


def _description(results: Results, url: str, cells: list[Cell]) -> str | None:
    def seen(axis: str) -> list[str]:
        return sorted({str(value) for cell in cells for value in results.texts(cell, axis)})

    known = results.run.manifest.algorithms[SIG.name]
    signatures = [known[name].label if name in known else f"the scheme {name}" for name in seen(SIG.name)]
    if not signatures:
        return None
    sizes = sorted(seen(SIZE.name), key=float)
    return (
        f"{url} signs with {' or '.join(signatures)}, sends a chain of {' or '.join(seen(CHAIN.name))}, "
        f"and answers with {sizes[0] if len(sizes) == 1 else f'{sizes[0]} to {sizes[-1]}'} B."
    )
