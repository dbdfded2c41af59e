"""Self-teaching: a verdict that nobody has disputed becomes a faint lesson."""

from hamsift.engine.edit import Edit
from hamsift.engine.report import Rank, Report, Source
from hamsift.ledger import reports, verdicts

STEP = 100


def undisputed(edit: Edit, before: float) -> list[Report] | None:
    """Reports for the next few verdicts given before that time, or None if there are no more."""
    rows = verdicts.select(
        edit.db,
        "WHERE id > ? AND id < ? ORDER BY id LIMIT ?",
        *(edit.head.silence_cursor, verdicts.first_id(before), STEP),
    )
    if not rows:
        return None
    edit.head.silence_cursor = rows[-1].id
    labels = edit.counts.model.spec.labels
    return [
        Report(row.label, Source.SILENCE, rank=Rank.SELF_TAUGHT, verdict_id=row.id)
        for row in rows
        if row.counted and row.label in labels and not reports.message_named(edit.db, row.id)
    ]
