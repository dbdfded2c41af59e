"""Whether a daemon could use the ledger, found out without creating or migrating it."""

import contextlib
import os
from pathlib import Path

from hamsift.core.learning import belonging
from hamsift.settings import Settings
from hamsift.store import migrations, open_database, sqlite_path
from hamsift.system.errors import UserError


def load_driver(settings: Settings) -> None:
    open_database(settings).close()


def try_ledger(settings: Settings) -> str:
    """Say what was found, or raise UserError."""
    if not settings.ledger.url:
        _try_files(sqlite_path(settings))
    with contextlib.closing(open_database(settings, create=False)) as db:
        db.check_encoding()
        found = migrations.version_if_made(db)
        if not belonging.has_lessons(db):
            belonging.check_none_lost(db, settings)
        if settings.ledger.url:
            right = (
                "has_table_privilege('head', 'UPDATE')"
                if found
                else "has_schema_privilege(current_schema(), 'CREATE')"
            )
            if not db.value(f"SELECT {right} AND current_setting('transaction_read_only') = 'off'"):
                raise UserError(f"{db.name} is a standby, or this role may not write to it")
        return f"{db.name} has format {found}" if found else f"{db.name} will be made at the start"


def _try_files(ledger: Path) -> None:
    folder = next(path for path in ledger.parents if os.path.exists(path))  # noqa: PTH110
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        raise UserError(f"cannot write in {folder}")
    for path in (ledger, Path(f"{ledger}-wal"), Path(f"{ledger}-shm")):
        if path.exists() and not os.access(path, os.R_OK | os.W_OK):
            raise UserError(f"cannot read and write {path}")


def check_encoding(settings: Settings) -> None:
    with contextlib.closing(open_database(settings)) as db:
        db.check_encoding()
