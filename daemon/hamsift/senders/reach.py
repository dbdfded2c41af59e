"""How far one report reaches. Every report teaches the model, and beyond that:

    a report by                               decides that sender   decides copies
    the public path                           no                    no
    one user, or the helpdesk for them        for that user         for that user
    two users who agree                       for each              for everyone
    an administrator, on a verdict's page     for its recipient     for everyone
    a reviewer, the operator or a moderator   no                    for everyone

The core finds the users who agree, from each report's audience.
"""

from typing import NamedTuple

from hamsift.core.content.reading import is_mail
from hamsift.core.ids import key_of
from hamsift.core.ledger import verdicts
from hamsift.core.records import NO_AUDIENCE, StoredMessage
from hamsift.core.report import BY_LOGIN, Rank, Report, Source
from hamsift.store.database import Database
from hamsift_filters.message.addresses import plain


class ReportReach(NamedTuple):
    user: str = ""
    everyone: bool = False

    @property
    def audience(self) -> int | None:
        """The audience is the reach in the form that a stored report has."""
        return None if self.everyone else key_of(self.user) if self.user else NO_AUDIENCE


def reach_of(db: Database, report: Report, message: StoredMessage) -> ReportReach:
    if not (report.trusted and report.is_personal):
        return ReportReach()
    if not is_mail(message.excerpt):
        return ReportReach(everyone=True)
    if report.for_recipient:
        return _tickets_reach(db, report, message)
    if report.source is Source.WEB:
        return _tickets_reach(db, report, message)._replace(everyone=True)
    is_operators = report.source is Source.COMMAND and not report.reporter
    is_users = report.rank is Rank.USER and not is_operators
    user = _user_for(db, report, message) if is_users else ""
    return ReportReach(user, everyone=not user)


def _tickets_reach(db: Database, report: Report, message: StoredMessage) -> ReportReach:
    """A ticket is one user's, so a verdict with several recipients needs that user to be named."""
    recipients = _recipients_of(db, message)
    if named := recipients.intersection(map(plain, report.about.mailboxes)):
        return ReportReach(min(named))
    if len(recipients) > 1:
        return ReportReach()
    user = _only_recipient(report, message, recipients)
    return ReportReach(user, everyone=not user)


def is_same_user(recipient: str, reporter: str) -> bool:
    """A login is often the address without its domain."""
    if "@" in recipient and "@" in reporter:
        return recipient == reporter
    return bool(reporter) and recipient.partition("@")[0] == reporter.partition("@")[0]


def _user_for(db: Database, report: Report, message: StoredMessage) -> str:
    """Give the recipient of the verdict, as later mail will name them, or else the reporter."""
    reporter = plain(report.reporter_name) if report.reporter else ""
    recipients = _recipients_of(db, message)
    if own := [recipient for recipient in sorted(recipients) if is_same_user(recipient, reporter)]:
        return own[0]
    is_mailbox = "@" in reporter or report.source in BY_LOGIN
    return _only_recipient(report, message, recipients) or (reporter if is_mailbox else "")


def _only_recipient(report: Report, message: StoredMessage, recipients: set[str]) -> str:
    # Without our id, the verdict that was found may be on another user's copy. And a spamd
    # `User` that is no address may be one account for the whole site.
    by_id = report.about.verdict_id == message.name
    return min(recipients) if by_id and len(recipients) == 1 and "@" in min(recipients) else ""


def _recipients_of(db: Database, message: StoredMessage) -> set[str]:
    verdict = verdicts.get(db, message.name)
    return set(map(plain, verdict.envelope.recipients)) if verdict else set()
