"""What expires, and purging on request."""

from hamsift.engine.edit import Edit
from hamsift.ledger import Database, reports, tallies, verdicts
from hamsift.ledger.reports import Rank
from hamsift.ledger.tallies import DAY
from hamsift.settings import Settings

# Small steps keep the write lock short.
VERDICTS_PER_STEP = 2000
# The longest quality window, and a day for its edges.
DETAILED_TALLY_DAYS = 31


def surplus_verdicts(db: Database, settings: Settings) -> int:
    room = settings.ledger.verdict_megabytes * 2**20 / verdicts.estimated_row_bytes(db)
    return max(0, verdicts.count(db) - int(room))


def expire_verdicts(db: Database, settings: Settings, now: float, surplus: int) -> int:
    """Delete a step of the oldest: those past their age, else up to `surplus`. Says how many."""
    too_old = verdicts.first_id(now - settings.ledger.verdict_days * DAY)
    ids = verdicts.oldest_ids(db, too_old, VERDICTS_PER_STEP) or verdicts.oldest_ids(
        db, verdicts.first_id(now + 1), max(0, min(surplus, VERDICTS_PER_STEP))
    )
    if ids:
        with db.writing(durable=False):
            verdicts.delete(db, ids[0], ids[-1])
    return len(ids)


def expire_lessons(edit: Edit, settings: Settings) -> int:
    """Subtract a step of old lessons, leaving the quality totals as they are. Says how many."""
    ledger, expired = settings.ledger, 0
    for rank in Rank:
        days = ledger.self_taught_days if rank is Rank.SELF_TAUGHT else ledger.lesson_days
        for old in reports.older_than(edit.db, rank, edit.now - days * DAY):
            case = edit.open(reports.message(edit.db, old.message))
            case.history = [report for report in case.history if report.id != old.id]
            edit.settle(case, regrade=False)
            expired += 1
    return expired


def expire_tallies(db: Database, settings: Settings, now: float) -> None:
    with db.writing(durable=False):
        tallies.prune(db, now - DETAILED_TALLY_DAYS * DAY - settings.quality.settle_hours * 3600)


def purge(edit: Edit, name: str) -> bool:
    """Remove a verdict and all that was learned from it. Says whether there was anything."""
    taught, verdict = reports.message_named(edit.db, name), verdicts.get(edit.db, name)
    if taught:
        case = edit.open(taught)
        case.history = []
        edit.settle(case, regrade=False)
    verdicts.delete(edit.db, name, name)
    return bool(taught or verdict)
