"""The scores that divide ham, unsure, junk and rejected mail."""

from typing import NamedTuple

from hamsift.domain.decision import log_odds
from hamsift.settings import schema


class Thresholds(NamedTuple):
    """In log-odds, as scores are."""

    ham: float
    spam: float
    reject: float | None

    @classmethod
    def of(cls, settings: schema.Thresholds) -> "Thresholds":
        reject = settings.reject and log_odds(settings.reject)
        return cls(log_odds(settings.ham), log_odds(settings.spam), reject)
