"""Wishes store what a user's report says of its sender. `personal` is the rule that reads it.

A user's wish on a subject is their latest standing report on it. Each report stores its own part,
so the wish can be worked out afresh whenever one is added, undone, expired or purged.
"""

from typing import NamedTuple

import msgspec

from hamsift.core.ids import key_of
from hamsift.core.learning.transaction import Pending, Transaction
from hamsift.core.ledger import messages
from hamsift.core.ledger.facts import Fact
from hamsift.core.records import StoredMessage, StoredReport
from hamsift.core.report import Rank, Report, Source
from hamsift.senders.identity import identify
from hamsift.senders.known import Force, KnownSenders, Wish
from hamsift.senders.personal import copy_subject, subjects_of
from hamsift.senders.reach import is_same_user, reach_of
from hamsift.store.database import Database
from hamsift.store.fact_kinds import FactKind
from hamsift_filters.message.addresses import domain_of, plain

# One report clears at most this many of the other side's from their reporters' records.
OPPONENTS = 200

_STANDING = "wishes JOIN reports ON reports.id = report WHERE withdrawn_at IS NULL"


class StoredWish(NamedTuple):
    report: int
    key: int
    subject: int
    """This is a hash of the subject alone, which is the same for every user."""
    owner: int
    junk: int
    value: bytes


class Wishing:
    """A wishing works out and stores what one report decides for its user."""

    def __init__(self, transaction: Transaction, report: Report, message: StoredMessage) -> None:
        self._transaction = transaction
        self._report = report
        self._known = transaction.counts.known[KnownSenders]
        self._junk = report.label in transaction.settings.junk
        self.reach = reach_of(transaction.db, report, message)
        server = transaction.settings.model.authserv_id
        self._sender = identify(message.excerpt, server, self._known)
        self._forces = self._forces_on(message) if self.reach.user else {}

    def _forces_on(self, message: StoredMessage) -> dict[str, Force]:
        """Say how far the report decides each of its subjects."""
        sender = self._sender
        on_list, address, voice = subjects_of(sender)
        is_shared = sender.speaks_for_many(self.reach.user)
        forces = {
            # One author on a discussion list says nothing of the others.
            "" if sender.on_discussion_list or is_shared else on_list: Force.DECIDES,
            address: Force.LEANS if is_shared else Force.DECIDES,
            voice: Force.DECIDES,
            copy_subject(message.excerpt): Force.DECIDES,
        }
        return {subject: force for subject, force in forces.items() if subject}

    @property
    def decides_sender(self) -> bool:
        """The wish on the copy does not count."""
        return sum(force is Force.DECIDES for force in self._forces.values()) > 1

    def is_overtaken(self) -> bool:
        """Say whether a repeat is news, because it would change its user's wishes."""
        user, label = self.reach.user, self._report.label
        wishes = (self._known.get(FactKind.WISH, Wish, user, each) for each in self._forces)
        # A ticket may ask for a label that the verdict already has, from a review or for another
        # of its recipients.
        is_ticket = self._report.for_recipient or self._report.source is Source.WEB
        is_ticket &= self._report.rank is Rank.REVIEWER or bool(self._report.about.mailboxes)
        return any(wish.label != label if wish else is_ticket for wish in wishes)

    def is_disputed(self) -> bool:
        """Say whether another user wants the opposite, which makes the label a matter of taste."""
        return bool(self._opponents())

    def store(self, stored: StoredReport) -> None:
        """The report must be saved first. A distrusted user still decides for their own mail."""
        user, transaction, sender = self.reach.user, self._transaction, self._sender
        if not user or not (stored.weight or is_same_user(user, plain(stored.reporter))):
            return
        is_direct = sender.is_proved and not sender.on_discussion_list
        proofs = (domain_of(sender.address),) if is_direct else tuple(sorted(sender.checks.proofs))
        rows = [
            self._row(
                stored.id,
                subject,
                msgspec.msgpack.encode(Wish(self._report.label, stored.id, proofs, force)),
            )
            for subject, force in self._forces.items()
        ]
        transaction.db.insert("wishes", rows)
        transaction.pending(WishChanges).note_report(stored.id)
        for report_id, message_id, disputed in self._opponents():
            if not disputed:
                history = transaction.open(messages.of_report(transaction.db, message_id))
                for report in history.reports:
                    report.disputed |= report.id == report_id
                transaction.save(history)

    def _row(self, report_id: int, subject: str, value: bytes) -> StoredWish:
        key, owner = key_of(self.reach.user, subject), key_of(self.reach.user)
        return StoredWish(report_id, key, key_of(subject), owner, int(self._junk), value)

    def _opponents(self) -> set[tuple[int, int, int]]:
        """Give the id, the message and the disputed mark of other users' contrary reports."""
        # Nobody has a taste for forgeries.
        if self._sender.is_disproved:
            return set()
        sql = (
            f"SELECT report, message, disputed FROM {_STANDING} "
            "AND subject = ? AND junk = ? AND owner <> ? ORDER BY report DESC LIMIT ?"
        )
        db, rest = self._transaction.db, (int(not self._junk), key_of(self.reach.user), OPPONENTS)
        subjects = [subject for subject, force in self._forces.items() if force is Force.DECIDES]
        return {row for subject in subjects for row in db.run(sql, key_of(subject), *rest)}


class WishChanges(Pending):
    def __init__(self, transaction: Transaction) -> None:
        super().__init__(transaction)
        self._outdated: set[int] = set()
        self._latest: tuple[Report, str, Wishing] | None = None

    def wishing(self, report: Report, message: StoredMessage) -> Wishing:
        """Several events concern one report in turn, and they share its wishing."""
        if not (self._latest and self._latest[0] is report and self._latest[1] == message.name):
            self._latest = report, message.name, Wishing(self.transaction, report, message)
        return self._latest[2]

    def note_report(self, report_id: int) -> None:
        rows = self.transaction.db.run("SELECT key FROM wishes WHERE report = ?", report_id)
        self._outdated.update(key for (key,) in rows)

    def finish(self) -> None:
        sql = f"SELECT value, owner FROM {_STANDING} AND key = ? ORDER BY report DESC LIMIT 1"
        for key in self._outdated:
            latest = self.transaction.db.run(sql, key) or [(None, None)]
            self.transaction.set_fact(Fact(FactKind.WISH, key, *latest[0]))


def wishing_of(transaction: Transaction, report: Report, message: StoredMessage) -> Wishing:
    return transaction.pending(WishChanges).wishing(report, message)


def delete_of_report(db: Database, report_id: int) -> None:
    db.run("DELETE FROM wishes WHERE report = ?", report_id)


def delete_of_user(db: Database, user: str) -> None:
    db.run("DELETE FROM wishes WHERE owner = ?", key_of(user))
