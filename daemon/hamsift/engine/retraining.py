"""Works out new increments from the stored excerpts, for a new model or tokenizer."""

import msgspec

from hamsift.engine.counts import Counts, stored_spec
from hamsift.errors import SettingsError
from hamsift.ledger import Database, journal, migrate, reports
from hamsift.settings import Settings
from hamsift_filters.message import Excerpt
from hamsift_filters.models import FEATURE_VERSION


def relearn(db: Database, settings: Settings, *, store: bool) -> Counts:
    """Counts for the model in the settings, learned from every lesson in order."""
    if missing := reports.labels_in_use(db) - set(settings.label_names):
        label = min(missing)
        raise SettingsError(
            f"the ledger has lessons labelled {label}; add [labels.{label}] to the settings, "
            f"or take them back with `hamsift undo --label {label}`"
        )
    counts = Counts(settings.spec, settings.scoring)
    for lesson in reports.lessons(db):
        excerpt = Excerpt.from_bytes(lesson.excerpt)
        increment = counts.learn(excerpt, lesson.label, lesson.rank, lesson.weight)
        if store:
            reports.set_increment(db, lesson.id, increment)
    counts.recall(db)
    return counts


def prepare(db: Database, settings: Settings, *, impose_model: bool) -> bool:
    """Migrate the ledger, and retrain it if need be. Says whether lessons were retrained.

    Unless `impose_model`, the ledger keeps its own model, so that a command run with other
    settings cannot switch a running daemon.
    """
    migrate(db)

    def is_outdated() -> bool:
        spec = stored_spec(journal.read_head(db))
        return (
            not spec or spec.version < FEATURE_VERSION or (impose_model and spec != settings.spec)
        )

    if not is_outdated():
        return False
    with db.writing():
        db.lock()
        return is_outdated() and retrain(db, settings)


def retrain(db: Database, settings: Settings) -> bool:
    """Switch the ledger, and so every process that follows it. Call under `Database.lock`."""
    head = journal.read_head(db)
    head.model = msgspec.json.encode(settings.spec).decode()
    head.generation += 1
    if head.last_report:
        counts = relearn(db, settings, store=True)
        reports.clear_dormant_increments(db)
        counts.save(db, head)
        journal.prune(db, through=head.last_change)
    journal.write_head(db, head)
    return head.last_report > 0
