"""Which verdicts are copies in which campaign, with their totals by the minute.

A campaign is nothing but its copies. Change them only under the lock on the `head` row.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from hamsift.core.ids import AFTER_EVERY_ID, is_id, issued_at, minute
from hamsift.store.database import Database, placeholders

_TALLY_KEY = "campaign, minute, label"

# Grouping by the bare column would make SQLite read every minute, in the order of the primary key.
# A campaign whose other copies were purged, or have expired, is none any more.
_SIZES = (
    "WITH sizes AS (SELECT campaign || '' AS name, sum(n) AS size FROM copy_tallies "
    "WHERE minute BETWEEN ? AND ? AND label NOT IN {} GROUP BY 1), "
    "campaigns AS (SELECT * FROM sizes "
    "WHERE size > 1 OR (SELECT sum(n) FROM copy_tallies WHERE campaign = name) > 1)"
)
END_OF_TIME = 2.0**40
UNKNOWN_CAMPAIGN = "no campaign has this id; it may have expired"


class Copy(NamedTuple):
    """A copy is a verdict's place in a campaign."""

    verdict: str
    campaign: str
    """A campaign goes by the id of one of its first verdicts."""
    label: str
    sender: int | None
    """The sender is a hash of the address or author, if the message names one."""


_COLUMNS = ", ".join(Copy._fields)


def add(db: Database, copies: Sequence[Copy]) -> None:
    db.insert("copies", copies)
    db.add_to_totals("copy_tallies", _TALLY_KEY, _tallied(copies))


def merge(db: Database, campaigns: Collection[str]) -> str:
    """Merges the campaigns into the largest of them, and returns its id."""
    if len(campaigns) == 1:
        return min(campaigns)
    largest, *others = sorted(campaigns, key=lambda each: (-labels_in(db, each).total(), each))
    for other in others:
        db.run("UPDATE copies SET campaign = ? WHERE campaign = ?", largest, other)
        rows = db.run("SELECT minute, label, n FROM copy_tallies WHERE campaign = ?", other)
        db.run("DELETE FROM copy_tallies WHERE campaign = ?", other)
        moved = {(largest, at, label): n for at, label, n in rows}
        db.add_to_totals("copy_tallies", _TALLY_KEY, moved)
    return largest


def expire(db: Database, through: str) -> None:
    _untally(db, db.run(f"SELECT {_COLUMNS} FROM copies WHERE verdict <= ?", through))
    db.run("DELETE FROM copies WHERE verdict <= ?", through)


def purge(db: Database, verdict_ids: Sequence[str]) -> None:
    _untally(db, db.run_in(f"SELECT {_COLUMNS} FROM copies WHERE verdict IN", verdict_ids))
    db.run_in("DELETE FROM copies WHERE verdict IN", verdict_ids)


def of_verdicts(db: Database, verdict_ids: Sequence[str]) -> dict[str, str]:
    """Maps each of the verdicts that is in a campaign to that campaign."""
    return dict(db.run_in("SELECT verdict, campaign FROM copies WHERE verdict IN", verdict_ids))


def named(db: Database, name: str) -> str | None:
    """Finds a campaign by its own id or any copy's, so that an id still works after a merger."""
    if not is_id(name):
        return None
    own: str | None = db.value("SELECT campaign FROM copies WHERE campaign = ? LIMIT 1", name)
    return own or of_verdicts(db, [name]).get(name)


def latest(db: Database, campaign: str, limit: int, before: str = AFTER_EVERY_ID) -> list[str]:
    """Returns the ids of a campaign's verdicts, newest first."""
    sql = "SELECT verdict FROM copies WHERE campaign = ? AND verdict < ? ORDER BY verdict DESC"
    return [verdict for (verdict,) in db.run(f"{sql} LIMIT ?", campaign, before, limit)]


def earliest(db: Database, campaign: str) -> str:
    sql = "SELECT verdict FROM copies WHERE campaign = ? ORDER BY verdict LIMIT 1"
    return str(db.value(sql, campaign))


def senders(db: Database, campaign: str, among_latest: int) -> int:
    some = "SELECT sender FROM copies WHERE campaign = ? ORDER BY verdict DESC LIMIT ?"
    sql = f"SELECT count(DISTINCT sender) FROM ({some}) AS counted"
    return int(db.value(sql, campaign, among_latest))


def labels_in(db: Database, campaign: str, since: float = 0) -> Counter[str]:
    """Counts a campaign's copies by their label, from the minute that holds `since`."""
    sql = "SELECT label, sum(n) FROM copy_tallies WHERE campaign = ? AND minute >= ? GROUP BY label"
    return Counter({label: int(n) for label, n in db.run(sql, campaign, minute(since))})


def ranked(
    db: Database,
    since: float,
    limit: int,
    *,
    until: float = END_OF_TIME,
    after: tuple[int, str] | None = None,
    without: Sequence[str] = ("",),
) -> list[tuple[int, str]]:
    """Ranks campaigns by their copies in a period, not counting those with a label in `without`."""
    rows = db.run(
        f"{_SIZES.format(placeholders(without))} SELECT size, name FROM campaigns "
        "WHERE (size, name) < (?, ?) ORDER BY size DESC, name DESC LIMIT ?",
        *(minute(since), minute(until), *without, *(after or (2**62, "")), limit),
    )
    return [(int(size), name) for size, name in rows]


def count(db: Database, since: float, until: float) -> int:
    """Counts the campaigns that had a copy in a period."""
    sql = f"{_SIZES.format('(?)')} SELECT count(*) FROM campaigns"
    return int(db.value(sql, minute(since), minute(until), ""))


def _tallied(copies: Iterable[Copy]) -> Counter[tuple[str, int, str]]:
    return Counter(
        (copy.campaign, minute(issued_at(copy.verdict) or 0), copy.label) for copy in copies
    )


def _untally(db: Database, rows: Iterable[tuple[str, str, str, int | None]]) -> None:
    gone = [(n, *key) for key, n in _tallied(map(Copy._make, rows)).items()]
    one = "campaign = ? AND minute = ? AND label = ?"
    db.run_for_each(f"DELETE FROM copy_tallies WHERE n <= ? AND {one}", gone)
    db.run_for_each(f"UPDATE copy_tallies SET n = n - ? WHERE {one}", gone)
