"""Learns every lesson afresh for another model, beside the one in use.

The build takes no lock, so mail is scored and reports are learned as usual meanwhile. Only the
switch at the end takes it: that catches up with what changed during the build, and stores the new
increments and counts. Every process then loads them.
"""

from dataclasses import replace

import msgspec

from hamsift.core.learning.following import recall_last_words, save_snapshot, stored_spec
from hamsift.core.ledger import journal, messages, reports
from hamsift.core.ledger.journal import SUBTRACT, Change, Head
from hamsift.core.ledger.reports import Lesson
from hamsift.core.scoring.counts import Counts
from hamsift.settings import Settings
from hamsift.store import migrations, stamps
from hamsift.store.database import Database
from hamsift.system.errors import SettingsError
from hamsift_filters.models import ModelSpec


def wanted_spec(head: Head, settings: Settings) -> ModelSpec:
    """Give the model that the ledger should have, unless `hamsift retrain` asks for another.

    One node's settings do not speak for the others, so a shared ledger keeps its model, and takes
    only this release's features.
    """
    if settings.ledger.url and head.last_report and (stored := stored_spec(head)):
        return replace(stored, version=settings.spec.version)
    return settings.spec


def is_due(db: Database, settings: Settings) -> bool:
    head = journal.read_head(db)
    return stored_spec(head) != wanted_spec(head, settings)


def describe(spec: ModelSpec) -> str:
    spelling = "with" if spec.spelling else "without"
    return f"{spec.kind}, {spelling} spelling, for the labels {', '.join(spec.labels)}"


def another_model(head: Head, settings: Settings) -> SettingsError:
    return SettingsError(
        f"the site's model is {describe(wanted_spec(head, settings))}, but the settings name "
        f"{describe(settings.spec)}; put the settings right, or run `hamsift retrain` to change "
        "the model on every node"
    )


def check_labels(db: Database, settings: Settings) -> None:
    if missing := reports.labels_in_use(db) - set(settings.label_names):
        label = min(missing)
        raise SettingsError(
            f"the ledger has lessons labelled {label}; add [labels.{label}] to the settings, "
            f"or take them back with `hamsift undo --label {label}`"
        )


class Retraining:
    def __init__(self, db: Database, settings: Settings, *, asked: bool = False) -> None:
        """If `asked`, the model in the settings is built, whatever the ledger has."""
        self._db = db
        self._settings = settings
        self._asked = asked
        self._start(settings.spec)

    def run(self) -> None:
        while self.step():
            pass

    def step(self) -> bool:
        """Give False once the ledger has the new model. A step may follow a LedgerError."""
        with self._db.reading():
            self._start_again_if_outdated()
            if self._learn_some():
                return True
        with self._db.locked():
            # Another node may have finished first.
            if not (self._asked or is_due(self._db, self._settings)):
                return False
            if self._start_again_if_outdated():
                return True
            if not self._catch_up():
                self._start(self._counts.model.spec)
                return True
            self._switch()
        return False

    def in_memory(self) -> Counts:
        """Build the counts of the model in the settings, and leave the ledger as it is."""
        with self._db.reading():
            while self._learn_some():
                pass
            recall_last_words(self._db, self._counts)
        return self._counts

    def _start_again_if_outdated(self) -> bool:
        """A build is outdated if another model is wanted, or the ledger went back in time."""
        db, settings = self._db, self._settings
        migrations.check_whole(db)
        spec = settings.spec if self._asked else wanted_spec(journal.read_head(db), settings)
        outdated = spec != self._counts.model.spec or bool(
            self._cursor and not stamps.continues(db, stamps.Stream.LESSONS, self._counts.stamp)
        )
        if outdated:
            self._start(spec)
        self._counts.stamp = stamps.latest(db, stamps.Stream.LESSONS)
        return outdated

    def _start(self, spec: ModelSpec) -> None:
        self._counts = Counts(spec, self._settings.scoring)
        self._cursor = 0
        self._inverses: dict[int, Change] = {}
        """This maps each report to the change that would take its lesson back."""

    def _learn_some(self) -> bool:
        page = reports.lessons_after(self._db, self._cursor)
        self._counts.expect([lesson.excerpt for lesson in page])
        for lesson in page:
            self._learn(lesson)
            self._cursor = lesson.id
        return bool(page)

    def _learn(self, lesson: Lesson) -> None:
        if lesson.label not in self._settings.label_names:
            check_labels(self._db, self._settings)
        increment = self._counts.learn(lesson.excerpt, lesson.label, lesson.rank, lesson.weight)
        self._inverses[lesson.id] = lesson._replace(increment=increment).change(SUBTRACT)

    def _catch_up(self) -> bool:
        """Give False if a lesson cannot be taken out again, since its message was purged."""
        check_labels(self._db, self._settings)
        in_force = reports.lesson_ids(self._db)
        for report_id in self._inverses.keys() - in_force:
            if not (message := messages.get(self._db, self._inverses[report_id].message)):
                return False
            self._counts.apply(self._inverses.pop(report_id), message.excerpt)
        for report_id in sorted(in_force - self._inverses.keys()):
            self._learn(reports.lessons_after(self._db, report_id - 1, limit=1)[0])
            self._cursor = max(self._cursor, report_id)
        return True

    def _switch(self) -> None:
        db, head = self._db, journal.read_head(self._db)
        head.model = msgspec.json.encode(self._counts.model.spec).decode()
        head.generation += 1
        if head.last_report:
            increments = ((change.increment or b"", n) for n, change in self._inverses.items())
            reports.replace_increments(db, increments)
            recall_last_words(db, self._counts)
            # This number has no change, so that nothing winds the new counts back past it.
            head.last_change += 1
            save_snapshot(db, self._counts, head)
            journal.prune(db, through=head.last_change)
        journal.write_head(db, head)
