"""Verdicts, reports and lessons in SQL. The ledger is the truth; the counts are a view of it."""

from pathlib import Path

from hamsift.errors import SettingsError
from hamsift.ledger.database import Database, LedgerError
from hamsift.ledger.migrations import migrate
from hamsift.ledger.sqlite import Sqlite
from hamsift.settings import Settings

__all__ = ["Database", "LedgerError", "migrate", "open_database", "sqlite_path"]


def open_database(settings: Settings) -> Database:
    """A handle for one thread. It connects when first used, and again after a failure."""
    if not settings.ledger.url:
        return Sqlite(sqlite_path(settings))
    try:
        from hamsift.ledger.postgresql import Postgresql
    except ImportError:
        raise SettingsError(
            "setting ledger.url: needs a driver; in the checkout, run: pip install '.[postgresql]'"
        ) from None
    return Postgresql(settings.ledger.url)


def sqlite_path(settings: Settings) -> Path:
    return Path(settings.data_dir) / "ledger.sqlite3"
