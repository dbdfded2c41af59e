"""Works out which of people's reports decide a message's copies for everyone."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from hamsift.core.ledger.reports import BEYOND
from hamsift.core.records import NO_AUDIENCE
from hamsift.store.database import Database

# A person's report counts for a message's copies while that message's lesson agrees with it.

_SAID = (
    "FROM reports AS said JOIN reports AS lesson ON lesson.message = said.message "
    "AND lesson.in_force = 1 AND lesson.label = said.label "
    "WHERE said.withdrawn_at IS NULL AND said.weight > 0 "
    f"AND (said.audience IS NULL OR said.audience <> {NO_AUDIENCE}) AND said.fingerprint"
)
_SPOKEN = "said.label, said.rank, said.audience, said.reporter"
_LATEST_FIRST = "ORDER BY said.rank DESC, said.id DESC"
FEW_WORDS = 20


class Word(NamedTuple):
    """A word is what a person said of a message. It decides the message's copies."""

    label: str
    rank: int


def last_word(db: Database, fingerprint: int) -> Word | None:
    """Give the word that decides this message's copies for everyone, if there is one."""
    sql = f"SELECT {_SPOKEN} {_SAID} = ? {_LATEST_FIRST} LIMIT ?"
    # Thousands may have reported one message, and the latest few nearly always settle it.
    latest = db.run(sql, fingerprint, FEW_WORDS)
    if (word := _word_for_everyone(latest)) or len(latest) < FEW_WORDS:
        return word
    return _word_for_everyone(db.run(sql, fingerprint, BEYOND))


def last_words(db: Database) -> dict[int, str]:
    """Give the label of every fingerprint that is decided for everyone."""
    said = defaultdict(list)
    sql = f"SELECT said.fingerprint, {_SPOKEN} {_SAID} IS NOT NULL {_LATEST_FIRST}"
    for fingerprint, *row in db.run(sql):
        said[fingerprint].append(row)
    return {key: word.label for key, rows in said.items() if (word := _word_for_everyone(rows))}


def _word_for_everyone(latest_first: Iterable[Sequence[Any]]) -> Word | None:
    """A word decides for everyone if its audience is everyone, or once a second user agrees."""
    heard: set[int] = set()
    firsts: dict[str, tuple[int, str]] = {}
    for label, rank, audience, reporter in latest_first:
        if audience is None:
            return Word(label, rank)
        # Only a user's latest word counts, and one person with two addresses is not two.
        if audience not in heard:
            heard.add(audience)
            first_rank, first_reporter = firsts.setdefault(label, (rank, reporter))
            if reporter != first_reporter:
                return Word(label, first_rank)
    return None
