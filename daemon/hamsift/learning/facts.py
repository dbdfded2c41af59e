"""Keeps the facts in step with the lessons, within one transaction.

Three kinds are worked out from lessons. A user's wish about a sender is their latest standing
report on it. What is known of a good sender comes from its latest ham lessons. A campaign's label
lasts while its report stands. Each lesson stores its own part, so a fact can be worked out afresh
whenever one is added, undone, expired or purged.
"""

from collections import Counter, defaultdict

import msgspec

from hamsift.content.senders import Sender, is_signed, sender_of
from hamsift.domain.facts import Bearer, Habits, Kind, key_of
from hamsift.domain.records import StoredMessage
from hamsift.ledger import Database, campaign_labels, facts
from hamsift.ledger.facts import Fact
from hamsift.ledger.journal import Head
from hamsift.policy.borrowing import LEAST_LESSONS, names_in
from hamsift_filters.message import Excerpt

# A sender's ways change, so only these lessons say what they are.
LATEST_LESSONS = 20
LINKS_KEPT = 20
PHRASES_KEPT = 64

_encode = msgspec.msgpack.encode


class FactChanges:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._arrivals: list[tuple[int, int, int, bytes]] = []
        self._outdated: set[tuple[int, int]] = set()
        self._facts: dict[tuple[int, int], Fact] = {}

    def set(self, fact: Fact) -> None:
        self._facts[fact.kind, fact.key] = fact

    def note_ham(self, message: StoredMessage) -> None:
        for kind, key, value in _shown_by(message.excerpt, sender_of(message.excerpt)):
            self._arrivals.append((int(kind), key, message.id, _encode(value)))
            self._outdated.add((kind, key))

    def forget_ham(self, message: StoredMessage) -> None:
        self._write_arrivals()
        self._outdated.update(facts.delete_arrivals(self._db, message.id))

    def note_report(self, report_id: int) -> None:
        """It has been added, withdrawn or brought back, or is about to be deleted."""
        self._outdated.update((Kind.WISH, key) for key in facts.wish_keys(self._db, report_id))
        if campaign_labels.has_examples(self._db, report_id):
            self._outdated.add((Kind.CAMPAIGN, report_id))

    def finish(self, head: Head, now: float) -> None:
        self._write_arrivals()
        for kind, key in self._outdated:
            self.set(self._worked_out(kind, key))
        facts.write(self._db, list(self._facts.values()), now, head.last_fact)
        head.last_fact += len(self._facts)

    def _write_arrivals(self) -> None:
        facts.add_arrivals(self._db, self._arrivals)
        self._arrivals = []

    def _worked_out(self, kind: int, key: int) -> Fact:
        if kind == Kind.WISH:
            return facts.latest_wish(self._db, key)
        if kind == Kind.CAMPAIGN:
            label = campaign_labels.of_report(self._db, key)
            return Fact(kind, key, _encode(label) if label else None)
        latest = facts.latest_arrivals(self._db, int(kind), key, LATEST_LESSONS)
        summed = _sum_habits(latest) if kind == Kind.HABITS else _sum_bearers(latest)
        return Fact(kind, key, _encode(summed) if latest else None)


def _shown_by(excerpt: Excerpt, sender: Sender) -> list[tuple[Kind, int, Habits | Bearer]]:
    # On a discussion list, mail arrives in the list's way and not its author's.
    if not sender.address or sender.ambiguous or sender.on_discussion_list:
        return []
    shown: list[tuple[Kind, int, Habits | Bearer]] = []
    if sender.results:
        shown.append((Kind.HABITS, key_of(sender.domain), _habits_in(excerpt, sender)))
    if sender.name and not sender.failed:
        shown += [(Kind.NAME, key_of(name), bearer) for name, bearer in names_in(excerpt, sender)]
    return shown


def _habits_in(excerpt: Excerpt, sender: Sender) -> Habits:
    passed = sender.passed
    return Habits(
        passed=int(passed),
        not_passed=int(not passed),
        signs=passed and is_signed(excerpt, sender),
        lists=(sender.list_id,) if sender.list_id else (),
        failed=int(sender.failed or not sender.proofs),
        couriers=() if passed else tuple(sorted(sender.proofs - {sender.domain})),
    )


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
