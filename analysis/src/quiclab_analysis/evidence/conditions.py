"""Whether a slice's trials had the host settings and the link that their block asks for."""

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
# Each slice is probed, so a 95% interval would void every tenth by chance.
_LOSS_CHANCE = 1e-6
_DIRECTIONS = ("to the server", "to the client")


@dataclass
class Conditions:
    settings_faults: list[str] = field(default_factory=list)
    link_faults: list[str] = field(default_factory=list)
    achieved: Json = field(default_factory=dict)
    """The `link_` columns of trials.csv."""
    cause: Cause = Cause.SETTINGS
    """That of `settings_faults`."""
    disturbances: list[tuple[str, Disturbance]] = field(default_factory=list)
    """What a host saw between its readings, each with the host's name."""

    def during(self, trial: int | None) -> "Conditions":
        """With the disturbances that touch this trial among the faults. A profile has no number, and all touch it."""
        found = self
        for host, each in self.disturbances:
            if trial is None or each.first <= trial < each.end:
                fault = f"around the trial, on {host} {each.what}"
                if each.cause == Cause.LINK:
                    found = replace(found, link_faults=[*found.link_faults, fault])
                else:
                    found = replace(found, settings_faults=[*found.settings_faults, fault], cause=Cause.SETTINGS)
        return found


def conditions_of(run: Run, part: StoredSlice) -> Conditions:
    settings, link = part.readings(), run.block_of(part).link
    spares_server = run.block_of(part).spares_server
    tuned = {host: read for host, read in settings.items() if run.hosts[host].side == CLIENT or not spares_server}
    found = Conditions(list(_settings_faults(run, run.block_of(part).settings, tuned)))
    found.disturbances = [(host, each) for host, read in settings.items() for each in read.disturbed]
    if not all(each.after for each in settings.values()):
        found.cause = Cause.EVIDENCE
    if not link:
        return found
    side = CLIENT if spares_server else SERVER
    emulator = next((read for host, read in settings.items() if run.hosts[host].side == side), Readings())
    before, after = ((read or {}).get("link", "direct") for read in (emulator.before, emulator.after))
    if "direct" in (before, after):
        found.link_faults.append(f"the {side} was not seen to emulate the link throughout the slice")
    if probe := part.client.probe.read_if_whole():
        found.link_faults += _misses(link, probe)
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
    """The two-sided chance of a count this far from the expected one."""
    return float(min(2 * min(bdtr(lost, sent, share), bdtrc(lost - 1, sent, share) if lost else 1), 1))


def _misses(link: Link, probe: Probe) -> Iterator[str]:
    rtt = link.rtt_ms
    if rtt and (probe.rtt_ms is None or abs(probe.rtt_ms - rtt) > max(rtt * RTT_TOLERANCE, RTT_TOLERANCE_MS)):
        yield f"the link's round trip was {as_text(probe.rtt_ms) or 'unknown'} ms, not {rtt:g}"
    for number, direction in enumerate(_DIRECTIONS):
        lost, sent, share = probe.lost[number], probe.sent, link.loss or 0
        # An older probe was too short for chance alone to rule out a link that loses nothing.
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
        # A run that asked for another value of such an offload was refused before its first trial.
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
