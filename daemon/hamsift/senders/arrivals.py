"""How each ham lesson arrived, from which a good sender's habits and names are worked out.

Each lesson stores its own part, so a fact can be worked out afresh whenever a lesson is added,
undone, expired or purged.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import msgspec

from hamsift.core.ids import key_of
from hamsift.core.learning.transaction import Pending, Transaction
from hamsift.core.ledger.facts import Fact
from hamsift.core.records import StoredMessage
from hamsift.senders.borrowing import LEAST_LESSONS, NAME_WORDS, names_in
from hamsift.senders.identity import Sender, is_signed, sender_of, server_of
from hamsift.senders.known import Bearer, Habits, KnownSenders
from hamsift.store.database import Database
from hamsift.store.fact_kinds import FactKind
from hamsift_filters.message import Excerpt

# A sender's ways change, so only these lessons say what they are.
LATEST_LESSONS = 20
LINKS_KEPT = 20
PHRASES_KEPT = 64
MANY_VOICES = 3

_WORD = re.compile(r"\w+")

_encode = msgspec.msgpack.encode


# Arrivals: what each ham lesson shows of its sender.


def add_arrivals(db: Database, rows: Sequence[tuple[int, int, int, bytes]]) -> None:
    """Each row has a kind, a key, a message and a value."""
    db.insert("arrivals", rows, "ON CONFLICT (kind, key, message) DO NOTHING")


def delete_arrivals(db: Database, message_id: int) -> list[tuple[int, int]]:
    """Delete a message's arrivals, and give the kinds and keys that they had."""
    rows = db.run("SELECT kind, key FROM arrivals WHERE message = ?", message_id)
    db.run("DELETE FROM arrivals WHERE message = ?", message_id)
    return rows


def latest_arrivals(db: Database, kind: int, key: int, limit: int) -> list[bytes]:
    sql = "SELECT value FROM arrivals WHERE kind = ? AND key = ? ORDER BY message DESC LIMIT ?"
    return [found for (found,) in db.run(sql, kind, key, limit)]


class ArrivalChanges(Pending):
    def __init__(self, transaction: Transaction) -> None:
        super().__init__(transaction)
        self._arrivals: list[tuple[int, int, int, bytes]] = []
        self._outdated: set[tuple[int, int]] = set()

    def note_ham(self, message: StoredMessage) -> None:
        for kind, key, value in _shown_by(message.excerpt):
            self._arrivals.append((int(kind), key, message.id, _encode(value)))
            self._outdated.add((int(kind), key))

    def forget_ham(self, message: StoredMessage) -> None:
        self._write_arrivals()
        self._outdated.update(delete_arrivals(self.transaction.db, message.id))

    def finish(self) -> None:
        self._write_arrivals()
        known = self.transaction.counts.known[KnownSenders]
        for kind, key in self._outdated:
            latest = latest_arrivals(self.transaction.db, kind, key, LATEST_LESSONS)
            if kind != FactKind.VOICES:
                summed = _sum_habits(latest) if kind == FactKind.HABITS else _sum_bearers(latest)
                self.transaction.set_fact(Fact(kind, key, _encode(summed) if latest else None))
            elif (many := _has_many_voices(latest)) != known.has_key(kind, key):
                self.transaction.set_fact(Fact(kind, key, b"" if many else None))

    def _write_arrivals(self) -> None:
        add_arrivals(self.transaction.db, self._arrivals)
        self._arrivals = []


def _shown_by(excerpt: Excerpt) -> Iterator[tuple[FactKind, int, object]]:
    """Habits are kept under the server that checked, so naming one later needs no relearning."""
    server = server_of(excerpt)
    sender = sender_of(excerpt, server)
    if not sender.address or sender.ambiguous:
        return
    if not sender.is_disproved and (voice := sender.author or sender.name.casefold()):
        words = [voice] if sender.author else _WORD.findall(voice)[:NAME_WORDS]
        yield FactKind.VOICES, key_of(sender.address), list(map(key_of, words))
    # On a discussion list, mail arrives in the list's way and not its author's.
    if sender.on_discussion_list:
        return
    if sender.checks.results:
        yield FactKind.HABITS, key_of(server, sender.domain), _habits_in(excerpt, sender)
    if sender.name and not sender.is_disproved:
        for name, bearer in names_in(excerpt, sender):
            yield FactKind.NAME, key_of(name), bearer


def _habits_in(excerpt: Excerpt, sender: Sender) -> Habits:
    passed, proofs = sender.is_proved, sender.checks.proofs
    return Habits(
        passed=int(passed),
        not_passed=int(not passed),
        signs=passed and is_signed(excerpt, sender),
        lists=(sender.list_id,) if sender.list_id else (),
        failed=int(sender.is_disproved or not proofs),
        couriers=() if passed else tuple(sorted(proofs - {sender.domain})),
    )


def _has_many_voices(values: list[bytes]) -> bool:
    """Names that share a word are taken for one person's."""
    heard: set[int] = set()
    voices = 0
    for value in values:
        words = msgspec.msgpack.decode(value, type=list[int])
        voices += heard.isdisjoint(words)
        heard.update(words)
    return voices >= MANY_VOICES


def _sum_habits(values: list[bytes]) -> Habits:
    each = [msgspec.msgpack.decode(value, type=Habits) for value in values]
    passed = sum(habits.passed for habits in each)
    return Habits(
        passed=passed,
        not_passed=len(each) - passed,
        signs=passed > 0 and sum(habits.signs for habits in each) == passed,
        lists=tuple(sorted({name for habits in each for name in habits.lists})),
        failed=sum(habits.failed for habits in each),
        couriers=tuple(sorted({name for habits in each for name in habits.couriers})),
    )


def _sum_bearers(values: list[bytes]) -> list[Bearer]:
    by_domain = defaultdict(list)
    for value in values:
        bearer = msgspec.msgpack.decode(value, type=Bearer)
        by_domain[bearer.domain].append(bearer)
    return [_sum_bearer(domain, each) for domain, each in by_domain.items()]


def _sum_bearer(domain: str, each: list[Bearer]) -> Bearer:
    if (lessons := sum(bearer.lessons for bearer in each)) < LEAST_LESSONS:
        return Bearer(domain, lessons)
    links = Counter(link for bearer in each for link in bearer.links)
    phrases = Counter(phrase for bearer in each for phrase in bearer.phrases)
    return Bearer(
        domain,
        lessons,
        any(bearer.is_brand for bearer in each),
        tuple(link for link, _ in links.most_common(LINKS_KEPT)),
        tuple(phrase for phrase, _ in phrases.most_common(PHRASES_KEPT)),
    )
