"""Long lists are read a slice at a time.

A slice begins after a cursor, which holds the sort key of the last row that was shown. So rows that
come or go meanwhile make no other row repeat or go missing, as they would with an offset.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, Any, Generic, NamedTuple, TypeVar

import msgspec
from msgspec import Meta

from hamsift.system.errors import UserError

T = TypeVar("T")

# A cursor comes from a visitor, so its parts are held to what a database takes.
Number = Annotated[int, Meta(ge=0, le=2**62)]
Time = Annotated[float, Meta(ge=0, le=2**40)]
Id = Annotated[str, Meta(pattern="^[0-9a-f]{32}$")]


class Slice(NamedTuple, Generic[T]):
    rows: Sequence[T]
    total: int
    """The total counts the whole list, and not only the rows of this slice."""
    after: str = ""
    """The next slice begins after this cursor. The last slice has none."""
    is_exact: bool = True
    """If counting stopped early, the list has at least the total."""


class CursorError(UserError):
    def __init__(self) -> None:
        super().__init__("this link into a list is not complete")


def key_in(cursor: str, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(cursor.encode(errors="replace"), type=kind)
    except msgspec.DecodeError:
        raise CursorError from None


def first_of(rows: Sequence[T], key: Callable[[T], object], limit: int, total: int) -> Slice[T]:
    """`rows` begin where the slice does, and run past `limit` if another slice follows."""
    after = msgspec.json.encode(key(rows[limit - 1])).decode() if len(rows) > limit else ""
    return Slice(rows[:limit], total, after)


def slice_of(
    every: Iterable[T], key: Callable[[T], tuple[Any, ...]], after: str, limit: int
) -> Slice[T]:
    """Sort a list that fits in memory by a key that no two rows share, and cut a slice."""
    rows = ordered = sorted(every, key=key)
    if after:
        last = key_in(after, tuple)
        try:
            rows = [row for row in ordered if key(row) > last]
        except TypeError:
            raise CursorError from None
    return first_of(rows, key, limit, len(ordered))
