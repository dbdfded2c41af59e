"""Whether an audited figure has changed by more than chance explains."""

import math
from enum import StrEnum
from typing import NamedTuple

from hamsift_filters.quality import AuditEstimate

HIGHER_IS_BETTER = {"recall": True, "precision": True, "ham_loss": False}


class Trend(StrEnum):
    BETTER = "better"
    WORSE = "worse"
    UNCLEAR = "no clear change"
    UNKNOWN = "unknown"


class Change(NamedTuple):
    trend: Trend
    before: float
    interval_before: tuple[float, float]


def changes(before: AuditEstimate, now: AuditEstimate) -> dict[str, Change]:
    """By figure. One is better or worse only if its two intervals do not overlap."""
    found = {}
    for figure, higher_is_better in HIGHER_IS_BETTER.items():
        old_low, old_high = getattr(before, f"{figure}_interval")
        low, high = getattr(now, f"{figure}_interval")
        if math.isnan(low) or math.isnan(old_low):
            trend = Trend.UNKNOWN
        elif low <= old_high and old_low <= high:
            trend = Trend.UNCLEAR
        else:
            trend = Trend.BETTER if (low > old_high) == higher_is_better else Trend.WORSE
        found[figure] = Change(trend, getattr(before, figure), (old_low, old_high))
    return found
