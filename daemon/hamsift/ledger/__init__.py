"""Verdicts, reports and lessons in SQL. The ledger is the truth; the counts are a view of it.

Most modules hold the statements for a table or two, as functions of a `Database`. They decide
nothing: `learning` changes the lessons, and `queries` reads for people.

    connections   database, sqlite, postgresql; watched and thread put deadlines on them
    the format    migrations, backups; damage reads rows that may be spoilt
    verdicts      verdicts, tallies, calibration. A new one goes through writer, which buffers it
                  with recorder, stores it with batches, and finds an API retry with retries
    lessons       messages, reports, reporters, facts; journal is what every process follows
    campaigns     grouping puts verdicts in campaigns by their sketches; campaign_labels
    search        search_index, which indexing keeps up to date
    people        reviews, tokens
    only reading  attempts, related, audited and export, which each reach across tables
"""

from pathlib import Path

from hamsift.ledger import migrations
from hamsift.ledger.database import Database
from hamsift.ledger.sqlite import Sqlite
from hamsift.settings import Settings
from hamsift.system.errors import SettingsError

__all__ = ["Database", "open_database", "open_unchanged", "sqlite_path"]


def open_database(settings: Settings, *, create: bool = True) -> Database:
    """A handle for one thread. It connects when first used, and again after a failure."""
    if not settings.ledger.url:
        return Sqlite(sqlite_path(settings), create=create)
    try:
        from hamsift.ledger.postgresql import Postgresql
    except ImportError:
        raise SettingsError(
            "setting ledger.url: needs a driver; in the checkout, run: pip install '.[postgresql]'"
        ) from None
    return Postgresql(settings.ledger.url)


def open_unchanged(settings: Settings) -> Database:
    """For reading a ledger of any format. One that does not exist yet reads as empty."""
    db = open_database(settings)
    if db.exists() and migrations.version(db):
        migrations.show_as_current(db)
        return db
    db.close()
    empty = Sqlite(None)
    empty.name = db.name
    migrations.migrate(empty)
    return empty


def sqlite_path(settings: Settings) -> Path:
    return Path(settings.data_dir) / "ledger.sqlite3"
