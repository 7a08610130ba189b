"""The properties of an emulated link. Each is an axis that also knows how it is emulated and how it is checked.

To add one, write its class and list it in IMPAIRMENTS. The relay and the runner's probe may have to learn it too.
"""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Optional

from .axis import Axis, Observed, Values
from .confidence import CONFIDENCE
from .probes import DIRECTIONS, Probe, loss_chance
from .values import DEFAULT, Quantity, or_default

PROBED = Observed("the probe of the link")
_MILLION = 1_000_000


class Impairment(Axis[Optional[str]]):
    """An `amount` is a value as a number, in the unit of `key`. It is 0 if the link does not have the impairment."""

    key: str
    """The name of the amount in a manifest's link."""
    column: str
    """The column of trials.csv that has what the probe measured, in the axis's `unit`."""
    when_off: str
    """What a cell's name says of a link without the impairment."""
    number_when_off: Optional[float] = 0
    """Where such a link is on a figure's axis, or None if it has no place there."""
    phrase: str
    """How a sentence names the impairment, with {} for a number in the unit of `column`."""

    def __init__(self, name: str, label: str, quantity: Quantity, unit: str) -> None:
        super().__init__(name, label, or_default(quantity), DEFAULT, None, PROBED, unit=unit, quantity=quantity)

    def amount(self, cell: Values) -> float:
        value = self.of(cell)
        return self.quantity.number(value) if self.quantity and value else 0

    def in_unit(self, amount: float) -> float:
        """Return an amount in the unit of `column`."""
        return amount

    def netem_words(self, amount: float) -> list[str]:
        """Return the arguments of `tc qdisc add ... netem` for one direction."""
        raise NotImplementedError

    def relay_arguments(self, amount: float) -> list[str]:
        """Return the arguments of the relay, which takes the link where the kernel has no netem."""
        return []

    def relay_rule(self, amount: float) -> str:
        """Return the nftables statement for the packets that leave the relay."""
        return ""

    def measured(self, probe: Probe) -> Optional[float]:
        """Return the value of `column`."""
        raise NotImplementedError

    def misses(self, amount: float, probe: Probe) -> Iterator[str]:
        """Yield each way in which the probed link was further from the amount than is tolerated."""
        raise NotImplementedError

    def readings(self, probes: Sequence[Probe]) -> list[float]:
        """Return the values whose range the report's table of links gives, in the unit of `column`."""
        return [value for value in map(self.measured, probes) if value is not None]

    def remarks(self, amount: float, probes: Sequence[Probe]) -> dict[str, str]:
        """Return further columns of that table, by their headings."""
        return {}


class _RoundTrip(Impairment):
    key, column, when_off = "rtt_ms", "link_rtt_ms", "0ms"
    phrase = "a round trip of {} ms"
    tolerance, least_tolerance_ms = 0.02, 1

    def netem_words(self, amount: float) -> list[str]:
        return ["delay", f"{self._one_way_us(amount)}us"]

    def relay_arguments(self, amount: float) -> list[str]:
        return [str(self._one_way_us(amount) * 1000)]

    def measured(self, probe: Probe) -> Optional[float]:
        return probe.rtt_ms

    def misses(self, amount: float, probe: Probe) -> Iterator[str]:
        if not amount:
            return
        if probe.rtt_ms is None:
            yield f"the link's round trip was unknown ms, not {amount:g}"
        elif abs(probe.rtt_ms - amount) > max(amount * self.tolerance, self.least_tolerance_ms):
            yield f"the link's round trip was {probe.rtt_ms} ms, not {amount:g}"

    @staticmethod
    def _one_way_us(amount: float) -> int:
        return round(amount * 500)


class _Loss(Impairment):
    """The amount is the share of each direction's packets."""

    key, column, when_off = "loss", "link_loss_percent", "0%"
    phrase = "{}% loss"
    # Every slice is probed, so a 95% interval would make every tenth slice invalid by chance.
    least_chance = 1e-6

    def amount(self, cell: Values) -> float:
        return super().amount(cell) / 100

    def in_unit(self, amount: float) -> float:
        return amount * 100

    def netem_words(self, amount: float) -> list[str]:
        return ["loss", f"{amount * 100:f}%"]

    def relay_rule(self, amount: float) -> str:
        return f"numgen random mod {_MILLION} < {round(amount * _MILLION)} drop;" if amount else ""

    def measured(self, probe: Probe) -> Optional[float]:
        return fmean(probe.lost) / probe.sent * 100

    def misses(self, amount: float, probe: Probe) -> Iterator[str]:
        # The probes of older runs were too short for the test alone to notice a link that loses nothing.
        lost_nothing = amount and not any(probe.lost)
        for direction, lost in zip(DIRECTIONS, probe.lost):
            if lost_nothing or loss_chance(lost, probe.sent, amount) < self.least_chance:
                yield f"the link lost {lost} of {probe.sent} packets {direction}, not {amount * 100:g}%"

    def readings(self, probes: Sequence[Probe]) -> list[float]:
        lost, sent = self._pooled(probes)
        return [lost * 100 / sent]

    def remarks(self, amount: float, probes: Sequence[Probe]) -> dict[str, str]:
        lost, sent = self._pooled(probes)
        is_plausible = loss_chance(lost, sent, amount) >= 1 - CONFIDENCE
        return {"Packets": f"{sent:,}", "Within 95% interval": "yes" if is_plausible else "no"}

    @staticmethod
    def _pooled(probes: Sequence[Probe]) -> tuple[int, int]:
        """Return the packets that were lost and those that were sent, in both directions of all probes."""
        return sum(sum(probe.lost) for probe in probes), len(DIRECTIONS) * sum(probe.sent for probe in probes)


class _Rate(Impairment):
    key, column, when_off = "rate_bps", "link_rate_mbps", "unlimited"
    phrase, number_when_off = "{} Mbit/s", None
    tolerance = 0.05

    def amount(self, cell: Values) -> float:
        return round(super().amount(cell))

    def in_unit(self, amount: float) -> float:
        return amount / _MILLION

    def netem_words(self, amount: float) -> list[str]:
        return ["rate", f"{amount:.0f}bit"] if amount else []

    def relay_arguments(self, amount: float) -> list[str]:
        return [f"{amount:.0f}"]

    def measured(self, probe: Probe) -> Optional[float]:
        rates = self._probed(probe)
        return self.in_unit(fmean(rates)) if all(rates) else None

    def misses(self, amount: float, probe: Probe) -> Iterator[str]:
        for direction, rate in zip(DIRECTIONS, self._probed(probe)):
            if amount and abs(rate - amount) > amount * self.tolerance:
                yield f"the link carried {self.in_unit(rate):.4g} Mbit/s {direction}, not {self.in_unit(amount):g}"

    def readings(self, probes: Sequence[Probe]) -> list[float]:
        return [self.in_unit(rate) for probe in probes for rate in self._probed(probe) if rate]

    @staticmethod
    def _probed(probe: Probe) -> list[float]:
        return [rate or 0 for rate in probe.rate_bps or (0, 0)]


RTT = _RoundTrip("rtt", "RTT", Quantity({"s": 1000, "ms": 1}, "200ms", 0, 10_000), "ms")
LOSS = _Loss("loss", "Loss", Quantity({"%": 1}, "10%", 0, 50), "%")
RATE = _Rate("rate", "Rate", Quantity({"Gbit": 10**9, "Mbit": 10**6, "kbit": 1000}, "1Mbit", 100_000, 10**10), "Mbit")

IMPAIRMENTS = (RTT, LOSS, RATE)
