"""How far to believe a reporter, by what reviews made of their earlier reports."""

from dataclasses import dataclass

from hamsift.domain.ids import DAY
from hamsift.ledger import Database, reporters, reviews, verdicts
from hamsift.ledger.reporters import Record
from hamsift.settings import Settings
from hamsift_filters.quality import belief

# The share of the day's reviews that may go to checking reporters.
CHECK_SHARE = 0.5


@dataclass(frozen=True, slots=True)
class Standing:
    name: str
    reports: int
    confirmed: int
    overruled: int
    posterior: tuple[float, ...]
    most_probable: float
    most_likely: float | None
    predicted: float
    weight: float
    """Of their next report."""


def standing(name: str, record: Record, settings: Settings) -> Standing:
    hypotheses, prior = settings.trust.hypotheses, settings.trust.prior
    now = belief(hypotheses, prior, record.confirmed, record.overruled)
    newcomer = belief(hypotheses, prior, 0, 0).predicted
    # A newcomer has full weight, and one who is more often wrong than right has none.
    heeded = round(now.predicted, 9) >= 0.5
    weight = min(1.0, round(now.predicted / max(newcomer, 0.5), 2)) if heeded else 0.0
    counts = (record.reports, record.confirmed, record.overruled)
    return Standing(
        name, *counts, now.posterior, now.most_probable, now.most_likely, now.predicted, weight
    )


def standings(db: Database, settings: Settings) -> list[Standing]:
    return [standing(name, record, settings) for name, record in reporters.everyone(db).items()]


def maybe_check(db: Database, settings: Settings, verdict_id: str, nth: int, now: float) -> None:
    """Queue a reporter's 2nd, 3rd, 4th, 8th, 16th... correction for review.

    The audit alone would take months to meet a liar's reports. The choice ignores how plausible
    a report looks, or honest reporters would be judged on their slips alone.
    """
    if nth < 2 or (nth > 4 and nth.bit_count() > 1):
        return
    queued, checks = reviews.queued_since(db, now - now % DAY)
    budget = settings.audit.daily_budget
    if queued + 1 <= budget and checks < budget * CHECK_SHARE and verdicts.get(db, verdict_id):
        reviews.add(db, verdict_id, now, check=True)
