"""This section shows what quiclab found out about a service: what it accepts, and which group it prefers."""

from collections.abc import Iterator, Sequence

from ...evidence.text import counted
from ...model.axes import CHAIN, KEM, SERVICE, SIG, SIZE
from ...model.offers import ANY, ANY_CLASSICAL_FIRST, OFFERS
from ...model.protocols import H1, H2, H3
from ...model.records import Cell
from ...stats.results import Results
from ...stats.service import Answer, Answers, Pick
from ..document import Section, Table

_PROTOCOLS = (H1, H2, H3)
_WHY_NOT = {
    Answer.REFUSED: "It refuses {}.",
    Answer.FALLS_BACK: "Asked for {}, it falls back to HTTP/1.1.",
    Answer.NOT_LISTENING: "Nothing listens for {}.",
    Answer.SILENT: "It does not answer over {}.",
    Answer.FAILED: "A request over {} fails: {reason}.",
    Answer.UNKNOWN: "The trials do not show whether it speaks {}: {reason}.",
}
_Columns = dict[str, list[Cell]]
"""The table has a column for the cells of each client, transport, URL and pair of hosts."""


def sections(results: Results) -> Iterator[Section]:
    run = results.run
    served = [cell for cell in (*run.cells, *run.inquiries) if cell[SERVICE]]
    answers = Answers(run, served, [results.trials, results.inquiries])
    urls = list(dict.fromkeys(str(cell[SERVICE]) for cell in answers.cells))
    columns: _Columns = {}
    for cell in answers.cells:
        place = f" at {cell[SERVICE]}" if len(urls) > 1 else ""
        transport = "QUIC" if run.is_quic(cell) else "TCP"
        columns.setdefault(f"{run.impl_label(cell.impl)} over {transport}{place}{_on_pair(cell)}", []).append(cell)

    summary: list[str | None] = []
    for url in urls:
        summary.append(_description(results, url, [cell for cell in run.cells if cell[SERVICE] == url]))
        if run.inquiries or len({run.plan.protocol(cell) for cell in answers.cells}) > 1:
            asking = [cell for cell in answers.cells if cell[SERVICE] == url]
            for pair in dict.fromkeys(cell.pair for cell in asking):
                summary.append(_spoken(answers, [cell for cell in asking if cell.pair == pair]))
    for client, cells in columns.items():
        summary += [_acceptance(answers, client, cells), _preference(answers, client, cells)]
    tables = [_table_of_answers(answers, columns), *_table_of_picks(answers, columns)]
    yield Section("The service", list(tables), [sentence for sentence in summary if sentence])


def _on_pair(cell: Cell) -> str:
    """With pairs=repeat, each pair's server has a service of its own."""
    return f" on the pair {cell.pair}" if cell.pair else ""


def _groups(cells: Sequence[Cell]) -> list[str]:
    """Return the groups that were offered one at a time."""
    return list(dict.fromkeys(cell[KEM] for cell in cells if cell.chooses(KEM.name)))


def _offering(cells: Sequence[Cell], kem: str) -> list[Cell]:
    return [cell for cell in cells if cell[KEM] == kem]


def _table_of_answers(answers: Answers, columns: _Columns) -> Table:
    rows = []
    for protocol in _PROTOCOLS:
        row = [protocol.label]
        for cells in columns.values():
            asking = [cell for cell in cells if answers.run.plan.protocol(cell) is protocol]
            row.append(answers.to_protocol(protocol, asking) if asking else "")
        rows.append(row)
    for offer, label in OFFERS.items():
        rows.append([label, *(_picked(answers, _offering(cells, offer)) for cells in columns.values())])
    for group in _groups(answers.cells):
        by_column = [_offering(cells, group) for cells in columns.values()]
        rows.append([answers.label(group), *(answers.to_group(cells) if cells else "" for cells in by_column)])
    caption = (
        "What the service does with each offer of a client. An empty field was not asked. A protocol counts as refused "
        "if the service answers with the TLS alert no_application_protocol. A single group counts as refused if it "
        "answers with an alert in place of its ServerHello, and has accepted another group with the same ciphers."
    )
    if not answers.run.inquiries:
        caption += " To find out every protocol and the group that it prefers, give impl=openssl kem=all to run_pq.yml."
    asked = [row for row in rows if any(row[1:])]
    return Table(caption, ["Offer", *columns], asked, name="accepted_groups", text_columns=1 + len(columns))


def _picked(answers: Answers, cells: Sequence[Cell]) -> str:
    if picks := answers.picks(cells):
        return f"picks {_either(answers, picks)}"
    if not cells:
        return ""
    return Answer.REFUSED if answers.to_group(cells) is Answer.REFUSED else Answer.UNKNOWN


def _either(answers: Answers, picks: Sequence[Pick]) -> str:
    return " or ".join(dict.fromkeys(answers.label(pick.group) for pick in picks))


def _table_of_picks(answers: Answers, columns: _Columns) -> Iterator[Table]:
    rows = []
    for client, cells in columns.items():
        for pick in answers.picks([cell for cell in cells if not cell.chooses(KEM.name)]):
            offered, shares = (", ".join(map(answers.label, groups)) for groups in (pick.offered, pick.key_shares))
            retry = {True: "yes", False: "no", None: ""}[pick.hello_retry]
            rows.append([client, offered, shares, answers.label(pick.group), retry])
    if rows:
        caption = (
            "What each ClientHello offered, and what the service picked. A server may go by its own order, by the "
            "client's order or by the key shares, so a pick holds only for its offer."
        )
        header = ["Client", "Groups, in order", "Key shares", "Picked", "HelloRetryRequest"]
        yield Table(caption, header, rows, name="preferred_groups", text_columns=len(header))


def _spoken(answers: Answers, asking: Sequence[Cell]) -> str | None:
    """Say which protocols the one service of these cells speaks."""
    spoken, others = [], []
    for protocol in _PROTOCOLS:
        cells = [cell for cell in asking if answers.run.plan.protocol(cell) is protocol]
        answer = answers.to_protocol(protocol, cells) if cells else Answer.NOT_RUN
        if answer is Answer.ACCEPTED:
            spoken.append(protocol.label)
        else:
            reason = answers.commonest_reason(cells).rstrip(".")
            others.append(_WHY_NOT.get(answer, "{} was not tried.").format(protocol.label, reason=reason))
    if not spoken:
        return None
    names = " and ".join(filter(None, [", ".join(spoken[:-1]), spoken[-1]]))
    return " ".join([f"{asking[0][SERVICE]}{_on_pair(asking[0])} speaks {names}.", *others])


def _acceptance(answers: Answers, client: str, cells: Sequence[Cell]) -> str | None:
    if len(_groups(answers.cells)) < 2:
        return None
    by_group = {group: answers.to_group(_offering(cells, group)) for group in _groups(cells)}
    accepted = [answers.label(group) for group, answer in by_group.items() if answer is Answer.ACCEPTED]
    refused = list(by_group.values()).count(Answer.REFUSED)
    if not accepted and not refused:
        return None
    others = f", and refuses {counted(refused, 'other group')}" if refused else ""
    return f"From {client} it accepts {', '.join(accepted) or 'nothing'}{others}."


def _preference(answers: Answers, client: str, cells: Sequence[Cell]) -> str | None:
    usual, reordered = (answers.picks(_offering(cells, offer)) for offer in (ANY, ANY_CLASSICAL_FIRST))
    if not usual and not reordered:
        return None
    beginning = f"Offered several groups by {client}, it picks {_either(answers, usual or reordered)}"
    if not usual or not reordered:
        return f"{beginning}."
    if _either(answers, usual) == _either(answers, reordered):
        return f"{beginning}, whether the hybrid comes first or last."
    has_same_shares = len({frozenset(pick.key_shares) for pick in (*usual, *reordered)}) == 1
    shares = "" if has_same_shares else " and the key shares differ"
    return f"{beginning} if the hybrid comes first, and {_either(answers, reordered)} if it comes last{shares}."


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
