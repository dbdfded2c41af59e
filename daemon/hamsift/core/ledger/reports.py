"""The log of reports. The one in force for a message is its lesson."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple

from hamsift.core.acts import Version
from hamsift.core.ids import DAY
from hamsift.core.ledger.damage import excerpt_of
from hamsift.core.ledger.journal import Change
from hamsift.core.records import NO_AUDIENCE, StoredReport
from hamsift.core.report import FORGET, Rank, Selection, Source
from hamsift.store.database import Database, placeholders
from hamsift_filters.message import Excerpt

PAGE_ROWS = 500
# No report has so high a number, and no ledger so many.
BEYOND = 2**62

FIELDS = [column.name for column in fields(StoredReport)]
COLUMNS = ", ".join(FIELDS)
_values = attrgetter(*FIELDS)

_STANDS = "label IS NOT NULL AND withdrawn_at IS NULL"
_MAY_RETURN = "label IS NOT NULL AND (withdrawn_at IS NULL OR withdrawn_by IS NOT NULL)"


# What people said of a message's copies. A report counts while its message's lesson agrees.

_SAID = (
    "FROM reports AS said JOIN reports AS lesson ON lesson.message = said.message "
    "AND lesson.in_force = 1 AND lesson.label = said.label "
    "WHERE said.withdrawn_at IS NULL AND said.weight > 0 "
    f"AND (said.audience IS NULL OR said.audience <> {NO_AUDIENCE}) AND said.fingerprint"
)
_SPOKEN = "said.label, said.rank, said.audience, said.reporter"
_LATEST_FIRST = "ORDER BY said.rank DESC, said.id DESC"
FEW_WORDS = 20


class Lesson(NamedTuple):
    id: int
    message: int
    label: str
    rank: int
    weight: float
    increment: bytes
    excerpt: Excerpt

    def change(self, sign: int) -> Change:
        """The change adds this lesson to a process's counts, or subtracts it."""
        return Change(0, self.message, sign, self.label, self.rank, self.increment)


class Word(NamedTuple):
    """A word is what a person said of a message. It decides the message's copies."""

    label: str
    rank: int


def add(db: Database, rows: Sequence[StoredReport]) -> None:
    db.insert(f"reports ({COLUMNS})", list(map(_values, rows)))


def update(db: Database, row: StoredReport) -> None:
    db.run(
        "UPDATE reports SET fingerprint = ?, withdrawn_at = ?, withdrawn_by = ?, in_force = ?, "
        "increment = ?, disputed = ?, undone_at = ?, undone_by = ? WHERE id = ?",
        *(row.fingerprint, row.withdrawn_at, row.withdrawn_by, row.in_force),
        *(row.increment, row.disputed, row.undone_at, row.undone_by, row.id),
    )


def delete(db: Database, report_id: int) -> None:
    db.run("DELETE FROM reports WHERE id = ?", report_id)


def replace_increments(db: Database, increments: Iterable[tuple[bytes, int]]) -> None:
    """Each increment comes with its report's id. A report not in force gets one if it returns."""
    db.run("UPDATE reports SET increment = NULL WHERE in_force = 0 AND increment IS NOT NULL")
    db.run_for_each("UPDATE reports SET increment = ? WHERE id = ?", increments)


def select(db: Database, clause: str, *parameters: object) -> list[StoredReport]:
    rows = db.run(f"SELECT {COLUMNS} FROM reports {clause}", *parameters)
    return [StoredReport(*row) for row in rows]


def about(db: Database, message_id: int) -> list[StoredReport]:
    return select(db, "WHERE message = ? ORDER BY id", message_id)


def alongside(db: Database, ids: Sequence[int]) -> list[StoredReport]:
    """Find the messages that people's reports among these are about, and give all their reports."""
    chosen = f"SELECT message FROM reports WHERE id IN {placeholders(ids)} AND rank > ?"
    clause = f"WHERE message IN ({chosen}) ORDER BY message, id"
    return select(db, clause, *ids, int(Rank.SELF_TAUGHT))


def bearing_on(db: Database, message_id: int, reporter: str) -> list[StoredReport]:
    """Give the message's reports that one more label from this user can affect or depend on.

    Thousands of users may report one message, so the rest are not read.
    """
    latest = f"rank = {Rank.USER:d} AND {_STANDS} AND label <> '{FORGET}'"
    parts = [
        "in_force = 1",
        f"rank = {Rank.REVIEWER:d}",
        f"{latest} ORDER BY id DESC LIMIT 1",
        f"{latest} AND weight > 0 AND source <> '{Source.IMPORT}' ORDER BY id DESC LIMIT 1",
        "fingerprint IS NOT NULL AND reporter = ?",
    ]
    ids = " UNION ".join(
        f"SELECT id FROM (SELECT id FROM reports WHERE message = ? AND {part}) AS part"
        for part in parts
    )
    return select(db, f"WHERE id IN ({ids}) ORDER BY id", *[message_id] * len(parts), reporter)


def selected(
    db: Database, selection: Selection, limit: int | None = None, *, forgotten: bool = False
) -> list[StoredReport]:
    """Give standing reports, newest first. `forgotten` adds those that an undo could revive."""
    found: list[StoredReport] = []
    limit = limit or BEYOND
    for where, values in _clauses(selection, _MAY_RETURN if forgotten else _STANDS):
        found += select(db, f"WHERE {where} ORDER BY id DESC LIMIT ?", *values, limit - len(found))
        if len(found) >= limit:
            break
    return found


def undoable_ids(db: Database, selection: Selection) -> list[int]:
    """The newest report comes first."""
    return [
        number
        for where, values in _clauses(selection, _MAY_RETURN)
        for (number,) in db.run(f"SELECT id FROM reports WHERE {where} ORDER BY id DESC", *values)
    ]


def count_undoable(db: Database, selection: Selection, at_most: int = BEYOND) -> int:
    sql = "SELECT count(*) FROM (SELECT 1 AS one FROM reports WHERE {} LIMIT ?) AS counted"
    total = 0
    for where, values in _clauses(selection, _MAY_RETURN):
        total += db.value(sql.format(where), *values, at_most - total)
        if total >= at_most:
            break
    return total


def count_undone(db: Database, selection: Selection) -> Counter[str]:
    """Count the reports that have been undone, by who undid them."""
    sql = "SELECT coalesce(undone_by, ''), count(*) FROM reports WHERE {} GROUP BY 1"
    undone: Counter[str] = Counter()
    for where, values in _clauses(selection, "undone_at IS NOT NULL"):
        undone.update(dict(db.run(sql.format(where), *values)))
    return undone


def version_of(db: Database, standing: int | None, seen: int) -> Version:
    """A label's version is its report. Without one, the report that was seen says who undid it."""
    for report in select(db, "WHERE id = ?", standing or seen):
        if standing:
            return Version(report.id, report.label or "", report.reporter, report.at)
        return Version(by=report.undone_by, at=report.undone_at or report.withdrawn_at)
    return Version()


def _clauses(selection: Selection, state: str) -> Iterator[tuple[str, list[object]]]:
    """Yield conditions with their values. Many ids take several, the newest first."""
    conditions = {
        "reporter = ?": selection.reporter,
        "at >= ?": selection.since,
        "at < ?": selection.until,
        "label = ?": selection.label or None,
        "id < ?": selection.below,
    }
    used = {sql: value for sql, value in conditions.items() if value is not None}
    where = " AND ".join([state, *used])
    if selection.ids is None:
        yield where, [*used.values()]
    ids = sorted(set(selection.ids or ()), reverse=True)
    for start in range(0, len(ids), PAGE_ROWS):
        some = ids[start : start + PAGE_ROWS]
        yield f"{where} AND id IN {placeholders(some)}", [*used.values(), *some]


def was_delivered(db: Database, delivery: int) -> bool:
    return bool(db.run("SELECT 1 FROM reports WHERE delivery = ? LIMIT 1", delivery))


def count_deliveries(db: Database, delivery: int, since: float) -> int:
    sql = "SELECT count(*) FROM reports WHERE delivery = ? AND at > ? AND at < ?"
    return int(db.value(sql, delivery, since, since + 2 * DAY))


def reported_among(db: Database, names: Sequence[str]) -> list[str]:
    """Give those of the messages that have any report but a self-taught one, even if undone."""
    sql = (
        "SELECT DISTINCT name FROM messages JOIN reports ON reports.message = messages.id "
        f"WHERE rank > {Rank.SELF_TAUGHT:d} AND name IN"
    )
    return sorted(name for (name,) in db.run_in(sql, names))


def older_than(
    db: Database, rank: Rank, before: float, limit: int, spared_from: Mapping[str, int]
) -> list[StoredReport]:
    """Give old reports, but spare each label's lessons from its id in `spared_from` on."""
    spared = "".join(" AND NOT (in_force = 1 AND label = ? AND id >= ?)" for _ in spared_from)
    parameters = int(rank), before, *chain.from_iterable(spared_from.items()), limit
    return select(db, f"WHERE rank = ? AND at < ?{spared} LIMIT ?", *parameters)


def start_of_latest(db: Database, label: str, count: int) -> int:
    """Give the id at which people's last `count` lessons of a label start, or 0 if fewer exist."""
    sql = (
        "SELECT id FROM reports WHERE in_force = 1 AND rank > ? AND label = ? "
        "ORDER BY id DESC LIMIT 1 OFFSET ?"
    )
    return int(db.value(sql, int(Rank.SELF_TAUGHT), label, count - 1) or 0)


def first_time(db: Database) -> float | None:
    at: float | None = db.value("SELECT at FROM reports ORDER BY id LIMIT 1")
    return at


def labels_in_use(db: Database) -> set[str]:
    rows = db.run(f"SELECT DISTINCT label FROM reports WHERE {_MAY_RETURN}")
    return {label for (label,) in rows} - {FORGET}


# Lessons


def lessons(db: Database) -> Iterator[Lesson]:
    """Read every lesson, oldest first, a page at a time."""
    after = 0
    while page := lessons_after(db, after):
        yield from page
        after = page[-1].id


def lessons_after(db: Database, report_id: int, limit: int = PAGE_ROWS) -> list[Lesson]:
    return _lessons(db, "reports.id > ? ORDER BY reports.id LIMIT ?", report_id, limit)


def latest_lessons(
    db: Database, labels: Sequence[str], limit: int, source: Source | None = None
) -> Iterator[Lesson]:
    """Read the lessons from one source or from all, newest first, a page at a time."""
    clause = f"source = '{source}' AND " if source else ""
    clause += f"label IN {placeholders(labels)} AND reports.id < ? ORDER BY reports.id DESC LIMIT ?"
    before = BEYOND
    while page := _lessons(db, clause, *labels, before, min(limit, PAGE_ROWS)):
        yield from page
        before, limit = page[-1].id, limit - len(page)


def _lessons(db: Database, clause: str, *parameters: object) -> list[Lesson]:
    rows = db.run(
        "SELECT reports.id, message, label, rank, weight, increment, name, excerpt "
        f"FROM reports JOIN messages ON messages.id = reports.message "
        f"WHERE in_force = 1 AND {clause}",
        *parameters,
    )
    return [Lesson._make((*row[:-2], excerpt_of(*row[-2:]))) for row in rows]


def lesson_ids(db: Database) -> set[int]:
    return {number for (number,) in db.run("SELECT id FROM reports WHERE in_force = 1")}


def peoples_lessons(db: Database) -> dict[str, int]:
    """Count people's lessons by label."""
    sql = "SELECT label, count(*) FROM reports WHERE in_force = 1 AND rank > ? GROUP BY label"
    return dict(db.run(sql, int(Rank.SELF_TAUGHT)))


def taught_labels(db: Database, names: Sequence[str]) -> dict[str, str]:
    """Give the label in force for each of the messages that has one."""
    sql = (
        "SELECT name, label FROM messages JOIN reports ON reports.message = messages.id "
        "WHERE in_force = 1 AND name IN"
    )
    return dict(db.run_in(sql, names))


def last_word(db: Database, fingerprint: int) -> Word | None:
    """Give the word that decides this message's copies for everyone, if there is one."""
    sql = f"SELECT {_SPOKEN} {_SAID} = ? {_LATEST_FIRST} LIMIT ?"
    # Thousands may have reported one message, and the latest few nearly always settle it.
    latest = db.run(sql, fingerprint, FEW_WORDS)
    if (word := _word_for_everyone(latest)) or len(latest) < FEW_WORDS:
        return word
    return _word_for_everyone(db.run(sql, fingerprint, BEYOND))


def last_words(db: Database) -> dict[int, str]:
    """Give the label of every fingerprint that is decided for everyone."""
    said = defaultdict(list)
    sql = f"SELECT said.fingerprint, {_SPOKEN} {_SAID} IS NOT NULL {_LATEST_FIRST}"
    for fingerprint, *row in db.run(sql):
        said[fingerprint].append(row)
    return {key: word.label for key, rows in said.items() if (word := _word_for_everyone(rows))}


def _word_for_everyone(latest_first: Iterable[Sequence[Any]]) -> Word | None:
    """A word decides for everyone if its audience is everyone, or once a second user agrees."""
    heard: set[int] = set()
    firsts: dict[str, tuple[int, str]] = {}
    for label, rank, audience, reporter in latest_first:
        if audience is None:
            return Word(label, rank)
        # Only a user's latest word counts, and one person with two addresses is not two.
        if audience not in heard:
            heard.add(audience)
            first_rank, first_reporter = firsts.setdefault(label, (rank, reporter))
            if reporter != first_reporter:
                return Word(label, first_rank)
    return None


# By reporter


def reporter_names(db: Database) -> list[str]:
    """The names include those of reviewers and imports, which have no record of trust."""
    return [name for (name,) in db.run("SELECT DISTINCT reporter FROM reports")]


def rename_reporter(db: Database, old: str, new: str) -> None:
    db.run("UPDATE reports SET reporter = ? WHERE reporter = ?", new, old)


def count_since(db: Database, reporter: str, since: float) -> int:
    """`since` is at most a day ago. Reports that a wrong clock dated far ahead are left out."""
    sql = "SELECT count(*) FROM reports WHERE reporter = ? AND at > ? AND at < ?"
    return int(db.value(sql, reporter, since, since + 2 * DAY))


def count_receipts(db: Database, amounts: Mapping[tuple[str, str], int]) -> None:
    db.insert(
        "receipts",
        [(*key, amount) for key, amount in amounts.items()],
        "ON CONFLICT (source, outcome) DO UPDATE SET n = receipts.n + excluded.n",
    )


def receipt_totals(db: Database) -> dict[tuple[str, str], int]:
    rows = db.run("SELECT source, outcome, n FROM receipts")
    return {(source, outcome): amount for source, outcome, amount in rows}
