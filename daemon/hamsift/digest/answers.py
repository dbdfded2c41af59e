"""What a user sees of one digest on their page, and what their answers change.

A link names its user and its digest, and every step starts from that digest's entries. So no form
can reach other mail, and one that is stale or sent twice finds nothing more to do. A step
that would overturn what has been said since the page was shown raises ChangedError.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from hamsift.core.acts import ChangedError, Version
from hamsift.core.learning.learner import Learner
from hamsift.core.learning.transaction import Transaction
from hamsift.core.ledger import reports, verdicts
from hamsift.core.report import Rank, Receipt, Reference, Report, Source
from hamsift.core.times import format_moment
from hamsift.core.view import View
from hamsift.digest import links, users
from hamsift.digest.links import Link
from hamsift.digest.users import Entry, Kind, State, User
from hamsift.digest.wording import Heading, heading_of
from hamsift.quality import confirmations, trust

# "The rest is junk" teaches only the most doubtful few, and a few of the audit's draws.
MOST_TAUGHT, MOST_AUDITED = 3, 5


Taught = list[tuple[Report, Receipt]]


class Visit(NamedTuple):
    link: Link
    user: User


class Row(NamedTuple):
    place: int
    """A form names a mail by its place, since a verdict's id would let anyone report it."""
    heading: Heading
    when: str
    said_junk: bool | None
    by_helpdesk: bool
    """The user cannot take back what the helpdesk has said for them."""


class Sheet(NamedTuple):
    listed: list[Row]
    questions: list[Row]
    unlisted: int
    is_answered: bool


def visit_by(view: View, token: str) -> Visit | None:
    """Give None alike for a link that is forged, that has expired, or whose user is purged."""
    link = links.link_in(token, links.stored_secret(view.db))
    user = users.with_handle(view.db, link.handle) if link and view.clock() < link.expires else None
    return Visit(link, user) if link and user else None


def sheet_of(view: View, visit: Visit) -> Sheet:
    with view.db.reading():
        entries = users.entries_of(view.db, visit.link.handle, visit.link.digest)
        ids = [entry.verdict for entry in entries if entry.kind != Kind.COUNTED]
        stored = {row.id: row for row in verdicts.with_ids(view.db, ids)}
        said = users.reports_by(view.db, visit.user.address, ids)
    rows: dict[int, list[Row]] = {kind: [] for kind in Kind}
    for entry in entries:
        if row := stored.get(entry.verdict):
            own = said.get(row.id, [])
            if entry.kind == Kind.QUESTION:
                # A question is asked even if the mail was reported, or the answers would be biased.
                own = [each for each in own if each.source == Source.ANSWER]
            is_junk = own[-1].label in view.settings.junk if own else None
            by_helpdesk = bool(own) and own[-1].rank == Rank.REVIEWER
            when = format_moment(row.at, seconds=False)
            rows[entry.kind].append(
                Row(entry.place, heading_of(row.excerpt), when, is_junk, by_helpdesk)
            )
    unlisted = len(entries) - len(ids)
    return Sheet(rows[Kind.LISTED], rows[Kind.QUESTION], unlisted, _is_whole(entries))


def say_good(learner: Learner, visit: Visit, place: int) -> Taught:
    with learner.transaction() as begun:
        entries = _entries(begun, visit, Kind.LISTED, place)
        source = Source.ANSWER if _is_whole(entries) else Source.DIGEST
        batch = [_report(visit, entry.verdict, "ham", source) for entry in entries]
        return _teach(learner, begun, batch)


def take_back(learner: Learner, visit: Visit, place: int) -> None:
    """Withdraw what the user has said of a listed mail, which their page showed as good."""
    address = visit.user.address
    with learner.transaction() as begun:
        for entry in _entries(begun, visit, Kind.LISTED, place):
            for own in users.reports_by(begun.db, address, [entry.verdict]).values():
                if (last := own[-1]).label in begun.settings.junk:
                    by = last.reporter if last.rank == Rank.REVIEWER else address
                    raise ChangedError(Version(last.id, by=by))
                for report in own:
                    if report.rank == Rank.USER:
                        begun.undo(report)


def answer(learner: Learner, visit: Visit, place: int, label: str) -> Taught:
    with learner.transaction() as begun:
        entries = _entries(begun, visit, Kind.QUESTION, place)
        batch = [_report(visit, entry.verdict, label, Source.ANSWER) for entry in entries]
        return _teach(learner, begun, batch)


def say_rest_is_junk(learner: Learner, visit: Visit, shown_good: Collection[int] = ()) -> Taught:
    """The list is now answered whole, so each of its mails has a plain label."""
    address = visit.user.address
    with learner.transaction() as begun:
        entries = _entries(begun, visit, Kind.LISTED)
        if _is_whole(entries):
            return []
        ids = [entry.verdict for entry in entries]
        said = users.reports_by(begun.db, address, ids)
        if any(entry.place in shown_good and entry.verdict not in said for entry in entries):
            raise ChangedError(Version(by=address))
        users.advance(begun.db, visit.link.handle, visit.link.digest, State.ANSWERED_WHOLE)
        if (record := trust.trust_in(learner.view, address)) and not record.weight:
            return []
        rest = [name for name in ids if name not in said]
        confirmations.add(begun.db, rest, address, begun.now)
        drawn = begun.db.run_in("SELECT id FROM verdicts WHERE drawn = 1 AND id IN", rest)
        audited = sorted((name for (name,) in drawn), key=lambda name: name[12:])[:MOST_AUDITED]
        # These lessons rank below a report on one mail, so they decide no sender and no copies.
        taught = [
            _report(visit, name, "spam", Source.ANSWER, Rank.INFERRED)
            for name in dict.fromkeys(rest[:MOST_TAUGHT] + audited)
        ]
        repeated = [
            _report(visit, name, own[-1].label or "", Source.ANSWER) for name, own in said.items()
        ]
        return _teach(learner, begun, repeated + taught)


def reopen(learner: Learner, visit: Visit) -> None:
    """Take back "the rest is junk". What the user said of single mails still stands."""
    address, link = visit.user.address, visit.link
    with learner.transaction() as begun:
        db, ids = begun.db, [entry.verdict for entry in _entries(begun, visit, Kind.LISTED)]
        confirmations.delete_of(db, address, ids)
        sql = "UPDATE digest_entries SET state = ? WHERE handle = ? AND digest = ?"
        db.run(sql, int(State.SENT), link.handle, link.digest)
        for (message,) in db.run_in("SELECT id FROM messages WHERE name IN", ids):
            own = [
                each
                for each in reports.about(begun.db, message)
                if each.reporter == address and each.stands
            ]
            for report in own:
                is_only_word = report.rank == Rank.USER and all(
                    each.source == Source.ANSWER for each in own
                )
                if report.source == Source.ANSWER and not is_only_word:
                    begun.undo(report)


def _entries(begun: Transaction, visit: Visit, kind: Kind, place: int | None = None) -> list[Entry]:
    entries = users.entries_of(begun.db, visit.link.handle, visit.link.digest)
    return [each for each in entries if each.kind == kind and place in (None, each.place)]


def _is_whole(entries: Sequence[Entry]) -> bool:
    return any(entry.state == State.ANSWERED_WHOLE for entry in entries)


def _report(visit: Visit, name: str, label: str, source: Source, rank: Rank = Rank.USER) -> Report:
    return Report(label, source, Reference(name), visit.user.address, rank)


def _teach(learner: Learner, begun: Transaction, batch: Sequence[Report]) -> Taught:
    return list(zip(batch, learner.teach(begun, batch), strict=True))
