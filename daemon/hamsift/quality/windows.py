"""Live precision and recall: the tallies, read by window and basis."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from hamsift.domain.ids import DAY, HOUR
from hamsift.ledger import Database, tallies
from hamsift.quality.periods import evenly_reviewed
from hamsift.settings import Settings
from hamsift_filters.quality import AuditEstimate, Cell, Confusion, assumed, labelled
from hamsift_filters.quality.audit import audited_by_period

WINDOWS = {"1h": HOUR, "24h": DAY, "7d": 7 * DAY, "30d": 30 * DAY}


@dataclass(frozen=True)
class Quality:
    """One window of verdicts."""

    recent: Counter[Cell]
    """The window that ends now."""
    days: list[Counter[Cell]]
    """The same verdicts, day by day."""
    settled: Counter[Cell]
    """The window that ends a settling delay ago, so people have had time to report."""
    junk: frozenset[str]

    def bases(self) -> dict[str, Confusion]:
        return self.plain_bases(self.junk) | {"audited": self.audited.matrix}

    @cached_property
    def audited(self) -> AuditEstimate:
        return audited_by_period(evenly_reviewed(self.days), self.junk)

    def plain_bases(self, positive: frozenset[str]) -> dict[str, Confusion]:
        return {
            "labelled": labelled(self.recent, positive),
            "assumed": assumed(self.settled, positive),
        }


def quality_over(db: Database, settings: Settings, now: float, seconds: float) -> Quality:
    settled_end = now - settings.quality.settle_hours * HOUR
    days = _by_day(db, now - seconds, now)
    recent: Counter[Cell] = sum(days, Counter())
    settled = (
        recent if settled_end == now else tallies.between(db, settled_end - seconds, settled_end)
    )
    return Quality(recent, days, settled, settings.junk)


def _by_day(db: Database, start: float, end: float) -> list[Counter[Cell]]:
    midnights = range(int(start // DAY + 1) * DAY, int(end) + 1, DAY)
    # A span ends with the minute that holds its end, so a day ends just before midnight.
    ends = [start, *(midnight - 1 for midnight in midnights), end]
    return [tallies.between(db, after, last) for after, last in pairwise(ends)]


def quality_by_window(db: Database, settings: Settings, now: float) -> dict[str, Quality]:
    with db.reading():
        return {name: quality_over(db, settings, now, span) for name, span in WINDOWS.items()}
