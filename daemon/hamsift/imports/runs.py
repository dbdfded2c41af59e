"""The record of imports, and which reports each of them stands for.

A message that was imported before is not learned again, so one report can stand for several
imports. It is taken back with the last of them, which leaves the ledger as if an undone import had
never run.
"""

import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from hamsift.core.learning.learner import Learner
from hamsift.core.learning.transaction import Transaction
from hamsift.core.ledger import reports, selections
from hamsift.core.paging import Number, Slice, first_of, key_in
from hamsift.core.report import Outcome, Receipt, Report, Selection, Source
from hamsift.core.view import View
from hamsift.imports import sent_facts
from hamsift.senders.outgoing import SentMail
from hamsift.store.database import Database

Numbers = NDArray[np.int64]

SOURCE_CHARS = 1000

_BY_TRAIN = f"source IN ('{Source.IMPORT}', '{Source.MAILBOX}')"
_NOT_UNDONE = "import IN (SELECT number FROM imports WHERE undone_at IS NULL)"


class Import(NamedTuple):
    number: int
    at: float
    source: str
    """The source is what the command was given, with each file's whole path."""
    counts: dict[str, dict[str, int]]
    """The counts are of messages, by label and by outcome."""
    is_finished: bool
    undone_at: float | None
    undone_by: str | None
    standing: int
    """This many of its reports have not been taken back or expired."""

    def as_json(self) -> dict[str, object]:
        return {
            "import": self.number,
            "time": self.at,
            "source": self.source,
            "counts": self.counts,
            "standing": self.standing,
            "state": self.state,
        }

    @property
    def state(self) -> str:
        if self.undone_at is not None:
            return "undone"
        return "done" if self.is_finished else "unfinished"

    @property
    def summary(self) -> str:
        parts = [
            f"{sum(outcomes.values()):,} {label}"
            + (f" ({known:,} known already)" if (known := outcomes.get(Outcome.UNCHANGED)) else "")
            for label, outcomes in self.counts.items()
        ]
        return ", ".join(parts) or "no messages"


class Run:
    """A run is an import while it is being learned. One that brings no message is not recorded."""

    def __init__(self, learner: Learner, source: str) -> None:
        self.learner, self._source = learner, source[:SOURCE_CHARS]
        self._counts: dict[str, Counter[str]] = {}
        self._parts = 0
        self.number = 0

    def learn(self, batch: Sequence[Report]) -> list[Receipt]:
        with self._step() as begun:
            receipts = self.learner.teach(begun, batch)
            for receipt in receipts:
                self._counts.setdefault(receipt.label, Counter())[receipt.outcome.value] += 1
            self._parts += 1
            part = self.number, self._parts, _packed(_reports_behind(begun.db, receipts))
            begun.db.insert("import_parts", [part])
        return receipts

    def remember_sent(self, mails: Sequence[SentMail], at: float) -> None:
        """The facts are dated by the mails, so that they expire on time."""
        with self._step() as begun:
            begun.now = at
            sent_facts.remember(begun, mails, self.number)
            self._counts.setdefault(sent_facts.SENT_MAIL, Counter())["read"] += len(mails)

    def finish(self) -> None:
        with self.learner.transaction() as begun:
            begun.db.run("UPDATE imports SET is_finished = 1 WHERE number = ?", self.number)

    @contextmanager
    def _step(self) -> Iterator[Transaction]:
        """The record is written with what is learned, so a run that is cut short can be undone."""
        with self.learner.transaction() as begun:
            if not self.number:
                # Expiry spares the latest import, so that no number is given twice.
                self.number = int(begun.db.value("SELECT max(number) FROM imports") or 0) + 1
                row = self.number, begun.now, self._source, "{}", 0
                begun.db.insert("imports (number, at, source, counts, is_finished)", [row])
            yield begun
            sql = "UPDATE imports SET counts = ?, undone_at = NULL WHERE number = ?"
            begun.db.run(sql, msgspec.json.encode(self._counts).decode(), self.number)


def latest(view: View, limit: int, after: str = "") -> Slice[Import]:
    with view.db.reading():
        total = int(view.db.value("SELECT count(*) FROM imports"))
        below = key_in(after, Number) if after else reports.BEYOND
        rows = _imports(view.db, "number < ? ORDER BY number DESC LIMIT ?", below, limit + 1)
    return first_of(rows, lambda each: each.number, limit, total)


def numbered(view: View, number: int) -> Import | None:
    with view.db.reading():
        return next(iter(_imports(view.db, "number = ?", number)), None)


def reports_of(view: View, number: int) -> tuple[int, ...]:
    return tuple(_numbers(view.db, "import = ?", number).tolist())


def reports_only_of(view: View, number: int) -> tuple[int, ...]:
    """Give the reports that go with the import, since no other import stands for them."""
    others = f"import <> ? AND {_NOT_UNDONE}"
    with view.db.reading():
        own, shared = _numbers(view.db, "import = ?", number), _numbers(view.db, others, number)
    return tuple(np.setdiff1d(own, shared).tolist())


def sharing_with(view: View, number: int) -> list[int]:
    """List the other imports that keep some of this one's reports standing."""
    with view.db.reading():
        own = _numbers(view.db, "import = ?", number)
        sql = "SELECT number FROM imports WHERE undone_at IS NULL AND number <> ? ORDER BY number"
        return [
            other
            for (other,) in view.db.run(sql, number)
            if _any_stands(view.db, np.intersect1d(own, _numbers(view.db, "import = ?", other)))
        ]


def note_undone(learner: Learner, number: int) -> int:
    """Mark the import as undone, take back what it alone still had, and count the reports.

    Two imports that are undone at once each leave what they share to the other.
    """
    with learner.transaction() as begun:
        sql = (
            "UPDATE imports SET undone_at = ?, undone_by = ? WHERE number = ? AND undone_at IS NULL"
        )
        begun.db.run(sql, begun.now, begun.by, number)
    for step in sent_facts.undo_steps(learner.view, number):
        step(learner)
    return learner.undo(Selection(reports_only_of(learner.view, number)))


def delete_spent(db: Database, before: float, limit: int) -> int:
    """Delete old imports of which no report stands."""
    sql = "SELECT number FROM imports WHERE at < ? AND number < (SELECT max(number) FROM imports)"
    old = [number for (number,) in db.run(sql, before)]
    spent = [number for number in old if not _any_stands(db, _live_numbers(db, number))][:limit]
    db.run_in("DELETE FROM import_parts WHERE import IN", spent)
    db.run_in("DELETE FROM imports WHERE number IN", spent)
    return len(spent)


def _packed(numbers: Iterable[int]) -> bytes:
    """Reports of one import are numbered close together, so their differences compress well."""
    return zlib.compress(np.diff(sorted(numbers), prepend=0).astype("<i8").tobytes())


def _numbers(db: Database, where: str, number: int) -> Numbers:
    rows = db.run(f"SELECT reports FROM import_parts WHERE {where}", number)
    parts = [np.frombuffer(zlib.decompress(part), "<i8").cumsum() for (part,) in rows]
    return np.unique(np.concatenate([np.empty(0, np.int64), *parts]))


def _reports_behind(db: Database, receipts: Sequence[Receipt]) -> list[int]:
    """Find the report that says what each receipt does, whichever import made it."""
    said = {(each.id, each.label) for each in receipts if each.outcome is not Outcome.REFUSED}
    rows = db.run_in(
        "SELECT reports.id, name, label FROM messages JOIN reports ON message = messages.id "
        f"WHERE {_BY_TRAIN} AND withdrawn_at IS NULL AND name IN",
        sorted({name for name, _ in said}),
    )
    newest = {(name, label): number for number, name, label in sorted(rows)}
    return [newest[each] for each in said if each in newest]


def _imports(db: Database, clause: str, *parameters: object) -> list[Import]:
    rows = db.run(
        "SELECT number, at, source, counts, is_finished, undone_at, undone_by "
        f"FROM imports WHERE {clause}",
        *parameters,
    )
    return [
        Import(
            *(number, at, source, msgspec.json.decode(counts), bool(is_finished)),
            *(undone_at, undone_by, _count_standing(db, _live_numbers(db, number))),
        )
        for number, at, source, counts, is_finished, undone_at, undone_by in rows
    ]


def _live_numbers(db: Database, number: int) -> Numbers:
    return _numbers(db, f"import = ? AND {_NOT_UNDONE}", number)


def _count_standing(db: Database, numbers: Numbers, at_most: int = reports.BEYOND) -> int:
    return selections.count_undoable(db, Selection(tuple(numbers.tolist())), at_most)


def _any_stands(db: Database, numbers: Numbers) -> bool:
    return bool(_count_standing(db, numbers, at_most=1))
