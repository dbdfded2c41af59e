"""These rules favour mail from those to whom the recipient has written."""

from collections.abc import Iterable, Iterator

from hamsift.core.ids import DAY, key_of
from hamsift.core.learning.learner import Learner
from hamsift.core.learning.transaction import Transaction
from hamsift.core.ledger import facts
from hamsift.core.ledger.facts import Fact
from hamsift.core.scoring.case import Case, Ruling
from hamsift.core.verdict import Note
from hamsift.senders.doubts import MARGIN, Doubt, doubt_of
from hamsift.senders.identity import cited_ids, sender_in
from hamsift.senders.known import KnownSenders
from hamsift.senders.outgoing import SentMail
from hamsift.settings import Settings
from hamsift.store.fact_kinds import FactKind

# Past these counts, the oldest facts go first. Each fact takes ten bytes in every worker.
MOST = {FactKind.CORRESPONDENT: 2_000_000, FactKind.SENT: 1_000_000}
# A process that is further behind than this loads all the facts again.
REMOVED_DAYS = 1


def reply(case: Case) -> Ruling | None:
    """A cited Message-ID is a proof of its own, if the answer comes from where that mail went."""
    if not (case.opinion and _has_been_written_to(case, address := sender_in(case).tagged)):
        return None
    for cited in cited_ids(case.opinion.excerpt):
        if case.counts.known[KnownSenders].has(FactKind.SENT, case.recipient, address, cited):
            grounds = f"it answers <{cited}>, which {case.recipient} sent to {address}"
            if not (doubt := doubt_of(sender_in(case))):
                return Ruling(case.ham_label, Note.REPLY, grounds)
            case.pass_over(Note.REPLY, grounds, doubt)
    return None


def correspondent(case: Case) -> Ruling | None:
    """Even a proved correspondent gains only a margin, because their account may be stolen."""
    if not (case.opinion and case.opinion.ready):
        return None
    sender = sender_in(case)
    for address in filter(None, (sender.trusted_author, sender.tagged)):
        if not _has_been_written_to(case, address):
            continue
        grounds = f"{case.recipient} has written to {address}"
        # To write to a list is not to write to all who write there.
        is_shared = sender.is_conduit and address == sender.address
        if not (doubt := Doubt.SHARED if is_shared else doubt_of(sender)):
            grounds += f", so junk needs a score of {case.thresholds.spam + MARGIN:+.2f}"
            return Ruling(case.label_by_score(MARGIN), Note.CORRESPONDENT, grounds)
        case.pass_over(Note.CORRESPONDENT, grounds, doubt)
    return None


def _has_been_written_to(case: Case, address: str) -> bool:
    return case.counts.known[KnownSenders].has(FactKind.CORRESPONDENT, case.recipient, address)


def remember_sent(learner: Learner, mails: Iterable[SentMail]) -> None:
    with learner.transaction() as begun:
        for fact in facts_in(mails):
            begun.set_fact(fact)


def facts_in(mails: Iterable[SentMail]) -> Iterator[Fact]:
    for mail in mails:
        for user in mail.users:
            for recipient in mail.recipients:
                keys = {FactKind.CORRESPONDENT: key_of(user, recipient)}
                if mail.message_id:
                    keys[FactKind.SENT] = key_of(user, recipient, mail.message_id)
                for kind, key in keys.items():
                    yield Fact(kind, key, b"", key_of(user))


def expire_old(transaction: Transaction, settings: Settings, limit: int) -> int:
    db, head, now = transaction.db, transaction.head, transaction.now
    days = {
        FactKind.CORRESPONDENT: settings.outgoing.correspondent_days,
        FactKind.SENT: settings.outgoing.reply_days,
    }
    head.facts_erased = max(head.facts_erased, facts.erase_removed(db, now - REMOVED_DAYS * DAY))
    old = [
        (kind, key)
        for kind in MOST
        for key, at in facts.oldest(db, kind, limit)
        if at < now - days[kind] * DAY
    ]
    return transaction.remove_facts(old[:limit])


def expire_surplus(transaction: Transaction, _: Settings, limit: int) -> int:
    db = transaction.db
    surplus = [
        (kind, key)
        for kind, most in MOST.items()
        for key, _ in facts.oldest(db, kind, min(limit, max(0, facts.count(db, kind) - most)))
    ]
    return transaction.remove_facts(surplus[:limit])
