"""Quality totals by verdict time, kept apart so that pruning verdicts never shortens a window.

Every total is kept by minute, hour and day, so any span of time is a few hundred buckets. Each
kind of message has rows of its own. Verdicts from before release 2.0 are of no kind.
"""

from collections import Counter
from collections.abc import Iterator, Mapping

from hamsift.core.ids import DAY, HOUR, MINUTE, minute
from hamsift.core.learning.history import History
from hamsift.core.learning.transaction import Pending, Transaction
from hamsift.core.records import StoredVerdict
from hamsift.core.report import Rank, Source
from hamsift.store.database import Database
from hamsift_filters.features.kinds import MessageKind, kind_of
from hamsift_filters.quality import Audit, Cell

# Minutes and hours are kept for the longest quality window, and a day more for its edges.
DETAILED_TALLY_DAYS = 31

SPANS = (MINUTE, HOUR, DAY)
CELL = ", ".join(Cell._fields)
_KEY = f"span, start, {CELL}, kind"


Place = tuple[int, Cell, MessageKind | None]
"""A verdict is counted by its minute, its cell and its kind."""


def add(db: Database, amounts: Mapping[Place, int]) -> None:
    buckets: Counter[tuple[int, int, str, int, str, int, int, str]] = Counter()
    for (at, cell, kind), amount in amounts.items():
        columns = (cell.said, cell.stratum, cell.truth, int(cell.reported), int(cell.audit))
        for span in SPANS:
            buckets[(span, at - at % span, *columns, kind.value if kind else "")] += amount
    db.add_to_totals("tallies", _KEY, buckets)


def place_of(row: StoredVerdict) -> Place:
    cell = Cell(row.label, row.stratum, audit=Audit(row.drawn))
    return minute(row.at), cell, kind_of(row.excerpt)


def between(
    db: Database, start: float, end: float, kind: MessageKind | None = None
) -> Counter[Cell]:
    """Sums the minutes after the one that holds `start`, up to the one that holds `end`."""
    totals: Counter[Cell] = Counter()
    of_kind = f"AND kind = '{kind}'" if kind else ""
    for bounds in _cover(minute(start) + MINUTE, minute(end) + MINUTE, SPANS):
        rows = db.run(
            f"SELECT {CELL}, sum(n) FROM tallies "
            f"WHERE span = ? AND start >= ? AND start < ? {of_kind} GROUP BY {CELL}",
            *bounds,
        )
        for said, stratum, truth, reported, audit, amount in rows:
            totals[Cell(said, stratum, truth, bool(reported), Audit(audit))] += int(amount)
    return +totals


def first_minute(db: Database, after: float) -> int | None:
    sql = "SELECT min(start) FROM tallies WHERE span = ? AND start > ?"
    first: int | None = db.value(sql, MINUTE, int(after))
    return first


def prune(db: Database, before: float, limit: int) -> int:
    """Drop minutes and hours, and say how many. Days stay, as the site's long-term record."""
    old = f"span IN ({MINUTE}, {HOUR}) AND start < ?"
    return db.delete_some("tallies", _KEY, limit, old, int(before))


class Regrading(Pending):
    """A regrading moves verdicts to the totals where they belong, now that people have spoken."""

    def __init__(self, transaction: Transaction) -> None:
        super().__init__(transaction)
        self._amounts: Counter[Place] = Counter()

    def move(self, before: History, after: History) -> None:
        if (at := after.message.judged_at) is None:
            return
        kind = kind_of(after.message.excerpt)
        counted_as = kind if _is_counted_as(self.transaction.db, kind, at) else None
        for history, amount in ((before, -1), (after, 1)):
            if cell := _cell_of(history):
                self._amounts[minute(at), cell, counted_as] += amount

    def finish(self) -> None:
        add(self.transaction.db, self._amounts)


def _is_counted_as(db: Database, kind: MessageKind, at: float) -> bool:
    """Verdicts from before an upgrade are in no kind's totals, so their mistakes must not be."""
    sql = "SELECT DISTINCT kind FROM tallies WHERE span = ? AND start = ?"
    # The day's totals answer for a verdict whose minute has been pruned.
    kinds = db.run(sql, MINUTE, minute(at)) or db.run(sql, DAY, int(at // DAY) * DAY)
    return (kind.value,) in kinds


def _cover(start: int, end: int, spans: tuple[int, ...]) -> Iterator[tuple[int, int, int]]:
    """Yields ranges of the largest buckets that tile `start` to `end`."""
    if start >= end:
        return
    span, smaller = spans[-1], spans[:-1]
    first, last = start + -start % span, end - end % span
    if first >= last:
        yield from _cover(start, end, smaller)
        return
    yield from _cover(start, first, smaller)
    yield span, first, last
    yield from _cover(last, end, smaller)


def _cell_of(history: History) -> Cell | None:
    """Returns the cell that tallies a message's verdict.

    Imports and self-teaching grade nothing.
    """
    message = history.message
    if message.said is None or message.stratum is None:
        return None
    user, reviewer = _persons_label(history, Rank.USER), _persons_label(history, Rank.REVIEWER)
    # People go looking for mistakes, so only the answers of those who were asked are a sample.
    asked = any(report.source == Source.REVIEW for report in history.standing(Rank.REVIEWER))
    if message.drawn and (answer := history.answer):
        unasked = _persons_label(history, Rank.USER, Source.ANSWER, Source.DIGEST)
        truth = reviewer or user or answer.label or ""
        return Cell(message.said, message.stratum, truth, bool(unasked), Audit.ANSWERED)
    audit = Audit.ANSWERED if message.drawn and asked else Audit(message.drawn or 0)
    reported = bool(user if audit is Audit.ANSWERED else user or reviewer)
    return Cell(message.said, message.stratum, reviewer or user, reported, audit)


def _persons_label(history: History, rank: Rank, *left_out: Source) -> str:
    for report in reversed(history.standing(rank)):
        if report.source not in (Source.IMPORT, Source.CHOSEN, *left_out) and report.weight > 0:
            return report.label or ""
    return ""
