"""Puts the trials in order: passes over blocks, shuffled rounds within them, and slices of those."""

from __future__ import annotations

import math
import random
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils.emulation import LossProbe
from ..inputs import links
from ..inputs.stacks import KNOWN
from ..inputs.variables import DURATION, catalogue

SLICE_SECONDS = 20
# Each trial of a slice has a port of its own.
SLICE_TRIALS = 1000
# Each pass changes the host settings for every block. Ten give a ratio across blocks its interval.
PASSES = 10

_HARNESS_SECONDS = 0.02
_SLICE_OVERHEAD_SECONDS = 3
_PROFILE_SECONDS = 5
_USUAL_BYTES_PER_SECOND = 400e6
_SLOWEST_BYTES_PER_SECOND = 10e6
_FLIGHT_BYTES = 15_000
# Long enough for a packet to be sent a fifth time, with a timeout that doubles from one second.
_RETRYING_SECONDS = 16
_PROBE_SECONDS = 3


def _crypto_seconds(axes: Mapping[str, Any]) -> float:
    return float(sum(catalogue(kind)[axes[kind]]["cost_ms"] for kind in ("kem", "sig"))) / 1000


def duration(axes: Mapping[str, Any]) -> float:
    return 0 if axes["duration"] == "default" else DURATION.number(axes["duration"]) / 1000


def _link_seconds(axes: Mapping[str, Any]) -> float:
    """Return what an emulated link adds to a trial that has no bad luck."""
    if not (link := links.target(axes)):
        return 0
    rtt, size = (link["rtt_ms"] or 0) / 1000, axes["size"] + _FLIGHT_BYTES * axes["chain"]
    speeds = [(link["rate_bps"] or math.inf) / 8, window(axes) / rtt if rtt else math.inf]
    if link["loss"]:
        # Mathis et al.'s bound for a congestion control that backs off at each loss.
        speeds.append(axes["mtu"] / max(rtt, 0.001) / math.sqrt(link["loss"]))
    slow_start = math.log2(max(size / (10 * axes["mtu"]), 1))
    return float(rtt * (3 + slow_start) + size / min(speeds) + (link["loss"] or 0) * 5)


def window(axes: Mapping[str, Any]) -> int:
    """Return QUIC's flow-control window: twice what the link holds, as a power of two."""
    link = links.target(axes) or {}
    held = (link.get("rate_bps") or 1e9) / 8 * (link.get("rtt_ms") or 0) / 1000
    return 1 << min(max(int(2 * held).bit_length(), 22), 28)


def deadline(axes: Mapping[str, Any]) -> float:
    """Return a limit that only a hung trial reaches, even on a slow host. Under loss, an unlucky one does too."""
    computing = 4 + 8 * _crypto_seconds(axes) + float(axes["size"]) / _SLOWEST_BYTES_PER_SECOND
    lossy = (links.target(axes) or {}).get("loss")
    return round(computing + duration(axes) + 4 * _link_seconds(axes) + (_RETRYING_SECONDS if lossy else 0), 1)


def startup_limit(axes: Mapping[str, Any]) -> float:
    """Return the same for starting and warming up, which a short `deadline` must not cut off."""
    return round(6 + 8 * _crypto_seconds(axes), 1)


def _working_seconds(axes: Mapping[str, Any], speed: float = _USUAL_BYTES_PER_SECOND) -> float:
    return _crypto_seconds(axes) + float(axes["size"]) / speed + duration(axes)


def estimate(cell: Mapping[str, Any], warmup: bool) -> float:
    if cell["unsupported"]:
        return 0
    axes, stacks = cell["axes"], [KNOWN.get(cell[side], {}) for side in ("client", "server")]
    speed = min(stack.get("bytes_per_second", _USUAL_BYTES_PER_SECOND) for stack in stacks)
    return _HARNESS_SECONDS + _crypto_seconds(axes) * warmup + _working_seconds(axes, speed) + _link_seconds(axes)


def sampling_hz(axes: Mapping[str, Any]) -> int:
    """Often for a handshake, and less so for a long trial. Primes keep out of step with anything periodic."""
    seconds = _working_seconds(axes)
    return 9973 if seconds < 0.05 else 2999 if seconds < 10 else 997 if seconds < 100 else 97


def arrange(
    cells: Sequence[Mapping[str, Any]], reps: int, seed: int, switches: Mapping[str, bool], pairs: Sequence[str]
) -> tuple[list[list[int]], list[dict[str, Any]]]:
    """Return the trials as [cell, rep, pass], each pair's in the order of running, and the slices.

    A cell with a `pair` of its own runs there. The rounds of the others are shared out among the pairs.
    """
    chance = random.Random(seed)
    trials: list[list[int]] = []
    slices: list[dict[str, Any]] = []
    costs = [estimate(cell, switches["warmup"]) for cell in cells]
    probes = {
        cell["block"]: _PROBE_SECONDS + LossProbe.of(link, cell["axes"]["mtu"]).seconds
        for cell in cells
        if (link := links.target(cell["axes"]))
    }
    for position, pair in enumerate(pairs):
        own = [cell for cell in cells if cell["axes"].get("pair") == pair]
        rounds = range(1, reps + 1) if own else range(position + 1, reps + 1, len(pairs))
        ordered = _order(own or cells, rounds, chance)
        parts = _slices(ordered, cells, costs)
        if switches["perf"] and (own or not position):
            _profile_slices(parts, own or cells, switches["warmup"])
        for each in parts:
            overhead = _SLICE_OVERHEAD_SECONDS + probes.get(each["block"], 0)
            seconds = round(each["estimate_s"] + overhead, 1)
            place = {"id": len(slices), "pair": pair, "first": len(trials) + each["first"]}
            slices.append({**each, **place, "estimate_s": seconds})
        trials += ordered
    return trials, slices


def steps(slices: Sequence[Mapping[str, Any]]) -> list[dict[str, Mapping[str, Any]]]:
    """Return the slices that run at the same time, by pair."""
    found: list[dict[str, Mapping[str, Any]]] = []
    counts: Counter[str] = Counter()
    for each in slices:
        if counts[each["pair"]] == len(found):
            found.append({})
        found[counts[each["pair"]]][each["pair"]] = each
        counts[each["pair"]] += 1
    return found


def _order(cells: Sequence[Mapping[str, Any]], rounds: range, chance: random.Random) -> list[list[int]]:
    blocks: dict[int, list[int]] = {}
    for cell in cells:
        blocks.setdefault(cell["block"], []).append(cell["id"])
    passes = min(len(rounds), PASSES) if len(blocks) > 1 else 1
    trials = []
    for number in range(passes):
        for block in chance.sample(list(blocks.values()), len(blocks)):
            for rep in rounds[number * len(rounds) // passes : (number + 1) * len(rounds) // passes]:
                trials += [[cell, rep, number + 1] for cell in chance.sample(block, len(block))]
    return trials


def _slices(
    trials: Sequence[Sequence[int]], cells: Sequence[Mapping[str, Any]], costs: Sequence[float]
) -> list[dict[str, Any]]:
    slices: list[dict[str, Any]] = []
    for number, (cell, _, _) in enumerate(trials):
        block = cells[cell]["block"]
        last = slices[-1] if slices else None
        if not last or last["block"] != block or last["count"] == SLICE_TRIALS or last["estimate_s"] >= SLICE_SECONDS:
            last = _begin(slices, block, number)
        last["count"] += 1
        last["estimate_s"] += costs[cell]
    return slices


def _profile_slices(slices: list[dict[str, Any]], cells: Sequence[Mapping[str, Any]], warmup: bool) -> None:
    """Add the profiles, which have no numbered trials, after all that is measured."""
    for cell in sorted(cells, key=lambda cell: (cell["block"] != slices[-1]["block"], cell["block"])):
        if not cell["unsupported"]:
            last = slices[-1]
            if not last["profiles"] or last["block"] != cell["block"] or last["estimate_s"] >= SLICE_SECONDS:
                last = _begin(slices, cell["block"], last["first"] + last["count"])
            last["profiles"].append(cell["id"])
            last["estimate_s"] += max(estimate(cell, warmup) + 1, _PROFILE_SECONDS)


def _begin(slices: list[dict[str, Any]], block: int, first: int) -> dict[str, Any]:
    retunes = not slices or slices[-1]["block"] != block
    empty = {"count": 0, "profiles": [], "estimate_s": 0}
    slices.append({"id": len(slices), "block": block, "retunes": retunes, "first": first, **empty})
    return slices[-1]
