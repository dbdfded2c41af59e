"""A short cut for imports: two queries tell which messages of a batch the ledger has never seen."""

from collections.abc import Sequence

from hamsift.engine.lookup import NOT_STORED, content_name
from hamsift.engine.report import Report, Source
from hamsift.ledger import Database, reports, verdicts
from hamsift.ledger.reports import MessageRow


def strangers(db: Database, batch: Sequence[Report]) -> dict[int, MessageRow]:
    """By place in the batch, what `find_message` would make for each of those."""
    if not all(report.source is Source.IMPORT for report in batch):
        return {}
    candidates: dict[str, tuple[int, int | None, bytes]] = {}
    named_otherwise = set()
    for place, report in enumerate(batch):
        if excerpt := report.excerpt:
            stored, message_id = excerpt.to_bytes(), excerpt.header("message-id")
            origin = verdicts.digest(message_id) if message_id else None
            candidates.setdefault(name := content_name(stored), (place, origin, stored))
            if report.verdict_id or report.message_id:
                named_otherwise.add(name)
    known = named_otherwise | reports.taught_among(db, list(candidates))
    origins = [origin for _, origin, _ in candidates.values() if origin is not None]
    judged = verdicts.origins_among(db, origins)
    return {
        place: MessageRow(NOT_STORED, name, stored)
        for name, (place, origin, stored) in candidates.items()
        if name not in known and origin not in judged
    }
