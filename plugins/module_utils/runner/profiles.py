"""Writes one host's profile of a cell: the samples of perf, or the instructions that callgrind has counted."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Sequence

from ..model.trials import ProfileCounts
from . import counters, folding, perf
from .callgrind import Counted, condensed, summed
from .order import Order, PerfTool
from .peers import Driver
from .running import RunningPeer


def hz(order: Order, index: int) -> int:
    return min(order.launch(index).hz, perf.most_hz())


def recording(
    order: Order, index: int, driver: Driver, finished: Sequence[RunningPeer]
) -> contextlib.AbstractContextManager[None]:
    """Profile the block's trials. The caller adds each peer to `finished` when it has ended."""
    if order.perf:
        return _sampling(order, order.perf, index, driver.sampled_pids(index), finished)
    return _counting(order, index, finished)


@contextlib.contextmanager
def _counting(order: Order, index: int, finished: Sequence[RunningPeer]) -> Iterator[None]:
    yield
    stacks = condensed(summed([peer.stacks for peer in finished if isinstance(peer, Counted)]))
    text = folding.text(folding.Folded(stacks), folding.origins(order.launch(index).libraries))
    order.files.counted(order.trials[index]).stacks.write_text(text)


@contextlib.contextmanager
def _sampling(
    order: Order, tool: PerfTool, index: int, pids: Sequence[int], finished: Sequence[RunningPeer]
) -> Iterator[None]:
    files = order.files.profile(order.trials[index])
    asked_hz, interrupts = hz(order, index), counters.Interrupts(order.interface, order.cpus)
    try:
        with perf.recording(tool, asked_hz, files.recording, pids):
            yield
            interrupt_s, granted_hz = interrupts.seconds_elsewhere(), min(asked_hz, perf.most_hz())
        spans = [peer.span for peer in finished if peer.span]
        folded = folding.fold(folding.script(tool.program, files.recording), spans, os.getpid())
        files.stacks.write_text(folding.text(folded, folding.origins(order.launch(index).libraries)))
        counts = ProfileCounts(
            event=tool.event,
            hz=asked_hz,
            samples=folded.samples,
            lost=folded.lost,
            weight=sum(folded.weights.values()),
            trials=len(spans),
            granted_hz=granted_hz,
            interrupt_s=interrupt_s,
        )
        files.counts.write(counts)
    finally:
        if tool.keep_data and files.recording.exists():
            files.recording.chmod(0o644)
        else:
            files.recording.unlink(missing_ok=True)
