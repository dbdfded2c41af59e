"""The rules for the author of a text: the operator's entry, and the author's own record.

A record is worked out afresh from the reports that stand, whenever one of them changes. So it
follows undo, expiry and purging.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable

import msgspec

from hamsift.core.author import Author
from hamsift.core.learning.transaction import Pending, Transaction
from hamsift.core.ledger import provenance
from hamsift.core.ledger.facts import Fact
from hamsift.core.report import FORGET, NOBODY, PUBLIC, Rank
from hamsift.core.scoring.case import Case, Ruling
from hamsift.core.verdict import Note
from hamsift.senders.doubts import MARGIN
from hamsift.senders.known import AuthorListing, KnownSenders, Record
from hamsift.store.database import Database
from hamsift.store.fact_kinds import FactKind

# People change, so only an author's latest taught texts count.
LATEST_TEXTS = 50
LEAST_TEXTS = 3
# This is too few to stop an author, so that takes a second reporter.
STRIKES_PER_REPORTER = LEAST_TEXTS - 1


def author_listed(case: Case) -> Ruling | None:
    """The publisher vouches for the author's name, so an entry asks for no other proof."""
    known = case.counts.known[KnownSenders]
    if not (known.has_any(FactKind.AUTHOR_LISTING) and (author := author_in(case))):
        return None
    if not (listing := known.by_key(FactKind.AUTHOR_LISTING, AuthorListing, author.key)):
        return None
    label, note = (case.ham_label, Note.ALLOWED) if listing.allow else ("spam", Note.BLOCKED)
    return Ruling(label, note, f"{author} is listed")


def record(case: Case) -> Ruling | None:
    """The rule speaks only where the record changes the label that the score would give."""
    known, opinion = case.counts.known[KnownSenders], case.opinion
    if not (opinion and known.has_any(FactKind.RECORD) and (author := author_in(case))):
        return None
    if not (own := known.by_key(FactKind.RECORD, Record, author.key)):
        return None
    grounds = f"of the texts by {author}, {own.good} counted as good and {own.strikes} as spam"
    if _is_spammer(own):
        return None if case.is_junk_by_score() else Ruling("spam", Note.RECORD, grounds)
    if opinion.ready and (label := case.label_by_score(MARGIN)) != case.label_by_score():
        return Ruling(label, Note.RECORD, grounds)
    return None


def author_in(case: Case) -> Author | None:
    opinion = case.opinion
    return Author.of(opinion.excerpt, case.envelope.publisher, case.settings) if opinion else None


def _is_spammer(own: Record) -> bool:
    return own.strikes >= LEAST_TEXTS and own.strikes > 2 * own.good


def _is_member(own: Record) -> bool:
    return own.good >= max(LEAST_TEXTS, 4 * own.strikes)


class RecordChanges(Pending):
    def __init__(self, transaction: Transaction) -> None:
        super().__init__(transaction)
        self._messages: set[int] = set()
        self._authors: set[int] = set()

    def note_message(self, message_id: int) -> None:
        self._messages.add(message_id)

    def note_report(self, report_id: int) -> None:
        """The author is looked up at once, since the message may go with its last report."""
        db = self.transaction.db
        rows = db.run("SELECT message FROM reports WHERE id = ?", report_id)
        self._authors |= provenance.author_keys(db, [message for (message,) in rows])

    def finish(self) -> None:
        transaction = self.transaction
        db, known = transaction.db, transaction.counts.known[KnownSenders]
        for key in self._authors | provenance.author_keys(db, self._messages):
            own = _record_of(db, key, transaction.settings.junk)
            kept = own if _is_spammer(own) or _is_member(own) else None
            if kept != known.by_key(FactKind.RECORD, Record, key):
                value = msgspec.msgpack.encode(kept) if kept else None
                transaction.set_fact(Fact(FactKind.RECORD, key, value))


def _record_of(db: Database, key: int, junk: frozenset[str]) -> Record:
    """One user's word neither takes a good text away, nor gives strikes with nobody agreeing."""
    texts = _words_on_texts(db, key)
    users = _users_among(db, {reporter for words in texts for reporter in words})
    accusations = Counter(name for words in texts for name in words if words[name] in junk)
    good = strikes = 0
    given: Counter[str] = Counter()
    for words in texts:
        accusers = [reporter for reporter, label in words.items() if label in junk]
        site = [label for reporter, label in words.items() if reporter not in users]
        if site and site[-1] in junk:
            strikes += 1
        elif site or 2 * len(accusers) <= len(words):
            good += 1
        elif len(accusations) > 1 and (
            able := [name for name in accusers if given[name] < STRIKES_PER_REPORTER]
        ):
            # The strike is charged to the accuser with the fewest other texts to spend one on.
            given[min(able, key=accusations.__getitem__)] += 1
    return Record(good, strikes + given.total())


def _words_on_texts(db: Database, key: int) -> list[dict[str, str]]:
    """For each text, give each reporter's last label, oldest first.

    A reviewer's label sets the others aside, and is given under the empty name.
    """
    rows = db.run(
        "SELECT message, rank, reporter, label FROM reports WHERE message IN "
        "(SELECT message FROM aliases WHERE name = ? ORDER BY message DESC LIMIT ?) "
        "AND rank >= ? AND weight > 0 AND withdrawn_at IS NULL AND label <> ? AND reporter <> ? "
        "ORDER BY rank, id",
        *(f"{provenance.AUTHOR}{key}", LATEST_TEXTS, int(Rank.USER), FORGET, PUBLIC),
    )
    texts: dict[int, dict[str, str]] = defaultdict(dict)
    for message, rank, reporter, label in rows:
        if rank == Rank.REVIEWER:
            texts[message] = {"": label}
        else:
            texts[message].pop(reporter, None)
            texts[message][reporter] = label
    return [texts[message] for message in sorted(texts)]


def _users_among(db: Database, reporters: Iterable[str]) -> set[str]:
    """The site itself speaks in a report that names no reporter, or that has a token's name."""
    named = {name for name in reporters if name == NOBODY or name[:1] not in ("", "(")}
    return named - db.among("tokens", "name", list(named))
