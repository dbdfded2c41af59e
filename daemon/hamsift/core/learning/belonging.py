"""Whether a ledger is this site's. One that is empty, or another product's, is not taken for it."""

import contextlib
from pathlib import Path

from hamsift.core.ledger.journal import Head
from hamsift.settings import Settings
from hamsift.store import migrations, sqlite_path
from hamsift.store.database import Database
from hamsift.store.sqlite import Sqlite
from hamsift.system.errors import SettingsError
from hamsift.system.private_files import sync_folder

# The marker is an empty file in data_dir, made once a daemon there has seen lessons.
MARKER = "had-lessons"


def has_lessons(db: Database) -> bool:
    """Say whether a ledger of any format has ever had lessons. None is created."""
    if not migrations.version_if_made(db):
        return False
    return bool(db.value("SELECT last_report FROM head"))


def note_lessons(settings: Settings) -> None:
    if not (marker := Path(settings.data_dir) / MARKER).exists():
        # A full disk must not keep a model from being used.
        with contextlib.suppress(OSError):
            marker.touch(mode=0o600)
            sync_folder(marker.parent)


def check_none_left_behind(db: Database, settings: Settings) -> None:
    """Refuse an empty PostgreSQL ledger while the SQLite ledger in `data_dir` has lessons."""
    if not settings.ledger.url:
        return
    with contextlib.closing(Sqlite(sqlite_path(settings), shared=False)) as earlier:
        if has_lessons(earlier):
            raise SettingsError(
                f"ledger {db.name} has no lessons, but {earlier.name} has; copy them with "
                f"`hamsift restore {earlier.name}`, or move that file away to start afresh"
            )


def check_none_lost(db: Database, settings: Settings) -> None:
    """Refuse an empty ledger at a site that had lessons, since all mail would pass unjudged."""
    check_none_left_behind(db, settings)
    if (marker := Path(settings.data_dir) / MARKER).exists():
        raise SettingsError(
            f"ledger {db.name} has no lessons, but this site had some; check ledger.url, "
            f"or run `hamsift restore` with a backup, or delete {marker} to start afresh"
        )


def check_site(db: Database, head: Head, settings: Settings) -> None:
    if settings.ledger.url and head.site not in ("", settings.site):
        raise SettingsError(
            f'ledger {db.name} belongs to the site "{head.site}", and these settings are for '
            f'"{settings.site}"; give each product a database of its own, or set '
            f'ledger.site = "{head.site}" if this is a node of that site'
        )
