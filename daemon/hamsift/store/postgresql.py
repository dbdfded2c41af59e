"""The ledger in PostgreSQL, shared by the nodes of a site."""

import time
from collections.abc import Collection
from functools import lru_cache
from itertools import count
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from hamsift.settings.address import without_password
from hamsift.store.database import LOCK_WAIT_SECONDS, Database
from hamsift.store.migrations import TABLE_KEYS
from hamsift.store.watched import WatchedConnection
from hamsift.system.errors import LedgerError, SettingsError

# Advisory locks belong to a database, and any number will do.
LOCK_KEY = int.from_bytes(b"hamsift")
# A server or a node that vanishes must not hold the others for long. The URL overrides these.
CONNECTION_DEFAULTS = {
    "application_name": "hamsift",
    "client_encoding": "UTF8",
    "connect_timeout": 3,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "tcp_user_timeout": 10_000,
}
LIMITS = (f"lock_timeout = '{LOCK_WAIT_SECONDS}s'", "idle_in_transaction_session_timeout = '60s'")
# SQL_ASCII stores whatever bytes it is given.
ENCODINGS = ("UTF8", "SQL_ASCII")

_OLDER_READERS = (
    "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND usename IS NOT NULL "
    "AND pid <> pg_backend_pid() AND age(backend_xmin) > age(CAST(CAST(? AS TEXT) AS xid))"
)


class Postgresql(Database):
    blob_type = "BYTEA"
    key_type = "BIGINT"
    ordered_text_type = 'TEXT COLLATE "C"'
    driver_error = psycopg.Error
    row_errors = (psycopg.DataError, psycopg.IntegrityError, psycopg.errors.ProgramLimitExceeded)

    def __init__(self, url: str) -> None:
        super().__init__(without_password(url))
        self._pooled = False
        try:
            self._options: dict[str, Any] = CONNECTION_DEFAULTS | conninfo_to_dict(url)
        except psycopg.Error:
            # The driver's own message could quote the password.
            raise SettingsError("setting ledger.url: is not a PostgreSQL connection URL") from None

    def _connect(self) -> psycopg.Connection[Any]:
        connection = WatchedConnection.open(self._options, lambda: self._patience)
        # A pooler greets us with a process id of its own making.
        serving = connection.execute("SELECT pg_backend_pid()").fetchall()[0][0]
        self._pooled = serving != connection.info.backend_pid
        if self._pooled:
            connection.prepare_threshold = None
        else:
            connection.execute("; ".join(f"SET {limit}" for limit in LIMITS))
        return connection

    def check_encoding(self) -> None:
        if (encoding := self.value("SHOW server_encoding")) not in ENCODINGS:
            raise SettingsError(
                f"setting ledger.url: the database is in {encoding}, which cannot hold all mail; "
                "create one in UTF8, and move to it with `hamsift backup` and `hamsift restore`"
            )

    def _in_dialect(self, sql: str) -> str:
        return _numbered(sql)

    def _execute(self, sql: str, parameters: tuple[Any, ...]) -> Any:
        return self._connection.execute(_numbered(sql), parameters, binary=True)

    def _begin(self, *, write: bool, durable: bool) -> None:
        """Every commit is durable: the server can crash while its nodes go on."""
        # A writer must see what was committed while it waited for the lock.
        self.run(f"BEGIN ISOLATION LEVEL {'READ COMMITTED' if write else 'REPEATABLE READ'}")
        for limit in LIMITS if self._pooled else ():
            self.run(f"SET LOCAL {limit}")

    def has_table(self, name: str) -> bool:
        sql = "SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = ?"
        return bool(self.run(sql, name))

    def tables_without_key(self) -> set[str]:
        rows = self.run(
            "SELECT relname FROM pg_class WHERE relkind = 'r' AND relnamespace = "
            "(SELECT oid FROM pg_namespace WHERE nspname = current_schema()) AND NOT EXISTS "
            "(SELECT 1 FROM pg_index WHERE indrelid = pg_class.oid AND indisprimary)"
        )
        return {name for (name,) in rows}

    def lock(self) -> None:
        self.run(f"SELECT pg_advisory_xact_lock({LOCK_KEY})")

    def scrub(self, traces: Collection[bytes] | None) -> None:
        """Free the rows for reuse. Rewriting the tables would stop every node's ledger."""
        latest = str(self.value("SELECT txid_current()") % 2**32)
        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        while reader := self.value(_OLDER_READERS, latest):
            if time.monotonic() > deadline:
                raise LedgerError(f"PostgreSQL's process {reader} is still reading the old rows")
            time.sleep(0.1)
        self.run(f"VACUUM {', '.join(TABLE_KEYS)}")


@lru_cache(maxsize=512)
def _numbered(sql: str) -> str:
    numbers, (first, *rest) = count(1), sql.split("?")
    return first + "".join(f"${next(numbers)}{piece}" for piece in rest)
