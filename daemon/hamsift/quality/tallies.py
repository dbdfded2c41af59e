"""Quality totals by verdict time, kept apart so that pruning verdicts never shortens a window.

Every total is kept by minute, hour and day, so any span of time is a few hundred buckets. Each
kind of message has its share of them in a second table.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from hamsift.core.ids import DAY, HOUR, MINUTE, minute
from hamsift.core.learning.history import History
from hamsift.core.learning.transaction import Pending, Transaction
from hamsift.core.report import Rank, Source
from hamsift.store.database import Database
from hamsift_filters.features.kinds import MessageKind, kind_of
from hamsift_filters.quality import Audit, Cell

# Minutes and hours are kept for the longest quality window, and a day more for its edges.
DETAILED_TALLY_DAYS = 31

SPANS = (MINUTE, HOUR, DAY)
CELL = ", ".join(Cell._fields)
_KEY = f"span, start, {CELL}"
_KIND_KEY = f"kind, {_KEY}"


def add(
    db: Database, amounts: Mapping[tuple[int, Cell], int], kind: MessageKind | None = None
) -> None:
    """Adds to the totals of one kind, or else to those of the site."""
    buckets: Counter[tuple[int, int, str, int, str, int, int]] = Counter()
    for (at, cell), amount in amounts.items():
        columns = (cell.said, cell.stratum, cell.truth, int(cell.reported), int(cell.audit))
        for span in SPANS:
            buckets[(span, at - at % span, *columns)] += amount
    # In key order, so that two writers cannot deadlock.
    rows = [(*key, amount) for key, amount in sorted(buckets.items()) if amount]
    if kind:
        _add_rows(db, "kind_tallies", _KIND_KEY, [(kind.value, *row) for row in rows])
    else:
        _add_rows(db, "tallies", _KEY, rows)


def _add_rows(db: Database, table: str, key: str, rows: Sequence[tuple[object, ...]]) -> None:
    suffix = f"ON CONFLICT ({key}) DO UPDATE SET n = {table}.n + excluded.n"
    db.insert(f"{table} ({key}, n)", rows, suffix)


def between(
    db: Database, start: float, end: float, kind: MessageKind | None = None
) -> Counter[Cell]:
    """Sums the minutes after the one that holds `start`, up to the one that holds `end`."""
    totals: Counter[Cell] = Counter()
    source = f"kind_tallies WHERE kind = '{kind}' AND" if kind else "tallies WHERE"
    for bounds in _cover(minute(start) + MINUTE, minute(end) + MINUTE, SPANS):
        rows = db.run(
            f"SELECT {CELL}, sum(n) FROM {source} "
            f"span = ? AND start >= ? AND start < ? GROUP BY {CELL}",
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
    dropped = db.delete_some("tallies", _KEY, limit, old, int(before))
    return dropped + db.delete_some("kind_tallies", _KIND_KEY, limit - dropped, old, int(before))


class Changes:
    """Changes to the totals are gathered, so that each bucket is written once."""

    def __init__(self) -> None:
        self._amounts: dict[MessageKind | None, Counter[tuple[int, Cell]]] = defaultdict(Counter)

    def count(self, kind: MessageKind | None, at: float, cell: Cell, amount: int = 1) -> None:
        for owner in {None, kind}:
            self._amounts[owner][minute(at), cell] += amount

    def write(self, db: Database) -> None:
        # The site's totals come first, so that two writers cannot deadlock.
        for kind in (None, *MessageKind):
            if kind in self._amounts:
                add(db, self._amounts[kind], kind)


class Regrading(Pending):
    """Moves verdicts to the totals where they belong, now that people have spoken."""

    def __init__(self, transaction: Transaction) -> None:
        super().__init__(transaction)
        self._changes = Changes()

    def move(self, before: History, after: History) -> None:
        if (at := after.message.judged_at) is None:
            return
        kind = kind_of(after.message.excerpt)
        counted_as = kind if _has_totals(self.transaction.db, kind, at) else None
        for history, amount in ((before, -1), (after, 1)):
            if cell := _cell_of(history):
                self._changes.count(counted_as, at, cell, amount)

    def finish(self) -> None:
        self._changes.write(self.transaction.db)


def _has_totals(db: Database, kind: MessageKind, at: float) -> bool:
    """Verdicts from before an upgrade are in no kind's totals, so their mistakes must not be."""
    sql = "SELECT 1 FROM kind_tallies WHERE kind = ? AND span = ? AND start <= ? LIMIT 1"
    # The day's totals answer for a verdict whose minute has been pruned.
    latest = {MINUTE: minute(at), DAY: minute(at) - DAY}
    return any(db.value(sql, kind.value, span, start) for span, start in latest.items())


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
