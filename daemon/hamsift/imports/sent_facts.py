"""The correspondents and sent ids that imports find, and taking them back.

The value of such a fact lists the imports that brought it, and it goes with the last of them. Mail
that the site itself saw leave makes the value empty, and then no undo removes the fact.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import msgspec

from hamsift.core.learning.learner import Learner
from hamsift.core.learning.transaction import Transaction
from hamsift.core.ledger import facts
from hamsift.core.view import View
from hamsift.senders.correspondents import facts_in
from hamsift.senders.known import FROM_OUTGOING_MAIL
from hamsift.senders.outgoing import SentMail
from hamsift.store.database import Database
from hamsift.system.batches import batched

FACTS_A_STEP = 1000
# This stands among the labels in an import's counts. No label has a space in it.
SENT_MAIL = "sent mail"


def remember(begun: Transaction, mails: Iterable[SentMail], number: int) -> None:
    for fact in set(facts_in(mails)):
        if (value := facts.value(begun.db, fact.kind, fact.key)) != b"":
            value = msgspec.msgpack.encode(sorted({*_imports_in(value), number}))
        begun.set_fact(fact._replace(value=value))


def undo_steps(view: View, number: int) -> list[Callable[[Learner], int]]:
    """There may be a million facts, so they go in steps that leave others their turn."""
    counts = view.db.value("SELECT counts FROM imports WHERE number = ?", number)
    if SENT_MAIL not in msgspec.json.decode(counts or "{}"):
        return []
    return [
        partial(_remove, kind=kind, keys=keys, number=number)
        for kind in FROM_OUTGOING_MAIL
        for keys in batched(list(_keys_only_of(view.db, kind, number)), FACTS_A_STEP)
    ]


def _keys_only_of(db: Database, kind: int, number: int) -> Iterator[int]:
    after, goes = 0, _goes_with(db, number)
    while page := facts.changed(db, kind, after):
        yield from (key for _, key, value in page if goes(value))
        after = page[-1][0]


def _remove(learner: Learner, kind: int, keys: Sequence[int], number: int) -> int:
    with learner.transaction() as begun:
        # Somebody may have written to the address since the keys were listed.
        goes = _goes_with(begun.db, number)
        return begun.remove_facts(
            [(kind, key) for key in keys if goes(facts.value(begun.db, kind, key))]
        )


def _goes_with(db: Database, number: int) -> Callable[[bytes | None], bool]:
    sql = "SELECT number FROM imports WHERE undone_at IS NULL AND number <> ?"
    others = {other for (other,) in db.run(sql, number)}
    return lambda value: number in (imports := _imports_in(value)) and others.isdisjoint(imports)


def _imports_in(value: bytes | None) -> list[int]:
    return msgspec.msgpack.decode(value, type=list[int]) if value else []
