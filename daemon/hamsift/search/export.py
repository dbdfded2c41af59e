"""Exports verdicts and lessons as rows, a page at a time. Nothing is held open between pages."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Generic, NamedTuple, TypedDict, TypeVar

from msgspec import Meta

from hamsift.core.content import reading
from hamsift.core.ids import AFTER_EVERY_ID, ID_PATTERN, first_id
from hamsift.core.ledger import damage, reports, selections, verdicts
from hamsift.core.message import NO_ENVELOPE, Envelope
from hamsift.core.records import DAMAGED, StoredVerdict
from hamsift.core.report import Rank, Selection
from hamsift.core.verdict import UNSURE, FateName, Seconds, VerdictJson, verdict_json
from hamsift.core.view import View
from hamsift.settings import Settings
from hamsift.sources import exported
from hamsift.sources.table_layout import author_field
from hamsift.store.database import Database
from hamsift_filters.message import Excerpt
from hamsift_filters.message.url_secrets import IDENTIFYING_FIELDS, without_url_secrets

MAIL_HEADERS = ("from", "to", "subject")

_FIRST = ("id", "time", "label", "text", "author", "message_id", "publisher")
_LAST = ("kind", "metadata", "fingerprint")

# A page looks through at most this many rows, so a rare label cannot make one query long.
STRETCH = 50_000


class _Content(TypedDict):
    text: str
    author: str | None
    message_id: str | None
    publisher: str | None
    kind: str
    metadata: dict[str, str]
    fingerprint: str


class ExportedVerdictJson(VerdictJson, _Content):
    """A verdict with its text, as `hamsift export verdicts` writes it."""

    time: Seconds
    inlet: str
    fate: FateName
    taught: str | None


class ExportedLessonJson(_Content):
    """A lesson with its text, as `hamsift export lessons` writes it."""

    id: str
    time: Seconds
    label: str
    lesson: int
    reporter: str
    source: str
    rank: Annotated[str, Meta(description="`inferred`, `user` or `reviewer`.")]


Row = Mapping[str, object]
RowT = TypeVar("RowT", bound=Row, covariant=True)


class ExportPage(NamedTuple, Generic[RowT]):
    rows: Sequence[RowT]
    next: str | None
    """This is the `after` of the following page, or None at the end."""


class Export(NamedTuple):
    columns: tuple[str, ...]
    read: Callable[[View, Selection, str, int], ExportPage[Row]]
    """The function takes `after`, which is empty at first, and the most rows to give."""
    cursor: re.Pattern[str]
    other_labels: tuple[str, ...] = ()

    def labels(self, settings: Settings) -> tuple[str, ...]:
        return (*settings.label_names, *self.other_labels)


class _LessonRow(NamedTuple):
    number: int
    name: str
    at: float
    label: str
    rank: int
    source: str
    reporter: str
    excerpt: Excerpt
    envelope: Envelope
    """The envelope is empty if the message's verdict has expired, or if it never had one."""


def verdict_rows(
    view: View, selection: Selection, after: str, limit: int
) -> ExportPage[ExportedVerdictJson]:
    with view.db.reading():
        found, following = _verdicts_after(view.db, selection, after, limit)
        taught = reports.taught_labels(view.db, [each.id for each in found])
    author = _author_header(view.settings)
    rows: list[ExportedVerdictJson] = [
        {
            "id": each.id,
            "time": each.at,
            **verdict_json(each.label, each.score, each.note, each.threshold),
            "inlet": each.inlet,
            "fate": each.fate,
            "taught": taught.get(each.id),
            **_content(each.excerpt, each.envelope, author),
        }
        for each in found
    ]
    return ExportPage(rows, following)


def lesson_rows(
    view: View, selection: Selection, after: str, limit: int
) -> ExportPage[ExportedLessonJson]:
    with view.db.reading():
        found, following = _lessons_after(view.db, selection, int(after or 0), limit)
    author = _author_header(view.settings)
    rows: list[ExportedLessonJson] = [
        {
            "id": each.name,
            "time": each.at,
            "label": each.label,
            "lesson": each.number,
            "reporter": each.reporter,
            "source": each.source,
            "rank": Rank(each.rank).name.lower(),
            **_content(each.excerpt, each.envelope, author),
        }
        for each in found
        if each.excerpt != DAMAGED
    ]
    return ExportPage(rows, None if following is None else str(following))


def _author_header(settings: Settings) -> str:
    return (author_field(settings) or "").lower()


def _content(excerpt: Excerpt, envelope: Envelope, author: str) -> _Content:
    """Secrets are cut from URLs here too, since releases before 2.0 stored them whole."""
    is_mail = reading.is_mail(excerpt)
    metadata = {
        name: value if name in IDENTIFYING_FIELDS else without_url_secrets(value)
        for name, value in excerpt.headers
        if not is_mail or name in MAIL_HEADERS
    }
    return {
        "text": without_url_secrets(excerpt.text),
        "author": metadata.get("from" if is_mail else author),
        "message_id": envelope.message_id or excerpt.header("message-id") or None,
        "publisher": envelope.publisher or None,
        "kind": exported.MAIL if is_mail else exported.TEXT,
        "metadata": metadata,
        "fingerprint": exported.fingerprint_cell(excerpt.fingerprint),
    }


VERDICTS = Export(
    (*_FIRST, "score", "probability", "note", "threshold", "inlet", "fate", "taught", *_LAST),
    verdict_rows,
    re.compile(ID_PATTERN),
    other_labels=(UNSURE,),
)
LESSONS = Export(
    (*_FIRST, "lesson", "reporter", "source", "rank", *_LAST),
    lesson_rows,
    re.compile("[0-9]{1,18}"),
)
EXPORTS = {"verdicts": VERDICTS, "lessons": LESSONS}


def _verdicts_after(
    db: Database, selection: Selection, after: str, limit: int
) -> tuple[list[StoredVerdict], str | None]:
    """Returns a page of verdicts, and the `after` of the next page if there may be one."""
    after = max(after, first_id(selection.since or 0))
    end = AFTER_EVERY_ID if selection.until is None else first_id(selection.until + 1)
    sql = "SELECT id FROM verdicts WHERE id > ? AND id < ? ORDER BY id LIMIT 1 OFFSET ?"
    # Finding the end of a stretch costs more than reading a page that nothing is left out of.
    last = db.value(sql, after, end, (STRETCH if selection.label else limit) - 1)
    tests, values = _filters(selection, "verdicts")
    clause = f"WHERE id > ? AND id <= ? {tests} ORDER BY id LIMIT ?"
    rows = verdicts.select(db, clause, after, last or end, *values, limit)
    return rows, rows[-1].id if len(rows) == limit else last


def _lessons_after(
    db: Database, selection: Selection, after: int, limit: int
) -> tuple[list[_LessonRow], int | None]:
    """Returns a page of people's lessons, and the `after` of the next page if there may be one."""
    tests, values = _filters(selection, "reports")
    last = after + STRETCH
    rows = db.run(
        "SELECT reports.id, name, reports.at, reports.label, rank, source, reporter, "
        "messages.excerpt, (SELECT envelope FROM verdicts WHERE verdicts.id = name) "
        "FROM reports JOIN messages ON messages.id = reports.message "
        # As a sum, the rank cannot tempt SQLite away from the order of the ids.
        f"WHERE in_force = 1 AND rank + 0 > {Rank.SELF_TAUGHT:d} "
        f"AND reports.id > ? AND reports.id <= ? {tests} ORDER BY reports.id LIMIT ?",
        *(after, last, *values, limit),
    )
    page = [
        _LessonRow._make(
            (
                *row,
                damage.excerpt_of(row[1], excerpt),
                damage.envelope_of(row[1], envelope) if envelope else NO_ENVELOPE,
            )
        )
        for *row, excerpt, envelope in rows
    ]
    if len(page) == limit:
        return page, page[-1].number
    return page, last if last < db.value("SELECT last_report FROM head") else None


def _filters(selection: Selection, table: str) -> tuple[str, list[object]]:
    used = selections.conditions(selection)
    return " ".join(f"AND {table}.{sql}" for sql in used), list(used.values())
