"""How far to believe a reporter, by what reviews made of their earlier reports."""

from dataclasses import dataclass
from typing import NamedTuple

from hamsift.core.ids import DAY
from hamsift.core.learning.history import History
from hamsift.core.learning.lessons import COUNT_LIMIT
from hamsift.core.learning.transaction import Transaction
from hamsift.core.ledger import reports, selections, verdicts
from hamsift.core.paging import Slice, slice_of
from hamsift.core.records import StoredReport
from hamsift.core.report import FORGET, Rank, Selection, Source
from hamsift.core.view import View
from hamsift.quality import reviews
from hamsift.settings import Settings
from hamsift.store.database import Database
from hamsift_filters.message.addresses import plain
from hamsift_filters.quality import belief

# This share of the day's reviews may go to checking reporters.
CHECK_SHARE = 0.5
# Reviewers and imports have no weight, and are listed after everyone who has one.
UNWEIGHED = 2


@dataclass(frozen=True, slots=True)
class Trust:
    name: str
    reports: int
    confirmed: int
    overruled: int
    posterior: tuple[float, ...]
    most_probable: float
    most_likely: float | None
    predicted: float
    weight: float
    """The reporter's next report will have this weight."""


class Reporter(NamedTuple):
    name: str
    lessons: int
    trust: Trust | None
    """Reviewers and imports are not weighed, so their trust is None."""


class TrackRecord(NamedTuple):
    reports: int = 0
    corrections: int = 0
    """A correction is a report that disagreed with the verdict."""
    confirmed: int = 0
    overruled: int = 0


_COLUMNS = ", ".join(TrackRecord._fields)


def trust_in(view: View, reporter: str) -> Trust | None:
    record = record_of(view.db, reporter)
    return _trust_from(reporter, record, view.settings) if record.reports else None


def trust_in_everyone(view: View) -> list[Trust]:
    return [_trust_from(*each, view.settings) for each in _all_records(view.db).items()]


def reporters_like(view: View, part: str, after: str, limit: int) -> Slice[Reporter]:
    """Lists reporters whose name holds `part`. The least trusted come first, to be acted on."""

    def counted(name: str) -> int:
        return selections.count_undoable(view.db, Selection(reporter=name), COUNT_LIMIT)

    with view.db.reading():
        weighed = {each.name: each for each in trust_in_everyone(view)}
        names = [name for name in {*weighed, *reports.reporter_names(view.db)} if part in name]
        weights = {name: each.weight for name, each in weighed.items()}
        found = slice_of(names, lambda name: (weights.get(name, UNWEIGHED), name), after, limit)
        rows = [Reporter(name, counted(name), weighed.get(name)) for name in found.rows]
    return Slice(rows, found.total, found.after)


def weigh(transaction: Transaction, history: History, report: StoredReport) -> float:
    """Returns the weight of a user's new report, and adds the report to their record."""
    db, settings, said = transaction.db, transaction.settings, history.message.said
    record = record_of(db, report.reporter)
    corrects = (
        said is not None
        and report.label != FORGET
        and not report.disputed
        and (said in settings.junk) != (report.label in settings.junk)
    )
    _add_to_record(db, report.reporter, TrackRecord(reports=1, corrections=int(corrects)))
    if corrects and not history.review:
        _maybe_check(db, settings, history.message.name, record.corrections + 1, transaction.now)
    return _trust_from(report.reporter, record, settings).weight


def note_review(db: Database, before: History, after: History) -> None:
    """Updates the records of the users whom a review, or its undoing, confirms or overrules."""
    for history, amount in ((before, -1), (after, 1)):
        for name, right in _reviewed_reporters(history).items():
            amounts = TrackRecord(confirmed=amount) if right else TrackRecord(overruled=amount)
            _add_to_record(db, name, amounts)


def delete_records(db: Database, user: str) -> None:
    db.run_in("DELETE FROM reporters WHERE name IN", _record_names(db, user))


def records_without_reports(db: Database, user: str) -> list[str]:
    """Returns the names under which the user still has a record, though the reports are gone."""
    return sorted(set(_record_names(db, user)).difference(reports.reporter_names(db)))


def _trust_from(name: str, record: TrackRecord, settings: Settings) -> Trust:
    hypotheses, prior = settings.trust.hypotheses, settings.trust.prior
    now = belief(hypotheses, prior, record.confirmed, record.overruled)
    newcomer = belief(hypotheses, prior, 0, 0).predicted
    # A newcomer has full weight, and one who is more often wrong than right has none.
    heeded = round(now.predicted, 9) >= 0.5
    weight = min(1.0, round(now.predicted / max(newcomer, 0.5), 2)) if heeded else 0.0
    counts = (record.reports, record.confirmed, record.overruled)
    return Trust(
        name, *counts, now.posterior, now.most_probable, now.most_likely, now.predicted, weight
    )


def _reviewed_reporters(history: History) -> dict[str, bool]:
    """Says for each user whether the review confirmed their last label for the message."""
    if not (review := history.review):
        return {}
    return {
        report.reporter: report.label == review.label
        for report in history.reports
        if not report.disputed or report.label == review.label
        if report.label not in (None, FORGET)
        if report.rank == Rank.USER and report.source != Source.IMPORT
        # Undoing a liar's reports afterwards must not clear their record.
        if report.withdrawn_at is None or report.withdrawn_at >= review.at
    }


def _maybe_check(db: Database, settings: Settings, verdict_id: str, nth: int, now: float) -> None:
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


def record_of(db: Database, name: str) -> TrackRecord:
    rows = db.run(f"SELECT {_COLUMNS} FROM reporters WHERE name = ?", name)
    return TrackRecord(*rows[0]) if rows else TrackRecord()


def _all_records(db: Database) -> dict[str, TrackRecord]:
    rows = db.run(f"SELECT name, {_COLUMNS} FROM reporters ORDER BY reports DESC, name")
    return {row[0]: TrackRecord(*row[1:]) for row in rows}


def _add_to_record(db: Database, name: str, amounts: TrackRecord) -> None:
    sums = ", ".join(
        f"{column} = reporters.{column} + excluded.{column}" for column in TrackRecord._fields
    )
    suffix = f"ON CONFLICT (name) DO UPDATE SET {sums}"
    db.insert(f"reporters (name, {_COLUMNS})", [(name, *amounts)], suffix)


def _record_names(db: Database, user: str) -> list[str]:
    return [name for name in _all_records(db) if plain(name) == user] if user else []
