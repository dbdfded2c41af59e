"""What may be said of an estimated figure. Every tag and sentence about one asks here first.

A claim stands only if it is true of the figure's whole interval, and would still be true had one
message gone the other way. The second test keeps a handful of messages from proving anything.
"""

import math
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from hamsift_filters.quality.figures import UNKNOWN, Figures, Interval

WIDEST_FIRM_INTERVAL = 0.2
FEWEST_MESSAGES = 20
HIGHER_IS_BETTER = {"recall": True, "precision": True, "ham_loss": False}


class Figure(NamedTuple):
    """A figure is an estimated share with its interval. It is NaN while nothing bears on it."""

    value: float = math.nan
    interval: Interval = UNKNOWN
    messages: float = math.inf
    """The figure is a share of this many messages. A forecast or a limit has no such number."""

    @property
    def is_known(self) -> bool:
        return not any(map(math.isnan, (self.value, *self.interval)))

    @property
    def reach(self) -> Interval:
        """The reach is the interval, and one message further on each side."""
        low, high = self.interval
        one = 1 / max(self.messages, 1)
        return max(low - one, 0), min(high + one, 1)

    @property
    def is_scant(self) -> bool:
        """A share of so few messages says little of the filter, however exactly it is known."""
        return not self.is_known or self.messages < FEWEST_MESSAGES

    @property
    def is_rough(self) -> bool:
        """A rough figure is too uncertain for its value to be quoted alone."""
        low, high = self.reach
        return self.is_scant or high - low > WIDEST_FIRM_INTERVAL

    def looks_perfect(self, digits: int) -> bool:
        """A value that rounds to none or all reads as a certainty, whatever stands beside it."""
        return round(100 * self.value, digits) in (0, 100)

    def rounded(self, digits: int) -> Interval:
        """Rounds the interval outwards to so many decimals of a percentage."""
        (low, high), unit = self.interval, 10 ** (digits + 2)
        return math.floor(round(low * unit, 6)) / unit, math.ceil(round(high * unit, 6)) / unit


class Finding(Enum):
    BELOW = auto()
    ABOVE = auto()
    UNCLEAR = auto()
    UNKNOWN = auto()


class BudgetStanding(StrEnum):
    WITHIN = "within budget"
    UNCLEAR = "too early to tell"
    PERHAPS_OVER = "perhaps over budget"
    OVER = "over budget"


class Trend(StrEnum):
    BETTER = "better"
    WORSE = "worse"
    UNCLEAR = "no clear change"
    UNKNOWN = "unknown"


def compare(figure: Figure, other: Figure | float) -> Finding:
    """Says where a figure lies beside another, or beside a limit."""
    if not isinstance(other, Figure):
        other = Figure(other, (other, other))
    if not (figure.is_known and other.is_known):
        return Finding.UNKNOWN
    (low, high), (other_low, other_high) = figure.reach, other.reach
    if high < other_low:
        return Finding.BELOW
    return Finding.ABOVE if low > other_high else Finding.UNCLEAR


def figures_of(estimate: Figures) -> dict[str, Figure]:
    """Gives each figure that the estimate has. The audit's has none for spam passed as ham."""
    matrix = estimate.matrix
    junk = matrix.true_positives + matrix.false_negatives
    wholes = {
        "recall": junk,
        "precision": matrix.true_positives + matrix.false_positives,
        "ham_loss": matrix.true_negatives + matrix.false_positives,
        "passed_as_ham": junk,
    }
    return {
        name: Figure(getattr(estimate, name), getattr(estimate, f"{name}_interval"), whole)
        for name, whole in wholes.items()
        if hasattr(estimate, name)
    }


def budget_standing(lost: Figure, budget: float) -> BudgetStanding:
    finding = compare(lost, budget)
    if finding is Finding.ABOVE:
        return BudgetStanding.OVER
    if finding is Finding.BELOW:
        return BudgetStanding.WITHIN
    return BudgetStanding.PERHAPS_OVER if lost.value > budget else BudgetStanding.UNCLEAR


def trends(before: dict[str, Figure], now: dict[str, Figure]) -> dict[str, Trend]:
    def trend(finding: Finding, *, higher_is_better: bool) -> Trend:
        if finding in (Finding.ABOVE, Finding.BELOW):
            return Trend.BETTER if (finding is Finding.ABOVE) == higher_is_better else Trend.WORSE
        return Trend.UNCLEAR if finding is Finding.UNCLEAR else Trend.UNKNOWN

    return {
        name: trend(compare(now[name], before[name]), higher_is_better=higher_is_better)
        for name, higher_is_better in HIGHER_IS_BETTER.items()
    }


def as_percent(share: float, digits: int) -> float:
    """Rounding to these digits must not turn "a few mistakes" into "none"."""
    return 100 * share if share >= 1 else min(100 * share, 100 - 10**-digits)
