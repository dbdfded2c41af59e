"""The ledger in PostgreSQL, shared by the nodes of a site."""

from functools import lru_cache
from itertools import count
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from hamsift.ledger.database import LOCK_WAIT_SECONDS, Database
from hamsift.settings.address import without_password
from hamsift.system.errors import SettingsError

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
SESSION_LIMITS = (
    f"SET lock_timeout = '{LOCK_WAIT_SECONDS}s'; SET idle_in_transaction_session_timeout = '60s'"
)


class Postgresql(Database):
    blob_type = "BYTEA"
    key_type = "BIGINT"
    ordered_text_type = 'TEXT COLLATE "C"'
    schema_prefix = ""
    driver_error = psycopg.Error

    def __init__(self, url: str) -> None:
        super().__init__(without_password(url))
        try:
            self._options: dict[str, Any] = CONNECTION_DEFAULTS | conninfo_to_dict(url)
        except psycopg.Error:
            # The driver's own message could quote the password.
            raise SettingsError("setting ledger.url: is not a PostgreSQL connection URL") from None

    def _connect(self) -> psycopg.Connection[Any]:
        connection = psycopg.connect(
            **self._options, autocommit=True, cursor_factory=psycopg.RawCursor
        )
        connection.execute(SESSION_LIMITS)
        return connection

    def _in_dialect(self, sql: str) -> str:
        return _numbered(sql)

    def _execute(self, sql: str, parameters: tuple[Any, ...]) -> Any:
        return self._connection.execute(_numbered(sql), parameters, binary=True)

    def _begin(self, *, write: bool, durable: bool) -> None:
        """Every commit is durable: the server can crash while its nodes go on."""
        # A writer must see what was committed while it waited for the lock.
        self.run(f"BEGIN ISOLATION LEVEL {'READ COMMITTED' if write else 'REPEATABLE READ'}")

    def has_table(self, name: str) -> bool:
        sql = "SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = ?"
        return bool(self.run(sql, name))

    def lock(self) -> None:
        self.run(f"SELECT pg_advisory_xact_lock({LOCK_KEY})")

    def scrub(self) -> None:
        """Frees the rows for reuse. Rewriting the tables would stop every node's ledger."""
        self.run("VACUUM verdicts, messages, reports, changes, snapshot")


@lru_cache(maxsize=512)
def _numbered(sql: str) -> str:
    numbers, (first, *rest) = count(1), sql.split("?")
    return first + "".join(f"${next(numbers)}{piece}" for piece in rest)
