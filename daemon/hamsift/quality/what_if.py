"""What another budget or threshold would do to the site's recent traffic."""

import math
from dataclasses import dataclass, field

from hamsift.core.verdict import probability_of
from hamsift.core.view import View
from hamsift.quality.claims import Figure
from hamsift.quality.threshold import calibration_in
from hamsift_filters.features.kinds import MessageKind
from hamsift_filters.quality.outlook import Hold

USUAL_BUDGETS = (0.0005, 0.001, 0.003, 0.005, 0.01, 0.02, 0.05)
FEWEST_DECIMALS, MOST_DECIMALS = 6, 12


@dataclass(frozen=True)
class Point:
    """A point is one threshold and its effects. The three shares are NaN when nothing is known."""

    budget: float | None
    """The budget is None for a fixed threshold."""
    score: float
    """The threshold lies at this score."""
    # The effects are not compared, since an unknown share equals nothing.
    junked: float = field(compare=False)
    """This share of the messages is junked, counting only those that the model decided."""
    spam_caught: Figure = field(compare=False)
    ham_lost: Figure = field(compare=False)
    hold: Hold | None = None

    @property
    def probability(self) -> float:
        return probability_of(self.score)

    @property
    def probability_shown(self) -> str:
        """The probability gets enough decimals to tell it from certainty."""
        decimals = max(FEWEST_DECIMALS, math.ceil(abs(self.score) / math.log(10)) + 1)
        if decimals > MOST_DECIMALS:
            return f"almost {round(self.probability)}"
        return f"{self.probability:.{decimals}f}"


class WhatIf:
    def __init__(self, view: View, kind: MessageKind | None = None) -> None:
        """Without a kind, the points are those of the site's main kind."""
        self._threshold, self._budget = view.policy.thresholds_of(kind).spam, view.policy.budget
        self.outlook = calibration_in(view.counts.known, kind).outlook

    def today(self) -> Point:
        return self._point(self._threshold, self._budget)

    def at_budget(self, budget: float) -> Point:
        return self._point(self.outlook.threshold(budget), budget)

    def at_threshold(self, score: float) -> Point:
        return self._point(score, None)

    def _point(self, score: float, budget: float | None) -> Point:
        outlook = self.outlook
        caught = Figure(outlook.junk_caught(score), outlook.junk_caught_interval(score))
        lost = Figure(outlook.ham_lost(score), outlook.ham_lost_interval(score))
        hold = outlook.hold(budget) if budget else None
        return Point(budget, score, outlook.junked(score), caught, lost, hold)
