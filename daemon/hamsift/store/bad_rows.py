"""Keeps one row that cannot be stored from holding up the rest of its batch."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from hamsift.store.database import RowError
from hamsift.system.errors import UserError

Row = TypeVar("Row")
Result = TypeVar("Result")


def store_apart(
    store: Callable[[Sequence[Row]], Result],
    rows: Sequence[Row],
    set_aside: Callable[[Row, Exception], Result],
) -> list[Result]:
    """Halve a batch that fails until the rows to blame stand alone, and give each part's result.

    `store` takes all of its rows or none. A failure of the ledger itself is raised.
    """
    try:
        return [store(rows)]
    except Exception as error:
        if not rows or (isinstance(error, UserError) and not isinstance(error, RowError)):
            raise
        if len(rows) == 1:
            # If the write fails with no rows too, the row was not to blame.
            store([])
            return [set_aside(rows[0], error)]
    halves = rows[: len(rows) // 2], rows[len(rows) // 2 :]
    return [result for half in halves for result in store_apart(store, half, set_aside)]
