"""Figures that allow for the mistakes that nobody has found, each with its interval."""

import math
from dataclasses import dataclass

import numpy as np

from hamsift_filters.quality.bands import Floats
from hamsift_filters.quality.confusion import Confusion

Interval = tuple[float, float]

CREDIBILITY = 0.9
TAILS = ((1 - CREDIBILITY) / 2, (1 + CREDIBILITY) / 2)
DRAWS = 2000
UNKNOWN: Interval = (math.nan, math.nan)


@dataclass(frozen=True, slots=True)
class Figures:
    """A figure and its interval are NaN while nothing bears on them."""

    matrix: Confusion
    """The matrix has the median estimate of the hidden mistakes."""
    precision: float = math.nan
    recall: float = math.nan
    ham_loss: float = math.nan
    precision_interval: Interval = UNKNOWN
    recall_interval: Interval = UNKNOWN
    ham_loss_interval: Interval = UNKNOWN
    reported_share: float = math.nan
    """People report about this share of the mistakes."""


def interval_of(parts: Floats, wholes: Floats) -> Interval:
    """Give the interval of a share, from draws of its part and its whole."""
    shares = parts[wholes > 0] / wholes[wholes > 0]
    if not shares.size:
        return UNKNOWN
    low, high = np.quantile(shares, TAILS)
    return float(low), float(high)
