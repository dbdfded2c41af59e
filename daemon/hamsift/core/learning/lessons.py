"""Who has taught what, and how far each is trusted."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from hamsift.core.acts import Version
from hamsift.core.learning.history import History
from hamsift.core.ledger import messages, reports, selections
from hamsift.core.paging import Number, Slice, first_of, key_in
from hamsift.core.records import DAMAGED, StoredMessage, StoredReport
from hamsift.core.report import Rank, Selection
from hamsift.core.view import View
from hamsift.store.database import Database
from hamsift_filters.message import Excerpt

# Learning from silence can leave millions of lessons under one name.
COUNT_LIMIT = 100_000


class ListedReport(NamedTuple):
    report: StoredReport
    message: StoredMessage


class Effect(NamedTuple):
    """An effect counts people's lessons of ham and of spam, before and after an undo."""

    before: Counter[str]
    after: Counter[str]
    needed: int
    """The model needs this many lessons of each side to be ready."""

    @property
    def empties(self) -> bool:
        return self.before.total() > 0 and not self.after.total()

    @property
    def disables(self) -> bool:
        """Say whether the undo empties the model, or leaves a ready one unready."""
        return self.empties or min(self.after.values()) < self.needed <= min(self.before.values())


def standing(view: View, selection: Selection, limit: int | None) -> list[ListedReport]:
    with view.db.reading():
        return _listed(view, selections.selected(view.db, selection, limit))


def undoable(view: View, selection: Selection) -> list[ListedReport]:
    with view.db.reading():
        return _listed(view, selections.selected(view.db, selection, forgotten=True))


def numbers_for(view: View, name: str) -> list[int]:
    """Give the numbers of the reports on one message."""
    message = messages.named(view.db, name)
    return [report.id for report in reports.about(view.db, message.id)] if message else []


def undoable_slice(view: View, selection: Selection, after: str, limit: int) -> Slice[ListedReport]:
    """List, newest first, the same reports that an undo of the selection would take back."""
    rest = selection._replace(below=key_in(after, Number)) if after else selection
    with view.db.reading():
        rows = _listed(view, selections.selected(view.db, rest, limit + 1, forgotten=True))
        total = selections.count_undoable(view.db, selection, COUNT_LIMIT)
    found = first_of(rows, lambda row: row.report.id, limit, total)
    return found._replace(is_exact=total < COUNT_LIMIT)


def undoable_numbers(view: View, selection: Selection) -> list[int]:
    return selections.undoable_ids(view.db, selection)


def count_undone(view: View, selection: Selection) -> Counter[str]:
    return selections.count_undone(view.db, selection)


def correction_version(db: Database, name: str, seen: int = 0) -> Version:
    """A user's report is no new version, since a correction outranks it anyway."""
    message = messages.named(db, name)
    review = History.read(db, message).review if message else None
    return reports.version_of(db, review.id if review else None, seen)


def effect_of_undoing(view: View, numbers: Sequence[int]) -> Effect:
    """Work out an undo without making it, allowing for the reports that would come back."""

    def side(label: str | None) -> str:
        return "spam" if label in view.settings.junk else "ham"

    before, chosen = Counter(ham=0, spam=0), set(numbers)
    with view.db.reading():
        for label, amount in reports.peoples_lessons(view.db).items():
            before[side(label)] += amount
        after = before.copy()
        for history in _histories(view, numbers):
            old = history.lesson
            for report in history.reports:
                if report.id in chosen:
                    history.undo(report.id, view.clock())
            for lesson, sign in ((old, -1), (history.rightful_lesson(), 1)):
                if lesson and lesson.rank > Rank.SELF_TAUGHT:
                    after[side(lesson.label)] += sign
    return Effect(before, after, view.settings.model.min_lessons)


def _histories(view: View, numbers: Sequence[int]) -> Iterator[History]:
    """Yield the history of each message that these reports are about, once and without its text."""
    seen = set()
    for start in range(0, len(numbers), reports.PAGE_ROWS):
        rows = reports.alongside(view.db, numbers[start : start + reports.PAGE_ROWS])
        for message, about in groupby(rows, lambda report: report.message):
            if message not in seen:
                seen.add(message)
                yield History(StoredMessage(message, "", Excerpt(0)), list(about))


def from_people(view: View) -> Iterator[tuple[Excerpt, str]]:
    """Yield the excerpt and label of every lesson but the self-taught."""
    with view.db.reading():
        for lesson in reports.lessons(view.db):
            if lesson.rank > Rank.SELF_TAUGHT and lesson.excerpt != DAMAGED:
                yield lesson.excerpt, lesson.label


def _listed(view: View, chosen: list[StoredReport]) -> list[ListedReport]:
    return [ListedReport(report, messages.of_report(view.db, report.message)) for report in chosen]
