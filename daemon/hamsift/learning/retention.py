"""What expires, and purging on request. Expiry goes in short steps, to keep the lock short."""

from hamsift.domain.ids import DAY, HOUR, first_id
from hamsift.domain.report import Rank
from hamsift.learning.transaction import Transaction
from hamsift.ledger import Database, calibration, messages, reports, tallies, verdicts
from hamsift.settings import Settings

VERDICTS_PER_STEP = 2000
# The longest quality window, and a day for its edges.
DETAILED_TALLY_DAYS = 31


def oldest_verdict_to_keep(db: Database, settings: Settings, now: float) -> str:
    """The id below which verdicts are past their age, or do not fit in their space."""
    by_age = first_id(now - settings.ledger.verdict_days * DAY)
    room = int(settings.ledger.verdict_megabytes * 2**20 / verdicts.estimated_row_bytes(db))
    if (surplus := verdicts.count(db) - room) <= 0:
        return by_age
    return max(by_age, verdicts.nth_oldest_id(db, surplus) or first_id(now))


def expire_verdicts(db: Database, before: str) -> bool:
    """False when there were none left."""
    if ids := verdicts.oldest_ids(db, before, VERDICTS_PER_STEP):
        with db.writing(durable=False):
            verdicts.delete(db, ids[0], ids[-1])
    return bool(ids)


def expire_lessons(transaction: Transaction, settings: Settings) -> bool:
    """False when there were none left. The quality totals stay as they are."""
    ledger, found = settings.ledger, False
    for rank in Rank:
        days = ledger.self_taught_days if rank is Rank.SELF_TAUGHT else ledger.lesson_days
        for old in reports.older_than(transaction.db, rank, transaction.now - days * DAY):
            history = transaction.open_by_report(old)
            history.reports = [report for report in history.reports if report.id != old.id]
            transaction.save(history, regrade=False)
            found = True
    return found


def expire_tallies(db: Database, settings: Settings, now: float) -> None:
    with db.writing(durable=False):
        calibration.prune_scores(db, now - DETAILED_TALLY_DAYS * DAY)
        tallies.prune(db, now - DETAILED_TALLY_DAYS * DAY - settings.quality.settle_hours * HOUR)


def purge(transaction: Transaction, name: str) -> bool:
    """Remove a verdict and all that was learned from it. Says whether there was anything."""
    taught, verdict = messages.named(transaction.db, name), verdicts.get(transaction.db, name)
    if taught:
        history = transaction.open(taught)
        history.reports = []
        transaction.save(history, regrade=False)
    verdicts.delete(transaction.db, name, name)
    return bool(taught or verdict)
