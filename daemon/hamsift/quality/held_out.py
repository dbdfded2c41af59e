"""Scores for imports and chosen labels from a model that has not seen them, for the threshold.

The latest third of the imports are taken out of a copy of the counts. They are then scored and put
back one by one, each side in order of arrival and the two at the same pace, even if one was
imported before the other. Each goes back with the increment that it has, so the copy grows into the
very model in use, and its scores are near that model's scale.

Chosen labels are too few for that, so each is taken out alone. They are no sample of the traffic,
so the pool that they were chosen from is scored too.
"""

import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import msgspec

from hamsift.core.content.headers import arrival
from hamsift.core.learning import clock
from hamsift.core.learning.transaction import Pending
from hamsift.core.ledger import journal, reports, verdicts
from hamsift.core.ledger.journal import ADD, SUBTRACT
from hamsift.core.ledger.reports import Lesson
from hamsift.core.records import DAMAGED
from hamsift.core.report import Rank, Source
from hamsift.core.scoring.counts import Counts
from hamsift.core.scoring.scorer import Scorer
from hamsift.core.verdict import Note
from hamsift.senders.identity import sender_of
from hamsift.settings import Settings
from hamsift.store.database import Database
from hamsift_filters.features.kinds import MessageKind, kind_of
from hamsift_filters.message import Excerpt
from hamsift_filters.quality.start import ENOUGH_DOMAINS

# Each side replays at most the 500 messages that arrived last, out of its 10,000 latest imports.
REPLAYED, CONSIDERED = 500, 10_000
# The latest verdicts are the site's own pool. It replaces that of `label` once it is a third full.
POOL = 1500
# Chosen labels are scored again once the number of lessons has moved by this share.
_LESSONS_MOVED = 0.02
_ROW_NAME = "held-out"
_OUTDATED = -1


class Scores(msgspec.Struct, frozen=True):
    imports: list[tuple[float, bool]] = []
    """Each score is paired with whether the message was junk."""
    chosen: list[tuple[float, bool]] = []
    pool: list[float] = []
    ham_domains: int = ENOUGH_DOMAINS


class HeldOut(msgspec.Struct, frozen=True):
    at: float
    generation: int
    model: str
    """This kind of model gave the scores."""
    live_since: float
    """Verdicts before this came from another kind of model, whose scores mean something else."""
    apart: dict[MessageKind, Scores]
    """These kinds of message are scored by their own lessons alone."""
    shared: Scores
    """Both kinds share these scores while neither is apart."""
    lessons: int = 0
    """The model had this many lessons when it gave the scores."""

    def scores_for(self, kind: MessageKind) -> Scores:
        """A kind that borrows the other's lessons starts from the other's imports too."""
        if kind in self.apart:
            return self.apart[kind]
        lent = (Scores(each.imports, ham_domains=each.ham_domains) for each in self.apart.values())
        return next(lent, self.shared)


def measure(
    db: Database, counts: Counts, settings: Settings, now: float, pool: Sequence[Excerpt] = ()
) -> HeldOut:
    """Scores the latest of both. It takes about a second, and needs only a read transaction."""
    # A date that is far ahead would shut out all traffic until it was reached.
    if clock.has_jumped(head := journal.read_head(db), now):
        now = min(now, head.clock)
    model, earlier = counts.model.spec.kind, stored_held_out(db)
    live_since = 0.0 if not earlier else earlier.live_since if earlier.model == model else now

    def scores_of(kind: MessageKind | None) -> Scores:
        imports = _replay(db, counts, settings, kind)
        domains = _count_domains(_latest(db, _ham_labels(counts, settings), None, kind, CONSIDERED))
        if not (chosen := _each_left_out(db, counts, settings, kind)):
            return Scores(imports, ham_domains=domains)
        pool_scores = _earlier_pool(earlier, kind) if earlier and earlier.model == model else []
        if not (excerpts := [each for each in pool if _is_of(kind, each)]):
            recent = [each for each in recent_pool(db).values() if _is_of(kind, each)]
            excerpts = recent if len(recent) >= min(len(pool_scores), POOL / 3) else []
        if excerpts:
            unseen = {lesson.excerpt.fingerprint: score for lesson, score in chosen}
            opinions = Scorer(counts, settings).opinions(excerpts)
            pool_scores = [unseen.get(each.excerpt.fingerprint, each.score) for each in opinions]
        labelled = [(score, lesson.label in settings.junk) for lesson, score in chosen]
        return Scores(imports, labelled, pool_scores, domains)

    apart = {kind: scores_of(kind) for kind in sorted(counts.model.kinds_apart())}
    shared = Scores() if apart else scores_of(None)
    return HeldOut(
        now, counts.generation, model, live_since, apart, shared, sum(counts.lessons.values())
    )


def is_outgrown(db: Database, counts: Counts, settings: Settings, held: HeldOut) -> bool:
    """Says whether later lessons have moved the chosen labels' scores, or broadened narrow ham."""
    has_moved = abs(sum(counts.lessons.values()) - held.lessons) > _LESSONS_MOVED * held.lessons
    for kind, scores in held.apart.items() or [(None, held.shared)]:
        if scores.chosen and has_moved:
            return True
        if scores.imports and scores.ham_domains < ENOUGH_DOMAINS:
            latest = reports.latest_lessons(db, _ham_labels(counts, settings), REPLAYED)
            own = (each for each in latest if _is_of(kind, each.excerpt))
            if _count_domains(own) > scores.ham_domains:
                return True
    return False


def _ham_labels(counts: Counts, settings: Settings) -> list[str]:
    return [label for label in counts.model.spec.labels if label not in settings.junk]


def _count_domains(lessons: Iterable[Lesson]) -> int:
    """Counts no further than is enough. A message with no sender counts as a domain of its own."""
    domains: set[str | int] = set()
    for lesson in lessons:
        if lesson.rank > Rank.SELF_TAUGHT:
            domains.add(sender_of(lesson.excerpt).domain or lesson.id)
        if len(domains) == ENOUGH_DOMAINS:
            break
    return len(domains)


def _earlier_pool(earlier: HeldOut, kind: MessageKind | None) -> list[float]:
    return (earlier.scores_for(kind) if kind else earlier.shared).pool


def _is_of(kind: MessageKind | None, excerpt: Excerpt) -> bool:
    """No kind stands for both."""
    return excerpt != DAMAGED and kind in (None, kind_of(excerpt))


def _latest(
    db: Database, labels: Sequence[str], source: Source | None, kind: MessageKind | None, limit: int
) -> Iterator[Lesson]:
    """The other kind's lessons are passed over, however many they are."""
    lessons = reports.latest_lessons(db, labels, sys.maxsize, source)
    return islice((each for each in lessons if _is_of(kind, each.excerpt)), limit)


def recent_pool(db: Database) -> dict[str, Excerpt]:
    """Returns the latest messages that no rule decided, by their verdicts' ids."""
    return {
        row.id: row.excerpt
        for row in verdicts.select(db, "ORDER BY id DESC LIMIT ?", POOL)
        if row.counted and row.note in (None, Note.UNTRAINED) and row.excerpt != DAMAGED
    }


def stored_held_out(db: Database) -> HeldOut | None:
    content = db.value("SELECT content FROM calibration WHERE name = ?", _ROW_NAME)
    return msgspec.msgpack.decode(content, type=HeldOut) if content else None


def store(db: Database, evidence: HeldOut) -> None:
    suffix = "ON CONFLICT (name) DO UPDATE SET content = excluded.content"
    db.insert("calibration", [(_ROW_NAME, msgspec.msgpack.encode(evidence))], suffix)


class Outdating(Pending):
    """An import has been taken back or a chosen label has changed, so the scores are outdated."""

    def finish(self) -> None:
        if evidence := stored_held_out(self.transaction.db):
            store(self.transaction.db, msgspec.structs.replace(evidence, generation=_OUTDATED))


def _replay(
    db: Database, counts: Counts, settings: Settings, kind: MessageKind | None
) -> list[tuple[float, bool]]:
    """The counts must have followed the open transaction. They are left unchanged."""
    labels = set(counts.model.spec.labels)
    paced: list[tuple[float, Lesson]] = []
    for side in (labels & settings.junk, labels - settings.junk):
        latest = _latest_to_arrive(db, sorted(side), kind)
        paced += [((number + 0.5) / len(latest), each) for number, each in enumerate(latest)]
    lessons = [lesson for _, lesson in sorted(paced, key=lambda entry: entry[0])]
    if not lessons:
        return []
    excerpts, scratch = [lesson.excerpt for lesson in lessons], counts.copy()
    scratch.expect(excerpts)
    for each in lessons:
        scratch.apply(each.change(SUBTRACT), each.excerpt)
    scorer, scores = Scorer(scratch, settings), []
    scratch.expect(excerpts)
    for each in lessons:
        scores.append((scorer.opinion(each.excerpt).score, each.label in settings.junk))
        scratch.apply(each.change(ADD), each.excerpt)
    return scores


def _each_left_out(
    db: Database, counts: Counts, settings: Settings, kind: MessageKind | None
) -> list[tuple[Lesson, float]]:
    if not (lessons := list(_latest(db, counts.model.spec.labels, Source.CHOSEN, kind, REPLAYED))):
        return []
    scratch = counts.copy()
    scorer, scored = Scorer(scratch, settings), []
    for each in lessons:
        scratch.apply(each.change(SUBTRACT), each.excerpt)
        scored.append((each, scorer.opinion(each.excerpt).score))
        scratch.apply(each.change(ADD), each.excerpt)
    return scored


def _latest_to_arrive(db: Database, labels: list[str], kind: MessageKind | None) -> list[Lesson]:
    """Returns imports oldest first. Messages with no date stay in the order of their import."""
    order = sorted(
        (arrival(lesson.excerpt) or 0.0, lesson.id)
        for lesson in _latest(db, labels, Source.IMPORT, kind, CONSIDERED)
    )
    latest = order[2 * len(order) // 3 :][-REPLAYED:]
    return [reports.lessons_after(db, number - 1, limit=1)[0] for _, number in latest]
