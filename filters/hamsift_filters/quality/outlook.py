"""What any threshold would do to a site's mail, and the one that keeps a budget for lost ham."""

import math
from enum import StrEnum

import msgspec
import numpy as np

from hamsift_filters.models.base import DEFAULT_SPAM_THRESHOLD
from hamsift_filters.quality.bands import EDGES, score_where
from hamsift_filters.quality.figures import UNKNOWN, Interval

SHIPPED = math.log(DEFAULT_SPAM_THRESHOLD / (1 - DEFAULT_SPAM_THRESHOLD))
# A site with no imports to go by starts here.
BLIND_START = 8.0
LEAST_MESSAGES = 100

# The threshold goes half way from its start once this much junk, or junked ham, has been found.
_JUNK_TO_FALL, _HAM_TO_RISE = 2.5, 2.0
# A threshold this near in log-odds to what its budget allows is not said to be held.
_NEAR_ENOUGH = 0.25


class Hold(StrEnum):
    """A hold keeps a threshold from where its budget alone would put it."""

    START = "its start"
    EVEN_ODDS = "even odds"

    @property
    def reason(self) -> str:
        if self is Hold.EVEN_ODDS:
            return "no budget junks a message that is more likely ham than spam"
        return (
            "the threshold falls only as people report missed spam, and rises only as they report "
            "lost ham"
        )

    @property
    def meaning(self) -> str:
        return f"Held by {self}: {self.reason}."


class Outlook(msgspec.Struct, frozen=True, kw_only=True):
    """The lists give the share of recent mail above each edge of the bands. They may be empty."""

    start: float = BLIND_START
    ham_above: list[float] = []
    junk_above: list[float] = []
    ham_above_at_worst: list[float] = []
    ham_above_bounds: list[list[float]] = []
    junk_above_bounds: list[list[float]] = []
    """The bounds are two such lists, for the low and the high end of the interval."""
    junk_share: float = math.nan
    messages: int = 0
    """This many verdicts by the model are behind the outlook."""
    junk_found: float = 0
    """People have found this much junk in live mail."""
    lost_ham_found: float = 0
    has_imports: bool = False
    asked: "Outlook | None" = None
    """This outlook rests only on chosen labels and the pool that they were chosen from."""

    @property
    def can_tell(self) -> bool:
        """Imports alone allow no forecast, since they may be unlike the live mail."""
        has_labels = self.has_imports or self.junk_found + self.lost_ham_found >= _JUNK_TO_FALL
        return has_labels and self.messages >= LEAST_MESSAGES

    def ham_lost(self, threshold: float) -> float:
        return self._share_above(self.ham_above, threshold)

    def junk_caught(self, threshold: float) -> float:
        return self._share_above(self.junk_above, threshold)

    def ham_lost_interval(self, threshold: float) -> Interval:
        return self._interval(self.ham_above_bounds, threshold)

    def junk_caught_interval(self, threshold: float) -> Interval:
        return self._interval(self.junk_above_bounds, threshold)

    def junked(self, threshold: float) -> float:
        share = self.junk_share
        return share * self.junk_caught(threshold) + (1 - share) * self.ham_lost(threshold)

    def threshold(self, budget: float) -> float:
        """It falls from its start as junk is found, and rises as junked ham is.

        Silence moves it neither way, since reports may simply not be arriving. Chosen labels
        lower the start itself, so that what they have shown needs no reports to last.
        """
        start = min(self.start, self.asked.threshold(budget)) if self.asked else self.start
        if not self.ham_above_at_worst:
            return start
        wanted = self._wanted(budget)
        falls = wanted < start
        found = self.junk_found / _JUNK_TO_FALL if falls else self.lost_ham_found / _HAM_TO_RISE
        return start + (wanted - start) * found**2 / (found**2 + 1)

    def hold(self, budget: float) -> Hold | None:
        if not self.ham_above_at_worst:
            return Hold.START
        threshold, wanted = self.threshold(budget), self._wanted(budget)
        if threshold == self.start or abs(threshold - wanted) > _NEAR_ENOUGH:
            return Hold.START
        return None if wanted else Hold.EVEN_ODDS

    def _wanted(self, budget: float) -> float:
        """Nothing is junked at less than even odds, whatever the budget allows."""
        return max(0.0, score_where(self.ham_above_at_worst, budget))

    def _interval(self, bounds: list[list[float]], threshold: float) -> Interval:
        if not bounds:
            return UNKNOWN
        low, high = (self._share_above(shares, threshold) for shares in bounds)
        return low, high

    def _share_above(self, shares: list[float], threshold: float) -> float:
        if not self.can_tell:
            return math.nan
        logs = np.interp(threshold, EDGES, np.log(np.array(shares) + 1e-12))
        return min(1.0, math.exp(logs))
