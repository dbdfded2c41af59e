"""The filter over one ledger connection, blocking. The daemon, commands and evaluation share it."""

import contextlib
import random
import time
from collections.abc import Callable, Iterator, Sequence

from hamsift.engine import retention, retraining, silence
from hamsift.engine.counts import Counts
from hamsift.engine.edit import Edit, editing
from hamsift.engine.judge import Judge
from hamsift.engine.report import Receipt, Report
from hamsift.engine.sampler import Sampler, stratum_of
from hamsift.engine.teacher import Teacher
from hamsift.engine.verdict import Verdict
from hamsift.ledger import Database, journal, reports, reviews, verdicts
from hamsift.ledger.reports import Selection
from hamsift.ledger.verdicts import VerdictRow
from hamsift.settings import Settings

HEADLINE_HEADERS = ("from", "to", "subject", "author")
HEADLINE_LENGTH = 300
UNDO_STEP = 200


class Core:
    """Use it from one thread; `judge` and `verdict_row` may also be used from another."""

    def __init__(
        self,
        settings: Settings,
        db: Database,
        clock: Callable[[], float] = time.time,
        chance: random.Random | None = None,
    ) -> None:
        self.settings = settings
        self.db = db
        self.clock = clock
        self.counts = Counts(settings.spec, settings.scoring)
        self.judge = Judge(self.counts, settings, clock)
        self._sampler = Sampler(settings.audit.daily_budget, chance or random.Random())
        self._teacher = Teacher(self.judge, settings)

    def open(self, *, impose_model: bool = False) -> bool:
        """Says whether the ledger's lessons had to be retrained."""
        retrained = retraining.prepare(self.db, self.settings, impose_model=impose_model)
        if impose_model:
            self.counts.known_labels = frozenset(self.settings.label_names)
        self.follow()
        return retrained

    def follow(self) -> None:
        with self.db.reading():
            self.counts.follow(self.db, journal.read_head(self.db))

    def editing(self) -> contextlib.AbstractContextManager[Edit]:
        return editing(self.db, self.counts, self.clock())

    def learn(self, batch: Sequence[Report]) -> list[Receipt]:
        """All the reports are safely stored when it returns, or none is and it raises."""
        with self.editing() as edit:
            return self._teacher.learn(edit, batch)

    def verdict_row(
        self, verdict: Verdict, inlet: str, *, counted: bool = True, origin: int | None = None
    ) -> VerdictRow:
        excerpt = verdict.excerpt
        assert excerpt is not None
        headers = dict(excerpt.headers)
        if origin is None and (message_id := headers.get("message-id")):
            origin = verdicts.digest(message_id)
        headline = [headers[name] for name in HEADLINE_HEADERS if name in headers]
        if "subject" not in headers:
            headline.append(excerpt.text)
        stratum = stratum_of(verdict.score - self.judge.spam_score, junk=verdict.junk)
        chance, drawn = self._sampler.draw(stratum, verdict.at) if counted else (0.0, False)
        return VerdictRow(
            id=verdict.id,
            at=verdict.at,
            inlet=inlet,
            label=verdict.label,
            score=verdict.score,
            counted=int(counted),
            stratum=stratum,
            chance=chance,
            drawn=int(drawn),
            origin=origin,
            fingerprint=excerpt.fingerprint,
            headline=" ".join(part[:HEADLINE_LENGTH] for part in headline).lower(),
            excerpt=excerpt.to_bytes(),
        )

    def store(self, rows: Sequence[VerdictRow]) -> None:
        with self.db.writing(durable=False):
            verdicts.add(self.db, rows)
            reviews.add(self.db, [row.id for row in rows if row.drawn], self.clock())

    def refresh_sampler(self) -> None:
        self._sampler.refresh(self.db, self.clock())

    def undo(self, selection: Selection) -> int:
        """Withdraw reports, which brings back any beneath them. Says how many."""
        chosen = reports.selected(self.db, selection)
        # In steps, so that a large undo does not keep others from the ledger.
        for start in range(0, len(chosen), UNDO_STEP):
            with self.editing() as edit:
                for report in chosen[start : start + UNDO_STEP]:
                    edit.withdraw(report)
        return len(chosen)

    def learn_from_silence(self, before: float) -> Iterator[None]:
        """Teach the undisputed verdicts given before that time, yielding between short steps."""
        while self.settings.silence.learn:
            with self.editing() as edit:
                step = silence.undisputed(edit, before)
                self._teacher.learn(edit, step or [])
            if step is None:
                return
            yield

    def probe(self) -> None:
        """Raise LedgerError unless a write works."""
        with self.db.writing():
            self.db.run("UPDATE head SET generation = generation")

    def snapshot(self, *, after_changes: int = 1) -> None:
        """Save the counts if the snapshot is at least this many changes behind."""
        if self._unsaved_changes() < after_changes:
            return
        with self.editing() as edit:
            if self._unsaved_changes() >= after_changes:
                self.counts.save(self.db, edit.head)

    def expire(self) -> Iterator[None]:
        """Apply retention, yielding between short steps."""
        surplus = retention.surplus_verdicts(self.db, self.settings)
        while deleted := retention.expire_verdicts(self.db, self.settings, self.clock(), surplus):
            surplus -= deleted
            yield
        while True:
            with self.editing() as edit:
                expired = retention.expire_lessons(edit, self.settings)
            if not expired:
                break
            yield
        retention.expire_tallies(self.db, self.settings, self.clock())

    def purge(self, names: Sequence[str]) -> list[bool]:
        with self.editing() as edit:
            found = [retention.purge(edit, name) for name in names]
        if any(found):
            with self.editing() as edit:
                self.counts.save(self.db, edit.head)
                journal.prune(self.db, through=edit.head.last_change)
            self.db.scrub()
        return found

    def _unsaved_changes(self) -> int:
        head = journal.read_head(self.db)
        return head.last_change - head.snapshot
