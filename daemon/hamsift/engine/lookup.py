"""Finds the message that a report is about."""

import hashlib
import time

from hamsift.engine.report import Reason, Report, Source
from hamsift.ledger import Database, reports, verdicts
from hamsift.ledger.reports import MessageRow
from hamsift.ledger.verdicts import VerdictRow
from hamsift_filters.message import Excerpt

NOT_STORED = 0
# Far longer than a process keeps a verdict buffered while the ledger works.
PATIENCE_SECONDS = 3.0


def content_name(stored_excerpt: bytes) -> str:
    """Verdict ids start with the time, so none starts like this."""
    return "c" + hashlib.sha256(stored_excerpt).hexdigest()[:31]


def find_message(db: Database, report: Report) -> MessageRow | Reason:
    """With an id, the stored excerpt is used, never the content that came with the report."""
    found = by_name(db, report.verdict_id) if report.verdict_id else None
    # Only a verdict id is secret: anyone can work out a content name.
    if found and (report.trusted or not found.name.startswith("c")):
        return found
    if not report.trusted:
        return Reason.UNKNOWN_ID if report.verdict_id else Reason.NEEDS_ID
    if report.excerpt:
        return _by_content(db, report, report.excerpt)
    if report.message_id:
        return _by_message_id(db, report)
    return Reason.UNKNOWN_ID if report.verdict_id else Reason.NO_ORIGINAL


def is_awaited(db: Database, report: Report, asked_at: float, recovered_at: float = 0) -> bool:
    """Whether the report names a verdict that is not stored, but so recent that it may soon be."""
    if report.verdict_id:
        issued_at = verdicts.issued_at(report.verdict_id)
        if issued_at is None or issued_at > asked_at + PATIENCE_SECONDS:
            return False
        recent = time.time() < max(issued_at, recovered_at) + PATIENCE_SECONDS
        return recent and not by_name(db, report.verdict_id)
    if report.message_id and not report.excerpt and report.source is not Source.MAIL:
        recent = time.time() < asked_at + PATIENCE_SECONDS
        return recent and not verdicts.by_origin(db, verdicts.digest(report.message_id))
    return False


def by_name(db: Database, name: str) -> MessageRow | None:
    if not verdicts.is_id(name):
        return None
    if taught := reports.message_named(db, name):
        return taught
    verdict = verdicts.get(db, name)
    return from_verdict(verdict) if verdict else None


def from_verdict(verdict: VerdictRow) -> MessageRow:
    if not verdict.counted:
        return MessageRow(NOT_STORED, verdict.id, verdict.excerpt)
    grading = (verdict.at, verdict.label, verdict.stratum, verdict.drawn)
    return MessageRow(NOT_STORED, verdict.id, verdict.excerpt, *grading)


def _by_content(db: Database, report: Report, excerpt: Excerpt) -> MessageRow:
    stored = excerpt.to_bytes()
    name = content_name(stored)
    if taught := reports.message_named(db, name):
        return taught
    # A copy that lost our header still grades its verdict, if id and content both match.
    if message_id := report.message_id or excerpt.header("message-id"):
        namesakes = verdicts.by_origin(db, verdicts.digest(message_id))
        if copies := [row for row in namesakes if row.fingerprint == excerpt.fingerprint]:
            return _taught_or_latest(db, copies)
    return MessageRow(NOT_STORED, name, stored)


def _by_message_id(db: Database, report: Report) -> MessageRow | Reason:
    namesakes = verdicts.by_origin(db, verdicts.digest(report.message_id))
    by_mail = report.source is Source.MAIL
    if not namesakes:
        return Reason.NO_ORIGINAL if by_mail else Reason.UNKNOWN_ID
    copies = [row for row in namesakes if row.fingerprint == namesakes[0].fingerprint]
    # A spammer can borrow the Message-ID of good mail; a publisher's ids are its own affair.
    if by_mail and len(copies) < len(namesakes):
        return Reason.AMBIGUOUS
    return _taught_or_latest(db, copies)


def _taught_or_latest(db: Database, copies: list[VerdictRow]) -> MessageRow:
    taught = (reports.message_named(db, verdict.id) for verdict in copies)
    return next(filter(None, taught), None) or from_verdict(copies[0])
