"""Traffic, quality and readiness at a glance."""

import asyncio
import time
from collections import Counter
from typing import NamedTuple

from hamsift.engine.quality import WINDOWS, Quality, quality_over
from hamsift.engine.service import Engine
from hamsift.engine.verdict import UNSURE
from hamsift.ledger import Database, reviews, tallies
from hamsift.ledger.tallies import DAY, HOUR
from hamsift.settings import Settings
from hamsift.web import charts
from hamsift.web.exchange import Fields, Page
from hamsift.web.formats import moment
from hamsift_filters.quality import Cell

BASES = ("labelled", "assumed", "audited")


class Period(NamedTuple):
    name: str
    step: int
    trailing: int
    """The seconds that a point of quality covers. One step holds too few reviews."""
    trailing_name: str
    tick_seconds: int
    tick_layout: str


PERIODS = {
    "24h": Period("24 hours", HOUR, 6 * HOUR, "6 hours", 6 * HOUR, "%H:%M"),
    "7d": Period("7 days", 6 * HOUR, DAY, "24 hours", DAY, "%a"),
    "30d": Period("30 days", DAY, 7 * DAY, "7 days", 7 * DAY, "%d %b"),
}


class Slot(NamedTuple):
    start: int
    traffic: dict[str, int]
    quality: Quality


class Reading(NamedTuple):
    whole: Quality
    slots: list[Slot]
    pending: int


async def show(engine: Engine, fields: Fields) -> Page:
    window = fields.choice("window", PERIODS, "7d")
    reading = await engine.read(lambda db: _read(db, engine.settings, window, time.time()))
    # The estimates take a while, and scrapes share the reader's thread.
    figures = await asyncio.to_thread(_figures, reading, PERIODS[window])
    state = {
        "needs": engine.judge.lessons_needed(),
        "ledger_healthy": engine.ledger_healthy,
        "settings": engine.settings,
    }
    return Page("overview.html", {"window": window, "periods": PERIODS, **state, **figures})


def _read(db: Database, settings: Settings, window: str, now: float) -> Reading:
    period, slots = PERIODS[window], []
    after_last = int(now // period.step + 1) * period.step
    with db.reading():
        for start in range(after_last - WINDOWS[window], after_last, period.step):
            end = min(now, start + period.step - 1)
            traffic = _traffic(tallies.between(db, start - 1, end), settings.junk)
            slots.append(Slot(start, traffic, quality_over(db, settings, end, period.trailing)))
        return Reading(quality_over(db, settings, now, WINDOWS[window]), slots, reviews.count(db))


def _traffic(cells: Counter[Cell], junk: frozenset[str]) -> dict[str, int]:
    totals = {"ham": 0, UNSURE: 0, "junk": 0}
    for cell, amount in cells.items():
        totals["junk" if cell.said in junk else UNSURE if cell.said == UNSURE else "ham"] += amount
    return totals


def _figures(reading: Reading, period: Period) -> dict[str, object]:
    whole, slots = reading.whole, reading.slots
    history = [slot.quality.bases() for slot in slots]
    return {
        "period": period,
        "pending": reading.pending,
        "traffic": _traffic(whole.recent, whole.junk),
        "bases": whole.bases(),
        "audit": whole.audited,
        "slots": slots,
        "traffic_chart": charts.bars([slot.traffic for slot in slots]),
        "quality_charts": {
            figure: charts.lines(
                {basis: [getattr(point[basis], figure) for point in history] for basis in BASES},
                [getattr(slot.quality.audited, f"{figure}_interval") for slot in slots],
            )
            for figure in ("recall", "precision")
        },
        "ticks": [
            charts.Tick(charts.middle(n, len(slots)), moment(slot.start, period.tick_layout))
            for n, slot in enumerate(slots)
            if slot.start % period.tick_seconds == 0
        ],
    }
