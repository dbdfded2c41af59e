"""A user's own senders are their list entries and their personal lessons."""

from typing import NamedTuple

from hamsift.core.acts import ChangedError, Version
from hamsift.core.ids import key_of
from hamsift.core.learning.learner import Learner
from hamsift.core.ledger import messages
from hamsift.core.report import Rank
from hamsift.core.view import View
from hamsift.digest.wording import heading_of
from hamsift.senders import lists
from hamsift.senders.known import Listing
from hamsift.senders.wishes import WishChanges
from hamsift.store.database import Database
from hamsift.store.fact_kinds import FactKind

# Every process holds all list entries in memory, so one user may add only so many.
MOST_LISTED = 500
LATEST_LESSONS = 300


class PersonalLesson(NamedTuple):
    report: int
    sender: str
    is_junk: bool
    by_helpdesk: bool


class OwnSenders(NamedTuple):
    entries: list[lists.ListEntry]
    lessons: list[PersonalLesson]
    """Each sender has their latest lesson here."""


def senders_of(view: View, user: str) -> OwnSenders:
    with view.db.reading():
        entries = [
            each
            for each in lists.entries(view)
            if isinstance(each.listing, Listing) and each.listing.scope == user
        ]
        latest = {lesson.sender: lesson for lesson in reversed(_lessons(view.db, user))}
    return OwnSenders(entries, [latest[sender] for sender in sorted(latest)])


def put_on_list(learner: Learner, user: str, sender: str, *, allow: bool) -> bool:
    """Say whether there was room for the entry."""
    sql = "SELECT count(*) FROM facts WHERE owner = ? AND kind = ? AND value IS NOT NULL"
    if has_room := learner.db.value(sql, key_of(user), int(FactKind.LISTING)) < MOST_LISTED:
        lists.add_listings(learner, [Listing(user, sender, allow)])
    return bool(has_room)


def forget_lesson(learner: Learner, user: str, report: int) -> None:
    """This lesson, and earlier ones on its sender, stop deciding. The model keeps them."""
    with learner.transaction() as begun:
        lessons = _lessons(begun.db, user)
        senders = {lesson.sender for lesson in lessons if lesson.report == report}
        on_sender = [lesson for lesson in lessons if lesson.sender in senders]
        if on_sender and (last := on_sender[0]).report != report:
            raise ChangedError(Version(last.report, by=None if last.by_helpdesk else user))
        for lesson in on_sender:
            begun.pending(WishChanges).note_report(lesson.report)
            sql = "DELETE FROM wishes WHERE report = ? AND owner = ?"
            begun.db.run(sql, lesson.report, key_of(user))


def _lessons(db: Database, user: str) -> list[PersonalLesson]:
    rows = db.run(
        "SELECT DISTINCT report, message, junk, rank FROM wishes "
        "JOIN reports ON reports.id = report "
        "WHERE owner = ? AND withdrawn_at IS NULL ORDER BY report DESC LIMIT ?",
        *(key_of(user), LATEST_LESSONS),
    )
    return [
        PersonalLesson(
            report,
            heading_of(messages.of_report(db, message).excerpt).address,
            bool(junk),
            rank == Rank.REVIEWER,
        )
        for report, message, junk, rank in rows
    ]
