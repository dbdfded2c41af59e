"""Backup, restore and moving between databases. All copy the ledger in the format that it has."""

import contextlib
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from hamsift.settings import Settings
from hamsift.store import migrations, open_database, sqlite_path
from hamsift.store.database import PAGE_ROWS, Database
from hamsift.store.migrations import EARLIER_KEYS, TABLE_KEYS
from hamsift.store.sqlite import Sqlite, is_ledger_file
from hamsift.system.errors import UserError
from hamsift.system.private_files import sync_folder

T = TypeVar("T")

# The rows of these tables are large.
SMALL_PAGES = {"snapshot": 8, "search_blocks": 8}
DATED_NAME = "hamsift-%Y%m%d-%H%M%S.sqlite3"
_DATED_NAMES = f"hamsift-{'[0-9]' * 8}-{'[0-9]' * 6}.sqlite3"


def back_up(settings: Settings, target: Path) -> None:
    if target.resolve() == sqlite_path(settings).resolve():
        raise UserError(f"{target} is the ledger itself")
    if not target.parent.is_dir():
        raise UserError(f"cannot write {target}: no such folder")
    if target.exists() and not (target.is_file() and _is_replaceable(target)):
        raise UserError(f"{target} exists and is not a backup; name the file to write")
    with contextlib.closing(open_database(settings)) as source:
        if not migrations.version_if_made(source):
            raise UserError(f"there is no ledger at {source.name} to back up")
        # The copy is built aside, so that a failure never spoils an earlier backup.
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".hamsift-") as scratch:
            draft = Path(scratch) / "ledger"
            with contextlib.closing(Sqlite(draft, shared=False)) as copy, copy.writing():
                _copy(source, copy)
            draft.replace(target)
    sync_folder(target.parent)


def delete_older(latest: Path, keep: int) -> None:
    """Delete the oldest dated backups beside this one, which stays even if the clock went back."""
    others = sorted(set(latest.parent.glob(_DATED_NAMES)) - {latest}, reverse=True)
    for file in others[keep - 1 :]:
        file.unlink(missing_ok=True)


def restore(settings: Settings, backup: Path, finish: Callable[[Database], T]) -> tuple[str, T]:
    """Give the ledger's name, and the result of `finish`, which runs before the commit."""
    if not is_ledger_file(backup):
        raise UserError(f"{backup} is not a hamsift ledger")
    with (
        contextlib.closing(Sqlite(backup, shared=False)) as source,
        contextlib.closing(open_database(settings)) as target,
    ):
        target.check_encoding()
        with target.writing():
            _copy(source, target)
            if "site" in target.columns("head"):
                # The ledger now belongs to the site that has restored it.
                target.run("UPDATE head SET site = ''")
            return target.name, finish(target)


def _is_replaceable(file: Path) -> bool:
    """Only an earlier backup, or the empty file that mktemp leaves, may be replaced."""
    return not file.stat().st_size or is_ledger_file(file)


def _copy(source: Database, target: Database) -> None:
    """Copy the source as it was at one moment, within a write transaction of the target."""
    with source.reading():
        migrations.check_whole(source)
        target.lock()
        if own_format := migrations.version(target):
            _clear(target)
        copied_format = migrations.version(source)
        migrations.advance(target, to=copied_format)
        target.run("DELETE FROM head")
        target.insert("head", source.run("SELECT * FROM head"))
        for table, key in (EARLIER_KEYS if copied_format < 3 else TABLE_KEYS).items():
            if source.has_table(table):
                for page in source.pages(table, key, size=SMALL_PAGES.get(table, PAGE_ROWS)):
                    target.insert(table, page)
        # A daemon may be running on the empty target, and needs its own format back.
        migrations.advance(target, to=own_format)


def _clear(db: Database) -> None:
    if db.value("SELECT last_report FROM head") or db.run("SELECT 1 FROM verdicts LIMIT 1"):
        way = (
            "move ledger.sqlite3* out of data_dir"
            if isinstance(db, Sqlite)
            else "set ledger.url to a new database"
        )
        raise UserError(
            f"ledger {db.name} is not empty, and is never overwritten; "
            f"stop the daemon, {way}, and restore again"
        )
    for table in ("migrations", "head", *EARLIER_KEYS):
        db.run(f"DROP TABLE IF EXISTS {table}")
