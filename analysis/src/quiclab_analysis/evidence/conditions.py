"""Checks that a slice's trials had the host settings and the link that their block asks for."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from statistics import fmean

from scipy.special import bdtr, bdtrc

from ..model.axes import CLIENT, SERVER
from ..model.causes import Cause
from ..model.links import Link
from ..model.records import Settings
from ..model.store import StoredSlice
from ..model.trials import Disturbance, Probe, Readings
from .run import Run
from .text import Json, as_text

RTT_TOLERANCE, RTT_TOLERANCE_MS, RATE_TOLERANCE = 0.02, 1, 0.05
# Every slice is probed, so a 95% interval in each direction would invalidate every tenth slice by chance.
_LOSS_CHANCE = 1e-6
_DIRECTIONS = ("to the server", "to the client")


@dataclass
class Conditions:
    settings_faults: list[str] = field(default_factory=list)
    link_faults: list[str] = field(default_factory=list)
    achieved: Json = field(default_factory=dict)
    """These are the `link_` columns of trials.csv."""
    cause: Cause = Cause.SETTINGS
    """The cause that a trial gets if there are `settings_faults`."""
    disturbances: list[tuple[str, Disturbance]] = field(default_factory=list)
    """The changes that a host noticed between its readings, each with the name of the host."""

    def during(self, trial: int | None) -> "Conditions":
        """Return the conditions with this trial's disturbances as faults. A profile has no number, and gets all."""
        found = self
        for host, disturbance in self.disturbances:
            if trial is None or disturbance.first <= trial < disturbance.end:
                fault = f"around the trial, on {host} {disturbance.what}"
                if disturbance.cause == Cause.LINK:
                    found = replace(found, link_faults=[*found.link_faults, fault])
                else:
                    found = replace(found, settings_faults=[*found.settings_faults, fault], cause=Cause.SETTINGS)
        return found


def conditions_of(run: Run, part: StoredSlice) -> Conditions:
    readings, block = part.readings(), run.block_of(part)
    tuned = {host: read for host, read in readings.items() if run.hosts[host].side == CLIENT or not block.spares_server}
    found = Conditions(list(_settings_faults(run, block.settings, tuned)))
    found.disturbances = [(host, disturbance) for host, read in readings.items() for disturbance in read.disturbed]
    if not all(read.after for read in readings.values()):
        found.cause = Cause.EVIDENCE
    if not block.link:
        return found
    side = CLIENT if block.spares_server else SERVER
    emulator = next((read for host, read in readings.items() if run.hosts[host].side == side), Readings())
    before, after = ((read or {}).get("link", "direct") for read in (emulator.before, emulator.after))
    if "direct" in (before, after):
        found.link_faults.append(f"the {side} was not seen to emulate the link throughout the slice")
    if probe := part.client.probe.read_if_whole():
        found.link_faults += _link_faults(block.link, probe)
        rates = [rate or 0 for rate in probe.rate_bps or [0]]
        found.achieved = {
            "link_backend": before,
            "link_rtt_ms": probe.rtt_ms,
            "link_loss_percent": fmean(probe.lost) / probe.sent * 100,
            "link_rate_mbps": fmean(rates) / 1e6 if all(rates) else None,
        }
    else:
        found.link_faults.append("the link was not probed")
    return found


def loss_chance(lost: int, sent: int, share: float) -> float:
    """Return the two-sided chance of losing a number of packets that is this far from the expected number."""
    at_most = bdtr(lost, sent, share)
    at_least = bdtrc(lost - 1, sent, share) if lost else 1
    return float(min(2 * min(at_most, at_least), 1))


def _link_faults(link: Link, probe: Probe) -> Iterator[str]:
    rtt = link.rtt_ms
    if rtt and (probe.rtt_ms is None or abs(probe.rtt_ms - rtt) > max(rtt * RTT_TOLERANCE, RTT_TOLERANCE_MS)):
        yield f"the link's round trip was {as_text(probe.rtt_ms) or 'unknown'} ms, not {rtt:g}"
    for number, direction in enumerate(_DIRECTIONS):
        lost, sent, share = probe.lost[number], probe.sent, link.loss or 0
        # The probes of older runs were so short that losing no packet at all would pass as chance.
        if loss_chance(lost, sent, share) < _LOSS_CHANCE or (share and not any(probe.lost)):
            yield f"the link lost {lost} of {sent} packets {direction}, not {share * 100:g}%"
        if rate := link.rate_bps:
            seen = (probe.rate_bps[number] if probe.rate_bps else None) or 0
            if abs(seen - rate) > rate * RATE_TOLERANCE:
                yield f"the link carried {seen / 1e6:.4g} Mbit/s {direction}, not {rate / 1e6:g}"


def _settings_faults(run: Run, requested: Settings, settings: dict[str, Readings]) -> Iterator[str]:
    if not requested:
        return
    for host, readings in settings.items():
        # An offload that the card cannot switch is no fault, as a run that sweeps it is refused before it starts.
        fixed = run.hosts[host].fixed_offloads
        for moment, effective in (("before", readings.before), ("after", readings.after)):
            if not effective:
                yield f"the settings of {host} were not read back {moment} the slice"
                break
            wrong = [
                f"{name} {as_text(effective.get(name)) or 'unknown'}, not {as_text(value)}"
                for name, value in requested.items()
                if as_text(effective.get(name)) != as_text(fixed.get(name, value))
            ]
            if wrong:
                yield f"{moment} the slice, {host} had {' and '.join(wrong)}"
                break
