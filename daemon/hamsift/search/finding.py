"""The one search behind the page, the command and the API."""

from collections.abc import Iterator
from typing import Annotated, NamedTuple, TypedDict

from msgspec import Meta

from hamsift.core.ids import AFTER_EVERY_ID, first_id, is_id
from hamsift.core.ledger import reports, verdicts
from hamsift.core.message import origin_for
from hamsift.core.records import StoredVerdict
from hamsift.core.verdict import Fate, FateName, Seconds, VerdictJson, verdict_json
from hamsift.core.view import View
from hamsift.search import entries, index, terms
from hamsift.search.attempts import Attempts
from hamsift.search.filters import Search, SearchError
from hamsift.search.index import Stretch, Wanted
from hamsift.search.terms import Party, Term
from hamsift.senders.identity import author_of
from hamsift.store.database import Database
from hamsift_filters.message.addresses import addresses_in

# One page fetches at most this many verdicts. Only a ledger that is not yet indexed comes near it.
MOST_READ = 100_000
# A count fetches about this many at most, so that it costs little in a ledger of any size.
MOST_COUNTED = 1000
SHOWN_CHARS = 120


# `from` is a keyword, so a class cannot declare it.
_Addresses = TypedDict("_Addresses", {"from": str, "to": list[str]})


class FoundJson(VerdictJson, _Addresses):
    """A message that a search found."""

    time: Seconds
    fate: FateName
    tries: int
    taught: str | None
    subject: str
    text: Annotated[str, Meta(description="The start of the text, if there is no subject.")]
    attachments: list[str]
    message_id: str
    queue_id: str


class Found(NamedTuple):
    """A search finds each message once, however often its delivery was tried."""

    verdict: StoredVerdict
    """This is the verdict of the latest try that matches."""
    taught: str | None
    fate: str | None
    """The fate is what became of the message in the end."""
    tries: int

    def as_json(self) -> FoundJson:
        row, excerpt, envelope = self.verdict, self.verdict.excerpt, self.verdict.envelope
        return {
            "id": row.id,
            "time": row.at,
            **verdict_json(row.label, row.score, row.note, row.threshold),
            "fate": self.fate,
            "tries": self.tries,
            "taught": self.taught,
            "from": author_of(excerpt) or envelope.sender or "",
            "to": list(envelope.recipients) or addresses_in(excerpt.header("to")),
            "subject": excerpt.header("subject"),
            "text": "" if excerpt.header("subject") else excerpt.text[:SHOWN_CHARS],
            "attachments": [each.name or each.content_type for each in excerpt.attachments],
            "message_id": envelope.message_id or excerpt.header("message-id"),
            "queue_id": envelope.queue_id,
        }


class Results(NamedTuple):
    rows: list[Found]
    next: str | None
    """This is the `before` of the next page. A page that is short may still have one."""


class Total(NamedTuple):
    messages: int
    is_exact: bool
    """A total that is not exact is a lower bound."""


def run(view: View, search: Search, before: str, limit: int, *, in_bodies: bool = False) -> Results:
    """Returns a page of matches, newest first. SearchError names a value that makes no sense."""
    before = before.lower()
    if before and not is_id(before):
        raise SearchError("before", "must be a verdict id")
    with view.db.reading():
        rows, resume = _page(_Walk(view, search, in_bodies), before, limit)
        taught = reports.taught_labels(view.db, [each.verdict.id for each in rows])
    return Results([each._replace(taught=taught.get(each.verdict.id)) for each in rows], resume)


def count(view: View, search: Search, *, in_bodies: bool = False) -> Total:
    """Counts the rows that all the pages of a search have."""
    messages = read = 0
    with view.db.reading():
        for stretch in _Walk(view, search, in_bodies).stretches():
            if read >= MOST_COUNTED:
                return Total(messages, is_exact=False)
            messages += len(stretch.matches)
            read += stretch.read
    return Total(messages, is_exact=True)


class _Walk:
    """A walk goes back through the verdicts that match. Use it for one transaction only."""

    def __init__(self, view: View, search: Search, in_bodies: bool) -> None:
        self._db = db = view.db
        self.attempts = Attempts(db)
        chosen = [Term(entries.exact(*each)) for each in search.chosen(view.settings).items()]
        since, until = search.moment("since"), search.moment("until")
        self._since = first_id(since or 0)
        self._until = AFTER_EVERY_ID if until is None else first_id(until)
        named = {"from": search.sender, "to": search.recipient}
        parties = [Party.of(role, name) for role, name in named.items() if name.strip()]
        self._named = verdicts.get(db, search.verdict_id) if search.verdict_id else None
        readings = [[]] if self._named else _readings(db, search.text)
        self._wanted = Wanted([each + chosen for each in readings], parties, in_bodies=in_bodies)

    def stretches(self, before: str = "") -> Iterator[Stretch]:
        """A try is left out if a later one matches, so no message is on two pages."""
        start = min(before or self._until, self._until)
        if row := self._named:
            if self._since <= row.id < start and self._wanted.matches(row):
                yield Stretch([row], 1, row.id)
            return
        for stretch in index.find(self._db, self._wanted, self._since, start):
            yield stretch._replace(matches=list(filter(self._is_latest, stretch.matches)))

    def _is_latest(self, row: StoredVerdict) -> bool:
        return row.fate != Fate.DEFERRED or not any(
            row.id < each.id < self._until and self._wanted.matches(each)
            for each in self.attempts.including(row)
        )


def _readings(db: Database, text: str) -> list[list[Term]]:
    """Returns the ways to read a query, of which a verdict must match one.

    A lone word may also be a message's own id. Release 1.0 kept only a hash of that.
    """
    words, last = terms.terms_of(text), "".join(text.split()[-1:])
    origin = origin_for(last)
    if len(words) != 1 or not verdicts.origins_among(db, [origin]):
        return [words]
    by_id = [Term(entries.origin(origin))]
    return [by_id] if last.startswith("<") else [by_id, words]


def _page(walk: _Walk, before: str, limit: int) -> Results:
    rows: list[Found] = []
    read = 0
    for stretch in walk.stretches(before):
        for row in stretch.matches:
            if len(rows) == limit:
                return Results(rows, rows[-1].verdict.id)
            tries = walk.attempts.including(row)
            rows.append(Found(row, None, tries[-1].fate, len(tries)))
        read += stretch.read
        if read >= MOST_READ:
            return Results(rows, stretch.reached)
    return Results(rows, None)
