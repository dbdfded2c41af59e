"""The scores that divide ham, unsure, junk and rejected mail."""

import math
from typing import NamedTuple

import msgspec
import numpy as np

from hamsift.domain.decision import log_odds
from hamsift.settings import schema
from hamsift_filters.quality.calibration import SHIPPED, Outlook

# The ledger holds a threshold for each of these, so that a process can take its own budget's.
BUDGETS = np.geomspace(1e-5, 0.5, 48)


class Calibration(msgspec.Struct, frozen=True):
    """What the site's evidence says. It is kept in the ledger, so every process has the same."""

    at: float = 0.0
    outlook: Outlook | None = None
    """None while there is no evidence."""
    thresholds: list[float] = msgspec.field(default_factory=lambda: [SHIPPED] * len(BUDGETS))
    """For each of BUDGETS. They follow the outlook's gradually."""

    def threshold(self, budget: float) -> float:
        return float(np.interp(math.log(budget), np.log(BUDGETS), self.thresholds))


class Thresholds(NamedTuple):
    """In log-odds, as scores are."""

    ham: float
    spam: float
    reject: float | None

    @classmethod
    def of(cls, settings: schema.Thresholds, calibration: Calibration) -> "Thresholds":
        ham, reject = log_odds(settings.ham), settings.reject and log_odds(settings.reject)
        if settings.spam is not None:
            return cls(ham, log_odds(settings.spam), reject)
        spam = calibration.threshold(settings.ham_loss)
        # Rejection cannot be undone, so it rises with the threshold and never falls.
        rise = max(0.0, spam - SHIPPED)
        return cls(min(ham, spam), spam, reject and reject + rise)
