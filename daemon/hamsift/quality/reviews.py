"""The review queue: the audit's draws, reports that check their reporter, and chosen questions.

`review_turns` says what each reviewer has lately done with a message. It holds no names or mail.
"""

from collections import Counter
from collections.abc import Sequence
from enum import IntEnum

from hamsift.core.ids import DAY, MINUTE
from hamsift.core.report import Rank, Source
from hamsift.store.database import Database

# A message that was given to one reviewer is given to no other for this long.
HOLD_SECONDS = 10 * MINUTE
# After this, a skipped message is offered again, and an answer is undone only as any lesson is.
TURN_SECONDS = DAY

_REPORTS = "reports JOIN messages ON messages.id = reports.message"
_ONCE = "ON CONFLICT (verdict) DO NOTHING"
_OPEN_TURNS = "review_turns JOIN reviews USING (verdict) WHERE answered = 0"


class Turn(IntEnum):
    HELD = 0
    SKIPPED = 1
    ANSWERED = 2


_HELD_BY_OTHERS = f"state = {Turn.HELD:d} AND reviewer <> ? AND at > ?"
_SKIPPED = f"state = {Turn.SKIPPED:d} AND reviewer = ?"


def add(db: Database, verdict_id: str, now: float, *, check: bool = False) -> None:
    db.insert("reviews", [(verdict_id, now, int(check), 0, 0)], _ONCE)


def replace_chosen(db: Database, verdict_ids: Sequence[str], now: float) -> None:
    """Queues chosen questions, and drops those that have gone unanswered for a day."""
    sql = "DELETE FROM reviews WHERE is_chosen = 1 AND answered = 0 AND queued_at < ?"
    db.run(sql, now - DAY)
    db.insert("reviews", [(each, now, 0, 0, 1) for each in verdict_ids], _ONCE)


def is_chosen(db: Database, verdict_id: str) -> bool:
    return bool(db.value("SELECT is_chosen FROM reviews WHERE verdict = ?", verdict_id))


def chosen_since(db: Database, since: float) -> tuple[int, int]:
    """Counts the questions chosen in the day from `since`, and those not answered or skipped."""
    skipped = f"SELECT verdict FROM review_turns WHERE state = {Turn.SKIPPED:d}"
    total, still_open = db.run(
        f"SELECT count(*), count(CASE WHEN answered = 0 AND verdict NOT IN ({skipped}) THEN 1 END) "
        "FROM reviews WHERE is_chosen = 1 AND queued_at BETWEEN ? AND ?",
        *(since, since + DAY + HOLD_SECONDS),
    )[0]
    return int(total), int(still_open)


def queued_among(db: Database, verdict_ids: Sequence[str]) -> set[str]:
    return db.among("reviews", "verdict", verdict_ids)


def set_answered(db: Database, verdict_id: str, answered: bool) -> None:
    db.run("UPDATE reviews SET answered = ? WHERE verdict = ?", int(answered), verdict_id)


def is_answered(db: Database, verdict_id: str) -> bool | None:
    """Returns None if the verdict is not in the queue."""
    answered = db.value("SELECT answered FROM reviews WHERE verdict = ?", verdict_id)
    return None if answered is None else bool(answered)


def pending(
    db: Database, limit: int, reviewer: int = 0, now: float = 0, *, chosen_first: bool = False
) -> list[str]:
    """Returns checks first, since a bad reporter does harm meanwhile, and then shuffled draws.

    The order is that of the id's random part, which follows its 12 digits of time. So the head of
    the queue is a fair sample of the whole, and is the same at every request. Left out are those
    that this reviewer skipped, and those that another holds.
    """
    rows = db.run(
        "SELECT verdict FROM reviews WHERE answered = 0 AND verdict NOT IN "
        f"(SELECT verdict FROM review_turns WHERE ({_SKIPPED}) OR ({_HELD_BY_OTHERS})) "
        f"ORDER BY is_check DESC, is_chosen {'DESC' if chosen_first else 'ASC'}, "
        "substr(verdict, 13) LIMIT ?",
        *(reviewer, reviewer, now - HOLD_SECONDS, limit),
    )
    return [verdict_id for (verdict_id,) in rows]


def count(db: Database) -> int:
    return int(db.value("SELECT count(*) FROM reviews WHERE answered = 0"))


def queued_since(db: Database, since: float) -> tuple[int, int]:
    """Counts the reviews queued in the day from `since`, and the checks among them.

    One that a moderator decided elsewhere took no reviewer's time, so it is not counted. Chosen
    questions have a limit of their own.
    """
    total, checks = db.run(
        "SELECT count(*), coalesce(sum(is_check), 0) FROM reviews "
        "WHERE queued_at BETWEEN ? AND ? AND is_chosen = 0 AND (answered = 0 OR EXISTS "
        f"(SELECT 1 FROM {_REPORTS} WHERE messages.name = verdict AND source = '{Source.REVIEW}'))",
        *(since, since + DAY),
    )[0]
    return int(total), int(checks)


def moderated_since(db: Database, since: float) -> Counter[int]:
    """Counts, by stratum, the verdicts from `since` on that were decided outside the queue."""
    rows = db.run(
        f"SELECT stratum, count(DISTINCT message) FROM {_REPORTS} "
        f"WHERE reports.at >= ? AND judged_at >= ? AND rank = {Rank.REVIEWER:d} "
        f"AND source NOT IN ('{Source.REVIEW}', '{Source.CHOSEN}') "
        "AND withdrawn_at IS NULL AND stratum IS NOT NULL "
        "GROUP BY stratum",
        *(since, since),
    )
    return Counter(dict(rows))


# Turns must be changed under `Database.lock`, so that no two reviewers take one message.


def set_turn(
    db: Database, reviewer: int, verdict_id: str, turn: Turn, now: float, report: int | None = None
) -> None:
    # A reviewer's turns stay in order, though the nodes' clocks differ a little.
    latest = db.value("SELECT max(at) FROM review_turns WHERE reviewer = ?", reviewer) or 0
    db.insert(
        "review_turns",
        [(reviewer, verdict_id, int(turn), max(now, latest + 0.001), report)],
        "ON CONFLICT (reviewer, verdict) DO UPDATE "
        "SET state = excluded.state, at = excluded.at, report = excluded.report",
    )


def hold(db: Database, reviewer: int, verdict_id: str, now: float) -> None:
    """Gives the message to this reviewer, which ends anybody else's hold on it."""
    db.run(f"DELETE FROM review_turns WHERE verdict = ? AND state = {Turn.HELD:d}", verdict_id)
    set_turn(db, reviewer, verdict_id, Turn.HELD, now)


def held(db: Database, reviewer: int) -> list[str]:
    """Returns the reviewer's unanswered messages, latest first.

    A hold that has run out counts until another reviewer takes over.
    """
    sql = f"SELECT verdict FROM {_OPEN_TURNS} AND reviewer = ? AND state = ? ORDER BY at DESC"
    return [verdict_id for (verdict_id,) in db.run(sql, reviewer, int(Turn.HELD))]


def answer_to(db: Database, reviewer: int, verdict_id: str) -> int | None:
    """Returns the number of the report that this reviewer's answer made."""
    sql = "SELECT report FROM review_turns WHERE reviewer = ? AND verdict = ?"
    report: int | None = db.value(sql, reviewer, verdict_id)
    return report


def latest_answers(db: Database, reviewer: int, limit: int) -> list[tuple[str, str, int]]:
    """Returns the verdict, label and report of the reviewer's standing answers, latest first."""
    return db.run(
        "SELECT verdict, label, report FROM review_turns JOIN reports ON reports.id = report "
        "WHERE reviewer = ? AND withdrawn_at IS NULL ORDER BY report DESC LIMIT ?",
        *(reviewer, limit),
    )


def count_skipped(db: Database, reviewer: int) -> int:
    return int(db.value(f"SELECT count(*) FROM {_OPEN_TURNS} AND {_SKIPPED}", reviewer))


def count_held_by_others(db: Database, reviewer: int, now: float) -> int:
    sql = f"SELECT count(*) FROM {_OPEN_TURNS} AND {_HELD_BY_OTHERS}"
    return int(db.value(sql, reviewer, now - HOLD_SECONDS))


def delete_turns(db: Database, reviewer: int, turn: Turn) -> None:
    db.run("DELETE FROM review_turns WHERE reviewer = ? AND state = ?", reviewer, int(turn))


def delete_old_turns(db: Database, now: float) -> None:
    """Turns that a wrong clock dated ahead go too, or they would hold their messages until then."""
    sql = "DELETE FROM review_turns WHERE at < ? OR at > ?"
    db.run(sql, now - TURN_SECONDS, now + HOLD_SECONDS)
