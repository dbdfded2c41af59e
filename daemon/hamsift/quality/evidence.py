"""The live evidence for the estimate: hourly counts of scores, and what people said of them.

Reports are read afresh each time, so whatever withdraws one takes it out of the evidence too.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hamsift.core.ids import DAY, HOUR, first_id
from hamsift.core.ledger import damage
from hamsift.core.records import StoredVerdict
from hamsift.core.report import PUBLIC, Rank, Source
from hamsift.core.verdict import UNSURE, Note
from hamsift.store.database import Database, Row
from hamsift_filters.features.kinds import MessageKind, kind_of
from hamsift_filters.quality.bands import BANDS, band_of
from hamsift_filters.quality.calibration import Evidence, Side
from hamsift_filters.quality.curve import Heard

EVIDENCE_DAYS = 30
# At a site with more reports than this, the evidence goes back only as far as these do.
LATEST_REPORTS, LATEST_CONFIRMATIONS = 5000, 10_000
LATEST_DELAYS = 500
# In a day, one person's reports of one kind count as at most these few, plus this many times what
# the others make on average, plus this many times the most that their own have counted before.
FEW_MISSES, FEW_RESCUES, FEW_AGREEMENTS, TIMES_OTHERS, TIMES_OWN = 3, 1, 5, 3, 2

_BY_MODEL = f"counted = 1 AND (note IS NULL OR note = '{Note.UNTRAINED}')"


class _Word(NamedTuple):
    """A word is a person's standing report on a verdict that the model decided."""

    verdict: str
    judged_at: float
    score: float
    said: str
    stratum: int
    is_answer: bool
    at: float
    label: str
    rank: int
    reporter: str
    is_token: bool
    source: str
    kind: MessageKind

    @property
    def side(self) -> Side:
        return _side(self.said, self.stratum)

    @property
    def is_one_person(self) -> bool:
        """A reviewer is trusted, and a program or an unnamed channel passes on many people's."""
        is_channel = self.is_token or (self.reporter.startswith("(") and self.reporter != PUBLIC)
        return self.rank < Rank.REVIEWER and not is_channel


def count_scores(db: Database, rows: Iterable[StoredVerdict]) -> None:
    """Counts those verdicts that no rule decided."""
    amounts = Counter(
        (
            _hour(row.at),
            kind_of(row.excerpt).value,
            int(_side(row.label, row.stratum)),
            band_of(row.score),
        )
        for row in rows
        if row.note in (None, Note.UNTRAINED)
    )
    db.add_to_totals("bands", "hour, kind, side, band", amounts)


def prune_scores(db: Database, before: float, limit: int) -> int:
    return db.delete_some("bands", "hour, kind, side, band", limit, "hour < ?", int(before))


def gather(
    db: Database, kind: MessageKind, junk: frozenset[str], since: float, now: float
) -> Evidence:
    """Gathers one kind's evidence since a time, as far back as all of it is still kept."""
    oldest_kept = db.value("SELECT at FROM verdicts ORDER BY id LIMIT 1") or now
    since = _hour(max(since, now - EVIDENCE_DAYS * DAY, oldest_kept))
    if not db.value("SELECT 1 FROM bands WHERE hour >= ? AND kind = ? LIMIT 1", since, kind.value):
        return Evidence(now)
    words = _latest_words(db, since)
    if len(words) == LATEST_REPORTS:
        since = max(since, _hour(words[0].at))
    confirmed = _latest_confirmations(db, since)
    if len(confirmed) == LATEST_CONFIRMATIONS:
        since = max(since, _hour(confirmed[0].judged_at) + HOUR)
    words = sorted(
        (each for each in words + confirmed if each.kind is kind), key=lambda word: word.at
    )
    sql = "SELECT hour, side, band, n FROM bands WHERE hour >= ? AND hour <= ? AND kind = ?"
    rows = np.array(db.run(sql, since, int(now), kind.value), np.int64).reshape(-1, 4)
    hours, hour_places = np.unique(rows[:, 0], return_inverse=True)
    counts = np.zeros((len(hours), len(Side), len(Heard), BANDS))
    counts[hour_places, rows[:, 1], Heard.NOTHING, rows[:, 2]] = rows[:, 3]
    discounted = np.zeros(counts.shape[:2])

    places = {hour: place for place, hour in enumerate(hours.tolist())}
    heard = [each for each in _last_words(words, junk) if _hour(each[0].judged_at) in places]
    reported = [word for word, how in heard if how is Heard.REPORTED_WRONG]
    weights = _weights(heard)
    for word, how in heard:
        place, band = places[_hour(word.judged_at)], band_of(word.score)
        weight = weights.get(word.verdict, 1.0)
        counts[place, word.side, Heard.NOTHING, band] -= weight
        counts[place, word.side, how, band] += weight
        if how is Heard.REPORTED_WRONG:
            discounted[place, word.side] += 1 - weight
    delays = [max(0.0, word.at - word.judged_at) for word in reported[-LATEST_DELAYS:]]
    return Evidence(now, hours.tolist(), counts.clip(0), discounted, delays)


def _latest_words(db: Database, since: float) -> list[_Word]:
    rows = db.run(
        "SELECT verdicts.id, verdicts.at, score, verdicts.label, verdicts.stratum, "
        f"(verdicts.drawn = 1 AND source = '{Source.REVIEW}') OR source = '{Source.ANSWER}', "
        "reports.at, reports.label, rank, reporter, reporter IN (SELECT name FROM tokens), source, "
        "verdicts.excerpt "
        "FROM reports JOIN messages ON messages.id = message "
        "JOIN verdicts ON verdicts.id = messages.name "
        f"WHERE reports.at >= ? AND rank IN ({Rank.USER:d}, {Rank.REVIEWER:d}) "
        f"AND source NOT IN ('{Source.IMPORT}', '{Source.CHOSEN}') "
        f"AND withdrawn_at IS NULL AND weight > 0 AND reports.label <> 'forget' AND {_BY_MODEL} "
        "ORDER BY reports.at DESC, reports.id DESC LIMIT ?",
        *(since, LATEST_REPORTS),
    )
    return list(map(_word, reversed(rows)))


def _latest_confirmations(db: Database, since: float) -> list[_Word]:
    """A confirmation repeats the verdict's label, and any report on the mail outranks it."""
    rows = db.run(
        "SELECT id, verdicts.at, score, label, stratum, 1 = 1, confirmations.at, label, "
        f"{Rank.INFERRED:d}, reporter, 1 = 0, '{Source.ANSWER}', excerpt "
        "FROM confirmations JOIN verdicts ON id = verdict "
        f"WHERE verdict >= ? AND {_BY_MODEL} ORDER BY verdict DESC LIMIT ?",
        *(first_id(since), LATEST_CONFIRMATIONS),
    )
    return list(map(_word, reversed(rows)))


def _word(row: Row) -> _Word:
    """The row has the verdict's excerpt in place of its kind."""
    return _Word._make((*row[:-1], kind_of(damage.excerpt_of(row[0], row[-1]))))


def _last_words(words: Sequence[_Word], junk: frozenset[str]) -> Iterator[tuple[_Word, Heard]]:
    """Yields what was heard of each verdict. The highest rank's latest word is the truth."""
    by_verdict = defaultdict(list)
    for word in words:
        by_verdict[word.verdict].append(word)
    for said in by_verdict.values():
        last = max(reversed(said), key=lambda word: word.rank)
        unasked = [word for word in said if not word.is_answer and word.label == last.label]
        if any(word.source == Source.ANSWER for word in said):
            # Once a digest is answered whole, what was picked out of it was asked for too.
            unasked = [word for word in unasked if word.source != Source.DIGEST]
        if (last.label in junk) != (last.side is Side.JUNK):
            yield (unasked[0], Heard.REPORTED_WRONG) if unasked else (last, Heard.FOUND_WRONG)
        elif any(word.is_answer for word in said):
            yield last, Heard.FOUND_RIGHT


def _weights(heard: Sequence[tuple[_Word, Heard]]) -> dict[str, float]:
    """Weighs down a person's burst of words, as when a whole folder is moved by mistake."""
    days: dict[tuple[int, bool, bool], dict[str, list[_Word]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for word, how in heard:
        if word.is_one_person:
            day = int(word.at // DAY), word.side is Side.JUNK, how is Heard.FOUND_RIGHT
            days[day][word.reporter].append(word)
    weights: dict[str, float] = {}
    usual: dict[tuple[str, bool, bool], float] = defaultdict(float)
    for (_, is_junked, agrees), by_reporter in sorted(days.items()):
        total = sum(map(len, by_reporter.values()))
        for reporter, own in by_reporter.items():
            others = (total - len(own)) / max(len(by_reporter) - 1, 1)
            few = FEW_AGREEMENTS if agrees else FEW_RESCUES if is_junked else FEW_MISSES
            kind = reporter, is_junked, agrees
            limit = few + TIMES_OTHERS * others + TIMES_OWN * usual[kind]
            counted = min(len(own), limit)
            usual[kind] = max(usual[kind], counted)
            weights |= dict.fromkeys((word.verdict for word in own), counted / len(own))
    return weights


def _side(said: str, stratum: int) -> Side:
    return Side.JUNK if stratum > 0 else Side(said == UNSURE)


def _hour(at: float) -> int:
    return int(at // HOUR) * HOUR
