"""What the site knows of senders, and each process's copy of it."""

from collections import Counter
from enum import IntEnum
from functools import cache
from typing import TypeVar

import msgspec

from hamsift.core.author import Author
from hamsift.core.ids import key_of
from hamsift.core.scoring.compact import NOTHING, CompactMap
from hamsift.core.scoring.counts import FactChanges, Memory
from hamsift.store.fact_kinds import FactKind

T = TypeVar("T")

_PRESENT = "present"

_decoder = cache(msgspec.msgpack.Decoder)


FROM_OUTGOING_MAIL = (FactKind.CORRESPONDENT, FactKind.SENT)
WITHOUT_VALUES = (*FROM_OUTGOING_MAIL, FactKind.VOICES)
WITH_VALUES = (
    FactKind.LISTING,
    FactKind.WISH,
    FactKind.HABITS,
    FactKind.NAME,
    FactKind.AUTHOR_LISTING,
    FactKind.RECORD,
)


class Force(IntEnum):
    """A force says how far a wish decides its subject. The numbers are stored."""

    ABSOLUTE = 0
    """Releases before 2.0 made absolute wishes, which ask for no proof."""
    DECIDES = 1
    LEANS = 2


class Listing(msgspec.Struct, frozen=True, array_like=True):
    scope: str
    """The scope is SITE, a recipient or an @domain."""
    sender: str
    """The sender is an address or an @domain."""
    allow: bool

    def as_json(self) -> dict[str, object]:
        action = "allow" if self.allow else "block"
        return {"action": action, "sender": self.sender, "recipient": self.scope or None}


class AuthorListing(msgspec.Struct, frozen=True, array_like=True):
    author: Author
    allow: bool

    def as_json(self) -> dict[str, object]:
        action, (name, publisher) = "allow" if self.allow else "block", self.author
        whom = {"sender": None, "recipient": None, "author": name, "publisher": publisher or None}
        return {"action": action, **whom}


class Record(msgspec.Struct, frozen=True, array_like=True):
    """A record sums up what people have said of an author's latest texts."""

    good: int
    strikes: int


class Wish(msgspec.Struct, frozen=True, array_like=True):
    """A wish is a user's latest report on a sender or list."""

    label: str
    lesson: int
    proofs: tuple[str, ...]
    """The proofs are the hosts that vouched for the reported message."""
    force: Force = Force.ABSOLUTE


class Habits(msgspec.Struct, frozen=True, array_like=True):
    """Habits say how a domain's latest ham arrived."""

    passed: int
    not_passed: int
    signs: bool
    """A domain signs if its ham carries its own DKIM signature, which survives forwarding."""
    lists: tuple[str, ...]
    failed: int
    """This many of the lessons that did not pass failed a check, or had no host to vouch."""
    couriers: tuple[str, ...]
    """Couriers are the mailing services and forwarders that vouched for unproved lessons."""

    @property
    def usually_passes(self) -> bool:
        return self.passed >= max(2, 4 * self.not_passed)

    @property
    def seldom_fails(self) -> bool:
        return self.passed + self.not_passed - self.failed >= max(2, 4 * self.failed)


class Bearer(msgspec.Struct, frozen=True, array_like=True):
    """A bearer is a domain whose ham has a given display name."""

    domain: str
    lessons: int
    """No lessons are counted for a person's name."""
    is_brand: bool = False
    """A name is a brand if the domain is named after it."""
    links: tuple[str, ...] = ()
    """The links are the domains that the bearer's ham links to."""
    phrases: tuple[int, ...] = ()
    """The phrases are hashes of a sample of the bearer's wording."""


class KnownSenders(Memory):
    def __init__(self, *, with_outgoing_mail: bool = False) -> None:
        """Facts from outgoing mail may be millions, and bear only on mail with an envelope."""
        self.kinds = [
            kind
            for kind in WITH_VALUES + WITHOUT_VALUES
            if with_outgoing_mail or kind not in FROM_OUTGOING_MAIL
        ]
        self._keys: dict[int, CompactMap] = {
            kind: CompactMap((_PRESENT,)) for kind in WITHOUT_VALUES
        }
        self._values: dict[int, dict[int, bytes]] = {kind: {} for kind in WITH_VALUES}
        self.listed: Counter[str] = Counter()
        """Some scope lists each of these patterns. Most mail matches none, which is soon seen."""

    def update(self, kind: int, changes: FactChanges) -> None:
        if kind in self._keys:
            self._keys[kind].update(
                (key, NOTHING if value is None else 0) for _, key, value in changes
            )
            return
        values = self._values[kind]
        for _, key, value in changes:
            earlier = values.pop(key, None)
            if value is not None:
                values[key] = value
            if kind == FactKind.LISTING:
                self._count_listing(earlier, -1)
                self._count_listing(value, 1)

    def has_any(self, kind: FactKind) -> bool:
        return bool(self._values[kind])

    def has(self, kind: FactKind, *key: object) -> bool:
        """Only the kinds without values can be asked."""
        return bool(self._keys[kind]) and self.has_key(kind, key_of(*key))

    def has_key(self, kind: int, key: int) -> bool:
        return bool(self._keys[kind].get(key))

    def get(self, kind: FactKind, shape: type[T], *key: object) -> T | None:
        return self.by_key(kind, shape, key_of(*key)) if self._values[kind] else None

    def by_key(self, kind: FactKind, shape: type[T], key: int) -> T | None:
        value = self._values[kind].get(key)
        return None if value is None else _decoder(shape).decode(value)  # type: ignore[arg-type]

    def _count_listing(self, value: bytes | None, amount: int) -> None:
        if value is not None:
            pattern = _decoder(Listing).decode(value).sender
            self.listed[pattern] += amount
            if not self.listed[pattern]:
                del self.listed[pattern]
