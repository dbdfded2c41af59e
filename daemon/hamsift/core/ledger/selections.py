"""Finds and counts the reports that a `Selection` names, to list or undo them."""

from collections import Counter
from collections.abc import Iterator

from hamsift.core.ledger.reports import BEYOND, MAY_RETURN, PAGE_ROWS, STANDS, select
from hamsift.core.records import StoredReport
from hamsift.core.report import Selection
from hamsift.store.database import Database, placeholders
from hamsift.system.batches import batched


def selected(
    db: Database, selection: Selection, limit: int | None = None, *, forgotten: bool = False
) -> list[StoredReport]:
    """Give standing reports, newest first. `forgotten` adds those that an undo could revive."""
    found: list[StoredReport] = []
    limit = limit or BEYOND
    for where, values in _clauses(selection, MAY_RETURN if forgotten else STANDS):
        found += select(db, f"WHERE {where} ORDER BY id DESC LIMIT ?", *values, limit - len(found))
        if len(found) >= limit:
            break
    return found


def undoable_ids(db: Database, selection: Selection) -> list[int]:
    """The newest report comes first."""
    return [
        number
        for where, values in _clauses(selection, MAY_RETURN)
        for (number,) in db.run(f"SELECT id FROM reports WHERE {where} ORDER BY id DESC", *values)
    ]


def count_undoable(db: Database, selection: Selection, at_most: int = BEYOND) -> int:
    sql = "SELECT count(*) FROM (SELECT 1 AS one FROM reports WHERE {} LIMIT ?) AS counted"
    total = 0
    for where, values in _clauses(selection, MAY_RETURN):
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


def conditions(selection: Selection) -> dict[str, object]:
    """Give the test and the value of each part that is set, besides the ids."""
    every = {
        "reporter = ?": selection.reporter,
        "at >= ?": selection.since,
        "at < ?": selection.until,
        "label = ?": selection.label or None,
        "id < ?": selection.below,
    }
    return {sql: value for sql, value in every.items() if value is not None}


def _clauses(selection: Selection, state: str) -> Iterator[tuple[str, list[object]]]:
    """Yield conditions with their values. Many ids take several, the newest first."""
    used = conditions(selection)
    where = " AND ".join([state, *used])
    if selection.ids is None:
        yield where, [*used.values()]
    ids = sorted(set(selection.ids or ()), reverse=True)
    for some in batched(ids, PAGE_ROWS):
        yield f"{where} AND id IN {placeholders(some)}", [*used.values(), *some]
