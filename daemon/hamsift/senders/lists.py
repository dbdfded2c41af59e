"""The rules that the operator writes: exempt recipients, and senders to allow or block."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec

from hamsift.core.acts import Version
from hamsift.core.author import Author, name_in
from hamsift.core.ids import key_of
from hamsift.core.learning.learner import Learner
from hamsift.core.ledger import facts
from hamsift.core.ledger.facts import Fact
from hamsift.core.scoring.case import Case, Ruling
from hamsift.core.verdict import Note, Overruled
from hamsift.core.view import View
from hamsift.senders.conduits import plain_envelope_sender
from hamsift.senders.doubts import Doubt, doubt_of, doubt_unless_proved
from hamsift.senders.identity import sender_in
from hamsift.senders.known import AuthorListing, KnownSenders, Listing
from hamsift.settings.schema import SITE
from hamsift.store.database import Database
from hamsift.store.fact_kinds import FactKind
from hamsift_filters.message.addresses import (
    carried_in,
    distinct,
    is_forwarders,
    parse_pattern,
    patterns_for,
)
from hamsift_filters.message.hosts import mail_owner, public_suffix

AnyListing = Listing | AuthorListing
Listed = tuple[str, str] | Author
"""An entry is for a scope and a sender, or for an author."""


class ListEntry(NamedTuple):
    listing: AnyListing
    version: Version | None
    """An entry of the settings has no version, and can be changed only there."""

    @property
    def in_settings(self) -> bool:
        return self.version is None

    @property
    def order(self) -> tuple[int, str, str, int]:
        """The senders' entries come first, and then the authors'."""
        if isinstance(self.listing, AuthorListing):
            return 1, *self.listing.author, 0
        return 0, self.listing.scope, self.listing.sender, int(self.in_settings)

    def as_json(self) -> dict[str, object]:
        return self.listing.as_json() | {"source": "settings" if self.in_settings else "ledger"}

    def is_about(self, words: str) -> bool:
        """Say whether the entry holds these words, or covers the address or domain in them."""
        names = self.order[1:3]
        with contextlib.suppress(ValueError):
            if not set(names).isdisjoint(patterns_for(parse_pattern(words))):
                return True
        return any(words.lower() in name.lower() for name in names)


def exempt(case: Case) -> Ruling | None:
    """Complaints quote spam, and must reach someone all the same."""
    names = (case.recipient.partition("@")[0], *patterns_for(case.recipient))
    for name in names:
        if name in case.settings.policy.exempt_recipients:
            return Ruling("ham", Note.EXEMPT, f"{name} is in policy.exempt_recipients")
    return None


def listed(case: Case) -> Ruling | None:
    """The nearest scope decides, and within it the nearest pattern. In a tie, blocking wins."""
    if not (case.settings.listings or case.counts.known[KnownSenders].has_any(FactKind.LISTING)):
        return None
    ruling = None
    for listing, match in _nearest_first(case):
        grounds = f"{match.pattern} is listed for {listing.scope or 'the whole site'}"
        note = Note.ALLOWED if listing.allow else Note.BLOCKED
        if ruling:
            if note is not ruling.note:
                case.pass_over(note, grounds, Overruled.NEARER_ENTRY)
        elif not listing.allow:
            ruling = Ruling("spam", note, grounds)
        elif doubt := match.doubt or doubt_unless_proved(case, proved=match.proved):
            case.pass_over(note, grounds, doubt)
        else:
            ruling = Ruling(case.ham_label, note, grounds)
    return ruling


class _Match(NamedTuple):
    """A match is a listed pattern that fits an address of the mail. A block ignores its doubt."""

    pattern: str
    doubt: Doubt | None
    proved: bool

    @property
    def distance(self) -> int:
        """A relay's sender comes before the relay's address, and addresses before domains."""
        if self.pattern.startswith("@"):
            return 1000 - len(self.pattern)
        return 0 if carried_in(self.pattern) else 1


def _nearest_first(case: Case) -> Iterator[tuple[Listing, _Match]]:
    """Give the listings that fit the mail and the recipient, in the order in which they count."""
    if not (matches := case.once(_listed_patterns)):
        return
    for scope in (*patterns_for(case.recipient), SITE):
        found = [
            (each, match) for match in matches for each in _listings(case, scope, match.pattern)
        ]
        yield from sorted(found, key=lambda each: (each[1].distance, each[0].allow))


def _listed_patterns(case: Case) -> list[_Match]:
    sender, envelope_sender = sender_in(case), case.envelope.sender or ""
    courier, checks = plain_envelope_sender(envelope_sender), sender.checks
    # DMARC says nothing of the envelope sender, so that needs a proof of its own.
    courier_proved = checks.vouched_by((mail_owner(courier),))
    courier_doubt = None if courier_proved or not checks.results else Doubt.NOT_VOUCHED
    # Any server may pass a stranger's mail on under its own name, as a redirect does.
    courier_proved &= bool(sender.list_id) or mail_owner(courier) == sender.domain
    written_by = name_in(case.opinion.excerpt, case.settings) if case.opinion else ""
    addresses = (
        (sender.tagged, doubt_of(sender), sender.is_proved),
        (
            courier,
            Doubt.FORWARDED if is_forwarders(envelope_sender) else courier_doubt,
            courier_proved,
        ),
        (sender.author, None if sender.trusted_author else Doubt.ONLY_NAMED, False),
        # A text's author may be an address, which the writer may simply have typed.
        (distinct(written_by) if "@" in written_by[1:] else "", None, False),
    )
    known, configured = case.counts.known[KnownSenders].listed, case.settings.listed_senders
    best: dict[str, _Match] = {}
    # Where several addresses fit one pattern, the best claim comes last.
    for address, doubt, proved in sorted(addresses, key=lambda each: (not each[1], each[2])):
        for pattern in patterns_for(address):
            if pattern in known or pattern in configured:
                best[pattern] = _Match(pattern, doubt, proved)
    return list(best.values())


def _listings(case: Case, scope: str, pattern: str) -> list[Listing]:
    stored = case.counts.known[KnownSenders].get(FactKind.LISTING, Listing, scope, pattern)
    allow = case.settings.listings.get((scope, pattern))
    configured = None if allow is None else Listing(scope, pattern, allow)
    return list(filter(None, (configured, stored)))


def entries(view: View) -> list[ListEntry]:
    found = [
        ListEntry(_decoded(kind, stored.value), _version(kind, stored))
        for kind in (FactKind.LISTING, FactKind.AUTHOR_LISTING)
        for stored in facts.of_kind(view.db, kind)
        if stored.value
    ]
    configured = view.policy.settings.listings
    found += [ListEntry(Listing(*key, allow), None) for key, allow in configured.items()]
    return sorted(found, key=lambda entry: entry.order)


def entries_as_json(view: View) -> list[dict[str, object]]:
    return [entry.as_json() for entry in entries(view)]


def stored_as_json(listing: AnyListing) -> dict[str, object]:
    return ListEntry(listing, Version()).as_json()


def listed_by(listing: AnyListing) -> Listed:
    return listing.author if isinstance(listing, AuthorListing) else (listing.scope, listing.sender)


def listing_of(listed: Listed, *, allow: bool) -> AnyListing:
    return AuthorListing(listed, allow) if isinstance(listed, Author) else Listing(*listed, allow)


def is_whole_ending(pattern: str) -> bool:
    """Say whether the pattern is one such as @com or @co.uk, which no single sender owns."""
    domain = pattern.removeprefix("@")
    return domain != pattern and ("." not in domain or public_suffix(domain) == domain)


def version_of(db: Database, listed: Listed) -> Version:
    kind, key = _fact_for(listed)
    return _version(kind, stored) if (stored := facts.stored(db, kind, key)) else Version()


def joint_version(db: Database, chosen: list[Listed]) -> Version:
    """Each new entry has a higher number than any before, so it changes this one."""
    return Version(max(version_of(db, each).number for each in chosen))


def add_listings(learner: Learner, listings: Iterable[AnyListing]) -> None:
    """A listing takes the place of any other for the same scope and sender, or the same author.

    One that is there already keeps its version, and the name and time of whoever made it.
    """
    latest = {_fact_for(listed_by(listing)): listing for listing in listings}
    with learner.transaction() as begun:
        for fact, listing in latest.items():
            owner = key_of(listing.scope) if isinstance(listing, Listing) else None
            if (value := msgspec.msgpack.encode(listing)) != facts.value(begun.db, *fact):
                begun.set_fact(Fact(*fact, value, owner, begun.by))


def unlist(learner: Learner, listed: Listed) -> bool:
    fact = _fact_for(listed)
    with learner.transaction() as begun:
        if found := facts.value(begun.db, *fact) is not None:
            begun.set_fact(Fact(*fact, None, changed_by=begun.by))
    return found


def _decoded(kind: FactKind, value: bytes) -> AnyListing:
    if kind is FactKind.AUTHOR_LISTING:
        return msgspec.msgpack.decode(value, type=AuthorListing)
    return msgspec.msgpack.decode(value, type=Listing)


def _version(kind: FactKind, stored: facts.Stored) -> Version:
    if stored.value is None:
        return Version(by=stored.changed_by, at=stored.at)
    state = "allow" if _decoded(kind, stored.value).allow else "block"
    return Version(stored.serial, state, stored.changed_by, stored.at)


def _fact_for(listed: Listed) -> tuple[FactKind, int]:
    if isinstance(listed, Author):
        return FactKind.AUTHOR_LISTING, listed.key
    return FactKind.LISTING, key_of(*listed)
