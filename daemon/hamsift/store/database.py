"""The one SQL layer. Statements use `?` and only what both SQLite and PostgreSQL accept."""

import contextlib
import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from hamsift.system.batches import batched
from hamsift.system.errors import LedgerError, UserError

Row = tuple[Any, ...]

# This keeps a statement under SQLite's oldest limit of 999 parameters.
ROWS_PER_STATEMENT = 40
PAGE_ROWS = 256
LOCK_WAIT_SECONDS = 5
# This bounds a statement that the server says it is still working on, such as a migration's.
LONGEST_STATEMENT_SECONDS = 3600.0


class RowError(LedgerError):
    """The database will not take some value, however often it is tried."""


class Database(ABC):
    blob_type: str
    key_type: str
    """This is the type of an integer primary key."""
    ordered_text_type: str
    """This type of text sorts by its bytes, whatever the server's language."""
    driver_error: type[Exception]
    row_errors: tuple[type[Exception], ...]
    """These are the driver's errors that blame the values."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._connection: Any = None
        self._asked_at: float | None = None
        self._patience = LONGEST_STATEMENT_SECONDS

    @property
    def seconds_unanswered(self) -> float:
        """The present statement has taken this long. Any thread may ask."""
        asked_at = self._asked_at
        return 0.0 if asked_at is None else time.monotonic() - asked_at

    def hurry(self) -> None:
        """From now on, wait no more than a second for a server. Any thread may call it."""
        self._patience = 1.0

    @abstractmethod
    def _connect(self) -> Any: ...

    @abstractmethod
    def _begin(self, *, write: bool, durable: bool) -> None: ...

    def _in_dialect(self, sql: str) -> str:
        return sql

    def _execute(self, sql: str, parameters: tuple[Any, ...]) -> Any:
        return self._connection.execute(sql, parameters)

    def _failure(self, error: Exception) -> UserError:
        kind = RowError if isinstance(error, self.row_errors) else LedgerError
        return kind(f"ledger {self.name}: {' '.join(str(error).split())}")

    def check_encoding(self) -> None:  # noqa: B027
        """Raise SettingsError unless the database can store any text."""

    def exists(self) -> bool:
        """A database does not exist if its first use would create it."""
        return True

    def tables_without_key(self) -> set[str]:
        """A table lacks its key only while a database that is in use is being restored."""
        return set()

    @abstractmethod
    def has_table(self, name: str) -> bool: ...

    @abstractmethod
    def lock(self) -> None:
        """Until this write transaction ends, let no other that calls `lock` run."""

    @abstractmethod
    def scrub(self, traces: Collection[bytes] | None) -> None:
        """Overwrite deleted rows on disk, as far as the database allows, or say why not.

        Each of the rows held one of the traces near its start. None means that they are unknown.
        """

    def run(self, sql: str, *parameters: Any) -> list[Row]:
        with self._connected():
            cursor = self._execute(sql, parameters)
            rows: list[Row] = cursor.fetchall() if cursor.description else []
        return rows

    def run_for_each(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        with self._connected():
            self._connection.cursor().executemany(self._in_dialect(sql), rows)

    def columns(self, table: str) -> list[str]:
        with self._connected():
            cursor = self._execute(f"SELECT * FROM {table} LIMIT 0", ())
            return [column[0] for column in cursor.description]

    def drop_column(self, table: str, column: str) -> None:
        self.run(f"ALTER TABLE {table} DROP COLUMN {column}")

    @contextlib.contextmanager
    def _connected(self) -> Iterator[None]:
        self._asked_at = time.monotonic()
        try:
            if self._connection is None:
                self._connection = self._connect()
            yield
        except self.driver_error as error:
            # Closing also rolls back, and the next use starts afresh.
            self.close()
            raise self._failure(error) from error
        finally:
            self._asked_at = None

    def value(self, sql: str, *parameters: Any) -> Any:
        """Give the first column of the first row, or None."""
        rows = self.run(sql, *parameters)
        return rows[0][0] if rows else None

    def insert(self, target: str, rows: Sequence[Sequence[Any]], suffix: str = "") -> None:
        for batch in batched(rows, ROWS_PER_STATEMENT):
            values = ",".join([placeholders(batch[0])] * len(batch))
            self.run(f"INSERT INTO {target} VALUES {values} {suffix}", *chain.from_iterable(batch))

    def add_to_totals(self, table: str, key: str, amounts: Mapping[Any, int]) -> None:
        """Add to the column `n` of each key's row. Keys go in order, so writers cannot deadlock."""
        rows = [(*values, amount) for values, amount in sorted(amounts.items()) if amount]
        suffix = f"ON CONFLICT ({key}) DO UPDATE SET n = {table}.n + excluded.n"
        self.insert(f"{table} ({key}, n)", rows, suffix)

    def run_in(self, sql: str, values: Sequence[Any]) -> list[Row]:
        """Run a statement that ends with IN, for any number of values."""
        rows: list[Row] = []
        for batch in batched(values, ROWS_PER_STATEMENT):
            rows += self.run(f"{sql} {placeholders(batch)}", *batch)
        return rows

    def pages(
        self,
        table: str,
        key: tuple[str, ...],
        columns: str = "*",
        where: str = "1 = 1",
        size: int = PAGE_ROWS,
    ) -> Iterator[list[Row]]:
        """Read a table in the order of its key, which must be the first of the columns."""
        order, later = ", ".join(key), ""
        after: Row = ()
        while page := self.run(
            f"SELECT {columns} FROM {table} WHERE {where} {later} ORDER BY {order} LIMIT {size}",
            *after,
        ):
            yield page
            after, later = page[-1][: len(key)], f"AND ({order}) > {placeholders(key)}"

    def delete_some(self, table: str, key: str, limit: int, where: str, *parameters: Any) -> int:
        """Delete at most `limit` rows, found by the columns of their key, and say how many."""
        some = f"SELECT {key} FROM {table} WHERE {where} LIMIT {limit}"
        with self._connected():
            cursor = self._execute(f"DELETE FROM {table} WHERE ({key}) IN ({some})", parameters)
            return int(cursor.rowcount)

    def among(self, table: str, column: str, values: Sequence[Any]) -> set[Any]:
        """Give those of the values that some row has."""
        rows = self.run_in(f"SELECT {column} FROM {table} WHERE {column} IN", values)
        return {row[0] for row in rows}

    def reading(self) -> contextlib.AbstractContextManager[None]:
        """Begin a transaction that sees one moment of the ledger."""
        return self._transaction(write=False, durable=False)

    def writing(self, *, durable: bool = True) -> contextlib.AbstractContextManager[None]:
        """Any transaction survives a crash of ours. A durable one survives a power cut too."""
        return self._transaction(write=True, durable=durable)

    @contextlib.contextmanager
    def locked(self, *, durable: bool = True) -> Iterator[None]:
        """Begin a write transaction that holds the ledger's one lock."""
        with self.writing(durable=durable):
            self.lock()
            yield

    @contextlib.contextmanager
    def _transaction(self, *, write: bool, durable: bool) -> Iterator[None]:
        self._begin(write=write, durable=durable)
        try:
            yield
        except BaseException:
            if self._connection is not None:
                with contextlib.suppress(LedgerError):
                    self.run("ROLLBACK")
            raise
        self._commit()

    def _commit(self) -> None:
        self.run("COMMIT")

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            connection.close()


def placeholders(values: Sequence[Any]) -> str:
    return f"({','.join('?' * len(values))})"
