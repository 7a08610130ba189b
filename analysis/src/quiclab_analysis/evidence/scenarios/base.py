"""What the analysis asks of a scenario. Each other module here overrides what differs for its scenario."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import median
from typing import ClassVar, NamedTuple, Protocol

import numpy as np
import pandas as pd

from ...model.metrics import Metric
from ...model.records import Cell, Plan
from ...model.scenarios.base import Scenario
from ...model.trials import Side, Trial
from ..failures import TrialOutcome, failure
from ..text import Json

Expected = Mapping[str, Mapping[str, object]]
"""For each side that gives a result, this has what the result must say."""


class CellResults(Protocol):
    """These methods of `stats.results.Results` give what a cell's trials have in a column of trials.csv."""

    def values(self, cell: Cell, column: str) -> np.ndarray: ...

    def texts(self, cell: Cell, column: str) -> pd.Series: ...

    def median(self, cell: Cell, column: str) -> float | None: ...


class CostUnit(NamedTuple):
    """A profile's CPU time is divided by the number of these units."""

    name: str
    column: str
    """The column of profile.csv that has the cost."""
    in_millions: bool
    """Whether a table gives the cost in milliseconds or in millions of cycles."""


class ScenarioAnalysis:
    model: ClassVar[type[Scenario]]

    # What makes a trial fail.

    positive_keys: ClassVar[Sequence[str]] = ()
    """The result of an endpoint's client must have a positive number under each of these keys."""

    def false_result(self, trial: Trial) -> TrialOutcome | None:
        """Return why the trial is invalid, however it ended."""
        return None

    def failure(self, cell: Cell, trial: Trial) -> TrialOutcome | None:
        """Return how the trial failed, if it did."""
        return failure(cell, trial)

    def faults(self, plan: Plan, cell: Cell, trial: Trial, expected: Expected) -> Iterator[str]:
        """Yield each way in which a trial that finished was not as asked."""
        return iter(())

    def file_timing_faults(self, transfer_ms: float | None) -> Iterator[str]:
        """Yield why a trial cannot be timed by the file that its client wrote."""
        return iter(())

    def unfit_response(self, client: Side) -> TrialOutcome | None:
        """Return why a response that quiclab did not choose is of no use for this scenario."""
        return None

    def unusual_response(self, client: Side, usual_size: int | None) -> str | None:
        """Return why such a response cannot be trusted, given the size that it has in most trials."""
        return None

    def least_handshakes(self, cell: Cell, client: Side) -> int:
        """Return how many handshakes the server's CPU time must at least have paid for."""
        return 1

    # A trial's row in trials.csv.

    def columns(self, cell: Cell, trial: Trial, row: Json, has_server_cpu: bool) -> Json:
        """Return the columns that the scenario adds to the shared `row`, or replaces in it."""
        return {}

    def server_columns_from_client(self, trial: Trial, row: Json) -> Json:
        """Return what the client's host can tell about a server that counts nothing itself."""
        return {}

    # A cell's statistics and warnings.

    summarised: ClassVar[Sequence[str]] = ()
    """These columns get a row in summary.csv, after those of every scenario."""
    usual_spread: ClassVar[float] = 0.15
    """A cell is unstable if its interquartile range is more than this share of its median."""

    def trial_ms(self, cell: Cell, busy_ms: Sequence[float]) -> float:
        """Return the time that the CPU columns of a usual trial cover."""
        return median(busy_ms) if busy_ms else 0

    def packet_size_column(self, cell: Cell) -> str:
        """Return the column that shows whether the packets fill the MTU."""
        return "server_largest_packet_bytes"

    def window_doubt(self, results: CellResults, cell: Cell) -> str | None:
        """Return a warning if the sockets' buffers may have limited the result."""
        return None

    def doubts(self, results: CellResults, cell: Cell) -> Iterator[str]:
        """Yield the warnings that only this scenario has."""
        return iter(())

    def capture_doubts(self, differences_ms: Sequence[float], ok_trials: int) -> Iterator[str]:
        """Yield warnings about the client's TTFB minus the capture's, which is given for the trials that have both."""
        return iter(())

    # What a night watches.

    watched_medians: ClassVar[Sequence[Metric]] = ()
    """A verdict watches these medians beside that of the lead metric."""
    error_shares: ClassVar[Sequence[Metric]] = ()
    """These metrics are percentages of failed requests, which a verdict watches too."""
    most_error_percent: ClassVar[float] = 0
    """A share of errors that has doubled to more than this is a regression, however few the trials are."""
    watches_the_wire: ClassVar[bool] = False
    """Whether another round trip, or another size of a key or a flight, is a regression."""
    lead_suspect_level: ClassVar[float] = 0.02
    """Failures and stalls of the lead metric get further rounds if their rise has a p-value below this."""
    most_baseline_stalls: ClassVar[float] = 0
    """A few more short stalls get further rounds only if the baseline had no more than this many."""

    def is_error_share(self, metric: Metric) -> bool:
        """Return whether the metric is a statistic of one of `error_shares`, for which zero is a result."""
        return any(metric.column == share.column for share in self.error_shares)

    def is_redundant(self, metric: Metric, cell: Cell, lead: Metric) -> bool:
        """Return whether one of `watched_medians` would only repeat another metric in this cell."""
        return False

    def cell_name(self, name: str) -> str:
        """Return a cell's name for a verdict, in which cells of several scenarios may share a name."""
        return f"{name} ({self.model.name})"

    # The report.

    sections: ClassVar[Sequence[str]] = ("matrix", "protocols", "line_plots", "findings", "links")
    """These modules of report/sections open the report, in this order."""
    closing_sections: ClassVar[Sequence[str]] = ("cpu", "flame_graphs", "failures")
    """These modules come last, before the provenance and the method."""
    headline_sections: ClassVar[Sequence[str]] = ()
    """The summaries of these modules' sections are part of the report's headline."""
    cost_unit: ClassVar[CostUnit] = CostUnit("response", "per_handshake", in_millions=True)

    def cost_units(self, exchanges: int, payload_bytes: int) -> int:
        """Return how many of `cost_unit` a profile covers."""
        return exchanges

    def profile_columns(self, cost: float, idle_share: float, waiting_share: float) -> Json:
        """Return the scenario's columns in profile.csv, for a category that has this cost for each `cost_unit`."""
        return {self.cost_unit.column: cost}

    def stated_axes(self) -> Sequence[str]:
        """Return the axes that a study names even at their defaults, since no reader knows those by heart."""
        return (*self.model.own_axes, *self.model.subject)
