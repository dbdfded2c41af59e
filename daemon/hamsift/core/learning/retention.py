"""The expiry of verdicts and lessons."""

from collections.abc import Sequence

from hamsift.core.feature import AGE, SIZE, Expiry, Feature
from hamsift.core.ids import DAY, first_id
from hamsift.core.learning.transaction import Transaction
from hamsift.core.ledger import reports, verdicts
from hamsift.core.report import Rank
from hamsift.settings import Settings


def _old_verdicts(transaction: Transaction, settings: Settings, limit: int) -> int:
    before = first_id(transaction.now - settings.ledger.verdict_days * DAY)
    return _delete_oldest(transaction, verdicts.oldest_ids(transaction.db, before, limit))


def _surplus_verdicts(transaction: Transaction, settings: Settings, limit: int) -> int:
    db, ids = transaction.db, []
    surplus = verdicts.total_bytes(db) - settings.ledger.verdict_megabytes * 2**20
    for verdict_id, size in verdicts.oldest_sizes(db, limit) if surplus > 0 else ():
        if surplus > 0:
            ids.append(verdict_id)
            surplus -= size
    return _delete_oldest(transaction, ids)


def _delete_oldest(transaction: Transaction, ids: list[str]) -> int:
    if ids:
        verdicts.delete(transaction.db, ids[0], ids[-1], transaction.features, expired=True)
    return len(ids)


def _old_lessons(transaction: Transaction, settings: Settings, limit: int) -> int:
    """Expiring a lesson leaves the quality totals as they are."""
    ledger, removed = settings.ledger, 0
    for rank in Rank:
        days = ledger.self_taught_days if rank is Rank.SELF_TAUGHT else ledger.lesson_days
        before = transaction.now - days * DAY
        if not reports.older_than(transaction.db, rank, before, 1, {}):
            continue
        spared = {} if rank is Rank.SELF_TAUGHT else _kept_from(transaction, settings)
        for old in reports.older_than(transaction.db, rank, before, limit - removed, spared):
            history = transaction.open_by_report(old)
            history.reports = [report for report in history.reports if report.id != old.id]
            transaction.save(history, regrade=False)
            removed += 1
    return removed


def _kept_from(transaction: Transaction, settings: Settings) -> dict[str, int]:
    """Imports all age together, so each label keeps its latest lessons until newer ones come."""
    if not settings.ledger.kept_lessons:
        return {}
    count = max(settings.ledger.kept_lessons, settings.model.min_lessons)
    labels = transaction.counts.model.spec.labels
    return {label: reports.start_of_latest(transaction.db, label, count) for label in labels}


def expiries_of(features: Sequence[Feature]) -> list[Expiry]:
    return [
        Expiry("verdicts", AGE, _old_verdicts, 2000, 500_000),
        Expiry("verdicts", SIZE, _surplus_verdicts, 2000, 500_000),
        Expiry("lessons", AGE, _old_lessons, 500, 20_000),
        *(expiry for feature in features for expiry in feature.expiries),
    ]
