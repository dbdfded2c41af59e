"""The personal side of a user's report: whose it is, and what it says of the sender."""

import msgspec

from hamsift.content.senders import sender_of
from hamsift.domain.addresses import plain
from hamsift.domain.facts import Kind, Wish, key_of
from hamsift.domain.records import StoredMessage, StoredReport
from hamsift.domain.report import Report, Source
from hamsift.learning.transaction import Transaction
from hamsift.ledger import facts, messages, verdicts
from hamsift.ledger.facts import StoredWish
from hamsift.policy.personal import subjects_of

# One report clears at most this many of the other side's from their reporters' records.
OPPONENTS = 200
# Their reporter is a mailbox's login, which need not look like an address.
BY_LOGIN = (Source.MAIL, Source.SPOOL, Source.SPAMD, Source.RSPAMD)


class Wishing:
    """For one report of a label, by a user."""

    def __init__(self, transaction: Transaction, report: Report, message: StoredMessage) -> None:
        self._transaction = transaction
        self._report = report
        self._sender = sender_of(message.excerpt)
        self._junk = report.label in transaction.junk
        self._subjects = subjects_of(self._sender)
        if self._junk and self._sender.on_discussion_list and self._sender.address:
            # One spammer on a list says nothing against the list.
            self._subjects = self._subjects[-1:]
        self._reporter = plain(report.reporter_name) if report.trusted and report.reporter else ""
        self._user = self._user_for(message) if self._subjects else ""

    def is_overtaken(self) -> bool:
        """Whether the user has since said otherwise of the same sender."""
        known = self._transaction.counts.known
        wishes = (known.get(Kind.WISH, Wish, self._user, each) for each in self._subjects)
        return any(wish and wish.label != self._report.label for wish in wishes)

    def is_disputed(self) -> bool:
        """Whether another user wants the opposite. Then it is a matter of taste."""
        return bool(self._opponents())

    def store(self, stored: StoredReport) -> None:
        """After the report is saved. The distrusted may still decide for their own mailbox."""
        if not self._user or not (stored.weight or _is_same(self._user, self._reporter)):
            return
        transaction, sender = self._transaction, self._sender
        direct = sender.passed and not sender.on_discussion_list
        proofs = {sender.domain} if direct else sender.proofs
        value = msgspec.msgpack.encode(Wish(self._report.label, stored.id, tuple(sorted(proofs))))
        facts.add_wishes(transaction.db, [self._row(stored.id, s, value) for s in self._subjects])
        transaction.facts.note_report(stored.id)
        for report_id, message_id, disputed in self._opponents():
            if not disputed:
                history = transaction.open(messages.of_report(transaction.db, message_id))
                for report in history.reports:
                    report.disputed |= report.id == report_id
                transaction.save(history)

    def _row(self, report_id: int, subject: str, value: bytes) -> StoredWish:
        key, owner = key_of(self._user, subject), key_of(self._user)
        return StoredWish(report_id, key, key_of(subject), owner, int(self._junk), value)

    def _opponents(self) -> set[tuple[int, int, int]]:
        # Nobody has a taste for forgeries.
        if not self._user or self._sender.failed:
            return set()
        db, rows = self._transaction.db, [self._row(0, each, b"") for each in self._subjects]
        return {found for row in rows for found in facts.opposing_reports(db, row, OPPONENTS)}

    def _user_for(self, message: StoredMessage) -> str:
        """The recipient of the verdict, as later mail will name them, or else the reporter."""
        report, reporter = self._report, self._reporter
        verdict = verdicts.get(self._transaction.db, message.name)
        recipients = {plain(each) for each in verdict.envelope.recipients} if verdict else set()
        own = [recipient for recipient in sorted(recipients) if _is_same(recipient, reporter)]
        if own:
            return own[0]
        # Without our id, the verdict that was found may be on another user's copy. And a spamd
        # `User` that is no address may be one account for the whole site.
        by_id = report.about.verdict_id == message.name
        if by_id and len(recipients) == 1 and "@" in min(recipients):
            return min(recipients)
        return reporter if "@" in reporter or report.source in BY_LOGIN else ""


def _is_same(recipient: str, reporter: str) -> bool:
    """A login is often the address without its domain."""
    if "@" in recipient and "@" in reporter:
        return recipient == reporter
    return bool(reporter) and recipient.partition("@")[0] == reporter.partition("@")[0]
