"""The campaigns: the largest recent ones, one with its copies, and the last hour's figures."""

from collections import Counter
from typing import Annotated, NamedTuple, TypedDict

from msgspec import Meta

from hamsift.campaigns import examples, membership
from hamsift.campaigns.examples import LabelInForce
from hamsift.campaigns.labels import COPIES_READ
from hamsift.core.acts import Version
from hamsift.core.ids import AFTER_EVERY_ID, DAY, HOUR, MINUTE, issued_at
from hamsift.core.ledger import reports, verdicts
from hamsift.core.paging import Id, Number, Slice, Time, first_of, key_in
from hamsift.core.records import StoredVerdict
from hamsift.core.verdict import UNSURE, Seconds
from hamsift.core.view import View
from hamsift.senders.identity import author_of, identify, sender_of
from hamsift.senders.known import KnownSenders
from hamsift.store.database import Database

RECENT_SECONDS = DAY
SENDERS_AMONG = 10_000
EXAMPLE_CHARS = 500
# The metrics leave out smaller campaigns, and look no further than the largest.
NOTABLE_COPIES = 10
MOST_COUNTED = 10_000
MOST_EXAMINED = 100


class ExampleJson(TypedDict):
    """The latest copy of a campaign."""

    id: str
    sender: str | None
    subject: str | None
    text: str


class CampaignJson(TypedDict):
    """A set of near-copies."""

    id: str
    count: Annotated[int, Meta(description="The copies whose verdicts are still stored.")]
    recent: Annotated[int, Meta(description="The copies that came in the period.")]
    senders: Annotated[int, Meta(description=f"The senders of the last {SENDERS_AMONG:,} copies.")]
    first_seen: Seconds
    last_seen: Seconds
    verdicts: dict[str, int]
    label: str | None
    lesson: int | None
    example: ExampleJson


class CopyJson(TypedDict):
    """One message of a campaign."""

    id: str
    time: Seconds
    label: str
    note: str | None
    sender: str | None


class Campaign(NamedTuple):
    id: str
    verdicts: Counter[str]
    recent_verdicts: Counter[str]
    """These count the copies that came since the time that was asked about."""
    senders: int
    first_seen: float
    example: StoredVerdict
    """The example is the campaign's latest copy."""
    label: LabelInForce | None

    @property
    def copies(self) -> int:
        return self.verdicts.total()

    @property
    def recent(self) -> int:
        return self.recent_verdicts.total()

    def as_json(self) -> CampaignJson:
        excerpt = self.example.excerpt
        return {
            "id": self.id,
            "count": self.copies,
            "recent": self.recent,
            "senders": self.senders,
            "first_seen": self.first_seen,
            "last_seen": issued_at(self.example.id) or self.example.at,
            "verdicts": dict(self.verdicts.most_common()),
            "label": self.label.label if self.label else None,
            "lesson": self.label.lesson if self.label else None,
            "example": {
                "id": self.example.id,
                "sender": author_of(excerpt) or None,
                "subject": excerpt.header("subject") or None,
                "text": excerpt.text[:EXAMPLE_CHARS],
            },
        }


class Hour(NamedTuple):
    campaigns: int
    largest: int
    uncaught: int
    labelled: int


def largest(view: View, since: float, limit: int, after: str = "") -> Slice[Campaign]:
    """Ranks campaigns by their copies since that time.

    Later slices keep the period of the first, or the ranks would shift as mail comes and ages.
    """
    until, last = membership.END_OF_TIME, None
    if after:
        since, until, last = key_in(after, tuple[Time, Time, tuple[Number, Id]])
    with view.db.reading():
        labels = examples.standing(view.db)
        ranked = membership.ranked(view.db, since, limit + 1, until=until, after=last)
        total = membership.count(view.db, since, until)
        period = since, min(until, view.clock())
        found = first_of(ranked, lambda rank: (*period, rank), limit, total)
        rows = [_campaign(view, name, since, labels) for _, name in found.rows]
    return Slice(list(filter(None, rows)), total, found.after)


def named(view: View, name: str, since: float | None = None) -> Campaign | None:
    """Find a campaign by its id, or by that of any of its verdicts."""
    since = view.clock() - RECENT_SECONDS if since is None else since
    with view.db.reading():
        found = membership.named(view.db, name)
        return _campaign(view, found, since, examples.standing(view.db)) if found else None


def copies(view: View, campaign: str, limit: int, before: str = "") -> list[StoredVerdict]:
    """List a campaign's copies, newest first, from just before a verdict's id."""
    ids = membership.latest(view.db, campaign, limit, before or AFTER_EVERY_ID)
    return sorted(verdicts.with_ids(view.db, ids), reverse=True)


def copies_slice(view: View, campaign: Campaign, after: str, limit: int) -> Slice[StoredVerdict]:
    rows = copies(view, campaign.id, limit + 1, key_in(after, Id) if after else "")
    return first_of(rows, lambda row: row.id, limit, campaign.copies)


def copy_as_json(row: StoredVerdict) -> CopyJson:
    sender = author_of(row.excerpt) or None
    return {"id": row.id, "time": row.at, "label": row.label, "note": row.note, "sender": sender}


def lessons_on(view: View, name: str) -> list[int]:
    """Give the numbers of the reports that label a campaign."""
    with view.db.reading():
        labels = examples.standing(view.db).get(membership.named(view.db, name) or name, [])
    return [label.lesson for label in labels]


def label_version(db: Database, name: str, seen: int) -> Version:
    labels = examples.standing(db).get(membership.named(db, name) or name)
    return reports.version_of(db, labels[-1].lesson if labels else None, seen)


def proved_good_senders(view: View, name: str) -> Counter[str]:
    """Counts, by domain, the latest copies that passed as good mail and whose sender is proved."""
    settings, campaign = view.settings, membership.named(view.db, name) or name
    senders = [
        sender_of(row.excerpt, settings.model.authserv_id)
        for row in copies(view, campaign, COPIES_READ)
        if row.label not in (*settings.junk, UNSURE)
    ]
    return Counter(sender.domain for sender in senders if sender.is_proved)


def last_hour(view: View) -> Hour:
    db, since = view.db, view.clock() - HOUR
    with db.reading():
        labels = examples.standing(db)
        ranked = membership.ranked(db, since, MOST_COUNTED)
        sizes = [size for size, _ in ranked if size >= NOTABLE_COPIES]
        junk, uncaught = sorted(view.settings.junk), 0
        for passed, name in membership.ranked(db, since, MOST_EXAMINED, without=junk):
            if passed > uncaught and passed >= NOTABLE_COPIES:
                uncaught = max(uncaught, _uncaught(view, name, since, labels.get(name, [])))
    return Hour(len(sizes), max(sizes, default=0), uncaught, len(labels))


def _uncaught(view: View, name: str, since: float, labels: list[LabelInForce]) -> int:
    """Count the copies that were not junked, and that nobody has answered for."""
    junk = view.settings.junk
    if labels and labels[-1].label not in junk:
        return 0
    given = membership.labels_in(
        view.db, name, max([since, *(each.at + MINUTE for each in labels)])
    )
    if not labels and junk.isdisjoint(given) and UNSURE not in given and _is_newsletter(view, name):
        return 0
    return sum(count for label, count in given.items() if label not in junk)


def _is_newsletter(view: View, name: str) -> bool:
    """A newsletter has one sender, who is proved, and whose mail the site has learned as ham."""
    latest = copies(view, name, 1)
    if not latest:
        return False
    with view.counts.lock:
        known = view.counts.known[KnownSenders]
        sender = identify(latest[0].excerpt, view.settings.model.authserv_id, known)
    is_known = sender.is_proved and sender.habits is not None
    return is_known and membership.senders(view.db, name, SENDERS_AMONG) == 1


def _campaign(
    view: View, name: str, since: float, labels: dict[str, list[LabelInForce]]
) -> Campaign | None:
    db = view.db
    if not (latest := copies(view, name, 1)):
        return None
    return Campaign(
        id=name,
        verdicts=membership.labels_in(db, name),
        recent_verdicts=membership.labels_in(db, name, since),
        senders=membership.senders(db, name, SENDERS_AMONG),
        first_seen=issued_at(membership.earliest(db, name)) or 0,
        example=latest[0],
        label=labels[name][-1] if name in labels else None,
    )
