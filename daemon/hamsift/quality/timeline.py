"""The site's traffic and quality over time, and how they compare with the span before."""

from collections import Counter
from typing import NamedTuple

from hamsift.core.ids import DAY, MINUTE, minute
from hamsift.core.verdict import UNSURE
from hamsift.core.view import View
from hamsift.quality import tallies
from hamsift.quality.tallies import DETAILED_TALLY_DAYS
from hamsift.quality.windows import Quality, quality_over
from hamsift_filters.features.kinds import MessageKind
from hamsift_filters.quality import Cell


class TimeSlot(NamedTuple):
    start: int
    traffic: dict[str, int]
    quality: Quality
    whole: bool
    """A slot is not whole if it is still running, or if the span or the site began within it."""


class Timeline(NamedTuple):
    quality: Quality
    slots: list[TimeSlot]
    """The slots' traffic adds up to that of `quality`."""
    before: Quality
    """This quality is that of the span of the same length just before."""
    before_is_whole: bool
    """The earlier span is whole if the site was already judging mail when it began."""


def site_age(view: View, at_most: int) -> float:
    """Returns the seconds since the site's first verdict. A site with none counts as old."""
    now = view.clock()
    with view.db.reading():
        first = tallies.first_minute(view.db, now - at_most)
        if first is None or tallies.between(view.db, 0, first - 1):
            return at_most
    return max(0, now - first)


def timeline_over(view: View, span: int, step: int, kind: MessageKind | None = None) -> Timeline:
    """Gives each step of the span the traffic and quality of its own messages, and no others."""
    db, now, slots = view.db, view.clock(), []
    opening = minute(now - span) + MINUTE
    before_end = opening - 1
    if 2 * span > DETAILED_TALLY_DAYS * DAY:
        # Only whole days are kept that far back.
        before_end = opening // DAY * DAY - 1
    began = max(opening, round(now - site_age(view, span)))
    with db.reading():
        for start in range(min(began, int(now)) // step * step, int(now) + 1, step):
            after, end = max(start, opening) - 1, min(now, start + step - 1)
            quality = quality_over(view, end, end - after, kind)
            by_side = traffic(quality.recent, quality.junk)
            slots.append(TimeSlot(start, by_side, quality, began <= start and end < now))
        return Timeline(
            quality_over(view, now, span, kind),
            slots,
            quality_over(view, before_end, span, kind),
            bool(tallies.between(db, 0, before_end - span, kind)),
        )


def traffic(cells: Counter[Cell], junk: frozenset[str]) -> dict[str, int]:
    totals = {"ham": 0, UNSURE: 0, "junk": 0}
    for cell, amount in cells.items():
        totals["junk" if cell.said in junk else UNSURE if cell.said == UNSURE else "ham"] += amount
    return totals
