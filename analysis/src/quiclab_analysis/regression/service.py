"""Judges what a service offers: it must keep its protocols, and keep picking a post-quantum group."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ..model.axes import KEM, SERVICE
from ..model.errors import UserError
from ..model.offers import OFFERS
from ..model.protocols import Protocol
from ..model.records import Cell
from ..stats import tables
from ..stats.service import Answer, Answers
from .entries import Entry
from .measured import MeasuredRun
from .verdict import Finding, FindingKind, Verdict

_DEFINITE = (Answer.REFUSED, Answer.FALLS_BACK, Answer.NOT_LISTENING)
# One or two trials can fail for any reason.
_FEWEST_FAILURES = 3


class _Question(NamedTuple):
    """A question is the same in every run that asks it."""

    measure: str
    url: str
    pair: str | None
    protocol: Protocol
    client: str

    @property
    def place(self) -> str:
        return f" on the pair {self.pair}" if self.pair else ""


class _Reply(NamedTuple):
    """A reply has the cells that put a question to the service, one for each offer."""

    part: MeasuredRun
    answers: Answers
    cells: list[Cell]

    def picked(self, offer: str) -> list[str]:
        picks = self.answers.picks([cell for cell in self.cells if cell[KEM] == offer])
        return sorted({pick.group for pick in picks})


def find_regressions(verdict: Verdict) -> None:
    if verdict.baseline is verdict.entry:
        return
    try:
        now = _replies(verdict.entry)
        before = _replies(verdict.baseline) if now else {}
    except (UserError, OSError) as error:
        verdict.faults.append(str(error))
        return
    found = {}
    for question, reply in now.items():
        if question in before:
            earlier = before[question]
            texts = [*_lost_protocol(verdict, question, earlier, reply), *_lost_preference(question, earlier, reply)]
            measured = next(measured for measured in reply.part.cells if measured.cell[SERVICE] == question.url)
            for text in texts:
                found[question.url, text] = Finding(FindingKind.EXACT, measured, text, service=question.url)
    verdict.regressions += found.values()
    if now and not before and verdict.baseline.parts:
        verdict.notes.append(
            f"{verdict.baseline.name} did not ask for the service's protocols and its preferred group, so they are "
            "not compared."
        )


def _replies(entry: Entry) -> dict[_Question, _Reply]:
    replies: dict[_Question, _Reply] = {}
    for part in entry.parts:
        run = part.run
        offering = [cell for cell in run.cells if cell[KEM] in OFFERS and not cell.unsupported and not cell.may_hang]
        frames = [tables.read_inquiries(run)] if run.inquiries else []
        if offering:
            frames.append(tables.read_whole(run))
        by_question = defaultdict(list)
        asking = [*offering, *run.inquiries]
        for cell in asking:
            question = _Question(run.plan.measure, str(cell[SERVICE]), cell.pair, run.plan.protocol(cell), cell.client)
            by_question[question].append(cell)
        if by_question:
            answers = Answers(run, asking, frames)
            replies |= {question: _Reply(part, answers, cells) for question, cells in by_question.items()}
    return replies


def _lost_protocol(verdict: Verdict, question: _Question, before: _Reply, now: _Reply) -> Iterator[str]:
    protocol = question.protocol
    answer = now.answers.to_protocol(protocol, now.cells)
    if answer is Answer.ACCEPTED or before.answers.to_protocol(protocol, before.cells) is not Answer.ACCEPTED:
        return
    reason = now.answers.commonest_reason(now.cells)
    is_chance = len(now.answers.failures(now.cells)) < _FEWEST_FAILURES or any(map(now.part.run.is_lossy, now.cells))
    if answer in _DEFINITE or (answer in (Answer.SILENT, Answer.FAILED) and not is_chance):
        yield f"It used to speak {protocol.label}{question.place}, and now: {reason}"
    else:
        note = f"It is not known whether {question.url} still speaks {protocol.label}{question.place}: {reason}"
        if note not in verdict.notes:
            verdict.notes.append(note)


def _lost_preference(question: _Question, before: _Reply, now: _Reply) -> Iterator[str]:
    """Yield the first offer from which the service took only post-quantum groups, and now takes a classical one."""
    answers = now.answers
    for offer, label in OFFERS.items():
        old = before.picked(offer)
        classical = [group for group in now.picked(offer) if answers.is_classical(group)]
        if old and classical and not any(map(answers.is_classical, old)):
            transport = "QUIC" if question.protocol.is_quic else "TCP"
            yield (
                f"It no longer prefers {answers.label(old[0])} over {transport}{question.place}, and picks "
                f"{answers.label(classical[0])} from {label.lower()}."
            )
            return
