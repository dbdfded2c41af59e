"""Where the core's events reach the digest, and the rule that lets a digest itself through."""

import time
from collections.abc import Sequence

from hamsift.core.feature import AGE, Expiry, Feature, Purged
from hamsift.core.ids import DAY
from hamsift.core.learning.history import History
from hamsift.core.learning.transaction import Transaction
from hamsift.core.report import Rank, Reason, Report, Source
from hamsift.core.scoring.case import Case, Ruling
from hamsift.core.scoring.counts import FactChanges, Memory
from hamsift.core.verdict import Note
from hamsift.digest import links, users
from hamsift.digest.wording import SWITCH_DAYS
from hamsift.quality import confirmations
from hamsift.settings import Settings
from hamsift.store.database import Database
from hamsift.store.fact_kinds import FactKind

OWN_DIGEST = "it is a digest that this site wrote"
"""A verdict on these grounds is not stored, since its mail holds the key to a user's page."""
# A mail server gives up on a mail within this time.
TRANSIT_SECONDS = 5 * DAY


class KnownSecret(Memory):
    kinds = (FactKind.DIGEST_SECRET,)

    def __init__(self) -> None:
        self.secret = b""

    def update(self, kind: int, changes: FactChanges) -> None:
        for _, _, value in changes:
            self.secret = bytes(value or b"")


def own_digest(case: Case) -> Ruling | None:
    """A digest is full of spam's subjects, and behind a milter it comes back to be judged."""
    secret = case.counts.known[KnownSecret].secret
    if not (secret and case.opinion and case.recipient):
        return None
    at = links.signed_at(case.opinion.excerpt, secret, case.recipient)
    is_fresh = at is not None and time.time() - at < TRANSIT_SECONDS
    return Ruling("ham", Note.EXEMPT, OWN_DIGEST) if is_fresh else None


def _idle_users(transaction: Transaction, _: Settings, limit: int) -> int:
    """A user is kept while a link of theirs may work, and for good if they want no digests."""
    idle = "is_off = 0 AND written_at < ? AND handle NOT IN (SELECT handle FROM digest_entries)"
    before = transaction.now - SWITCH_DAYS * DAY
    return transaction.db.delete_some("digest_users", "address", limit, idle, before)


class DigestFeature(Feature):
    expiries = (Expiry("digest_users", AGE, _idle_users, 1000, 10_000),)

    def memory(self, *, sees_envelopes: bool) -> KnownSecret:
        return KnownSecret()

    def why_refused(self, db: Database, report: Report) -> Reason | None:
        excerpt = report.about.excerpt
        if not (excerpt and links.looks_like_digest(excerpt)):
            return None
        # Spam that borrowed a digest's Message-ID was judged, and can be reported by its id.
        was_judged = db.among("verdicts", "id", [report.about.verdict_id])
        is_ours = links.signed_at(excerpt, links.stored_secret(db)) is not None
        return Reason.OWN_DIGEST if is_ours and not was_judged else None

    def regrade(self, transaction: Transaction, before: History, after: History) -> None:
        withdrawn = {report.id for report in after.reports if not report.stands}
        for report in before.standing(Rank.INFERRED):
            if report.source == Source.ANSWER and report.id in withdrawn:
                # Undoing a lesson of "the rest is junk" takes back all that was said with it.
                confirmations.delete_given_at(transaction.db, report.reporter, report.at)
        if before.answer or after.answer:
            # No reviewer need read a drawn mail that its recipient has answered for.
            sql = "UPDATE reviews SET answered = ? WHERE verdict = ? AND is_check = 0"
            transaction.db.run(sql, int(bool(after.answer or after.review)), after.message.name)

    def verdicts_deleted(self, db: Database, first: str, last: str, *, expired: bool) -> None:
        db.run("DELETE FROM digest_entries WHERE verdict BETWEEN ? AND ?", first, last)
        confirmations.delete_between(db, first, last)

    def traces_of(self, db: Database, user: str) -> Purged:
        return Purged(facts=int(users.named(db, user) is not None))

    def purge(self, transaction: Transaction, names: Sequence[str], user: str) -> Purged:
        if not (found := users.named(transaction.db, user)):
            return Purged()
        users.delete(transaction.db, found)
        confirmations.delete_of(transaction.db, user)
        return Purged(facts=1)
