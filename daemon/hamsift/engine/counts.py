"""This process's view of the ledger: a snapshot, plus every change since."""

import hashlib
import threading
from collections import Counter
from dataclasses import replace

import msgspec

from hamsift.engine.remembered import Remembered
from hamsift.ledger import Database, LedgerError, journal, reports
from hamsift.ledger.journal import Change, Head
from hamsift.ledger.reports import Rank
from hamsift_filters.message import Excerpt
from hamsift_filters.models import Model, ModelSpec, Scoring, create_model
from hamsift_filters.models.base import FEATURE_VERSION

NOT_LOADED = -1


def stored_spec(head: Head) -> ModelSpec | None:
    """None in a ledger that nothing has written to."""
    spec = msgspec.json.decode(head.model, type=ModelSpec) if head.model else None
    if spec and spec.version > FEATURE_VERSION:
        raise LedgerError("the ledger was retrained by a newer release; upgrade hamsift")
    return spec


class Counts:
    """One thread changes it. Hold `lock` to use `model` or `remembered` from any."""

    def __init__(self, spec: ModelSpec, scoring: Scoring) -> None:
        self.lock = threading.RLock()
        self._scoring = scoring
        self.model = self._create_model(spec)
        self.remembered = Remembered(spec.labels)
        self.lessons: Counter[str] = Counter()
        """People's lessons, by label."""
        self.generation = NOT_LOADED
        self.position = 0
        self.known_labels: frozenset[str] | None = None
        """If set, a model with any other is refused: nothing says whether that one is junk."""

    def follow(self, db: Database, head: Head) -> None:
        """Catch up with `head`, inside the transaction that read it."""
        if head.generation != self.generation or head.last_change < self.position:
            self._load_snapshot(db, head)
        while self.position < head.last_change:
            page = journal.changes_after(db, self.position)
            if page and page[0][0].id == self.position + 1:
                excerpts = self.expect([Excerpt.from_bytes(stored) for _, stored in page])
                for (change, _), excerpt in zip(page, excerpts, strict=True):
                    self.apply(change, excerpt)
                    self.position = change.id
            elif self.position < head.snapshot:
                self._load_snapshot(db, head)
            else:
                raise LedgerError("the ledger's journal has a gap; run `hamsift retrain`")

    def expect(self, excerpts: list[Excerpt]) -> list[Excerpt]:
        """Lets the model hash these together, which is quicker, as they come up."""
        with self.lock:
            self.model.prepare(excerpts)
        return excerpts

    def apply(self, change: Change, excerpt: Excerpt) -> None:
        with self.lock:
            if change.sign == 0:
                self.remembered.set(excerpt.fingerprint, change.label)
                return
            assert change.label is not None
            assert change.increment is not None
            step = self.model.add if change.sign > 0 else self.model.subtract
            step(excerpt, change.label, change.increment)
            self._count(change.label, change.rank, change.sign)

    def learn(self, excerpt: Excerpt, label: str, rank: int, weight: float) -> bytes:
        with self.lock:
            increment = self.model.learn(excerpt, label, weight)
            self._count(label, rank, 1)
        return increment

    def rebuild(self, db: Database) -> None:
        """Fill empty counts from the lessons' stored increments, ignoring any snapshot."""
        for lesson in reports.lessons(db):
            change = Change(0, 0, 1, lesson.label, lesson.rank, lesson.increment)
            self.apply(change, Excerpt.from_bytes(lesson.excerpt))
        self.recall(db)

    def recall(self, db: Database) -> None:
        for fingerprint, label in reports.remembered_labels(db).items():
            self.remembered.set(fingerprint, label)

    def save(self, db: Database, head: Head) -> None:
        """Write a snapshot, in a write transaction that has followed `head`."""
        journal.write_snapshot(db, self._sections())
        # Followers that are a little behind can still replay, rather than reload.
        journal.prune(db, through=max(head.snapshot, head.last_change - 5000))
        head.snapshot = head.last_change

    def digest(self) -> str:
        """Equal for equal counts."""
        total = hashlib.sha256()
        for content in self._sections().values():
            total.update(content)
        return total.hexdigest()

    def _sections(self) -> dict[str, bytes]:
        with self.lock:
            return {
                "model": self.model.dump(),
                "remembered": self.remembered.dump(),
                "lessons": msgspec.json.encode(dict(+self.lessons), order="sorted"),
            }

    def _count(self, label: str, rank: int, sign: int) -> None:
        if rank > Rank.SELF_TAUGHT:
            self.lessons[label] += sign

    def _create_model(self, spec: ModelSpec) -> Model:
        junk = self._scoring.junk & set(spec.labels)
        return create_model(spec, replace(self._scoring, junk=junk))

    def _load_snapshot(self, db: Database, head: Head) -> None:
        # The ledger's model wins over our settings: another process may have retrained it.
        spec = stored_spec(head) or self.model.spec
        if self.known_labels and (unknown := set(spec.labels) - self.known_labels):
            raise LedgerError(
                f"the ledger has the new label {min(unknown)}; add it to the settings and restart"
            )
        model = self._create_model(spec)
        if dumped := journal.read_snapshot(db, "model"):
            model.load(dumped)
        remembered = Remembered(spec.labels, journal.read_snapshot(db, "remembered"))
        lessons = msgspec.json.decode(journal.read_snapshot(db, "lessons") or b"{}")
        with self.lock:
            self.model, self.remembered, self.lessons = model, remembered, Counter(lessons)
            self.generation, self.position = head.generation, head.snapshot
