"""The database under the ledger: its dialects, format, backups, and the one thread that writes."""

import sys
from pathlib import Path

from hamsift.settings import Settings
from hamsift.store import migrations
from hamsift.store.database import Database
from hamsift.store.sqlite import Sqlite
from hamsift.system.errors import SettingsError

__all__ = ["open_database", "open_unchanged", "sqlite_path"]


def open_database(settings: Settings, *, create: bool = True) -> Database:
    """The handle is for one thread. It connects when first used, and again after a failure."""
    if not settings.ledger.url:
        return Sqlite(sqlite_path(settings), create=create)
    try:
        from hamsift.store.postgresql import Postgresql
    except ImportError:
        # The extra of the installed package names the versions that work.
        raise SettingsError(
            "setting ledger.url: needs a driver; "
            f"run: {sys.executable} -m pip install 'hamsift[postgresql]'"
        ) from None
    return Postgresql(settings.ledger.url)


def open_unchanged(settings: Settings) -> Database:
    """Open the ledger for a command that only reads. One that does not exist reads as empty."""
    db = open_database(settings)
    if migrations.version_if_made(db):
        migrations.check_migrated(db)
        return db
    db.close()
    empty = Sqlite(None)
    empty.name = db.name
    migrations.migrate(empty)
    return empty


def sqlite_path(settings: Settings) -> Path:
    return Path(settings.data_dir) / "ledger.sqlite3"
